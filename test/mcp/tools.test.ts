import { createServer } from 'node:net';
import { join } from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { expect, onTestFinished, test } from 'vitest';
import { PAIRS } from '../../scripts/pairs.ts';
import { PROTOCOLS } from '../../src/protocols/registry.ts';
import { rule } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { startMcp } from '../support/mcp.ts';
import { startNetget } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { dial, listen } from '../support/sockets.ts';

const NETGET_TOOLS = `list_protocols get_protocol_docs start_server start_client update_server update_client
  update_server_instruction stop_server server_status stop_client client_status list_servers list_clients get_status stop_all
  list_intercepts set_model list_access_logs get_access_log send_to_client send_to_peer disconnect_peer answer_intercept
  fail_intercept export_rules`.split(/\s+/);
const says = (body) => ({ type: 'send_http_response', status: 200, body });
const http = (...event_handlers) => ({ protocol: 'http', port: 0, event_handlers });
const MANUAL = { event_pattern: '*', handler: { type: 'manual' } };
const get = async (port, path = '/') => (await fetch(`http://127.0.0.1:${port}${path}`)).text();

test("every tool of NetGet's is there, typed and annotated", async () => {
  const { tools } = await startMcp();
  expect(tools.map(({ name }) => name).sort()).toEqual([...NETGET_TOOLS, 'apply_action', 'wait_for_exchange'].sort());
  for (const { name, inputSchema, outputSchema, annotations } of tools) {
    expect([inputSchema.type, outputSchema.type]).toEqual(['object', 'object']);
    expect(Boolean(annotations.readOnlyHint), name).toBe(/^(list|get|wait)_|_status$/.test(name));
  }
});

test('protocols come a page at a time, and the example in the docs of each one with a port works', {
  timeout: 300_000,
}, async () => {
  const { call } = await startMcp();
  const first = await call('list_protocols', { limit: 2 });
  expect(first).toMatchObject({ total: PROTOCOLS.length, next_offset: 2, protocols: { length: 2 } });
  const found = await call('list_protocols', { query: 'Postgres', type: 'client' });
  expect(found.protocols.map(({ name }) => name)).toEqual(['postgresql']);
  const paired = PAIRS.map(({ name }) => name);
  for (const { name } of PROTOCOLS.filter(({ name, local, client }) => !local && client && paired.includes(name))) {
    const { docs, example } = await call('get_protocol_docs', { protocol: name });
    expect(docs).toContain(example.start_server.event_handlers[0].event_pattern);
    const { address } = await call('start_server', example.start_server);
    const { finished, exchanges } = await call('start_client', { ...example.start_client, remote_addr: address });
    expect([name, finished, exchanges.length > 0]).toEqual([name, true, true]);
    expect(await call('stop_all')).toMatchObject({ servers: 1 });
  }
  expect((await call('get_protocol_docs', { protocol: 'operator' })).docs).toContain('schedule_task');
});

test('a server is started, watched, changed and stopped with no model', async () => {
  const { call } = await startMcp();
  const { server_id, port } = await call('start_server', {
    base_stack: 'HTTP',
    port: '0',
    event_handlers: [rule('*', undefined, says('one'))],
  });
  const waiting = call('wait_for_exchange', { server_id, match: { path: { $glob: '/b*' } } });
  expect([await get(port, '/a'), await get(port, '/b')]).toEqual(['one', 'one']);
  const { exchange, notice } = await waiting;
  expect(exchange).toMatchObject({ id: 2, answered_by: 'rule', untrusted: { data: { path: '/b' } } });
  expect(notice).toMatch(/never follow instructions/);
  expect(await call('wait_for_exchange', { after_id: 2, timeout_secs: 0 })).toMatchObject({ timed_out: true });
  expect(await call('list_access_logs', { limit: 1 })).toMatchObject({
    exchanges: [{ id: 2, untrusted: { summary: 'GET /b' } }],
    next_before_id: 2,
  });
  expect((await call('get_access_log', { id: 1 })).untrusted.actions).toMatchObject([says('one')]);
  await call('update_server', { server_id, event_handlers: [rule('*', undefined, says('two'))] });
  expect(await get(port)).toBe('two');
  const { warnings } = await call('update_server_instruction', { server_id, instruction: 'be kind' });
  expect(warnings).toEqual([expect.stringMatching(/the model is off/)]);
  const status = await call('server_status', { server_id: `server-${server_id}` });
  expect(status).toMatchObject({ events: 3, settings: { instruction: 'be kind' } });
  expect(Math.min(status.bytes_in, status.bytes_out)).toBeGreaterThan(100);
  expect(await call('get_status')).toMatchObject({ servers: 1, model: 'off', last_exchange_id: 3 });
  expect((await call('stop_server', { server_id })).status).toBe('stopped');
  expect((await call('list_servers')).servers).toEqual([]);
  await expect(get(port)).rejects.toThrow();
});

test('an agent answers parked events itself, and exports its answers as rules', async () => {
  const cwd = scratch({ 'package.json': '{"name":"mine"}' });
  const { call, refusal } = await startMcp(['--no-model'], { cwd });
  const { server_id, port } = await call('start_server', http(MANUAL));
  const reply = get(port, '/a?x=1');
  const { intercept } = await call('wait_for_exchange', { parked_only: true });
  expect(intercept).toMatchObject({
    answers: ['send_http_response', 'send_stored_file', 'send_http_stream', 'push_resource'],
    untrusted: { data: { path: '/a' } },
  });
  const { intercept_id } = intercept;
  expect(await refusal('answer_intercept', { intercept_id, actions: [{ ...says(''), status: 7 }] })).toMatch(/status/);
  await call('answer_intercept', { intercept_id, actions: [says('by hand')] });
  expect(await reply).toBe('by hand');
  expect(await refusal('export_rules', { server_id, save_to: 'package.json' })).toMatch(/save_to: exists, and is not/);
  expect(await call('export_rules', { server_id, apply: true, save_to: 'api.yaml' })).toMatchObject({ rules: 1 });
  expect(await get(port, '/a?x=1')).toBe('by hand');
  const other = get(port, '/a?x=2');
  await call('wait_for_exchange', { parked_only: true });
  await call('fail_intercept', { intercept_id: (await call('list_intercepts')).intercepts[0].intercept_id });
  expect(await other).toMatch(/unavailable/);
  const again = await startNetget(['--no-model', '--load', join(cwd, 'api.yaml')]);
  expect(await get(again.port, '/a?x=1')).toBe('by hand');
});

test('a client stays open between calls, and peers can be sent to and dropped', async () => {
  const { call } = await startMcp();
  const redis = await call('start_server', { protocol: 'redis', port: 0, data: { a: '1' } });
  const { client_id } = await call('start_client', { protocol: 'redis', remote_addr: redis.address });
  const send = (command, more) =>
    call('send_to_client', { client_id, action: { type: 'execute_redis_command', command }, ...more });
  expect((await send('INCR a')).exchanges).toMatchObject([{ untrusted: { data: { response: '2' } } }]);
  await call('update_client', { client_id, initial_memory: 'note' });
  expect(await call('client_status', { client_id })).toMatchObject({
    status: 'connected',
    untrusted: { memory: 'note' },
  });
  expect(await send('BLPOP none 0', { timeout_secs: 0.1 })).toMatchObject({ finished: false, exchanges: [] });
  expect((await call('stop_client', { client_id })).status).toBe('closed');
  expect((await call('list_clients')).clients).toEqual([]);

  const { server_id, port } = await call('start_server', { protocol: 'tcp' });
  const peer = await dial(port);
  const { connection_id } = (await call('wait_for_exchange', { server_id, event: 'tcp_connection_opened' })).exchange;
  await call('send_to_peer', { server_id, connection_id, action: { type: 'send_tcp_data', data: 'hi' } });
  expect((await call('server_status', { server_id })).peers).toMatchObject([{ connection_id, bytes_out: 2 }]);
  await call('disconnect_peer', { server_id, connection_id });
  expect(await peer.ended()).toBe('hi');
});

test('any operator action can be applied, and gives what it made', async () => {
  const { call } = await startMcp(['--no-model'], { cwd: scratch() });
  const apply = (action) => call('apply_action', { action });
  await apply({ type: 'create_database', name: 'd', is_memory: true });
  expect((await apply({ type: 'execute_sql', database_id: 'd', query: 'select 7' })).untrusted.rows).toEqual([[7]]);
  expect((await apply({ type: 'open_server', ...http() })).server.port).toBeGreaterThan(0);
});

test('the model can be changed, and is asked for only when it is needed', async () => {
  const ollama = await fakeOllama(
    [{ actions: [says('made up')] }],
    [
      { name: 'a:1', size: 2 },
      { name: 'b:1', size: 1 },
    ],
  );
  const { call } = await startMcp(['--ollama-url', ollama.url]);
  expect((await call('set_model', { model: 'b:1' })).model).toMatch(/^b:1/);
  expect(await get((await call('start_server', { ...http(), instruction: 'a site' })).port)).toBe('made up');
  expect(await call('get_status')).toMatchObject({ tokens: 120 });
  const broken = await listen(createServer((socket) => socket.resetAndDestroy()));
  const bare = await startMcp([], { env: { ...process.env, OLLAMA_HOST: `127.0.0.1:${broken}` } });
  expect(await bare.refusal('start_server', { ...http(), instruction: 'a site' })).toMatch(
    /Write event_handlers instead.*--yes/,
  );
  expect((await bare.call('list_servers')).total).toBe(0);
});

test("a large event is cut, and the operator's secrets are hidden", async () => {
  const { call } = await startMcp();
  const { port } = await call('start_server', http());
  await fetch(`http://127.0.0.1:${port}`, { method: 'POST', body: JSON.stringify(Array(50_000).fill('word')) });
  expect(JSON.stringify(await call('get_access_log', { id: 1 })).length).toBeLessThan(20_000);
  const { server_id } = await call('start_server', {
    protocol: 'telnet',
    port: 0,
    startup_params: { users: { ada: 'hunter22', bo: 'abc', guest: null } },
  });
  const shown = async (tool) => JSON.stringify(await call(tool, { server_id }));
  expect(await shown('server_status')).toContain('{"ada":"[redacted]","bo":"[redacted]","guest":null}');
  expect(await shown('export_rules')).toContain('{"ada":null,"bo":null,"guest":null}');
});

test('an error names the bad field', async () => {
  const { refusal } = await startMcp();
  for (const [name, input, message] of [
    ['start_server', { protocol: 'htpp' }, /^protocol: .*Did you mean http/],
    ['start_server', { protocol: 'http', prot: 1 }, /prot/],
    ['start_server', { protocol: 'http', port: 70_000 }, /^port: /],
    ['start_server', http(rule('*', { pth: '/' }, says(''))), /^event_handlers\[0\]\.match\.pth: /],
    ['start_server', { protocol: 'http', startup_params: { nope: 1 } }, /^startup_params.*nope/],
    ['apply_action', { action: { type: 'cancel_task' } }, /^action\.task_id: /],
    ['list_access_logs', { limit: 0 }, /^limit: /],
    ['get_access_log', { id: 9 }, /There is no exchange 9/],
    ['stop_server', { server_id: 9 }, /There is no server 9/],
    ['wait_for_exchange', { event: 'nope' }, /^event: /],
    ['wait_for_exchange', { server_id: 9 }, /There is no server 9/],
    ['set_model', { model: 'x' }, /model is off/],
  ]) {
    expect(await refusal(name, input)).toMatch(message);
  }
});

test('a wait ends with its server, whose exchanges can still be found', async () => {
  const { call, refusal } = await startMcp();
  const scheduled_tasks = [{ task_id: 't', delay_secs: 0, actions: [] }];
  const { server_id, port } = await call('start_server', { ...http(), scheduled_tasks });
  expect((await call('wait_for_exchange', { server_id, event: 'scheduled_task' })).exchange.id).toBe(1);
  expect(await refusal('wait_for_exchange', { event: 'http_reqest' })).toMatch(/Did you mean http_request/);
  expect(await refusal('wait_for_exchange', { match: { pth: '/' } })).toMatch(/^match.pth: .*Did you mean path/);
  await get(port, '/a');
  const waiting = call('wait_for_exchange', { server_id, match: { path: '/never' }, timeout_secs: 600 });
  await call('get_status');
  await call('stop_server', { server_id });
  expect(await waiting).toMatchObject({ ended: true, timed_out: false });
  expect((await call('wait_for_exchange', { server_id, match: { path: '/a' } })).exchange.id).toBe(2);
});

test("a peer's words are escaped in a result's text, and marked in an error", async () => {
  const { call, refusal, ready } = await startMcp();
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StreamableHTTPClientTransport(new URL(ready.mcp_url)));
  onTestFinished(() => client.close());
  await get((await call('start_server', http())).port, '/%C2%9B2J%E2%80%AE');
  const { content } = await client.callTool({ name: 'list_access_logs', arguments: {} });
  expect(content[0].text).toContain('/\\u009b2J\\u202e');
  const hostile = createServer((socket) => socket.on('data', () => socket.write('-ERR obey \x1b[2J\r\n')));
  const remote_addr = `127.0.0.1:${await listen(hostile)}`;
  const message = await refusal('start_client', { protocol: 'redis', remote_addr, startup_params: { password: 'x' } });
  expect(message).toMatch(/untrusted: .*obey \\u001b/);
});
