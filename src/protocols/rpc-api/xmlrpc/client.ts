import { z } from 'zod';
import type { Fields } from '../../../base/json.ts';
import { ApiClient, apiClientParams, checkApiClient, connectedToEndpoint, noReplyIn } from '../../../kit/api-client.ts';
import { defineClient, heard } from '../../../kit/client.ts';
import { checkedJson, jsonField, settleJson } from '../../../kit/json-field.ts';
import { action, Invalid } from '../../../kit/vocabulary.ts';
import { readResponse, writeCall, XML_TYPE } from './codec.ts';

function documentFor(step: Fields & { method: string }): string {
  const params = checkedJson(step, 'params') ?? [];
  if (!Array.isArray(params)) throw new Invalid(['params'], 'must be a list, such as [1, "a"]');
  return writeCall({ method: step.method, params });
}

export default defineClient({
  port: ({ tls_enabled }) => (tls_enabled ? 443 : 80),
  replySecs: 120,
  params: apiClientParams,
  checkParams: checkApiClient,
  events: {
    xmlrpc_connected: connectedToEndpoint('http://127.0.0.1:8000/RPC2'),
    xmlrpc_response_received: heard({
      about: 'The server answered a call, with a value or a fault.',
      fields: {
        method: z.string(),
        value: z.unknown().optional(),
        fault: z.object({ code: z.int(), message: z.string() }).optional(),
      },
      example: { method: 'name', value: 3 },
      keys: ['method'],
    }),
  },
  actions: {
    send_xmlrpc_call: action({
      about: 'Call a method. Its params are a JSON list. system.listMethods lists the methods.',
      fields: { method: z.string(), ...jsonField('params', 'A list of JSON values.') },
      check: documentFor,
      settle: settleJson('params'),
    }),
  },
  async connect(link) {
    const api = new ApiClient(link);
    const endpoint = api.endpoint('/RPC2');
    await api.open();
    void link.report('xmlrpc_connected', { endpoint: api.urlOf(endpoint) });
    return {
      async perform(step) {
        const { method } = step;
        const message = { headers: { 'Content-Type': XML_TYPE }, body: documentFor(step) };
        const response = await api.send('POST', endpoint, message);
        if (!response.body.includes('methodResponse')) throw noReplyIn(response, 'XML-RPC response');
        const outcome = readResponse(response.body);
        const [fields, printed] =
          'value' in outcome
            ? [outcome, JSON.stringify(outcome.value)]
            : [{ fault: outcome }, `fault ${outcome.code}: ${outcome.message}`];
        await link.report('xmlrpc_response_received', { method, ...fields }, `${printed}\n`);
      },
      close: () => api.close(),
    };
  },
});
