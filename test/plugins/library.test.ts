import { createServer } from 'node:net';
import { connect, defineClient, defineServer, load, serve, z } from 'netget-ts';
import { expect, test } from 'vitest';
import * as gauge from '../../examples/plugin/gauge.mjs';
import { rule, script } from '../support/engine.ts';
import { run } from '../support/programs.ts';
import { datagrams, dial, freePort, listen } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import adder from './adder.mjs';

const read = (sensor) => ({ type: 'read_sensor', sensor });
const event = { about: 'A line.', fields: { line: z.string() }, example: { line: 'a' } };
const answers = { send_line: { about: 'Say it.', fields: { line: z.string() } } };
const server = (fields) =>
  defineServer({ name: 'mine', summary: 'Mine', events: { got: { ...event, answers } }, tcp() {}, ...fields });
const withEvent = (fields) => server({ events: { got: { ...event, answers, ...fields } } });
const client = (fields) =>
  defineClient({ name: 'mine', summary: 'Mine', events: { got: event }, actions: answers, ...fields });
/** A client whose each step waits for a line. */
const asking = client({
  tcp: (link, stream) => ({ perform: async () => link.report('got', { line: await stream.readLine() }) }),
});
const STEP = { type: 'send_line', line: 'a' };

test('functions, scripts, the default and pushes reach its client', async () => {
  await using hub = await serve({
    protocol: gauge.server,
    event_handlers: [
      script('gauge_read', { sensor: 'b' }, "const handle = () => [{ type: 'send_value', value: 6 * 7 }]"),
      { event_pattern: '*', handler: ({ sensor }) => (sensor === 'a' ? { type: 'send_value', value: 1 } : undefined) },
    ],
  });
  await using reader = await connect({ protocol: gauge.client, remote_addr: hub.url, steps: ['a', 'b'].map(read) });
  expect(await reader.send(read('c'))).toMatchObject([{ type: 'gauge_reading', event: { sensor: 'c' } }]);
  expect(reader.exchanges.map(({ event }) => event.value)).toEqual([undefined, 1, 42, undefined]);
  expect(hub.exchanges.map(({ answered_by }) => answered_by)).toEqual(['script', 'script', 'store']);
  await expect(hub.send({ type: 'send_alarm', text: 'a\nb' })).rejects.toThrow('must be one line');
  await hub.send({ type: 'send_alarm', text: 'fire' });
  expect((await reader.waitFor('gauge_alarm')).event).toEqual({ text: 'fire' });
});

test('a document names it, over UDP, with its parameters', async () => {
  const actions = [{ type: 'open_server', protocol: 'adder', port: 0, startup_params: { bias: 1 } }];
  await using stack = await load({ actions }, { plugins: adder });
  await using caller = await connect({ protocol: adder[1], remote_addr: stack.server(adder[0]).address });
  expect((await caller.send({ type: 'add_bytes', a: 200, b: 100 }))[0].event).toEqual({ sum: 301 });
});

test('a sentence names it', async () => {
  await using hub = await serve('gauge server on port 0', { plugins: [gauge.server] });
  expect(hub.protocol).toBe('gauge');
});

test('its URL is a valid one, whatever its name', async () => {
  await using mine = await serve({ protocol: server({ name: 'my_own' }) });
  expect(new URL(mine.url).port).toBe(String(mine.port));
});

test('faults apply to it', async () => {
  await using hub = await serve({ protocol: gauge.server, faults: [{ close_after_bytes: 3 }] });
  const peer = await dial(hub.port);
  peer.socket.write('READ a\n');
  expect(await peer.ended()).toBe('UNK');
});

test('a name is taken while its definition is in use, and no longer', async () => {
  const first = server();
  const both = [await serve({ protocol: first }), await serve({ protocol: first })];
  for (const one of both) {
    await expect(serve({ protocol: server() })).rejects.toThrow('another server called mine is in use');
    await one.close();
  }
  await expect(serve({ protocol: first, port: -1 })).rejects.toThrow(/^port: /);
  await expect(serve({ protocol: 'mine' })).rejects.toThrow('there is no protocol "mine"');
  await (await serve({ protocol: server() })).close();
});

test('bad input, or a mistake in its wire code, costs one exchange', async () => {
  const lines = [];
  await using sums = await serve({ protocol: adder[0] }, { log: (line) => lines.push(line) });
  const peer = await datagrams(sums.port);
  await peer.send(Buffer.of(1));
  expect([...(await peer.ask(Buffer.of(1, 2)))]).toEqual([0, 3]);
  await until(() => lines.join().includes('adder_asked.b: is required'));
  const stream = await dial(sums.port);
  stream.socket.write(Buffer.of(3));
  expect(await stream.ended()).toBe('');
  expect(sums.exchanges.at(-1).decision).toBe('over_limit');
});

test.for([
  ['is silent', () => {}, /no reply in 0.05 s/],
  ['hangs up', (socket) => socket.end(), /send_line to .* failed|hung up/],
])('a client fails when its server %s', async ([, behave, problem]) => {
  const remote_addr = `127.0.0.1:${await listen(createServer(behave))}`;
  const startup_params = { reply_timeout_secs: 0.05 };
  await expect(connect({ protocol: asking, remote_addr, startup_params, steps: [STEP] })).rejects.toThrow(problem);
});

test('a client says why it cannot start', async () => {
  const remote_addr = `127.0.0.1:${await listen(createServer())}`;
  await expect(connect({ protocol: client({ tcp() {} }), remote_addr })).rejects.toThrow('must return { perform }');
  const steps = [{ type: 'add_bytes', a: 1, b: 1 }];
  await expect(connect({ protocol: adder[1], remote_addr: `127.0.0.1:${await freePort()}`, steps })).rejects.toThrow(
    /refused|nothing/,
  );
});

test.for([
  [{ name: 'mine' }, 'must be what defineServer or defineClient gave'],
  [defineServer(), 'is required'],
  [server({ name: 'My Own' }), 'name: must be 2 to 48 lower-case'],
  [server({ name: 'redis' }), 'name: redis is built in'],
  [server({ keywords: ['c++'] }), 'keywords[0]: must be lower-case words'],
  [server({ keywords: ['fingerd'] }), 'keywords[0]: "fingerd" already means finger'],
  [server({ tpc() {} }), 'tpc: unknown field. Did you mean tcp'],
  [server({ tcp: undefined }), 'a server needs a function tcp or udp'],
  [server({ tcp: 7 }), 'tcp: must be a function'],
  [server({ events: {} }), 'events: must have a request'],
  [server({ params: { max_connections: z.int() } }), "params.max_connections: this name is netget's own"],
  [withEvent({ fields: z.object({}) }), 'events.got.fields: must be a plain object of schemas'],
  [withEvent({ fields: { line: 'string' } }), 'events.got.fields.line: must be a schema'],
  [withEvent({ fields: { line: z.date() } }), 'events.got.fields.line: must describe JSON'],
  [withEvent({ example: {} }), 'events.got.example.line: is required'],
  [withEvent({ keys: ['lime'] }), 'events.got.keys[0]: there is no field "lime". Did you mean line?'],
  [withEvent({ answers: { set_memory: { about: 'Set.' } } }), "events.got.answers.set_memory: this name is netget's"],
  [withEvent({ answers: { say: {} } }), 'events.got.answers.say.about: is required'],
  [
    server({ examples: [{ sentence: 'a', event_handlers: [rule('got', undefined, { type: 'say' })] }] }),
    'examples[0].event_handlers[0].handler.actions[0].type: there is no action "say"',
  ],
  [client({ tcp() {}, udp() {} }), 'a client needs a function tcp or udp, and not both'],
  [
    client({ tcp() {}, examples: [{ sentence: 'a', steps: [{ type: 'send_line' }] }] }),
    'examples[0].steps[0].line: is required',
  ],
])('a malformed declaration is refused: $1', async ([plugin, problem]) => {
  await expect(load({ actions: [] }, { plugins: [plugin] })).rejects.toThrow(problem);
});

test('zod loads only once z is used', async () => {
  const code = `const { z } = await import('netget-ts');
    console.log('__zod_globalRegistry' in globalThis, z.string().parse('a'), '__zod_globalRegistry' in globalThis);`;
  const cwd = new URL('../../', import.meta.url);
  expect((await run(process.execPath, ['--input-type=module', '-e', code], { cwd })).stdout).toBe('false a true\n');
});
