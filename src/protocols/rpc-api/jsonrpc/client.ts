import { z } from 'zod';
import { type Fields, tryJson } from '../../../base/json.ts';
import { ApiClient, apiClientParams, checkApiClient, connectedToEndpoint, noReplyIn } from '../../../kit/api-client.ts';
import { parsedJson } from '../../../kit/api-message.ts';
import { MAX_BATCH_CALLS } from '../../../kit/api-server.ts';
import { defineClient, heard } from '../../../kit/client.ts';
import { checkedJson, jsonField, jsonIn, settleJson } from '../../../kit/json-field.ts';
import { callMessage, type RpcCall, type RpcReply, replyIn, showError } from '../../../kit/json-rpc.ts';
import { action, checked, hidden, Invalid } from '../../../kit/vocabulary.ts';
import type { IncomingResponse } from '../../../transport/http-client.ts';

const id = z.union([z.string(), z.number(), z.null()]).optional();
const callFields = {
  method: z.string(),
  ...jsonField('params', 'A list or an object.'),
  id: hidden(id.describe('One is chosen when it is left out.')),
  notification: z.boolean().optional().describe('Send it with no id, and expect no reply.'),
};

function checkCall(call: Fields): void {
  if (typeof (checkedJson(call, 'params') ?? []) !== 'object')
    throw new Invalid(['params'], 'must be a list or an object, such as [1, "a"]');
}

/** Each call's reply, in the order of the calls. An error with no id stands for those that have none of their own. */
function repliesTo(calls: RpcCall[], response: IncomingResponse): [RpcCall, RpcReply][] {
  const isJson = tryJson(response.body.toString()) !== undefined;
  const replies = (isJson ? [parsedJson(response.body)].flat() : []).flatMap((message) => replyIn(message) ?? []);
  const general = replies.find((reply) => reply.id === null && 'error' in reply);
  const awaited = calls.filter((call) => call.id !== undefined);
  if (awaited.length === 0 && general) return [[calls[0] as RpcCall, general]];
  if (awaited.length === 0 && response.status >= 300) throw noReplyIn(response, 'JSON-RPC reply');
  return awaited.map((call) => {
    const at = replies.findIndex((reply) => reply.id === call.id);
    const reply = at < 0 ? general : replies.splice(at, 1)[0];
    if (!reply) throw noReplyIn(response, `JSON-RPC reply to call ${JSON.stringify(call.id)}`);
    return [call, reply];
  });
}

export default defineClient({
  port: ({ tls_enabled }) => (tls_enabled ? 443 : 80),
  replySecs: 120,
  params: apiClientParams,
  checkParams: checkApiClient,
  events: {
    jsonrpc_connected: connectedToEndpoint('http://127.0.0.1:8000/'),
    jsonrpc_response_received: heard({
      about: 'The server answered a call. Each reply of a batch is an event.',
      fields: {
        method: z.string(),
        id,
        result: z.unknown().optional(),
        error: z.object({ code: z.int(), message: z.string(), data: z.unknown().optional() }).optional(),
      },
      example: { method: 'name', id: 1, result: 3 },
      keys: ['method'],
    }),
  },
  actions: {
    send_jsonrpc_request: action({
      about: 'Call a method. Its params are a JSON list or object.',
      fields: callFields,
      check: checkCall,
      settle: settleJson('params'),
    }),
    send_jsonrpc_batch: action({
      about: 'Send several calls in one request.',
      fields: { requests: z.array(checked(callFields, checkCall)).min(1).max(MAX_BATCH_CALLS) },
    }),
  },
  async connect(link) {
    const api = new ApiClient(link);
    const path = api.endpoint('/');
    let lastId = 0;
    await api.open();
    void link.report('jsonrpc_connected', { endpoint: api.urlOf(path) });
    return {
      async perform(step) {
        const isBatch = step.type === 'send_jsonrpc_batch';
        const given = isBatch ? step.requests : [step];
        const freeId = (): number => {
          do lastId++;
          while (given.some((one) => one.id === lastId));
          return lastId;
        };
        const calls = given.map((one) => ({
          method: one.method,
          params: jsonIn(one, 'params') ?? undefined,
          id: one.notification ? undefined : (one.id ?? freeId()),
        }));
        const messages = calls.map(callMessage);
        const body = isBatch ? messages : messages[0];
        const response = await api.send('POST', path, { headers: { Accept: 'application/json' }, body });
        for (const [{ method }, reply] of repliesTo(calls, response)) {
          const printed = 'error' in reply ? showError(reply.error) : JSON.stringify(reply.result);
          await link.report('jsonrpc_response_received', { method, ...reply }, `${printed}\n`);
        }
      },
      close: () => api.close(),
    };
  },
});
