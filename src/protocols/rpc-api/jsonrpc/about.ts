import { type About, rule, script } from '../../../kit/about.ts';

const CALL = 'jsonrpc_method_call';
const SEND = 'send_jsonrpc_request';

export default {
  summary: 'JSON-RPC 2.0 over HTTP',
  keywords: [],
  aliases: { json_rpc: {} },
  byDefault: '-32601',
  addressHasPath: true,
  supports: ['params by position and by name', 'batches', 'notifications', 'compressed requests', 'HTTPS'],
  lacks: ['JSON-RPC 1.0', 'WebSocket and raw TCP', 'logins, though handlers can match on `headers`'],
  notes: [
    'It takes POST on any path. A method that no handler answers gets -32601, or goes to the model when there is an instruction. A failure gets -32603.',
    'A notification is an event like any call, and its answer is dropped. A request that holds only notifications gets 200 with no body.',
    'A batch holds up to 1,000 calls, which are answered in order, and 64 MiB of replies. JSON nests up to 64 deep, and a whole number past 2^53 in params or a result is rounded. `max_body_bytes` also limits what a compressed body unpacks to.',
    'The client prints each result as JSON, and each error as `error CODE: message`.',
  ],
  peers: { server: ['jsonrpclib-pelix', 'curl'], client: ['jsonrpclib-pelix'] },
  examples: [
    {
      server: {
        sentence:
          'JSON-RPC server: alpha returns "first text", beta returns {"key":7}, gamma fails with 12 "second text"',
        event_handlers: [
          rule(CALL, { method: 'alpha' }, { type: 'jsonrpc_success', result_json: 'first text' }),
          rule(CALL, { method: 'beta' }, { type: 'jsonrpc_success', result_json: '{"key":7}' }),
          rule(CALL, { method: 'gamma' }, { type: 'jsonrpc_error', code: 12, message: 'second text' }),
        ],
      },
      client: {
        sentence: 'call alpha, then beta and gamma in a batch',
        steps: [
          { type: SEND, method: 'alpha' },
          { type: 'send_jsonrpc_batch', requests: [{ method: 'beta' }, { method: 'gamma' }] },
        ],
      },
      prints: '"first text"\n{"key":7}\nerror 12: second text\n',
    },
    {
      server: { sentence: 'A JSON-RPC service about wizards. Make up the results' },
      client: {
        sentence: 'call delta with key "value"',
        steps: [{ type: SEND, method: 'delta', params_json: '{"key":"value"}' }],
      },
    },
    {
      server: {
        sentence: 'JSON-RPC server where epsilon multiplies its two params',
        event_handlers: [
          script(
            CALL,
            { method: 'epsilon' },
            "function handle(type, event) { const [a, b] = Object.values(event.params); return [{type: 'jsonrpc_success', result: a * b}]; }",
          ),
        ],
      },
      client: {
        sentence: 'call epsilon with 6 and 7',
        steps: [{ type: SEND, method: 'epsilon', params_json: '[6,7]' }],
      },
      prints: '42',
    },
  ],
} satisfies About;
