// Reads a request as its operation describes it, and finds what is wrong with it.

import { type Fields, isFields, nestsDeeperThan, own } from '../../../base/json.ts';
import { isSameSecret } from '../../../base/proofs.ts';
import { clip } from '../../../base/text.ts';
import { BadMessage, mediaType } from '../../../kit/api-message.ts';
import { MAX_JSON_DEPTH } from '../../../kit/json-field.ts';
import { propertyOf, typeOf, viewOf } from '../../../kit/schema-view.ts';
import type { HttpRequest } from '../../../transport/http-server.ts';
import type { Api } from './api.ts';
import { parsedExactly } from './long-integers.ts';
import { type Credential, isJsonType, type Media, namesIn, type Operation, type Parameter } from './spec.ts';
import { type Pairs, readStyled } from './styles.ts';

const MAX_FORM_FIELDS = 1000;

export interface Call {
  operation: Operation;
  /** The decoded segments of the path, without the spec's base. */
  segments: string[];
  values: Record<Parameter['place'], Fields>;
  body: unknown;
  /** The first way in which it breaks the spec. */
  problem: BadMessage | undefined;
}

type Places = Record<Parameter['place'], Pairs>;

export function placesOf(
  operation: Operation,
  values: string[],
  query: URLSearchParams,
  { headers }: HttpRequest,
): Places {
  const cookies = (headers.cookie ?? '').split(';').map((pair) => /^\s*([^=]*)=(.*)$/s.exec(pair) ?? []);
  return {
    path: namesIn(operation.template).map((name, index) => [name, String(values[index])]),
    query: [...query],
    header: Object.entries(headers).map(([name, value]) => [name, String(value)]),
    cookie: cookies.flatMap(([, name, value]): Pairs => (name ? [[name, String(value)]] : [])),
  };
}

/** Basic credentials count as `name:password`. With no `accepted`, any that are there will do. */
export function isAuthorized({ security }: Operation, places: Places, accepted: string[] | undefined): boolean {
  const isMet = ({ place, name, scheme }: Credential): boolean => {
    const key = place === 'header' ? name.toLowerCase() : name;
    const text = own(places, place)?.find(([one]) => one === key)?.[1] ?? '';
    const token = !scheme ? text : text.toLowerCase().startsWith(`${scheme} `) ? text.slice(scheme.length).trim() : '';
    const secret = scheme === 'basic' ? Buffer.from(token, 'base64').toString() : token;
    return token !== '' && (accepted?.some((one) => isSameSecret(secret, one)) ?? true);
  };
  return security.length === 0 || security.some((credentials) => credentials.every(isMet));
}

function mediaFor(content: readonly Media[], type: string): Media | undefined {
  const wanted = [type, type.replace(/\/.*/s, '/*'), '*/*'];
  return wanted.flatMap((one) => content.filter((media) => media.type === one))[0];
}

function formPairs(body: Buffer, header: string): Pairs {
  const boundary = /boundary="?([^";]+)/i.exec(header)?.[1];
  const isMultipart = mediaType(header).startsWith('multipart/');
  const text = body.toString();
  if (isMultipart && (!boundary || !text.includes(`--${boundary}--`)))
    throw new BadMessage(400, 'the multipart body is malformed');
  const parts = isMultipart
    ? `\r\n${text}`.split(`\r\n--${boundary}`, MAX_FORM_FIELDS + 3).slice(1, -1)
    : text.split('&', MAX_FORM_FIELDS + 1);
  if (parts.length > MAX_FORM_FIELDS) throw new BadMessage(413, `the form has over ${MAX_FORM_FIELDS} fields`);
  if (!isMultipart) return [...new URLSearchParams(text)];
  return parts.map((part) => {
    const end = part.indexOf('\r\n\r\n');
    return [/[; ]name="?([^";\r]*)/i.exec(part.slice(0, end))?.[1] ?? '', part.slice(end + 4)];
  });
}

/** The value to validate, or undefined for a type that has no JSON form. */
function bodyValue({ follow }: Api, { schema }: Media, body: Buffer, header: string): unknown {
  const type = mediaType(header);
  if (isJsonType(type)) return parsedExactly(body);
  const view = viewOf(schema, follow);
  if (type !== 'application/x-www-form-urlencoded' && type !== 'multipart/form-data')
    return type.startsWith('text/') && typeOf(view) === 'string' ? body.toString() : undefined;
  const pairs = formPairs(body, header);
  const read = (name: string): unknown =>
    readStyled({ name, style: 'form', explodes: true, schema: propertyOf(view, name) }, pairs, follow);
  return Object.fromEntries([...new Set(pairs.map(([name]) => name))].map((name) => [name, read(name)]));
}

function checked(api: Api, value: unknown, schema: unknown, what: string): void {
  const problem = api.problemWith(value, schema, 'request');
  if (problem) throw new BadMessage(400, `${what}: ${problem}`);
}

function shallow(value: unknown): unknown {
  if (nestsDeeperThan(value, MAX_JSON_DEPTH)) throw new BadMessage(400, `a value nests over ${MAX_JSON_DEPTH} deep`);
  return value;
}

export function readCall(api: Api, operation: Operation, segments: string[], places: Places, http: HttpRequest): Call {
  const values = { path: {}, query: {}, header: {}, cookie: {} };
  const call: Call = { operation, segments, values, body: undefined, problem: undefined };
  const attempt = (read: () => void): void => {
    try {
      read();
    } catch (error) {
      if (!(error instanceof BadMessage)) throw error;
      call.problem ??= error;
    }
  };
  for (const parameter of operation.parameters) {
    attempt(() => {
      const { place, name, isRequired, schema } = parameter;
      const key = place === 'header' ? name.toLowerCase() : name;
      const value = shallow(readStyled({ ...parameter, name: key }, places[place], api.follow));
      if (value === undefined && isRequired) throw new BadMessage(400, `the ${place} parameter ${name} is required`);
      if (value === undefined) return;
      call.values[place] = { ...call.values[place], [name]: value };
      checked(api, value, schema, `the ${place} parameter ${name}`);
    });
  }
  attempt(() => {
    const { content, isRequired } = operation.body;
    const header = http.headers['content-type'] ?? '';
    const isForm = mediaType(header) === 'application/x-www-form-urlencoded' && mediaFor(content, mediaType(header));
    if (http.body.length === 0 && isRequired && !isForm) throw new BadMessage(400, 'a body is required');
    if ((http.body.length === 0 && !isRequired) || content.length === 0) return;
    const media = mediaFor(content, mediaType(header));
    const types = content.map(({ type }) => type).join(' or ');
    if (!media) throw new BadMessage(415, `the content type must be ${types}, not "${clip(header, 100)}"`);
    call.body = shallow(bodyValue(api, media, http.body, header));
    if (call.body !== undefined) checked(api, call.body, media.schema, 'the body');
  });
  return call;
}

export function recordIn({ body }: Call): Fields | undefined {
  return isFields(body) ? body : undefined;
}
