import { expect, test } from 'vitest';
import { plan } from '../../src/planner/planner.ts';
import { testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';

const spec = { openapi: '3.1.0', paths: { '/stock': { get: { operationId: 'getStock' } } } };

test.for([
  {
    protocol: 'jsonrpc',
    serves: 'JSON-RPC server on port 0 where getHeight returns 815',
    rule: { when: { method: 'getHeight' }, do: [{ type: 'jsonrpc_success', result_json: '815' }] },
    asks: 'JSON-RPC client to ADDRESS: call getHeight',
    step: { type: 'send_jsonrpc_request', method: 'getHeight', params_json: '[]' },
    printed: /^815\n$/,
  },
  {
    protocol: 'xmlrpc',
    serves: 'An XML-RPC server on port 0 whose greet says Hello and the name',
    rule: { when: { method: 'greet' }, do: [{ type: 'send_xmlrpc_response', value_json: 'Hello {{event.params.0}}' }] },
    asks: 'Connect to ADDRESS with xmlrpc and greet Ann',
    step: { type: 'send_xmlrpc_call', method: 'greet', params_json: '["Ann"]' },
    printed: /^"Hello Ann"\n$/,
  },
  {
    protocol: 'mcp',
    serves: 'MCP server on port 0 with a tool get_weather that says sunny in the city',
    rule: {
      event: 'mcp_tool_call',
      when: { tool: 'get_weather' },
      do: [{ type: 'send_mcp_result', text: 'sunny in {{event.arguments.city}}' }],
    },
    asks: 'MCP client to ADDRESS: list the tools',
    step: { type: 'list_tools' },
    printed: /^get_weather\(city\): get weather\n$/,
  },
  {
    protocol: 'openapi',
    serves: 'OpenAPI server on port 0 where getStock returns {"left":3}',
    rule: {
      when: { operation_id: 'getStock' },
      do: [{ type: 'send_openapi_response', status_code: 200, body: '{"left":3}' }],
    },
    startup_params: { spec },
    asks: 'OpenAPI client to ADDRESS: call getStock',
    step: { type: 'execute_operation', operation_id: 'getStock' },
    printed: /^\{"left":3\}\n$/,
  },
  {
    protocol: 'kubernetes',
    serves: 'A k8s server on port 0 where listing pods returns cart, in CrashLoopBackOff',
    rule: {
      event: 'kubernetes_read',
      when: { resource: 'pod' },
      do: [{ type: 'send_kubernetes_objects', items: [{ name: 'cart', status: 'CrashLoopBackOff' }] }],
    },
    asks: 'Kubernetes client to ADDRESS: list the pods',
    step: { type: 'get_objects', resource: 'pods' },
    printed: /^cart +0\/1 +CrashLoopBackOff/m,
  },
])(
  'plans a server and a client for $protocol',
  async ({ protocol, serves, rule, startup_params, asks, step, printed }) => {
    const ollama = await fakeOllama([{ rules: [rule] }, { steps: [step], after: 'finish' }]);
    const rig = testEngine({ ollama });
    const options = { log: rig.log, model: async () => rig.model, signal: new AbortController().signal };
    const [server] = await plan(serves, options);
    const { port } = await rig.serve({ ...server, startup_params });
    const [client] = await plan(asks.replace('ADDRESS', `127.0.0.1:${port}`), options);
    await rig.connect(client);
    expect([server.protocol, client.protocol, ollama.requests.length]).toEqual([protocol, protocol, 2]);
    expect(rig.printed()).toMatch(printed);
  },
);
