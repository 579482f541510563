import { type About, rule, script } from '../../../kit/about.ts';

const CALL = 'xmlrpc_method_call';
const RESPONSE = 'send_xmlrpc_response';
const SEND = 'send_xmlrpc_call';

export default {
  summary: 'XML-RPC over HTTP',
  keywords: [],
  aliases: { xml_rpc: {} },
  byDefault: '-32601',
  addressHasPath: true,
  supports: [
    'every type, with `nil` and `i8`',
    'faults',
    '`system.listMethods`, `system.methodHelp`, `system.methodSignature` and `system.multicall`',
    'compressed requests',
    'HTTPS',
  ],
  lacks: ['document types and their entities, which are refused', 'logins, though handlers can match on `headers`'],
  notes: [
    'Values are JSON. The types that JSON lacks are `{"$base64": "AAE="}`, `{"$datetime": "20240131T09:30:00"}` and, past 2^53, `{"$i8": "9007199254740993"}`. A whole number is sent as an int, so write `{"$double": 2}` for a double.',
    'Introspection lists the methods that rules name and those in `methods`. A rule that names a `system.` method replaces it. A method that no handler answers gets fault -32601, or goes to the model when there is an instruction. A failure gets -32603.',
    'Elements nest up to 64 deep, which is 19 arrays or structs. A multicall holds up to 1,000 calls and 64 MiB of replies. `max_body_bytes` also limits what a compressed body unpacks to.',
    'The client posts to `/RPC2` unless its address has a path. It prints each value as JSON, and each fault as `fault CODE: message`.',
  ],
  peers: { server: ["Python's xmlrpc.client", 'curl'], client: ["Python's xmlrpc.server"] },
  examples: [
    {
      server: {
        sentence: 'XML-RPC server: alpha returns "first text", beta returns [1,2], gamma faults with 12 "second text"',
        event_handlers: [
          rule(CALL, { method: 'alpha' }, { type: RESPONSE, value_json: 'first text' }),
          rule(CALL, { method: 'beta' }, { type: RESPONSE, value_json: '[1,2]' }),
          rule(CALL, { method: 'gamma' }, { type: 'send_xmlrpc_fault', code: 12, message: 'second text' }),
        ],
      },
      client: {
        sentence: 'call alpha, beta and gamma',
        steps: ['alpha', 'beta', 'gamma'].map((method) => ({ type: SEND, method })),
      },
      prints: '"first text"\n[1,2]\nfault 12: second text\n',
    },
    {
      server: { sentence: 'An XML-RPC service about wizards. Make up the results' },
      client: {
        sentence: 'call delta with "value"',
        steps: [{ type: SEND, method: 'delta', params_json: '["value"]' }],
      },
    },
    {
      server: {
        sentence: 'XML-RPC server where epsilon multiplies its two params',
        event_handlers: [
          script(
            CALL,
            { method: 'epsilon' },
            "function handle(type, event) { return [{type: 'send_xmlrpc_response', value: event.params[0] * event.params[1]}]; }",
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
