import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { expect, onTestFinished } from 'vitest';
import { startNetget } from './programs.ts';

/** `call` gives a tool's result, which the client has checked against its schema. `refusal` gives its error. */
export async function toolsOf(client) {
  onTestFinished(() => client.close());
  const { tools } = await client.listTools();
  const use = (name, input = {}) => client.callTool({ name, arguments: input });
  return {
    tools,
    async call(name, input) {
      const { isError, content, structuredContent } = await use(name, input);
      expect(isError, content[0].text).toBeFalsy();
      expect(JSON.parse(content[0].text)).toEqual(structuredContent);
      return structuredContent;
    },
    async refusal(name, input) {
      const { isError, content } = await use(name, input);
      expect(isError, content[0].text).toBe(true);
      return content[0].text;
    },
  };
}

/** The command with --mcp-http, and the official client on it. */
export async function startMcp(args = ['--no-model'], options = {}) {
  const running = await startNetget(['--mcp-http', '0', ...args], options);
  const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode: 'auto' } });
  await client.connect(new StreamableHTTPClientTransport(new URL(running.ready.mcp_url)));
  return { ...running, ...(await toolsOf(client)) };
}
