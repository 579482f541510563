import { z } from 'zod';
import { FieldError } from '../../../base/errors.ts';
import {
  bodyEscapes,
  briefMessage,
  emptyMessage,
  encodeMessage,
  incomingMessage,
  outgoingMessage,
  settleContentType,
} from '../../../kit/http-message.ts';
import { checkedJson } from '../../../kit/json-field.ts';
import type { Legacy } from '../../../kit/server.ts';
import { action, hidden, request } from '../../../kit/vocabulary.ts';

const status_code = z.int().min(200).max(599);
const values = z.record(z.string(), z.unknown());

export const events = {
  openapi_request: request({
    about: 'A peer calls an operation. The request has been checked against the spec.',
    fields: {
      operation_id: z.string().describe('Or its method and path, such as "GET /pets", where the spec gives none.'),
      method: z.string(),
      path: z.string().describe("Percent-decoded, without the query or the spec's base path."),
      path_params: values.describe('With the types that the spec gives them.'),
      query: values.describe('Likewise.'),
      ...incomingMessage,
      json: hidden(z.unknown().optional().describe('The parsed body, from JSON or a form.')),
      uri: hidden(z.string().describe('The target as it was sent.')),
      problem: hidden(z.string().optional().describe('How it breaks the spec, when validate_requests is off.')),
      spec_info: hidden(values.optional().describe("The spec's title, version and operation_count.")),
      matched_route: hidden(values.optional().describe('Its operation_id, path_template, summary and path_params.')),
    },
    example: { operation_id: 'name', method: 'GET', path: '/', path_params: {}, query: {}, ...emptyMessage, uri: '/' },
    answers: {
      send_openapi_response: action({
        about: 'Send the response.',
        fields: {
          status_code,
          ...outgoingMessage,
          body: outgoingMessage.body.meta({ ...outgoingMessage.body.meta(), model: 'required' }),
          spec_compliant: hidden(z.boolean().optional().describe("Ignored: a handler's response is sent as it is.")),
        },
        check: (given) => [checkedJson(given, 'body'), encodeMessage(given)],
        settle: settleContentType,
        escapes: bodyEscapes,
      }),
      send_validation_error: action({
        about: 'Send an error, in the form that the spec gives its status.',
        fields: { status_code: status_code.min(400), message: z.string() },
      }),
      get_spec_info: action({ about: "Send the spec's title, version and operations.", hidden: true }),
    },
    one: true,
    keys: ['operation_id', 'path', 'method'],
    scripted: ['json'],
    normalize: { method: (method) => method.toUpperCase() },
    caseless: ['headers'],
    meaning: ({ method, path, query, body, json }) => ({ method, path, query, ...(json ? { json } : { body }) }),
    brief: (event) => ({
      operation_id: event.operation_id || undefined,
      summary: (event.matched_route as { summary?: string } | undefined)?.summary || undefined,
      method: event.method,
      uri: event.uri,
      ...briefMessage(event),
    }),
  }),
};

/** An answer to a peer may not reconfigure its server. */
function refused(advice: string): Legacy[string] {
  const refuse: Legacy[string] = ({ type }) => {
    throw new FieldError(['type'], `${type} would let an answer change its server. ${advice}`);
  };
  return Object.assign(refuse, { isRefused: true });
}

const NEW_SPEC = 'Set startup_params.spec, which update_server can change';

export const legacy: Legacy = {
  reload_spec: refused(NEW_SPEC),
  provide_openapi_spec: refused(NEW_SPEC),
  configure_error_handling: refused(
    'Set startup_params.validate_requests to false, and invalid requests become events',
  ),
};
