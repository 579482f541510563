import { z } from 'zod';
import { isFields, own } from '../../../base/json.ts';
import { BadMessage, decodedBody, onlyPost, typedResponse } from '../../../kit/api-message.ts';
import { callFields, callOrigin, MAX_BATCH_CALLS, MAX_BATCH_REPLY_BYTES } from '../../../kit/api-server.ts';
import { curlCommand } from '../../../kit/curl.ts';
import { checkedJson, jsonField, jsonIn, settleJson } from '../../../kit/json-field.ts';
import { httpParams, overHttp } from '../../../kit/over-http.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import { checkServerTls } from '../../../kit/tls-params.ts';
import { action, request } from '../../../kit/vocabulary.ts';
import type { HttpRequest, HttpResponse } from '../../../transport/http-server.ts';
import { PeerFault } from '../../../wire/fault.ts';
import {
  type Call,
  FAULTS,
  faultValue,
  NotXmlRpc,
  type Outcome,
  readCall,
  writeCall,
  writeResponse,
  writeValue,
  XML_TYPE,
} from './codec.ts';

const CALL = 'xmlrpc_method_call';

const described = z.strictObject({ help: z.string().optional(), signatures: z.array(z.array(z.string())).optional() });
const params = {
  methods: z
    .record(z.string(), described)
    .optional()
    .describe("For introspection: each method's help, and its signatures as lists of types with the result's first."),
  ...httpParams,
};

const events = {
  [CALL]: request({
    about: 'A peer calls a method. Each call of a system.multicall is an event.',
    fields: { method: z.string(), params: z.array(z.unknown()), ...callFields },
    example: { method: 'name', params: [1, 2], path: '/RPC2', headers: {} },
    answers: {
      send_xmlrpc_response: action({
        about: 'Return the value itself, such as a number or a text, with no object around it unless one is asked for.',
        fields: jsonField('value', 'Any JSON value. An object is a struct.', { isRequired: true }),
        check: (given) => writeValue(checkedJson(given, 'value')),
        settle: settleJson('value'),
      }),
      send_xmlrpc_fault: action({
        about: 'Return a fault: -32601 for an unknown method, or a code of your own.',
        fields: { code: z.int32(), message: z.string() },
      }),
    },
    one: true,
    keys: ['method'],
    caseless: ['headers'],
  }),
};

type RpcPeer = Peer<typeof events, ParamsOf<typeof params>>;

const SYSTEM: Record<string, z.output<typeof described>> = {
  'system.listMethods': { help: 'Lists the methods.', signatures: [['array']] },
  'system.methodHelp': { help: 'Describes a method.', signatures: [['string', 'string']] },
  'system.methodSignature': { help: "Lists a method's signatures.", signatures: [['array', 'string']] },
  'system.multicall': { help: 'Makes several calls at once.', signatures: [['array', 'array']] },
};

function introspect(peer: RpcPeer, { method, params: [name] }: Call): Outcome {
  const methods = { ...peer.params.methods, ...SYSTEM };
  const names = [...new Set([...Object.keys(methods), ...peer.namedInRules(CALL, 'method')])].sort();
  if (method === 'system.listMethods') return { value: names };
  if (typeof name !== 'string') return { code: FAULTS.params, message: `${method} takes a method's name` };
  if (!names.includes(name)) return { code: FAULTS.method, message: 'Method not found' };
  const { help = '', signatures = 'undef' } = own(methods, name) ?? {};
  return { value: method === 'system.methodHelp' ? help : signatures };
}

async function multicall(peer: RpcPeer, [calls]: unknown[], http: HttpRequest): Promise<Outcome> {
  if (!Array.isArray(calls) || calls.length > MAX_BATCH_CALLS)
    return { code: FAULTS.params, message: `system.multicall takes a list of up to ${MAX_BATCH_CALLS} calls` };
  const results: unknown[] = [];
  let bytes = 0;
  for (const call of calls) {
    if (peer.signal.aborted) break;
    const { methodName: method, params: given = [] } = isFields(call) ? call : {};
    const outcome =
      typeof method !== 'string' || !Array.isArray(given) || method === 'system.multicall'
        ? { code: FAULTS.request, message: 'A call needs a methodName other than system.multicall, and params' }
        : bytes > MAX_BATCH_REPLY_BYTES
          ? { code: FAULTS.internal, message: 'The replies to these calls are too large' }
          : await answerCall(peer, { method, params: given }, http);
    results.push('value' in outcome ? [outcome.value] : faultValue(outcome));
    bytes += writeValue(results.at(-1)).length;
  }
  return { value: results };
}

async function answerCall(peer: RpcPeer, call: Call, http: HttpRequest): Promise<Outcome> {
  if (own(SYSTEM, call.method) && !peer.namedInRules(CALL, 'method').includes(call.method))
    return call.method === 'system.multicall' ? multicall(peer, call.params, http) : introspect(peer, call);
  const answer = await peer.ask(CALL, () => ({ ...call, ...callOrigin(http) }), {
    store: () => [{ type: 'send_xmlrpc_fault', code: FAULTS.method, message: 'Method not found' }],
    bytes: http.body.length,
  });
  const given = answer.ok ? answer.actions[0] : undefined;
  if (!given) return { code: FAULTS.internal, message: `Service ${answer.ok ? 'unavailable' : answer.reason}` };
  return given.type === 'send_xmlrpc_fault' ? given : { value: jsonIn(given, 'value') };
}

async function respond(peer: RpcPeer, http: HttpRequest): Promise<HttpResponse> {
  if (http.method !== 'POST') return onlyPost();
  try {
    const call = readCall(decodedBody(http, peer.params.max_body_bytes));
    return typedResponse(200, XML_TYPE, writeResponse(await answerCall(peer, call, http)));
  } catch (error) {
    if (!(error instanceof PeerFault)) throw error;
    const fault = { code: error instanceof NotXmlRpc ? FAULTS.request : FAULTS.parse, message: error.message };
    return typedResponse(error instanceof BadMessage ? error.status : 200, XML_TYPE, writeResponse(fault));
  }
}

export default defineServer({
  port: 8000,
  params,
  checkParams: checkServerTls,
  timeouts: [30, 120],
  events,
  stateless: true,
  listeners: [overHttp(respond)],
  tryWith(address, given, { method = 'system.listMethods' }) {
    const call = writeCall({ method: String(method), params: [] }).replace(/^.*\n|\n$/g, '');
    return curlCommand(address, given, '/RPC2', ['-H', 'Content-Type: text/xml', '-d', call]);
  },
});
