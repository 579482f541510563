// What APIs on HTTP share, in both roles: bodies that are decoded within limits, and plain responses.
import { isUtf8 } from 'node:buffer';
import type { IncomingHttpHeaders } from 'node:http';
import { brotliDecompressSync, gunzipSync, inflateSync } from 'node:zlib';
import { codeOf } from '../base/errors.ts';
import { nestsDeeperThan, own, tryJson } from '../base/json.ts';
import type { HttpResponse } from '../transport/http-server.ts';
import { PeerFault } from '../wire/fault.ts';
import { MAX_JSON_DEPTH } from './json-field.ts';

const DECODERS = { gzip: gunzipSync, 'x-gzip': gunzipSync, deflate: inflateSync, br: brotliDecompressSync };

/** A message that cannot be taken, with the status that says so. */
export class BadMessage extends PeerFault {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** The body without its Content-Encoding. `maxBytes` holds for what it unpacks to. */
export function decodedBody(
  { headers, body }: { headers: IncomingHttpHeaders; body: Buffer },
  maxBytes: number,
): Buffer {
  const coding = headers['content-encoding']?.trim().toLowerCase() || 'identity';
  if (coding === 'identity' || body.length === 0) return body;
  const decode = own(DECODERS, coding);
  if (!decode) throw new BadMessage(415, 'the content encoding must be gzip, deflate or br');
  try {
    return decode(body, { maxOutputLength: Math.max(maxBytes, 1) });
  } catch (error) {
    throw codeOf(error) === 'ERR_BUFFER_TOO_LARGE'
      ? new BadMessage(413, `the body unpacks to over ${maxBytes} bytes`)
      : new BadMessage(400, `the body is not valid ${coding}`);
  }
}

export function parsedJson(given: Buffer | string): unknown {
  const value =
    typeof given === 'string' || isUtf8(given) ? tryJson(given.toString().replace(/^\ufeff/, '')) : undefined;
  if (value === undefined) throw new BadMessage(400, 'the body is not JSON');
  if (nestsDeeperThan(value, MAX_JSON_DEPTH)) throw new BadMessage(400, `the JSON nests over ${MAX_JSON_DEPTH} deep`);
  return value;
}

/** In lower case, and without its parameters. */
export function mediaType(header: string | undefined = ''): string {
  return String(header.split(';')[0]).trim().toLowerCase();
}

/** The path, still percent-encoded, and the query. A request to a proxy has the origin in front. */
export function splitUrl(url: string): { path: string; query: URLSearchParams } {
  const [, path = '', query] = /^(?:[a-z]+:\/\/[^/?]*)?([^?]*)\??(.*)$/is.exec(url) ?? [];
  return { path: path || '/', query: new URLSearchParams(query) };
}

export function decodedSegment(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    throw new BadMessage(400, 'the path has a bad percent escape');
  }
}

/** Text as one segment of a path. A server would take "." and ".." as steps, so their dots are escaped too. */
export function encodedSegment(text: string): string {
  return /^\.\.?$/.test(text) ? text.replaceAll('.', '%2E') : encodeURIComponent(Buffer.from(text).toString());
}

export function typedResponse(
  status: number,
  type: string | undefined,
  text = '',
  headers: HttpResponse['headers'] = {},
): HttpResponse {
  return { status, headers: type ? { 'Content-Type': type, ...headers } : headers, body: Buffer.from(text) };
}

export function jsonResponse(status: number, value: unknown, headers?: HttpResponse['headers']): HttpResponse {
  return typedResponse(status, 'application/json', JSON.stringify(value), headers);
}

export function onlyPost(): HttpResponse {
  return typedResponse(405, 'text/plain', 'Send calls with POST\n', { Allow: 'POST' });
}
