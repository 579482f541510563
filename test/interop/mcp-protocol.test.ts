import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { EmptyResultSchema } from '@modelcontextprotocol/sdk/types.js';
import { createMcpHandler, McpServer as StatelessServer } from '@modelcontextprotocol/server';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { rule, script, serve, testEngine } from '../support/engine.ts';
import { listen } from '../support/sockets.ts';
import { modelSaying, pythonServer, THROWS } from './api-peers.ts';
import { eventsOf, python } from './peers.ts';

const CALL = 'mcp_tool_call';
const weather = {
  name: 'weather',
  description: 'The weather in a city',
  inputSchema: { properties: { city: { type: 'string' } }, required: ['city'] },
  outputSchema: { properties: { degrees: { type: 'integer', maximum: 60 } }, required: ['degrees'] },
};
const PRETENDER = {
  protocol: 'mcp',
  startup_params: {
    tools: [weather],
    resources: [{ uri: 'note://one', text: 'A note' }],
    prompts: [{ name: 'review', arguments: [{ name: 'code', required: true }], text: 'Review {code}' }],
  },
  event_handlers: [
    rule(CALL, { tool: 'greet' }, { type: 'send_mcp_result', text: 'Hello {{event.arguments.who}}' }),
    script(CALL, { tool: 'broken' }, THROWS),
  ],
};

describe('the server', () => {
  test('serves the Python SDK in both eras, with the model held to the output schema', async () => {
    const said = (degrees) => ({ type: 'send_mcp_result', structured: { degrees } });
    const ollama = await modelSaying(said(900), said(21));
    const { url } = await serve({ ...PRETENDER, instruction: 'Mild weather' }, { ollama });
    const printed = await python(
      `import asyncio, sys
from mcp import Client
async def main(mode):
    async with Client(sys.argv[1], mode=mode) as client:
        print(client.protocol_version, [(tool.name, *tool.input_schema['properties']) for tool in (await client.list_tools()).tools])
        print((await client.call_tool('greet', {'who': 'é'})).content[0].text, (await client.call_tool('weather', {'city': 'Oslo'})).structured_content)
        bad = await client.call_tool('weather', {'city': 5})
        print(bad.is_error, bad.content[0].text)
        print((await client.read_resource((await client.list_resources()).resources[0].uri)).contents[0].text, (await client.get_prompt('review', {'code': 'x'})).messages[0].content.text)
        for name in ('broken', 'absent'):
            try: await client.call_tool(name, {})
            except Exception as error: print(error)
for mode in ('auto', 'legacy'): asyncio.run(main(mode))`,
      `${url}/mcp`,
    );
    const lines = (revision) => [
      `${revision} [('weather', 'city'), ('greet', 'who'), ('broken',)]`,
      "Hello é {'degrees': 21}",
      'True Invalid arguments: city must be string',
      'A note Review x',
      'Service unavailable',
      'Unknown tool: absent',
    ];
    expect(printed.trimEnd().split('\n')).toEqual([...lines('2026-07-28'), ...lines('2025-11-25')]);
    expect(ollama.requests[0].prompt).toContain('"structured":{"degrees":integer}');
    expect(ollama.requests[1].prompt).toContain('degrees must be <= 60');
  });

  test('serves the TypeScript SDK with a token, and samples the output schema with no model', async () => {
    const { url } = await serve({
      ...PRETENDER,
      startup_params: { ...PRETENDER.startup_params, bearer_token: 'tok-1' },
    });
    const open = async (token) => {
      const client = new Client({ name: 'test', version: '1' });
      onTestFinished(() => client.close());
      const requestInit = { headers: { Authorization: `Bearer ${token}` } };
      await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit }));
      return client;
    };
    await expect(open('wrong')).rejects.toThrow(/401|bearer token|unauthorized/i);
    const client = await open('tok-1');
    expect((await client.listTools()).tools[0]).toMatchObject(weather);
    expect(await client.callTool({ name: 'weather', arguments: { city: 'Oslo' } })).toMatchObject({
      structuredContent: { degrees: 1 },
    });
  });
});

describe('the client', () => {
  async function talk(remote_addr, ...steps) {
    const rig = testEngine();
    const client = await rig.connect({ protocol: 'mcp', remote_addr, steps });
    expect(client.failure).toBeUndefined();
    await client.close();
    return rig;
  }

  test("uses the Python SDK's server", async () => {
    const address = await pythonServer(
      `import sys
from mcp.server import MCPServer
server = MCPServer('peer')
@server.tool()
def divide(a: int, b: int) -> float:
    """Divides"""
    return a / b
@server.resource('note://one', description='A note')
def note() -> str: return 'é'
@server.prompt()
def review(code: str) -> str: return 'Review ' + code
server.run('streamable-http', host='127.0.0.1', port=int(sys.argv[1]))`,
      'Uvicorn running',
    );
    const rig = await talk(
      address,
      { type: 'list_tools' },
      { type: 'call_tool', name: 'divide', arguments: { a: 7, b: 2 } },
      { type: 'list_resources' },
      { type: 'read_resource', uri: 'note://one' },
      { type: 'get_prompt', name: 'review', arguments: { code: 'x' } },
      { type: 'call_tool', name: 'divide', arguments: { a: 7, b: 0 } },
    );
    expect(rig.printed()).toMatch(/^divide\(a, b\): Divides\n3.5\nnote:\/\/one: A note\né\nuser: Review x\nerror: /);
  });

  test("keeps a session with the TypeScript SDK's server, answers its ping, and ends the session", async () => {
    const server = new McpServer({ name: 'peer', version: '1' }, { capabilities: { logging: {} } });
    server.registerTool('shout', { inputSchema: { text: z.string() } }, async ({ text }, extra) => {
      await extra.sendNotification({ method: 'notifications/message', params: { level: 'info', data: 'working' } });
      await extra.sendRequest({ method: 'ping' }, EmptyResultSchema);
      return { content: [{ type: 'text', text: text.toUpperCase() }] };
    });
    const ended = [];
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessionclosed: (id) => void ended.push(id),
    });
    await server.connect(transport);
    const port = await listen(createServer((request, response) => transport.handleRequest(request, response)));
    const rig = await talk(`127.0.0.1:${port}`, { type: 'call_tool', name: 'shout', arguments: { text: 'a\nb' } });
    expect(rig.printed()).toBe('A\nB\n');
    expect(eventsOf(rig, 'mcp_notification_received')).toMatchObject([{ params: { data: 'working' } }]);
    expect(ended).toEqual([transport.sessionId]);
  });

  test('speaks the revision with no handshake to a server that has no other', async () => {
    const make = () => {
      const server = new StatelessServer({ name: 'modern', version: '1' });
      server.registerTool('tick', {}, () => ({ content: [{ type: 'text', text: 'tock' }] }));
      return server;
    };
    const handler = createMcpHandler(make, { legacy: 'reject' });
    onTestFinished(() => handler.close());
    const port = await listen(
      createServer(async (request, response) => {
        const { method, headers } = request;
        const reply = await handler.fetch(
          new Request('http://127.0.0.1/mcp', { method, headers, body: request, duplex: 'half' }),
        );
        response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
      }),
    );
    const rig = await talk(`127.0.0.1:${port}`, { type: 'call_tool', name: 'tick' });
    expect(eventsOf(rig, 'mcp_connected')).toMatchObject([{ server_name: 'modern', protocol_version: '2026-07-28' }]);
    expect(rig.printed()).toBe('tock\n');
  });
});
