import { expect, test } from 'vitest';
import { mockApi, send } from '../../support/api.ts';
import { script, serve, testEngine } from '../../support/engine.ts';
import { fakeOllama } from '../../support/fake-ollama.ts';

const ask = (url, method, params, headers) => send(url, 'POST', { jsonrpc: '2.0', id: 1, method, params }, headers);

test("lists the arguments that a rule's script reads", async () => {
  const code = 'function handle(type, event) { const { a, b } = event.arguments; return [event.arguments?.c]; }';
  const { url } = await serve({ protocol: 'mcp', event_handlers: [script('mcp_tool_call', { tool: 'add_up' }, code)] });
  expect((await ask(url, 'tools/list')).json.result.tools).toEqual([
    { name: 'add_up', description: 'add up', inputSchema: { type: 'object', properties: { a: {}, b: {}, c: {} } } },
  ]);
});

test('has the model write the list of tools once', async () => {
  const tools = [{ name: 'cast', description: 'Casts', arguments: ['spell'] }];
  const ollama = await fakeOllama([{ actions: [{ type: 'send_mcp_tools', tools }] }]);
  const { url } = await serve({ protocol: 'mcp', instruction: 'Wizards' }, { ollama });
  const lists = [await ask(url, 'tools/list'), await ask(url, 'tools/list')].map(({ json }) => json.result.tools);
  expect(lists[0]).toMatchObject([{ name: 'cast', inputSchema: { properties: { spell: {} } } }]);
  expect([lists[1], ollama.requests.length]).toEqual([lists[0], 1]);
});

test('refuses foreign origins and unknown revisions, and runs no tool for a notification', async () => {
  const rig = await serve({
    protocol: 'mcp',
    startup_params: { allowed_origins: ['https://app.test'], tools: [{ name: 'a', result: 'x' }] },
  });
  const statusFor = async (headers) => (await ask(rig.url, 'ping', {}, headers)).status;
  const origins = ['https://other.test', 'null', 'https://app.test', 'http://localhost:3000'];
  expect(await Promise.all(origins.map((origin) => statusFor({ origin })))).toEqual([403, 403, 200, 200]);
  expect(await statusFor({ 'mcp-protocol-version': '1999-01-01' })).toBe(400);
  expect((await send(rig.url, 'POST', { jsonrpc: '2.0', method: 'tools/call', params: { name: 'a' } })).status).toBe(
    202,
  );
  expect(rig.journal).toEqual([]);
  expect((await ask(rig.url, 'tools/call', { name: 'a' })).json.result.content).toEqual([{ type: 'text', text: 'x' }]);
});

test.for([
  [[{ name: 'a' }, { name: 'a' }], /tools\[1\].name: is given twice/],
  [[{ name: 'a', inputSchema: { properties: { b: { type: 'text' } } } }], /tools\[0\].inputSchema: type must be/],
  [[{ name: 'a', inputSchema: { properties: { b: { $ref: 'other.json' } } } }], /other.json is no schema/],
])('refuses the tools %j', async ([tools, message]) => {
  await expect(serve({ protocol: 'mcp', startup_params: { tools } })).rejects.toThrow(message);
});

async function talkTo(answer, step, startup_params) {
  const { remote_addr, requests } = await mockApi(({ body }, response) => {
    const { id, method, params } = JSON.parse(body);
    const result = method === 'initialize' || !id ? { protocolVersion: '2025-06-18' } : answer(params, response);
    return result && { jsonrpc: '2.0', id, result };
  });
  const rig = testEngine();
  const { failure } = await rig.connect({ protocol: 'mcp', remote_addr, steps: [step], startup_params });
  return { failure: failure?.message, printed: rig.printed(), requests };
}

test('the client follows pages, and not for ever', async () => {
  const paged = ({ cursor }) => ({ tools: [{ name: cursor ?? 'first' }], nextCursor: cursor ? undefined : 'second' });
  const { printed, requests } = await talkTo(paged, { type: 'list_tools' });
  expect([printed, requests.at(-1).headers['mcp-protocol-version']]).toEqual(['first()\nsecond()\n', '2025-06-18']);
  expect((await talkTo(() => ({ nextCursor: 'more' }), { type: 'list_tools' })).failure).toMatch(/over 100 pages/);
});

test('the client gives up on a stream that never brings its reply', async () => {
  const chatter = (_, response) => {
    response.setHeader('content-type', 'text/event-stream');
    const more = (error) => error || response.write(': busy\n\n', (failure) => setImmediate(more, failure));
    more();
  };
  const { failure } = await talkTo(chatter, { type: 'call_tool', name: 'a' }, { reply_timeout_secs: 1 });
  expect(failure).toMatch(/in 1 s, which is reply_timeout_secs/);
});
