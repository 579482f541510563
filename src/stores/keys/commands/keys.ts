import { compileGlob } from '../glob.ts';
import type { Keyspace } from '../keyspace.ts';
import { int64, MAX_INT64 } from '../numbers.ts';
import { type Bytes, fail, OK, type Reply, status } from '../reply.ts';
import {
  ALL_KEYS,
  countIf,
  type Definition,
  type Definitions,
  eachOption,
  either,
  grows,
  NO_KEYS,
  reads,
  syntaxError,
  TWO_KEYS,
  writes,
} from './command.ts';
import { sample } from './sampling.ts';

const SAME = 'source and destination objects are the same';

/** When a key expires, from one of SET's four ways to say it. */
export function expiryOf(db: Keyspace, unit: string, amount: Bytes, command: string, mayBePast = false): number {
  const given = int64(amount);
  const ms = unit[0] === 'E' ? given * 1000n : given;
  const at = unit.endsWith('AT') ? ms : ms + BigInt(db.store.now);
  if ((given <= 0n && !mayBePast) || at > MAX_INT64 || ms < -MAX_INT64 - 1n)
    fail(`invalid expire time in '${command}' command`);
  // 0 stands for never.
  return Number(at) || -1;
}

function expire(name: string, unit: string): Definition {
  return writes(-3, (db, [key, amount, ...options]) => {
    const unknown = options.find((option) => !/^(NX|XX|GT|LT)$/i.test(option));
    if (unknown !== undefined) fail(`Unsupported option ${unknown}`);
    const given = new Set(options.map((option) => option.toUpperCase()));
    if (given.has('NX') && given.size > 1) fail('NX and XX, GT or LT options at the same time are not compatible');
    if (given.has('GT') && given.has('LT')) fail('GT and LT options at the same time are not compatible');
    const at = expiryOf(db, unit, amount, name, true);
    const entry = db.entry(key);
    if (!entry) return 0;
    const old = entry.expiresAt || Infinity;
    if (given.has(old === Infinity ? 'XX' : 'NX') || (given.has('GT') && at <= old) || (given.has('LT') && at >= old))
      return 0;
    db.expire(key, at);
    return 1;
  });
}

function timeLeft(unitMs: number, absolute: boolean): Definition {
  return reads(2, (db, [key]) => {
    const at = db.entry(key)?.expiresAt;
    if (!at) return at === undefined ? -2 : -1;
    const time = BigInt(Math.round((absolute ? at : at - db.store.now) / unitMs));
    return time > MAX_INT64 ? MAX_INT64 : time;
  });
}

/** Moves or copies a key, with its expiry. Gives whether it did. */
function transfer(
  db: Keyspace,
  key: Bytes,
  to: Keyspace,
  name: Bytes,
  how: { replace?: boolean; keep?: boolean },
): number {
  const entry = db.entry(key);
  if (!entry || (to.entry(name) && !how.replace)) return 0;
  const { type, value, expiresAt, flags } = entry;
  if (!how.keep) db.delete(key);
  to.put(name, type, how.keep && typeof value !== 'string' ? value.copy() : value, expiresAt, flags);
  return 1;
}

function rename(db: Keyspace, key: Bytes, name: Bytes, replace: boolean): number {
  if (!db.entry(key)) fail('no such key');
  return key === name ? 0 : transfer(db, key, db, name, { replace });
}

function flush(keyspaces: readonly Keyspace[], args: Bytes[]): Reply {
  if (args.length > 1) syntaxError();
  either(args[0] ?? 'SYNC', 'SYNC', 'ASYNC');
  for (const keyspace of keyspaces) keyspace.clear();
  return OK;
}

const remove = writes(-2, (db, keys) => countIf(keys, (key) => db.delete(key)), ALL_KEYS);
const exists = reads(-2, (db, keys) => countIf(keys, (key) => db.entry(key)), ALL_KEYS);

export const KEYS: Definitions = {
  DEL: remove,
  UNLINK: remove,
  EXISTS: exists,
  TOUCH: exists,
  TYPE: reads(2, (db, [key]) => status(db.entry(key)?.type ?? 'none')),
  KEYS: reads(2, (db, [pattern]) => db.keys().filter(compileGlob(pattern)), NO_KEYS),
  RANDOMKEY: reads(1, (db) => sample(db.keys(), 1)[0] ?? null, NO_KEYS),
  DBSIZE: reads(1, (db) => db.size, NO_KEYS),
  FLUSHDB: writes(-1, (db, args) => flush([db], args), NO_KEYS),
  FLUSHALL: writes(-1, (db, args) => flush(db.store.databases, args), NO_KEYS),
  EXPIRE: expire('expire', 'EX'),
  PEXPIRE: expire('pexpire', 'PX'),
  EXPIREAT: expire('expireat', 'EXAT'),
  PEXPIREAT: expire('pexpireat', 'PXAT'),
  TTL: timeLeft(1000, false),
  PTTL: timeLeft(1, false),
  EXPIRETIME: timeLeft(1000, true),
  PEXPIRETIME: timeLeft(1, true),
  PERSIST: writes(2, (db, [key]) => {
    if (!db.entry(key)?.expiresAt) return 0;
    db.expire(key, 0);
    return 1;
  }),
  RENAME: writes(
    3,
    (db, [key, name]) => {
      rename(db, key, name, true);
      return OK;
    },
    TWO_KEYS,
  ),
  RENAMENX: writes(3, (db, [key, name]) => rename(db, key, name, false), TWO_KEYS),
  MOVE: writes(3, (db, [key, index]) => {
    const to = db.store.database(index);
    return to === db ? fail(SAME) : transfer(db, key, to, key, {});
  }),
  COPY: grows(
    -3,
    (db, args) => {
      let to = db;
      let replace = false;
      eachOption(args, 2, (option, value) => {
        if (either(option, 'DB', 'REPLACE')) to = db.store.database(value());
        else replace = true;
      });
      if (to === db && args[0] === args[1]) fail(SAME);
      return transfer(db, args[0], to, args[1], { replace, keep: true });
    },
    TWO_KEYS,
  ),
  ECHO: reads(2, (_, [text]) => text, NO_KEYS),
  TIME: reads(1, ({ store: { now } }) => [String(Math.floor(now / 1000)), String((now % 1000) * 1000)], NO_KEYS),
};
