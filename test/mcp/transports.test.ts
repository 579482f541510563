import { request } from 'node:http';
import { expect, test } from 'vitest';
import { NETGET, netget, start, startNetget } from '../support/programs.ts';
import { dial } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';

const LIST = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' });
const TOKEN = 'tok-3f9a1c';

function post(url, headers = {}, ...chunks) {
  const all = { 'Content-Type': 'application/json', Accept: 'application/json, text/event-stream', ...headers };
  return new Promise((resolve, reject) => {
    const sending = request(url, { method: 'POST', headers: all, agent: false }, (response) =>
      resolve(response.resume().statusCode),
    );
    for (const chunk of chunks.length > 0 ? chunks : [LIST]) sending.write(chunk);
    sending.on('error', reject).end();
  });
}

test('without a token, Host and Origin must be loopback', async () => {
  const { mcp_url: url } = (await startNetget(['--mcp-http', '0'])).ready;
  expect(url).toMatch(/^http:\/\/127.0.0.1:\d+\/mcp$/);
  for (const headers of [{}, { Host: 'localhost:1' }, { Host: '[::1]' }, { Origin: 'http://localhost:3000' }]) {
    expect([headers, await post(url, headers)]).toEqual([headers, 200]);
  }
  for (const name of ['evil.test', '127.0.0.1.evil.test', 'localhost@evil.test', 'null']) {
    expect([name, await post(url, { Host: name }), await post(url, { Origin: `http://${name}` })]).toEqual([
      name,
      403,
      403,
    ]);
  }
  expect(await post(url, { Origin: 'null' })).toBe(403);
  expect(await post(url.replace('mcp', 'other'))).toBe(404);
  expect((await fetch(url)).status).toBe(405);
});

test.for([
  ['a flag', ['--mcp-token', TOKEN], {}],
  ['the environment', [], { NETGET_MCP_TOKEN: TOKEN }],
])('a token from %s is demanded, and never logged', async ([, flags, env]) => {
  const running = await startNetget(['--mcp-http', '0', '-l', 'trace', ...flags], { env: { ...process.env, ...env } });
  const url = running.ready.mcp_url;
  const Authorization = `Bearer ${TOKEN}`;
  for (const wrong of ['', 'Bearer', `Basic ${TOKEN}`, `${Authorization}x`, Authorization.slice(0, -1)]) {
    expect([wrong, await post(url, { Authorization: wrong })]).toEqual([wrong, 401]);
  }
  expect(await post(`${url}?access_token=${TOKEN}`)).toBe(401);
  expect(await post(url, { Authorization, Host: 'netget.example' })).toBe(200);
  expect(await post(url, { Authorization, Origin: 'http://evil.test' })).toBe(403);
  expect(await post(url, { Authorization }, `{"${TOKEN}`)).toBe(400);
  running.child.kill();
  const { stderr, stdout, status } = await running.exited;
  expect([status, stdout, stderr.includes(TOKEN), JSON.stringify(running.ready).includes(TOKEN)]).toEqual([
    0,
    '',
    false,
    false,
  ]);
});

test.for([
  [['--mcp-http', '0', '--listen-addr', '0.0.0.0'], /Pass --mcp-token/],
  [['--mcp-http', '0', '--listen-addr', '::'], /Pass --mcp-token/],
  [['--mcp', '--mcp-token', 'x'], /goes with --mcp-http/],
  [['--mcp', '--plan'], /cannot go with/],
])('refuses %j', async ([args, message]) => {
  const result = await netget(args, { env: { ...process.env, NETGET_MCP_TOKEN: '' } });
  expect(result).toMatchObject({ status: 2, stdout: '', stderr: expect.stringMatching(message) });
});

test('a body is capped at 4 MiB, whether its length is declared or not', async () => {
  const { mcp_url: url } = (await startNetget(['--mcp-http', '0'])).ready;
  const padded = (length) => LIST.padEnd(length);
  const cap = 4 * 1024 * 1024;
  expect(await post(url, {}, padded(cap))).toBe(200);
  expect(await post(url, {}, padded(cap), ' ')).toBe(413);
  expect(await post(url, { 'Content-Length': cap + 1 }, ' ')).toBe(413);
  expect(await post(url)).toBe(200);
});

test('on stdio, stdout carries only MCP, and the end of input stops everything', async () => {
  const running = start(process.execPath, [NETGET, '--mcp-stdio', '--no-model', '-l', 'trace']);
  const replies = () =>
    running
      .stdout()
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  let id = 0;
  const ask = async (method, params) => {
    const own = ++id;
    running.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: own, method, params })}\n`);
    return (await until(() => replies().find((reply) => reply.id === own))).result;
  };
  const call = (name, input) => ask('tools/call', { name, arguments: input });
  await ask('initialize', { protocolVersion: '2024-11-05', capabilities: {}, clientInfo: { name: 't', version: '1' } });
  running.child.stdin.write('this is not JSON\n');
  const { port, address } = (await call('start_server', { protocol: 'redis', port: 0 })).structuredContent;
  await call('start_client', {
    protocol: 'redis',
    remote_addr: address,
    steps: [{ type: 'execute_redis_command', command: 'SET a 1' }],
  });
  expect((await call('start_server', { protocol: 'stdio' })).content[0].text).toMatch(/cannot run under MCP/);
  const peer = await dial(port);
  running.child.stdin.end(
    `${JSON.stringify({ jsonrpc: '2.0', id: 99, method: 'tools/call', params: { name: 'wait_for_exchange', arguments: { after_id: 99, timeout_secs: 600 } } })}\n`,
  );
  expect((await running.exited).status).toBe(0);
  await peer.ended();
  expect(replies().every(({ jsonrpc }) => jsonrpc === '2.0')).toBe(true);
});

test('on stdio, a message over 10 MiB ends the run with an error', async () => {
  const running = start(process.execPath, [NETGET, '--mcp', '--no-model']);
  running.child.stdin.on('error', () => {}).write(Buffer.alloc(11 * 1024 * 1024, 'x'));
  expect(await running.exited).toMatchObject({ status: 1, stderr: expect.stringMatching(/MCP has stopped: .*size/) });
});
