import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:net';
import { expect, test } from 'vitest';
import { rule, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { freePort, listen } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';

const get = (path) => ({ type: 'send_http_request', method: 'GET', path });
const send = (data) => ({ type: 'send_tcp_data', data });

/** An HTTP client whose server answers each request with its path. */
async function browse(fields, options = {}) {
  const seen = [];
  const port = await listen(createHttpServer(({ url }, response) => seen.push(url) && response.end(url)));
  const rig = testEngine(options);
  return { ...rig, seen, client: await rig.connect({ protocol: 'http', remote_addr: `127.0.0.1:${port}`, ...fields }) };
}

/** A model that asks for `next[path]` on hearing the response for `path`. */
function navigator(next) {
  return fakeOllama(({ messages }) => {
    const path = next[/"path":"([^"]*)"/.exec(messages.at(-1).content)?.[1] ?? 'opening'];
    return { actions: path ? [get(path)] : [] };
  });
}

test('steps run once and in order, and send_to_client follows them', async () => {
  const { seen, apply, client, printed } = await browse({ steps: [get('/1'), get('/2'), get('/1')] });
  await apply({ type: 'send_to_client', client_id: client.id, action: get('/3') });
  expect([seen, printed()]).toEqual([['/1', '/2', '/1', '/3'], '/1\n/2\n/1\n/3\n']);
});

test('a reaction runs before the next step, and its reply is not printed twice', async () => {
  const event_handlers = [rule('http_response_received', { path: '/1' }, get('{{event.body}}/more'))];
  const { seen, printed } = await browse({ steps: [get('/1'), get('/2')], event_handlers });
  expect([seen, printed()]).toEqual([['/1', '/1/more', '/2'], '/1/more\n/2\n']);
});

test.each([
  [1, 17],
  [3, 257],
])('reactions that branch %i ways stop at %i requests', async (ways, count) => {
  const event_handlers = [rule('http_response_received', undefined, ...Array(ways).fill(get('/again')))];
  const { seen, lines, client } = await browse({ steps: [get('/')], event_handlers });
  expect([seen.length, client.failure]).toEqual([count, undefined]);
  expect(lines.join('\n')).toContain('stopped reacting');
});

test.each([
  ['repeating a request', [get('/1')], { '/1': '/new', '/new': '/new' }, ['/1', '/new']],
  ['going back to a step', [get('/1'), get('/2')], { opening: '/1', '/2': '/1' }, ['/1', '/2']],
  ['running ahead of the steps', [get('/1'), get('/2')], { '/1': '/2' }, ['/1', '/2']],
  ['going back to its own start', [], { opening: '/1', '/1': '/2', '/2': '/1' }, ['/1', '/2']],
])('the model cannot start over by %s', async (_, steps, next, wanted) => {
  const { seen } = await browse({ steps, instruction: 'Browse.' }, { ollama: await navigator(next) });
  expect(seen).toEqual(wanted);
});

test('a host that is not in allow_targets is refused', async () => {
  const steps = [get(`http://localhost:${await freePort()}/`)];
  await expect(browse({ steps })).rejects.toThrow(/steps\[0\]: .* is not in allow_targets/);
});

test('disconnect ends the steps without a failure', async () => {
  const { seen, engine } = await browse({ steps: [get('/1'), { type: 'disconnect' }, get('/2')] });
  await engine.roster.whenEmpty();
  expect([seen, engine.failures]).toEqual([['/1'], []]);
});

test('a client with no steps listens until the server hangs up', async () => {
  const port = await listen(createServer((socket) => socket.end('news')));
  const { connect, engine, printed } = testEngine();
  const client = await connect({ protocol: 'tcp', remote_addr: `127.0.0.1:${port}` });
  await engine.roster.whenEmpty();
  expect([client.listens, printed(), engine.failures]).toEqual([true, 'news', []]);
});

test.each([
  [undefined, false],
  [true, true],
])('with steps and listen %s, listening is %s', async (listen, wanted) => {
  expect((await browse({ steps: [get('/')], listen })).client.listens).toBe(wanted);
});

test('a refused connection says what to do, and leaves no client', async () => {
  const { connect, engine } = testEngine();
  const remote_addr = `127.0.0.1:${await freePort()}`;
  await expect(connect({ protocol: 'tcp', remote_addr })).rejects.toThrow(`${remote_addr}: nothing listens there`);
  expect(engine.clients).toEqual([]);
});

test('a server that hangs up before the last step fails the client', async () => {
  const port = await listen(createServer((socket) => socket.once('data', () => socket.end())));
  const { connect, engine } = testEngine();
  await connect({ protocol: 'tcp', remote_addr: `127.0.0.1:${port}`, steps: [send('a'), send('b'), send('c')] });
  expect((await until(() => engine.failures[0])).message).toMatch(/^tcp client #1: /);
});

test('a client that has only an instruction fails when the model is off', async () => {
  const { engine } = await browse({ event_handlers: [{ event_pattern: '*', handler: { type: 'llm' } }] });
  expect((await until(() => engine.failures[0])).message).toContain('it has nothing to send');
});
