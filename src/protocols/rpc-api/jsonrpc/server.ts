import { z } from 'zod';
import { BadMessage, decodedBody, onlyPost, typedResponse } from '../../../kit/api-message.ts';
import { callFields, callOrigin } from '../../../kit/api-server.ts';
import { curlCommand } from '../../../kit/curl.ts';
import { checkedJson, jsonField, jsonIn, settleJson } from '../../../kit/json-field.ts';
import {
  callMessage,
  INVALID_REQUEST,
  METHOD_NOT_FOUND,
  type RpcCall,
  type RpcOutcome,
  rpcError,
  rpcRefusal,
  serveCalls,
  writeReply,
} from '../../../kit/json-rpc.ts';
import { httpParams, overHttp } from '../../../kit/over-http.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import { checkServerTls } from '../../../kit/tls-params.ts';
import { action, hidden, request } from '../../../kit/vocabulary.ts';
import type { HttpRequest, HttpResponse } from '../../../transport/http-server.ts';

const JSON_TYPE = 'application/json';
const ignoredId = hidden(z.unknown().optional().describe("Ignored: a reply gets its call's id."));

const events = {
  jsonrpc_method_call: request({
    about: 'A peer calls a method. Each call of a batch is an event.',
    fields: {
      method: z.string(),
      params: z.unknown().optional().describe('A list or an object.'),
      id: hidden(z.union([z.string(), z.number(), z.null()]).optional()),
      is_notification: hidden(z.boolean().describe('It has no id, so its answer is not sent.')),
      ...callFields,
    },
    example: { method: 'name', params: [1, 2], id: 1, is_notification: false, path: '/', headers: {} },
    answers: {
      jsonrpc_success: action({
        about:
          'Return the result itself, such as a number or a text, with no object around it unless one is asked for.',
        fields: { ...jsonField('result', 'Any JSON value.', { isRequired: true }), id: ignoredId },
        check: (given) => checkedJson(given, 'result'),
        settle: settleJson('result'),
      }),
      jsonrpc_error: action({
        about: 'Return an error: -32601 for an unknown method, -32602 for bad params, or a code of your own.',
        fields: { code: z.int(), message: z.string(), data: hidden(z.unknown().optional()), id: ignoredId },
        check: (given) => checkedJson(given, 'data'),
      }),
    },
    one: true,
    keys: ['method'],
    caseless: ['headers'],
  }),
};

type RpcPeer = Peer<typeof events, ParamsOf<typeof httpParams>>;

async function answerCall(peer: RpcPeer, call: RpcCall, http: HttpRequest): Promise<RpcOutcome> {
  const answer = await peer.ask(
    'jsonrpc_method_call',
    () => ({ ...call, is_notification: call.id === undefined, ...callOrigin(http) }),
    {
      store: () => [{ type: 'jsonrpc_error', code: METHOD_NOT_FOUND, message: 'Method not found' }],
      bytes: http.body.length,
    },
  );
  const given = answer.ok ? answer.actions[0] : undefined;
  if (!given) return rpcRefusal(answer.ok ? 'unavailable' : answer.reason);
  return given.type === 'jsonrpc_error'
    ? rpcError(given.code, given.message, given.data)
    : { result: jsonIn(given, 'result') };
}

async function respond(peer: RpcPeer, http: HttpRequest): Promise<HttpResponse> {
  if (http.method !== 'POST') return onlyPost();
  try {
    const body = decodedBody(http, peer.params.max_body_bytes);
    const { text } = await serveCalls(body, peer.signal, (call) => answerCall(peer, call, http));
    // Notifications get 200 too, since some clients take 204 for a failure.
    return typedResponse(200, text ? JSON_TYPE : undefined, text);
  } catch (error) {
    if (!(error instanceof BadMessage)) throw error;
    const reply = writeReply(rpcError(INVALID_REQUEST, 'Invalid Request', error.message));
    return typedResponse(error.status, JSON_TYPE, reply);
  }
}

export default defineServer({
  port: 8000,
  params: httpParams,
  checkParams: checkServerTls,
  timeouts: [30, 120],
  events,
  stateless: true,
  listeners: [overHttp(respond)],
  tryWith: (address, given, { method = 'ping' }) =>
    curlCommand(address, given, '/', [
      '--json',
      JSON.stringify(callMessage({ id: 1, method: String(method), params: [] })),
    ]),
});
