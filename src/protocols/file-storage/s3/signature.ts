// AWS Signature Version 4, for both roles.
import { createHash, createHmac } from 'node:crypto';
import { escapeName } from '../../../kit/files/over-http.ts';

export const ALGORITHM = 'AWS4-HMAC-SHA256';
export const UNSIGNED = 'UNSIGNED-PAYLOAD';

export interface Signing {
  /** As in 20260101T000000Z. */
  time: string;
  /** The day, the region, the service and aws4_request, with / between. */
  scope: string;
}

interface Signed extends Signing {
  method: string;
  /** Escaped. */
  path: string;
  query: readonly (readonly [string, string])[];
  /** In lower case, and in order. */
  headers: readonly (readonly [string, string])[];
  payload: string;
}

export function sha256(data: Buffer | string): string {
  return createHash('sha256').update(data).digest('hex');
}

export function queryText(query: Signed['query']): string {
  // NUL sorts before any character of an escaped name.
  return query
    .map(([name, value]) => `${escapeName(name)}\0${escapeName(value)}`)
    .sort()
    .join('&')
    .replaceAll('\0', '=');
}

export function sign(secret: string, { time, scope }: Signing, algorithm: string, ...lines: string[]): string {
  const key = scope
    .split('/')
    .reduce((key, part) => createHmac('sha256', key).update(part).digest(), Buffer.from(`AWS4${secret}`));
  return createHmac('sha256', key)
    .update([algorithm, time, scope, ...lines].join('\n'))
    .digest('hex');
}

export function signRequest(secret: string, request: Signed): string {
  const { method, path, query, headers, payload } = request;
  const lines = headers.map(([name, value]) => `${name}:${value.trim().replace(/ +/g, ' ')}\n`).join('');
  const canonical = [method, path, queryText(query), lines, headers.map(([name]) => name).join(';'), payload].join(
    '\n',
  );
  return sign(secret, request, ALGORITHM, sha256(Buffer.from(canonical, 'latin1')));
}
