// Holds a model to an operation's responses, and keeps the records that it invents.
import { FieldError } from '../../../base/errors.ts';
import { type Fields, isFields, tryJson, valueAt } from '../../../base/json.ts';
import type { Form } from '../../../kit/peer.ts';
import { modelSchema, typeOf, viewOf } from '../../../kit/schema-view.ts';
import type { Api } from './api.ts';
import { keyInPath } from './crud.ts';
import { contentTypeOf, mediaOf, type Response, replyFor, responseOf, successOf } from './replies.ts';
import type { Call } from './request.ts';
import { placeIn, successMedia } from './resources.ts';
import { Shelf } from './shelf.ts';
import { isJsonType, type Media, type Operation } from './spec.ts';
import type { Collections } from './store.ts';

/** A model may write a JSON body as its text. */
function bodyValue(api: Api, body: unknown, media: Media): unknown {
  const isText = typeOf(viewOf(media.schema, api.follow)) === 'string' || !isJsonType(contentTypeOf(media));
  return typeof body === 'string' && !isText ? (tryJson(body) ?? body) : body;
}

export function formsFor(api: Api, operation: Operation): Record<string, Form> {
  const checkStatus = ({ status_code }: Fields): void => {
    if (operation.replies.length === 0 || replyFor(operation, Number(status_code))) return;
    throw new FieldError(['status_code'], `must be ${operation.replies.map(({ status }) => status).join(' or ')}`);
  };
  const media = successMedia(operation);
  const body = media && (isJsonType(contentTypeOf(media)) ? modelSchema(media.schema, api.follow) : { type: 'string' });
  const properties = { status_code: { enum: [String(successOf(operation))] }, ...(body && { body }) };
  const failures = operation.replies.map(({ status }) => status).filter((status) => /^[45]\d\d$/.test(status));
  const failure = {
    status_code: failures.length > 0 ? { enum: failures } : { type: 'integer' },
    message: { type: 'string' },
  };
  return {
    send_openapi_response: {
      schema: { type: 'object', properties, required: Object.keys(properties) },
      check(action) {
        checkStatus(action);
        const sent = mediaOf(replyFor(operation, Number(action.status_code)));
        if (sent && action.body === undefined) throw new FieldError(['body'], 'is required');
        const isChecked = sent && isJsonType(contentTypeOf(sent));
        const problem = isChecked && api.problemWith(bodyValue(api, action.body, sent), sent.schema, 'response');
        if (problem) throw new FieldError(['body'], problem);
      },
    },
    send_validation_error: {
      schema: { type: 'object', properties: failure, required: Object.keys(failure) },
      check: checkStatus,
    },
  };
}

/** What a model wrote, with the operation's own type and headers. */
export function modelResponse(api: Api, operation: Operation, status: number, body: unknown): Response {
  return responseOf(api, operation, status, undefined, (media) => bodyValue(api, body, media));
}

/** For a read of a record that is not there and never was: how to keep the model's reply. */
export function keeperFor(api: Api, store: Collections, call: Call): ((response: Response) => void) | undefined {
  const role = api.roles.get(call.operation);
  if (role?.verb !== 'read') return undefined;
  const [shelf, key] = [new Shelf(api, store, role.resource, call.segments), keyInPath(role, call)];
  if (shelf.isOrphan || (!shelf.isUnused && shelf.records.has(key))) return undefined;
  return ({ status_code, body = '' }) => {
    const { holder } = placeIn(successMedia(call.operation)?.schema, api.follow, false) ?? {};
    const record = valueAt(tryJson(body), holder ? [holder] : []);
    if (status_code < 300 && isFields(record) && (shelf.isUnused || !shelf.records.has(key))) shelf.put(key, record);
  };
}
