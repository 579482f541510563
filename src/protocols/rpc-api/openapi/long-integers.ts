// A peer's integers past 2^53, such as 64-bit ids. They travel through the store as marked text, and so keep their digits.
import { randomUUID } from 'node:crypto';
import { mapStrings } from '../../../base/json.ts';
import { parsedJson } from '../../../kit/api-message.ts';

/** A peer cannot guess it, so its own text is never taken for a number. */
const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}(-?\\d+)"|${MARK}`, 'g');
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|[\d-][\d.eE+-]*/g;
/** In a larger body they are rounded. */
const MAX_SCANNED_BYTES = 1024 * 1024;

export function numberOf(text: string): number | string {
  return /^-?\d{16,40}$/.test(text) && !Number.isSafeInteger(Number(text)) ? MARK + text : Number(text);
}

export function parsedExactly(body: Buffer): unknown {
  const value = parsedJson(body);
  if (body.length > MAX_SCANNED_BYTES || !/\d{16}/.test(body.toString('latin1'))) return value;
  const mark = (token: string): string => (typeof numberOf(token) === 'string' ? `"${MARK}${token}"` : token);
  return parsedJson(body.toString().replace(STRING_OR_NUMBER, mark));
}

/** For validators and handlers. One just outside 64 bits is rounded away from them, so that `int64` refuses it. */
export function rounded<T>(value: T): T {
  return mapStrings(value, (text) => {
    if (!text.startsWith(MARK)) return text;
    const exact = BigInt(text.slice(MARK.length));
    const isJustOutside = BigInt.asIntN(64, exact) !== exact && Math.abs(Number(exact)) === 2 ** 63;
    return Number(exact) * (isJustOutside ? 1 + Number.EPSILON : 1);
  }) as T;
}

/** JSON or plain text with each marked integer as its digits. */
export function unmarked(text: string): string {
  return text.replace(MARKED, '$1');
}
