// A request to a login service, as its endpoints read it.
import { z } from 'zod';
import { isFields, tryJson } from '../../base/json.ts';
import { type Address, formatAddress, isLoopback } from '../../transport/address.ts';
import type { HttpRequest } from '../../transport/http-server.ts';
import { httpParams, isHttps } from '../over-http.ts';
import type { ParamsOf } from '../server.ts';

const MAX_FIELDS = 64;
const HOST = /^(?:\[[\da-f:.]{2,45}\]|[\w.-]{1,253})(?::\d{1,5})?$/i;
/** Names that nobody can own (RFC 6761). */
const RESERVED = /(?:^|\.)(?:localhost|test|example|invalid|example\.(?:com|net|org))$/;

export const loginHttpParams = { ...httpParams, max_body_bytes: httpParams.max_body_bytes.default(1024 * 1024) };

export const webUrl = z
  .string()
  .max(2048)
  .refine(
    (text) => /^https?:\/\/[!-~]+$/i.test(text) && URL.canParse(text),
    'must be a URL that starts with http:// or https://',
  );

export const baseUrl = webUrl.refine((text) => !/[?#]/.test(text), 'must have no query or fragment');

/** The request cannot be served. Its message is safe for the peer to read. */
export class Refused extends Error {
  readonly status: number;
  /** OAuth's word for it. */
  readonly code: string;

  constructor(status: number, message: string, code = 'invalid_request') {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** All that a peer learns of a handler's or a model's failure. */
export function unavailable(answer: { ok: boolean; reason?: string }): Refused {
  return new Refused(503, `Service ${answer.reason ?? 'unavailable'}`, 'temporarily_unavailable');
}

export function originAt(address: Address, params: ParamsOf<typeof httpParams>): string {
  return `${isHttps(params) ? 'https' : 'http'}://${formatAddress(address)}`;
}

export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

/** Whether a login may be sent there though nobody registered it: no stranger can be behind such a URL. */
export function isTestUrl(text: string): boolean {
  if (!webUrl.safeParse(text).success) return false;
  const host = hostOf(new URL(text));
  return isLoopback(host) || RESERVED.test(host);
}

function fieldsOf(pairs: Iterable<[string, string]>): Map<string, string> {
  const fields = new Map<string, string>();
  for (const [name, value] of pairs) {
    if (fields.has(name)) throw new Refused(400, 'A parameter is given twice');
    if (fields.size === MAX_FIELDS) throw new Refused(400, `There are over ${MAX_FIELDS} parameters`);
    // A part of a string keeps the whole alive, and these may be kept for long.
    fields.set(name, Buffer.from(value).toString());
  }
  return fields;
}

export class Visit {
  readonly request: HttpRequest;
  /** The server's URL as it was configured, or else as the peer names it. */
  readonly base: string;
  /** Below the path of `base`, which a proxy may have taken off already. */
  readonly path: string;
  readonly queryText: string;
  #query: Map<string, string> | undefined;
  #form: Map<string, string> | undefined;

  constructor(request: HttpRequest, params: ParamsOf<typeof httpParams>, configured: string | undefined) {
    const { host = '' } = request.headers;
    if (!configured && !HOST.test(host)) throw new Refused(400, 'The Host header is missing or malformed');
    this.request = request;
    this.base = configured ?? `${isHttps(params) ? 'https' : 'http'}://${host}`;
    const [, path = '', query = ''] = /^([^?]*)\??(.*)$/s.exec(request.url) ?? [];
    const prefix = this.url('').replace(/^\w+:\/\/[^/]*/, '');
    this.path = `${path}/`.startsWith(`${prefix}/`) ? path.slice(prefix.length) || '/' : path;
    this.queryText = query;
  }

  get isPost(): boolean {
    return this.request.method === 'POST';
  }

  get query(): ReadonlyMap<string, string> {
    this.#query ??= fieldsOf(new URLSearchParams(this.queryText));
    return this.#query;
  }

  /** The body of a POST: a form, or a JSON object of texts. */
  get form(): ReadonlyMap<string, string> {
    const text = this.isPost && !this.#form ? this.request.body.toString() : '';
    const json = text.startsWith('{') && tryJson(text);
    this.#form ??= fieldsOf(
      isFields(json)
        ? Object.entries(json).filter((pair): pair is [string, string] => typeof pair[1] === 'string')
        : new URLSearchParams(text),
    );
    return this.#form;
  }

  url(path: string): string {
    return this.base.replace(/\/$/, '') + path;
  }

  allow(...methods: string[]): void {
    const { method } = this.request;
    if (!methods.includes(method === 'HEAD' ? 'GET' : method)) throw new Refused(405, `Use ${methods.join(' or ')}`);
  }
}
