import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fakeOllama } from '../support/fake-ollama.ts';
import { startMcp } from '../support/mcp.ts';
import { netget, startNetget } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { dial } from '../support/sockets.ts';

const source = (path) => readFileSync(new URL(path, import.meta.url), 'utf8');
const BOTH = ['--plugin', 'gauge.mjs', '--plugin', 'adder.js'];
/** It has no node_modules and no package.json. */
const folder = (files = {}) => ({
  cwd: scratch({
    'gauge.mjs': source('../../examples/plugin/gauge.mjs'),
    'adder.js': source('adder.mjs'),
    ...files,
  }),
});

test('--list and --docs show each plugin', async () => {
  const { stdout, stderr } = await netget([...BOTH, '--plugin', './gauge.mjs', '--list'], folder());
  expect(stdout).toMatch(/^gauge +experimental +experimental +Readings of named sensors\nadder +experimental/m);
  expect(stderr).toBe('');
  const page = (await netget([...BOTH, '--docs', 'gauge'], folder())).stdout;
  for (const part of ['Event `gauge_read`', 'Event `gauge_connected`', '> read alpha', 'max_connections'])
    expect(page).toContain(part);
  expect(page).not.toContain('undefined');
});

test("--check holds a document to a plugin's declarations", async () => {
  const good = source('../../examples/plugin/gauge.yaml');
  const place = folder({ 'good.yaml': good, 'bad.yaml': good.replace('71.5', 'warm') });
  expect((await netget([...BOTH, '--check', '--load', 'good.yaml'], place)).status).toBe(0);
  const bad = await netget([...BOTH, '--check', '--load', 'bad.yaml'], place);
  expect([bad.status, bad.stderr]).toEqual([2, expect.stringMatching(/bad.yaml:9.*value: must be a number/)]);
});

test('sentences plan its server by a keyword and its client by name, from its examples', async () => {
  const ollama = await fakeOllama([
    { rules: [{ when: { sensor: 'boiler' }, do: [{ type: 'send_value', value: 71 }] }] },
    { steps: [{ type: 'read_sensor', sensor: 'boiler' }], after: 'finish' },
  ]);
  const flags = [...BOTH, '--ollama-url', ollama.url];
  const { port } = await startNetget([...flags, 'A sensor hub on port 0: boiler reads 71'], folder());
  const client = await netget([...flags, `Connect to gauge at 127.0.0.1:${port} and find out about boiler`], folder());
  expect([client.status, client.stdout]).toEqual([0, 'boiler: 71\n']);
  expect(ollama.requests.map(({ prompt }) => prompt)).toEqual([
    expect.stringContaining('alpha reads 11'),
    expect.stringContaining('read alpha'),
  ]);
});

test('the model answers its events, and an answer that breaks its schema is a refusal', async () => {
  const ollama = await fakeOllama(({ prompt }) => ({
    actions: [{ type: 'send_value', value: prompt.includes('cellar') ? 'cold' : 4 }],
  }));
  const flags = [...BOTH, '--ollama-url', ollama.url, '--server', 'gauge', '--port', '0', 'Invent readings'];
  const peer = await dial((await startNetget(flags, folder())).port);
  peer.socket.end('READ attic\nREAD cellar\n');
  expect(await peer.ended()).toBe('VALUE 4\nERROR unavailable\n');
});

test('an MCP caller can use a plugin, and cannot load one', async () => {
  const { call, refusal } = await startMcp(['--no-model', '--plugin', 'gauge.mjs'], folder());
  expect((await call('list_protocols', { query: 'plugin' })).protocols.map(({ name }) => name)).toEqual(['gauge']);
  const { example } = await call('get_protocol_docs', { protocol: 'gauge' });
  const peer = await dial((await call('start_server', example.start_server)).port);
  peer.socket.end('READ alpha\n');
  expect(await peer.ended()).toBe('VALUE 11\n');
  expect(await refusal('start_server', { protocol: './adder.js' })).toContain('there is no protocol');
  expect(await refusal('start_server', { protocol: 'adder', plugin: 'adder.js' })).toContain('plugin');
});

test("the manual's plugin runs", async () => {
  const [, code] = /```js\n(.*?)```/s.exec(source('../../docs/plugins.md'));
  const flags = ['--no-model', '--plugin', 'hello.mjs', '--server', 'hello', '--port', '0'];
  const peer = await dial((await startNetget(flags, folder({ 'hello.mjs': code }))).port);
  peer.socket.write('Ada\n');
  expect(await peer.ended()).toBe('Hello, Ada\n');
});

test('a document cannot load one', async () => {
  const actions = [{ type: 'open_server', protocol: 'adder' }];
  const place = folder({ 'a.json': JSON.stringify({ plugins: ['adder.js'], actions }) });
  expect((await netget(['--check', '--load', 'a.json'], place)).status).toBe(2);
});

test.for([
  ['missing.mjs', undefined, 'there is no such file.'],
  ['throws.mjs', '\nthrow new Error("no luck")', 'it failed to load at line 2: no luck.'],
  ['broken.mjs', 'export const = 1', 'it failed to load: Unexpected token'],
  ['notes.txt', '', 'this Node cannot run such a file.'],
  ['plain.mjs', 'export default { name: "plain" }', 'it exports no protocol.'],
  ['http.mjs', source('adder.mjs').replace("'adder'", "'https'"), 'the https server: name: https is built in.'],
  [
    'twin.mjs',
    source('adder.mjs').replace("'adder'", "'gauge'"),
    'the gauge server: name: another server called gauge',
  ],
])('--plugin %s is bad usage', async ([name, text, problem]) => {
  const place = folder(text === undefined ? {} : { [name]: text });
  const file = join(place.cwd, name);
  const { status, stdout, stderr } = await netget(['--plugin', 'gauge.mjs', '--plugin', file, '--list'], place);
  expect([status, stdout, stderr]).toEqual([2, '', expect.stringContaining(`error: --plugin ${file}: ${problem}`)]);
});
