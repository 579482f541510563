/** Bytes, one to a character. Such text is cheap to compare, to hash and to hold, and any byte survives in it. */
export type Bytes = string;

export type Line = { kind: 'status' | 'error'; text: Bytes };

/** What a command gives, in a form that fits both versions of the Redis protocol. Bare text is a bulk string. */
export type Reply =
  | Bytes
  | number
  | bigint
  | boolean
  | null
  | Reply[]
  | Line
  | { kind: 'verbatim'; text: Bytes }
  | { kind: 'double'; value: number }
  | { kind: 'no array' }
  /** A map's and pairs' items are flat. RESP3 nests pairs and RESP2 does not. `several` are replies in a row. */
  | { kind: 'map' | 'pairs' | 'set' | 'push' | 'several'; items: Reply[] };

export const status = (text: Bytes): Line => ({ kind: 'status', text });
export const failure = (text: Bytes): Line => ({ kind: 'error', text });
export const double = (value: number): Reply => ({ kind: 'double', value });
export const mapOf = (items: Reply[]): Reply => ({ kind: 'map', items });
export const pairsOf = (items: Reply[]): Reply => ({ kind: 'pairs', items });
export const setOf = (items: Reply[]): Reply => ({ kind: 'set', items });

export const OK: Line = status('OK');
export const NO_ARRAY: Reply = { kind: 'no array' };

export function isFailure(reply: Reply): reply is Line {
  return typeof reply === 'object' && reply !== null && 'kind' in reply && reply.kind === 'error';
}

/** Ends a command with an error reply. A command checks before it changes anything. */
export class CommandError extends Error {}

export function fail(text: string, code = 'ERR'): never {
  throw new CommandError(`${code} ${text}`);
}

/** The reply for a CommandError. Anything else is a bug, and is thrown on. */
export function failureOf(error: unknown): Line {
  if (error instanceof CommandError) return failure(error.message);
  throw error;
}

const NOT_ASCII = /[\u0080-\uffff]/;

export function fromText(text: string): Bytes {
  return NOT_ASCII.test(text) ? Buffer.from(text).toString('latin1') : text;
}

/** A copy in one piece. The runtime's own slices and joins keep all that they were made from alive. */
export function detached(bytes: Bytes): Bytes {
  return Buffer.from(bytes, 'latin1').toString('latin1');
}

/** Bytes that are not UTF-8 become U+FFFD. */
export function toText(bytes: Bytes): string {
  return NOT_ASCII.test(bytes) ? Buffer.from(bytes, 'latin1').toString() : bytes;
}
