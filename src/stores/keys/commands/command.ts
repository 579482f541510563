import type { Keyspace } from '../keyspace.ts';
import { atLeast, float } from '../numbers.ts';
import { type Bytes, fail, NO_ARRAY, type Reply } from '../reply.ts';

/** The words after a command's name. Their number has been checked, so those that it requires are there. */
export type Args = [Bytes, Bytes, Bytes, Bytes, Bytes, ...Bytes[]];

/** Where the keys are, as COMMAND gives it: the name is word 0, and -1 is the last word. */
type KeyPlaces = readonly [first: number, last: number, step: number];
export const NO_KEYS: KeyPlaces = [0, 0, 0];
export const TWO_KEYS: KeyPlaces = [1, 2, 1];
export const ALL_KEYS: KeyPlaces = [1, -1, 1];
export const ALL_BUT_LAST: KeyPlaces = [1, -2, 1];

/** A command that has nothing to take yet. */
export class Blocked {
  readonly keys: Bytes[];
  readonly type: 'list' | 'zset';
  /** 0 for none. */
  readonly timeoutMs: number;
  /** Completes the command, from a key that now holds the type. */
  readonly take: (key: Bytes) => Reply;
  /** Its reply where it cannot wait, as in a transaction. */
  atOnce: Reply = NO_ARRAY;

  constructor(keys: Bytes[], type: 'list' | 'zset', timeoutMs: number, take: (key: Bytes) => Reply) {
    this.keys = keys;
    this.type = type;
    this.timeoutMs = timeoutMs;
    this.take = take;
  }
}

export interface Definition {
  /** Words, the name included. A negative number is a minimum. */
  arity: number;
  /** One that grows is refused when the store is full. */
  effect: 'reads' | 'writes' | 'grows';
  keys: KeyPlaces;
  run(db: Keyspace, args: Args): Reply | Blocked;
}
export type Definitions = Record<string, Definition>;

function definer(effect: Definition['effect']) {
  return (arity: number, run: Definition['run'], keys: KeyPlaces = [1, 1, 1]): Definition => ({
    arity,
    effect,
    keys,
    run,
  });
}
export const reads = definer('reads');
export const writes = definer('writes');
export const grows = definer('grows');

export function syntaxError(): never {
  return fail('syntax error');
}

export function wrongArity(name: string): never {
  return fail(`wrong number of arguments for '${name.toLowerCase()}' command`);
}

export function fitsArity(arity: number, args: readonly Bytes[]): boolean {
  return arity < 0 ? args.length + 1 >= -arity : args.length + 1 === arity;
}

/** Which of two words it is, as whether it is the first. */
export function either(word: Bytes | undefined, first: string, second: string): boolean {
  const upper = word?.toUpperCase();
  return upper === first || (upper === second ? false : syntaxError());
}

/** Hands each option in upper case to `take`, which calls `value` for each word that belongs to it. */
export function eachOption(args: Bytes[], start: number, take: (option: string, value: () => Bytes) => void): void {
  let at = start;
  const value = (): Bytes => args[at++] ?? syntaxError();
  while (at < args.length) take(value().toUpperCase(), value);
}

export function countIf(items: readonly Bytes[], holds: (item: Bytes) => unknown): number {
  let count = 0;
  for (const item of items) if (holds(item)) count++;
  return count;
}

export function timeoutOf(text: Bytes): number {
  const secs = float(text, 'timeout is not a float or out of range');
  return secs < 0 ? fail('timeout is negative') : Math.ceil(secs * 1000);
}

/** Takes from the first key that has something. With none, it blocks if there is a timeout. */
export function takeFirst(
  db: Keyspace,
  keys: Bytes[],
  type: 'list' | 'zset',
  timeoutMs: number | undefined,
  take: (key: Bytes) => Reply,
): Reply | Blocked {
  const key = keys.find((name) => db.get(name, type));
  if (key !== undefined) return take(key);
  return timeoutMs === undefined ? NO_ARRAY : new Blocked(keys, type, timeoutMs, take);
}

/** `numkeys key... END [COUNT n]`, as LMPOP and ZMPOP have it. */
export function multiPopOptions(args: Bytes[], ends: [string, string]): { keys: Bytes[]; low: boolean; count: number } {
  const keyCount = atLeast(1, args[0] as Bytes, 'numkeys should be greater than 0');
  const low = either(args[keyCount + 1], ...ends);
  let count = 0;
  eachOption(args, keyCount + 2, (option, value) => {
    count = option === 'COUNT' && !count ? atLeast(1, value(), 'count should be greater than 0') : syntaxError();
  });
  return { keys: args.slice(1, keyCount + 1), low, count: count || 1 };
}

/** `numkeys key... [LIMIT n]`, as SINTERCARD has it. */
export function limitAfter(args: Bytes[], start: number): number {
  let limit = 0;
  eachOption(args, start, (option, value) => {
    limit = option === 'LIMIT' ? atLeast(0, value(), "LIMIT can't be negative") : syntaxError();
  });
  return limit || Infinity;
}
