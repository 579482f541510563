import { isUtf8 } from 'node:buffer';
import type { IncomingHttpHeaders } from 'node:http';
import { z } from 'zod';
import { type Fields, isFields, tryJson } from '../base/json.ts';
import { asLine, formatSize } from '../base/text.ts';
import { type Encoding, encodingField, toBytes } from './bytes.ts';
import { asText, shallowJson } from './text-or-json.ts';
import { type Action, type Escape, hidden, Invalid } from './vocabulary.ts';

export const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
// The transport computes these. What a handler says about them would corrupt the stream.
const FRAMING = new Set(['content-length', 'transfer-encoding', 'keep-alive', 'trailer', 'upgrade']);
const TYPES = { html: 'text/html; charset=utf-8', json: 'application/json', text: 'text/plain; charset=utf-8' };

const headerValue = z.union(
  [z.string(), z.number(), z.boolean(), z.array(z.string())],
  'must be text or a list of texts',
);
export const headersField = z.record(z.string(), headerValue).optional();

/** The fields of an action that sends a request or a response. */
export const outgoingMessage = {
  body: z.union([z.string(), z.unknown()]).optional().describe('Text, or any other JSON value to send as JSON.'),
  headers: headersField.describe(
    'A list sends a header several times. Framing headers are computed, and yours are dropped.',
  ),
  encoding: hidden(encodingField),
};

/** The fields of an event that brings one. */
export const incomingMessage = {
  headers: z.record(z.string(), z.string()).describe('Names are in lower case.'),
  body: z.string().describe('Text, or base64 when it is binary.'),
  encoding: hidden(z.enum(['utf8', 'base64'])),
  json: hidden(z.unknown().optional().describe('The parsed body, when it is a JSON object or list of up to 1 MiB.')),
  body_bytes: hidden(z.int()),
  body_is_binary: hidden(z.boolean()),
};

export interface Message {
  headers?: z.output<typeof headersField>;
  body?: unknown;
  encoding?: Encoding;
}

function contentTypeOf({ headers }: Fields): string | undefined {
  const entry = isFields(headers) && Object.entries(headers).find(([name]) => name.toLowerCase() === 'content-type');
  return entry ? String(entry[1]) : undefined;
}

function isJson(text: string): boolean {
  return /^\s*[[{]/.test(text) && tryJson(text) !== undefined;
}

/** Names the type of a body from how its author wrote it. A peer's text never gets to choose HTML. */
export function settleContentType(action: Action): Action {
  const { body, headers = {} } = action;
  if (typeof body !== 'string' || action.encoding || !isFields(headers) || contentTypeOf(action)) return action;
  const json = isJson(body.replace(/\{\{\{\s*event[^{}]*\}\}\}|\{\{\s*event[^{}]*\}\}/g, '0'));
  const type = json
    ? TYPES.json
    : /^\s*<\?xml/.test(body)
      ? 'application/xml'
      : /^\s*<[a-z!]/i.test(body) && TYPES.html;
  return type ? { ...action, headers: { ...headers, 'Content-Type': type } } : action;
}

export function bodyEscapes(action: Action): Record<string, Escape | undefined> {
  const type = contentTypeOf(action) ?? '';
  // Markup is the cautious guess when the type is itself a template.
  return { body: /html|xml|\{\{/i.test(type) ? 'html' : /json/i.test(type) ? 'json' : undefined };
}

/** Checks a message and gives what goes on the wire. */
export function encodeMessage(message: Message): { headers: Record<string, string | string[]>; body: Buffer } {
  const headers: [string, string | string[]][] = [];
  for (const [name, given] of message.headers ? Object.entries(message.headers) : []) {
    if (!TOKEN.test(name) || name === '__proto__') throw new Invalid(['headers', name], 'is not a header name');
    const values = [given].flat().map(String);
    if (values.some((value) => /[^\t\x20-\x7e\x80-\uffff]/.test(value))) {
      throw new Invalid(['headers', name], 'holds a line break or a control character');
    }
    const lower = name.toLowerCase();
    if (FRAMING.has(lower) || (lower === 'connection' && !/^close$/i.test(String(given)))) continue;
    // Node writes each character as one byte, so this puts UTF-8 on the wire.
    const bytes = values.map((value) => Buffer.from(value).toString('latin1'));
    headers.push([name, Array.isArray(given) ? bytes : String(bytes[0])]);
  }
  const content = message.body ?? '';
  const text = asText(content);
  const body = toBytes(text, message.encoding, 'body');
  if (body.length > 0 && !contentTypeOf(message as Fields)) {
    const binary = message.encoding !== undefined && message.encoding !== 'utf8';
    const json = typeof content !== 'string' || isJson(text);
    headers.push(['Content-Type', binary ? 'application/octet-stream' : json ? TYPES.json : TYPES.text]);
  }
  const byName: Record<string, string | string[]> = {};
  for (const [name, value] of headers) byName[name] = value;
  return { headers: byName, body };
}

/** Node reads each byte of a header as one character. Bytes that are UTF-8 are taken as that. */
function headerText(value: string | string[] = ''): string {
  // Node joins every repeated header but Set-Cookie, whose values may hold commas.
  const text = typeof value === 'string' ? value : value.join('\n');
  if (!/[\x80-\xff]/.test(text)) return text;
  const bytes = Buffer.from(text, 'latin1');
  return isUtf8(bytes) ? bytes.toString() : text;
}

function headersAsText(headers: IncomingHttpHeaders): Record<string, string> {
  for (const name in headers) {
    if (headerText(headers[name]) === headers[name]) continue;
    return Object.fromEntries(Object.entries(headers).map(([key, value]) => [key, headerText(value)]));
  }
  return headers as Record<string, string>;
}

export function describeMessage(
  headers: IncomingHttpHeaders,
  bytes: Buffer,
): z.output<z.ZodObject<typeof incomingMessage>> {
  const binary = bytes.length > 0 && (bytes.includes(0) || !isUtf8(bytes));
  const body = bytes.length === 0 ? '' : bytes.toString(binary ? 'base64' : 'utf8');
  return {
    headers: headersAsText(headers),
    body,
    encoding: binary ? 'base64' : 'utf8',
    json: body && !binary ? shallowJson(body) : undefined,
    body_bytes: bytes.length,
    body_is_binary: binary,
  };
}

export const emptyMessage: ReturnType<typeof describeMessage> = describeMessage({}, Buffer.alloc(0));

/** A body as a client prints it. */
export function printedBody({ body, body_is_binary, body_bytes }: typeof emptyMessage): string {
  return asLine(body_is_binary ? `(${formatSize(body_bytes)} of binary data)` : body);
}

const ONE_HOP =
  /^(?:host|date|connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect|content-length|accept-encoding)$/;

/** The headers that are passed on. Without Accept-Encoding the upstream does not compress, so a recording can be read. */
export function endToEnd(headers: Fields): Fields {
  return Object.fromEntries(
    Object.entries(headers).filter(([name, value]) => value !== undefined && !ONE_HOP.test(name)),
  );
}

const NOISE =
  /^(sec-|accept-encoding|connection|keep-alive|content-length|transfer-encoding|upgrade|cache-control|pragma|priority|dnt|te$)/;

/** A browser's headers would be half of a prompt. The rest go as one line, since small models copy a map into their reply. */
export function briefMessage({ headers, body, body_is_binary, body_bytes }: Fields): Fields {
  const telling = Object.entries(headers as Fields).filter(([name, value]) => !NOISE.test(name) && value !== '*/*');
  return {
    headers: telling
      .map(([name, value]) => `${name}: ${name === 'accept' ? String(value).split(',')[0] : value}`)
      .join('; '),
    body: body_is_binary ? `(${body_bytes} bytes of binary data)` : body || undefined,
  };
}
