// Replies as an operation documents them: from its examples, from its schemas, or from a value that is made to fit.

import { type Fields, isFields, own } from '../../../base/json.ts';
import { sampleOf } from '../../../kit/schema-sample.ts';
import { propertyOf, viewOf } from '../../../kit/schema-view.ts';
import { asText } from '../../../kit/text-or-json.ts';
import type { Api } from './api.ts';
import { unmarked } from './long-integers.ts';
import { isJsonType, type Media, type Operation, type Reply } from './spec.ts';
import { writeStyled } from './styles.ts';

const SAMPLINGS = [0, 1, 2].flatMap((choice) => [{ choice }, { choice, isBare: true }]);
const MESSAGE_FIELDS = ['message', 'detail', 'error', 'msg', 'title', 'description', 'error_description'];

export interface Response {
  type: 'send_openapi_response';
  status_code: number;
  headers: Record<string, string>;
  body?: string;
}

export function replyFor({ replies }: Operation, status: number): Reply | undefined {
  const keys = [String(status), `${Math.floor(status / 100)}XX`, 'default'];
  return keys.flatMap((key) => replies.filter((reply) => reply.status === key))[0];
}

export function documents({ replies }: Operation, status: number): boolean {
  return replies.some((reply) => reply.status === String(status));
}

/** The status of an operation that goes well. */
export function successOf({ replies }: Operation): number {
  const statuses = replies.map(({ status }) => Number(status.replace('XX', '00').replace('default', '299')));
  const lowest = Math.min(...statuses.filter((status) => status >= 200));
  return lowest === 299 || lowest === Infinity ? 200 : lowest;
}

/** JSON, unless `accept` names another of the reply's types and not that. */
export function mediaOf(reply: Reply | undefined, accept = ''): Media | undefined {
  const content = reply?.content ?? [];
  const named = content.filter(({ type }) => accept.includes(type));
  const candidates = named.length > 0 ? named : content;
  return candidates.find(({ type }) => isJsonType(type)) ?? candidates[0];
}

export function contentTypeOf({ type }: Media): string {
  return !type.includes('*') ? type : type.startsWith('text/') ? 'text/plain' : 'application/json';
}

const samples = new WeakMap<object, unknown>();

/** The first sample that the schema accepts, or failing that the fullest. */
export function validSample(api: Api, schema: unknown): unknown {
  if (!isFields(schema)) return {};
  if (!samples.has(schema)) {
    const made = (sampling = {}): unknown => sampleOf(schema, api.follow, sampling);
    samples.set(schema, made(SAMPLINGS.find((one) => !api.problemWith(made(one), schema, 'response'))));
  }
  return samples.get(schema);
}

export function exampleOf(api: Api, { examples, schema }: Omit<Media, 'type'>, name?: string): unknown {
  const [first] = examples.values();
  return examples.get(name ?? '') ?? first ?? validSample(api, schema);
}

/** A record as a response's schema has it: without what that hides or refuses, and with what it requires. */
export function fitted(api: Api, value: unknown, schema: unknown): unknown {
  const view = viewOf(schema, api.follow);
  if (Array.isArray(value) && isFields(view.items)) return value.map((item) => fitted(api, item, view.items));
  if (!isFields(value)) return value;
  const kept = Object.entries(value).flatMap(([name, given]): [string, unknown][] => {
    const inner = propertyOf(view, name);
    return viewOf(inner, api.follow).writeOnly ? [] : [[name, fitted(api, given, inner)]];
  });
  if (!api.problemWith(Object.fromEntries(kept), schema, 'response')) return Object.fromEntries(kept);
  const sound = kept.filter(([name, given]) => !api.problemWith(given, propertyOf(view, name), 'response'));
  const sample = validSample(api, schema);
  const due = Object.entries(isFields(sample) ? sample : {}).filter(([name]) => view.required.includes(name));
  return Object.fromEntries([...due, ...sound]);
}

/** `make` gives the body's value for the type that is sent. */
export function responseOf(
  api: Api,
  operation: Operation,
  status: number,
  accept: string | undefined,
  make: (media: Media) => unknown,
): Response {
  const reply = replyFor(operation, status);
  const media = mediaOf(reply, accept);
  const headers = (reply?.headers ?? []).flatMap((header) =>
    writeStyled(
      header,
      header.schema === undefined && header.examples.size === 0 ? '' : exampleOf(api, header),
      (text) => text.replace(/[^ -~]/g, ' '),
    ),
  );
  const response: Response = {
    type: 'send_openapi_response',
    status_code: status,
    headers: Object.fromEntries(headers),
  };
  if (!media) return response;
  const [type, value] = [contentTypeOf(media), make(media)];
  const body = unmarked(isJsonType(type) ? JSON.stringify(value) : asText(value));
  return { ...response, headers: { ...response.headers, 'Content-Type': type }, body };
}

/** An error in the form that the operation documents for it, with `message` wherever that form has room. */
export function errorResponse(
  api: Api | undefined,
  operation: Operation | undefined,
  given: number,
  message: string,
): Response {
  const isUnprocessable = operation && given === 400 && !documents(operation, 400) && documents(operation, 422);
  const status = isUnprocessable ? 422 : given;
  if (!api || !operation || !mediaOf(replyFor(operation, status))) {
    const body = JSON.stringify({ code: status, message });
    return {
      type: 'send_openapi_response',
      status_code: status,
      headers: { 'Content-Type': 'application/json' },
      body,
    };
  }
  return responseOf(api, operation, status, undefined, (media) => {
    const example = exampleOf(api, media);
    const told = (value: unknown): unknown => {
      if (Array.isArray(value)) return value.map(told);
      if (!isFields(value)) return typeof value === 'string' ? message : value;
      const field =
        MESSAGE_FIELDS.find((name) => own(value, name) !== undefined) ??
        (Object.keys(value).length > 0 ? 'errors' : 'message');
      const codes = ['code', 'status'].filter((name) => typeof own(value, name) === 'number');
      const inner = field === 'errors' ? own(value, field) : (own(value, field) ?? '');
      return {
        ...value,
        ...Object.fromEntries(codes.map((name) => [name, status])),
        ...(inner !== undefined && { [field]: told(inner) }),
      };
    };
    return api.problemWith(told(example), media.schema, 'response') ? example : told(example);
  });
}

/** The example or the sample. One that has a field named after a path parameter gets the request's value there. */
export function documentedResponse(api: Api, operation: Operation, path: Fields, { accept, prefer }: Fields): Response {
  const wishes = new URLSearchParams(
    String(prefer ?? '')
      .replaceAll('"', '')
      .replace(/\s*[,;]\s*/g, '&'),
  );
  const wished = Number(wishes.get('code'));
  const status =
    Number.isInteger(wished) && wished >= 200 && wished < 600 && replyFor(operation, wished)
      ? wished
      : successOf(operation);
  return responseOf(api, operation, status, accept as string | undefined, (media) => {
    const example = exampleOf(api, media, wishes.get('example') ?? undefined);
    if (!isFields(example) || media.examples.size > 0) return example;
    const last = Object.values(path).at(-1);
    const named = Object.entries({ ...(operation.template.endsWith('}') && { id: last }), ...path });
    const echoed = { ...example, ...Object.fromEntries(named.filter(([name]) => Object.hasOwn(example, name))) };
    return api.problemWith(echoed, media.schema, 'response') ? example : echoed;
  });
}
