import { type About, rule, script } from '../../../kit/about.ts';

const CALL = 'mcp_tool_call';
const RESULT = 'send_mcp_result';

export default {
  summary: 'A pretend Model Context Protocol server, and a client for real ones',
  keywords: ['model context protocol'],
  addressHasPath: true,
  supports: [
    'Streamable HTTP, in revisions 2024-11-05 to 2026-07-28',
    'tools, with input and output schemas',
    'resources and prompts',
    'a bearer token',
    'sessions, event streams and paged lists in the client',
  ],
  lacks: [
    'stdio and the old HTTP+SSE transport',
    'OAuth',
    'subscriptions, sampling, elicitation, completion and tasks',
  ],
  notes: [
    'This protocol plays an MCP server for an agent under test. To let an agent run NetGet itself, see [the MCP server](../mcp.md).',
    'The list of tools holds those in `tools` and those that a rule names, whose arguments are the `event.arguments.NAME` that the rule reads. With neither, the model writes the list once from the instruction.',
    "A call whose arguments break the tool's `inputSchema` gets an error result, and is no event. A call that no handler answers gets the tool's `result`. Without one, the model answers within the `outputSchema`, or with no instruction a sample of that schema is sent.",
    'It takes POST on any path and keeps no sessions. A request from a web origin that is neither loopback nor in `allowed_origins` gets 403. The limits are those of [jsonrpc](jsonrpc.md).',
    'The client posts to `/mcp` unless its address has a path. It follows a list for up to 100 pages.',
  ],
  peers: {
    server: ['MCP Python SDK', 'MCP TypeScript SDK'],
    client: ['MCP Python SDK', 'MCP TypeScript SDK'],
  },
  examples: [
    {
      server: {
        sentence:
          'MCP server: tool alpha says "first text", tool beta greets its argument who, tool gamma fails with "second text"',
        event_handlers: [
          rule(CALL, { tool: 'alpha' }, { type: RESULT, text: 'first text' }),
          rule(CALL, { tool: 'beta' }, { type: RESULT, text: 'Hello {{event.arguments.who}}' }),
          rule(CALL, { tool: 'gamma' }, { type: RESULT, text: 'second text', is_error: true }),
        ],
      },
      client: {
        sentence: 'call alpha, then beta with who "value", then list the tools',
        steps: [
          { type: 'call_tool', name: 'alpha' },
          { type: 'call_tool', name: 'beta', arguments_json: '{"who":"value"}' },
          { type: 'list_tools' },
        ],
      },
      prints: 'first text\nHello value\nalpha(): alpha\nbeta(who): beta\n',
    },
    {
      server: { sentence: 'An MCP server with tools about wizards. Make up the results' },
      client: { sentence: 'use the tool delta', steps: [{ type: 'call_tool', name: 'delta' }] },
    },
    {
      server: {
        sentence: 'MCP server with a tool epsilon that multiplies x and y',
        event_handlers: [
          script(
            CALL,
            { tool: 'epsilon' },
            "function handle(type, event) { return [{type: 'send_mcp_result', text: String(Number(event.arguments.x) * Number(event.arguments.y))}]; }",
          ),
        ],
      },
      client: {
        sentence: 'call epsilon with x 6 and y 7',
        steps: [{ type: 'call_tool', name: 'epsilon', arguments_json: '{"x":6,"y":7}' }],
      },
      prints: '42',
    },
  ],
} satisfies About;
