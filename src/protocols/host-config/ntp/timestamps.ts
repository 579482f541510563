import { dateIn, fromEraSeconds, SECONDS_BEFORE_UNIX, toEraSeconds } from '../../../kit/clock-offset.ts';
import { Invalid } from '../../../kit/vocabulary.ts';

const WHOLE = 2 ** 32;

export interface Timestamp {
  seconds: number;
  fraction: number;
}

export const UNSET: Timestamp = { seconds: 0, fraction: 0 };

/** `ms` counts from 1970. */
export function toTimestamp(ms: number): Timestamp {
  const seconds = Math.floor(ms / 1000);
  return { seconds: toEraSeconds(seconds), fraction: Math.min(WHOLE - 1, Math.round((ms / 1000 - seconds) * WHOLE)) };
}

export function toMs({ seconds, fraction }: Timestamp): number {
  return (fromEraSeconds(seconds) + fraction / WHOLE) * 1000;
}

/** All 64 bits as one number, as near as a double comes. */
export function toNumber({ seconds, fraction }: Timestamp): number {
  return seconds * WHOLE + fraction;
}

/** A handler's timestamp in milliseconds since 1970, or undefined for the present. */
export function writtenMs(written: number | string | undefined, field: string): number | undefined {
  if (written === undefined || /^(?:current_time|now)$/.test(String(written))) return undefined;
  const number = /^\d+(?:\.\d+)?$/.test(String(written)) ? Number(written) : undefined;
  if (number === undefined || number >= WHOLE * WHOLE) {
    const date = dateIn(String(written));
    if (date === undefined)
      throw new Invalid([field], 'must be Unix seconds, a date such as 2030-01-01T12:00, or "current_time"');
    return date;
  }
  if (number >= WHOLE) return fromEraSeconds(number / WHOLE) * 1000;
  return (number >= SECONDS_BEFORE_UNIX ? number - SECONDS_BEFORE_UNIX : number) * 1000;
}
