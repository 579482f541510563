import { type Keyspace, MAX_STRING_BYTES } from '../keyspace.ts';
import { addFloats, addIntegers, float, int64, integer, MAX_INT64 } from '../numbers.ts';
import { type Bytes, fail, OK, type Reply } from '../reply.ts';
import {
  ALL_KEYS,
  type Args,
  type Definition,
  type Definitions,
  eachOption,
  grows,
  reads,
  syntaxError,
  writes,
  wrongArity,
} from './command.ts';
import { expiryOf } from './keys.ts';

const UNITS = ['EX', 'PX', 'EXAT', 'PXAT'];

function checkLength(length: number): void {
  if (length > MAX_STRING_BYTES) fail('string exceeds maximum allowed size (proto-max-bulk-len)');
}

/** A string's range differs from a list's: an end before the start of the string is its first byte. */
export function byteSpan(start: number, stop: number, length: number): [from: number, to: number] {
  const from = Math.max(start < 0 ? start + length : start, 0);
  const to = Math.min(Math.max(stop < 0 ? stop + length : stop, 0) + 1, length);
  return from < to ? [from, to] : [0, 0];
}

interface Options {
  only?: string;
  get?: boolean;
  /** A unit, or the word that needs no amount. */
  expiry?: string;
  amount?: Bytes;
}

function optionsOf(args: Args, start: number, bareExpiry: 'KEEPTTL' | 'PERSIST'): Options {
  const options: Options = {};
  const isSet = bareExpiry === 'KEEPTTL';
  eachOption(args, start, (option, value) => {
    if (isSet && option === 'GET') options.get = true;
    else if (isSet && (option === 'NX' || option === 'XX') && (options.only ?? option) === option)
      options.only = option;
    else if ((option === bareExpiry || UNITS.includes(option)) && (options.expiry ?? option) === option) {
      options.expiry = option;
      if (option !== bareExpiry) options.amount = value();
    } else syntaxError();
  });
  return options;
}

function set(db: Keyspace, args: Args): Reply {
  const key = args[0];
  if (args.length === 2) {
    db.put(key, 'string', args[1]);
    return OK;
  }
  const { only, get, expiry = '', amount } = optionsOf(args, 2, 'KEEPTTL');
  const at = amount === undefined ? 0 : expiryOf(db, expiry, amount, 'set');
  const before = get ? (db.get(key, 'string') ?? null) : null;
  const old = db.entry(key);
  if (only === (old ? 'NX' : 'XX')) return before;
  db.put(key, 'string', args[1], expiry === 'KEEPTTL' ? old?.expiresAt : at);
  return get ? before : OK;
}

function setFor(name: string, unit: string): Definition {
  return grows(4, (db, [key, amount, value]) => {
    db.put(key, 'string', value, expiryOf(db, unit, amount, name));
    return OK;
  });
}

function setMany(name: string, onlyNew: boolean): Definition {
  const run = (db: Keyspace, args: Bytes[]): Reply => {
    if (args.length % 2) wrongArity(name);
    if (onlyNew && args.some((key, index) => index % 2 === 0 && db.entry(key))) return 0;
    for (let at = 0; at < args.length; at += 2) db.put(args[at] as Bytes, 'string', args[at + 1] as Bytes);
    return onlyNew ? 1 : OK;
  };
  return grows(-3, run, [1, -1, 2]);
}

function increment(db: Keyspace, key: Bytes, by: bigint): Reply {
  const sum = addIntegers(int64(db.get(key, 'string') ?? '0'), by);
  db.rewrite(key, String(sum));
  return sum;
}

const getRange = reads(4, (db, [key, first, last]) => {
  const [start, stop] = [integer(first), integer(last)];
  const value = db.get(key, 'string') ?? '';
  return stop < start && start < 0 ? '' : value.slice(...byteSpan(start, stop, value.length));
});

export const STRINGS: Definitions = {
  GET: reads(2, (db, args) => db.get(args[0], 'string') ?? null),
  SET: grows(-3, set),
  SETEX: setFor('setex', 'EX'),
  PSETEX: setFor('psetex', 'PX'),
  SETNX: grows(3, (db, [key, value]) => {
    if (db.entry(key)) return 0;
    db.put(key, 'string', value);
    return 1;
  }),
  GETSET: grows(3, (db, [key, value]) => {
    const old = db.get(key, 'string') ?? null;
    db.put(key, 'string', value);
    return old;
  }),
  GETDEL: writes(2, (db, [key]) => {
    const old = db.get(key, 'string') ?? null;
    db.delete(key);
    return old;
  }),
  GETEX: writes(-2, (db, args) => {
    const { expiry, amount } = optionsOf(args, 1, 'PERSIST');
    const value = db.get(args[0], 'string');
    if (value === undefined) return null;
    if (expiry) db.expire(args[0], amount === undefined ? 0 : expiryOf(db, expiry, amount, 'getex'));
    return value;
  }),
  MGET: reads(
    -2,
    (db, keys) =>
      keys.map((key) => {
        const value = db.entry(key)?.value;
        return typeof value === 'string' ? value : null;
      }),
    ALL_KEYS,
  ),
  MSET: setMany('mset', false),
  MSETNX: setMany('msetnx', true),
  STRLEN: reads(2, (db, [key]) => db.get(key, 'string')?.length ?? 0),
  APPEND: grows(3, (db, [key, more]) => {
    const value = (db.get(key, 'string') ?? '') + more;
    checkLength(value.length);
    db.rewrite(key, value);
    return value.length;
  }),
  GETRANGE: getRange,
  SUBSTR: getRange,
  SETRANGE: grows(4, (db, [key, place, part]) => {
    const offset = integer(place);
    if (offset < 0) fail('offset is out of range');
    const old = db.get(key, 'string') ?? '';
    if (part === '') return old.length;
    checkLength(offset + part.length);
    const value = old.slice(0, offset).padEnd(offset, '\0') + part + old.slice(offset + part.length);
    db.rewrite(key, value);
    return value.length;
  }),
  INCR: grows(2, (db, [key]) => increment(db, key, 1n)),
  DECR: grows(2, (db, [key]) => increment(db, key, -1n)),
  INCRBY: grows(3, (db, [key, by]) => increment(db, key, int64(by))),
  DECRBY: grows(3, (db, [key, by]) =>
    -int64(by) > MAX_INT64 ? fail('decrement would overflow') : increment(db, key, -int64(by)),
  ),
  INCRBYFLOAT: grows(3, (db, [key, by]) => {
    const sum = addFloats(float(db.get(key, 'string') ?? '0'), float(by));
    db.rewrite(key, sum);
    return sum;
  }),
};
