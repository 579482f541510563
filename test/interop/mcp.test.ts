import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as OldStdio } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport as OldHttp } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { describe, expect, test } from 'vitest';
import { toolsOf } from '../support/mcp.ts';
import { NETGET, startNetget } from '../support/programs.ts';
import { output, python } from './peers.ts';

const [OLD, NEW] = ['2025-11-25', '2026-07-28'];
const TOKEN = 'tok-3f9a1c';
const INFO = { name: 'test', version: '1' };
const SERVER = { protocol: 'http', port: 0, event_handlers: [{ event_pattern: '*', handler: { type: 'manual' } }] };
const STDIO = { command: process.execPath, args: [NETGET, '--mcp', '--no-model'], stderr: 'ignore' };

const PYTHON_AGENT = `
import asyncio, json, sys, urllib.request, httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

async def main(mode, server, token, *place):
    to = StdioServerParameters(command=place[0], args=list(place[1:])) if len(place) > 1 else streamable_http_client(
        place[0], http_client=httpx2.AsyncClient(headers={'Authorization': 'Bearer ' + token}, trust_env=False, timeout=30))
    async with Client(to, mode=mode) as client:
        await client.list_tools()
        async def call(name, **input):
            return (await client.call_tool(name, input)).structured_content
        port = (await call('start_server', **json.loads(server)))['port']
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        page = asyncio.create_task(asyncio.to_thread(lambda: opener.open(f'http://127.0.0.1:{port}/x').read()))
        parked = (await call('wait_for_exchange'))['intercept']
        answer = {'type': 'send_http_response', 'status': 200, 'body': 'at ' + parked['untrusted']['data']['path']}
        await call('answer_intercept', intercept_id=parked['intercept_id'], actions=[answer])
        print(client.protocol_version, (await page).decode(), (await client.call_tool('stop_server', {})).is_error)

asyncio.run(main(*sys.argv[1:]))`;

describe.for(['stdio', 'http'])('over %s', (transport) => {
  const url = async () => (await startNetget(['--mcp-http', '0', '--mcp-token', TOKEN, '--no-model'])).ready.mcp_url;

  test.for([
    [
      '2, new revision',
      () => new Client(INFO, { versionNegotiation: { mode: { pin: NEW } } }),
      StdioClientTransport,
      StreamableHTTPClientTransport,
      NEW,
    ],
    [
      '2, old revision',
      () => new Client(INFO, { versionNegotiation: { mode: 'legacy' } }),
      StdioClientTransport,
      StreamableHTTPClientTransport,
      OLD,
    ],
    ['1', () => new OldClient(INFO), OldStdio, OldHttp, undefined],
  ])('the TypeScript SDK %s', async ([, create, Stdio, Http, revision]) => {
    const client = create();
    const requestInit = { headers: { Authorization: `Bearer ${TOKEN}` } };
    await client.connect(transport === 'stdio' ? new Stdio(STDIO) : new Http(new URL(await url()), { requestInit }));
    expect(client.getNegotiatedProtocolVersion?.()).toBe(revision);
    const { call, refusal } = await toolsOf(client);
    const { port } = await call('start_server', SERVER);
    const page = output('curl', ['-s', '--noproxy', '*', `127.0.0.1:${port}/x`]);
    const { intercept_id, untrusted } = (await call('wait_for_exchange')).intercept;
    await call('answer_intercept', {
      intercept_id,
      actions: [{ type: 'send_http_response', status: 200, body: `at ${untrusted.data.path}` }],
    });
    expect(await page).toBe('at /x');
    expect(await refusal('stop_server', {})).toMatch(/^server_id: /);
  });

  test.for([
    ['auto', NEW],
    ['legacy', OLD],
  ])('the Python SDK, %s', async ([mode, revision]) => {
    const place = transport === 'stdio' ? [STDIO.command, ...STDIO.args] : [await url()];
    expect(await python(PYTHON_AGENT, mode, JSON.stringify(SERVER), TOKEN, ...place)).toBe(`${revision} at /x True\n`);
  });
});
