import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { FollowUps } from '../../src/planner/follow-up.ts';
import { rule, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { netget } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { dial, freePort } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';

const says = (body, more) => ({ type: 'send_http_response', status: 200, body, ...more });
const at = (path, ...actions) => ({ rules: [{ when: { path }, do: actions }] });
const get = async (url) => (await fetch(url)).text();

/** `say(sentence, reply)` has the model give `reply`. */
async function operator(options = {}) {
  let next = {};
  const ollama = await fakeOllama(() => next);
  const rig = testEngine({ ollama, root: options.root });
  const followUps = new FollowUps(rig.engine, {
    log: rig.log,
    model: async () => rig.model,
    signal: new AbortController().signal,
    ...options,
  });
  const say = async (sentence, reply) => {
    next = reply;
    const result = await followUps.read(sentence);
    return result.answer ?? rig.apply(...result.actions);
  };
  const url = () => `http://127.0.0.1:${rig.engine.servers.at(-1).address.port}`;
  return { ...rig, ollama, say, url };
}

test.for([
  ['the price is "9" now', 'For /price: the price is "9" now'],
  ['say "9" in place of "five"', 'For /price: say "9" in place of "five"'],
  ['prices are "9" now', 'For /price: prices are "9" now'],
  ['/price says "9"', '/price says "9"'],
  ['everything says "9"', 'everything says "9"'],
])('a follow-up is told which running rule it means: %s', async ([sentence, request]) => {
  const { say, serve, ollama } = await operator();
  const event_handlers = [
    rule('http_request', { path: '/price' }, says('five')),
    rule('http_request', { path: '/name' }, says('a')),
  ];
  await serve({ protocol: 'http', event_handlers });
  await say(sentence, at('/price', says('9')));
  expect(ollama.requests[0].messages.at(-1).content).toBe(request);
});

test('a sentence changes the running server, ahead of its catch-all', async () => {
  const { serve, say, url, engine } = await operator();
  await serve({
    protocol: 'http',
    event_handlers: [rule('http_request', { path: '/a' }, says('a')), rule('*', undefined, says('rest'))],
  });
  await say('make /clock give the time as JSON', at('/clock', says('{"time":"{{new Date(0).toISOString()}}"}')));
  await say('now /a says b', at('/a', says('b')));
  expect(await (await fetch(`${url()}/clock`)).json()).toEqual({ time: '1970-01-01T00:00:00.000Z' });
  expect([await get(`${url()}/a`), await get(`${url()}/x`), engine.servers.length]).toEqual(['b', 'rest', 1]);
});

test("the open client sends once, code answers questions, and no peer's text reaches the planner", async () => {
  const { serve, connect, say, url, journal, ollama } = await operator();
  await serve({
    protocol: 'http',
    event_handlers: [rule('http_request', undefined, says('PEER-TEXT', { headers: { 'X-Peer': 'PEER-HEADER' } }))],
  });
  await connect({ protocol: 'http', remote_addr: url(), steps: [{ type: 'send_http_request', path: '/a' }] });
  await say('now GET /b', { steps: [{ type: 'send_http_request', method: 'GET', path: '/b' }], after: 'finish' });
  expect(journal.filter(({ event }) => event === 'http_request').map(({ data }) => data.path)).toEqual(['/a', '/b']);
  expect(await say('show me its headers')).toContain('x-peer: PEER-HEADER\n');
  expect(await say('what was the status?')).toBe('200\n');
  expect(await say('list the servers')).toContain('"role":"server"');
  await say('close it', { actions: [{ type: 'close_client', client_id: 2 }] });
  expect(ollama.requests).toHaveLength(2);
  expect(JSON.stringify(ollama.requests)).not.toContain('PEER');
});

test('a sentence with its own protocol opens another instance, and one can be moved with no model', async () => {
  const { say, engine, ollama } = await operator();
  await say('HTTP on port 0');
  await say('also start a DNS server on port 0');
  const port = await freePort();
  await say(`move the HTTP server to port ${port}`);
  expect(engine.servers.map(({ protocol, address }) => [protocol, address.port === port])).toEqual([
    ['http', true],
    ['dns', false],
  ]);
  expect(ollama.requests).toEqual([]);
});

test('a command gets only the actions of its kind', async () => {
  const { say, engine } = await operator();
  await say('TCP on port 0');
  await say('remember that the door is red', { actions: [{ type: 'append_memory', value: 'the door is red' }] });
  expect(engine.servers[0].memory.text).toBe('the door is red');
  await expect(say('stop the server', { actions: [{ type: 'open_server', protocol: 'tcp' }] })).rejects.toThrow(
    /Nothing was done/,
  );
});

test('a sentence schedules a task', async () => {
  const { say, engine } = await operator();
  await say('TCP on port 0');
  const peer = await dial(engine.servers[0].address.port);
  await until(() => engine.servers[0].peers.size === 1);
  await say('every 0.01 seconds send "tick" to everyone', {
    rules: [],
    tasks: [{ every_secs: 0.01, do: [{ type: 'send_tcp_data', data: 'tick' }] }],
  });
  await peer.hears('ticktick');
});

describe('a file in a sentence', () => {
  test('is shown as a table that follows edits and escapes its cells', async () => {
    const root = scratch({ 'staff.csv': 'name,role\nAnn,<script>x</script>\n' });
    const { say, url } = await operator({ root });
    await say('HTTP on port 0: Show staff.csv as an HTML table at /staff', at('/staff', says('{{table:staff.csv}}')));
    const response = await fetch(`${url()}/staff`);
    expect(response.headers.get('content-type')).toMatch(/^text\/html/);
    expect(await response.text()).toContain('<td>&lt;script&gt;x&lt;/script&gt;</td>');
    writeFileSync(join(root, 'staff.csv'), 'name,role\nBob,cook\n');
    expect(await get(`${url()}/staff`)).toContain('<td>Bob</td>');
    expect((await fetch(`${url()}/staff.csv`)).status).toBe(404);
  });

  test('must exist, and is the only one that the plan can read', async () => {
    const { say, url } = await operator({ root: scratch({ 'a.txt': 'a', 'secret.txt': 'SECRET' }) });
    await expect(say('HTTP on port 0: show gone.csv at /a', {})).rejects.toThrow(/no file gone.csv/);
    await say('HTTP on port 0: show a.txt at /a', at('/a', says('{{text:a.txt}} {{text:secret.txt}}')));
    expect(await get(`${url()}/a`)).not.toContain('SECRET');
  });
});

describe('what the model may write', () => {
  const native = at('/a', { type: 'script', language: 'perl', code: 'function handle() { return [] }' });
  const planWith = async (flags, sentence, reply) =>
    netget(['--ollama-url', (await fakeOllama([reply])).url, '--plan', ...flags, sentence]);
  const handlerOf = ({ stdout }) => JSON.parse(stdout).actions[0].event_handlers[0].handler;

  test('a native script needs its own consent, which --yes is not', async () => {
    const sentence = 'HTTP: answer /a with a node script';
    expect(await planWith(['--yes'], sentence, native)).toMatchObject({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining('--allow-native-scripts'),
    });
    expect(handlerOf(await planWith(['--allow-native-scripts'], sentence, native)).language).toBe('node');
    expect(handlerOf(await planWith(['--env', 'node'], 'HTTP: answer /a', native)).language).toBe('node');
    expect(handlerOf(await planWith([], 'HTTP: answer /a', native)).language).toBe('javascript');
  });

  test('--handler and --no-scripts are held to', async () => {
    expect((await planWith(['--handler', 'static'], 'HTTP: answer /a', native)).stderr).toMatch(/Nothing was started/);
    expect((await planWith(['--handler', 'script'], 'HTTP: answer /a', at('/a', says('x')))).status).toBe(1);
    expect((await planWith(['--no-scripts'], 'HTTP: answer /a', native)).stdout).not.toContain('"script"');
    expect(
      JSON.parse((await planWith(['--handler', 'llm'], 'HTTP: answer /a', native)).stdout).actions[0].instruction,
    ).toBe('HTTP: answer /a');
  });
});

test('--follow-up takes sentences and documents, from flags and from stdin', async () => {
  const input = 'show me nonsense about server 9\nshow the memory\n{"actions":[{"type":"close_all_servers"}]}\n';
  const remember = '{"actions":[{"type":"set_memory","value":"noted"}]}';
  const result = await netget(['--no-model', '-f', remember, '-f', '-', 'TCP on port 0'], { input });
  expect(result).toMatchObject({
    status: 0,
    stdout: 'noted\n',
    stderr: expect.stringContaining('There is no instance 9'),
  });
});

test('--min-stability refuses a less mature protocol', async () => {
  const result = await netget([
    '--min-stability',
    'stable',
    '--include-disabled-protocols',
    '--client',
    'dns',
    '--connect',
    '127.0.0.1:2',
  ]);
  expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining('the dns client is beta') });
});
