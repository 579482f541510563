import { Members } from '../collections.ts';
import type { Keyspace } from '../keyspace.ts';
import { atLeast, integer, isInteger } from '../numbers.ts';
import { type Bytes, fail, setOf } from '../reply.ts';
import {
  ALL_KEYS,
  countIf,
  type Definition,
  type Definitions,
  grows,
  limitAfter,
  NO_KEYS,
  reads,
  syntaxError,
  TWO_KEYS,
  writes,
} from './command.ts';
import { sample } from './sampling.ts';

const EMPTY = new Members();
const MAX_SORTED = 512;

type Combine = (sets: Members[]) => readonly Bytes[];

/** Redis keeps a small set of integers sorted, and programs come to rely on it. */
export function inOrder(members: readonly Bytes[]): Bytes[] {
  if (members.length > MAX_SORTED || !members.every(isInteger)) return [...members];
  return members.toSorted((a, b) => Number(BigInt(a) - BigInt(b)));
}

const setAt = (db: Keyspace, key: Bytes): Members => db.get(key, 'set') ?? EMPTY;

const intersection: Combine = (sets) => {
  const [smallest = EMPTY, ...others] = [...new Set(sets)].sort((a, b) => a.size - b.size);
  return smallest.all.filter((member) => others.every((set) => set.has(member)));
};
const union: Combine = (sets) => [...new Set([...new Set(sets)].flatMap((set) => set.all))];
const difference: Combine = ([first = EMPTY, ...rest]) => {
  const others = [...new Set(rest)];
  return first.all.filter((member) => !others.some((set) => set.has(member)));
};

function giving(combine: Combine): Definition {
  return reads(-2, (db, keys) => setOf(inOrder(combine(keys.map((key) => setAt(db, key))))), ALL_KEYS);
}

function storing(combine: Combine): Definition {
  const run: Definition['run'] = (db, [destination, ...keys]) => {
    const result = new Members(combine(keys.map((key) => setAt(db, key))));
    db.put(destination, 'set', result);
    return result.size;
  };
  return grows(-3, run, ALL_KEYS);
}

function add(db: Keyspace, key: Bytes, members: Bytes[]): number {
  const set = db.open(key, 'set');
  const count = countIf(members, (member) => set.add(member));
  if (count > 0) db.changed(key);
  return count;
}

function remove(db: Keyspace, key: Bytes, members: Bytes[]): number {
  const set = setAt(db, key);
  const count = countIf(members, (member) => set.delete(member));
  if (count > 0) db.changed(key);
  return count;
}

export const SETS: Definitions = {
  SADD: grows(-3, (db, [key, ...members]) => add(db, key, members)),
  SREM: writes(-3, (db, [key, ...members]) => remove(db, key, members)),
  SCARD: reads(2, (db, [key]) => setAt(db, key).size),
  SMEMBERS: reads(2, (db, [key]) => setOf(inOrder(setAt(db, key).all))),
  SISMEMBER: reads(3, (db, [key, member]) => Number(setAt(db, key).has(member))),
  SMISMEMBER: reads(-3, (db, [key, ...members]) => members.map((member) => Number(setAt(db, key).has(member)))),
  SMOVE: writes(
    4,
    (db, [from, to, member]) => {
      const source = db.get(from, 'set');
      if (!source) return 0;
      if (setAt(db, to) === source) return Number(source.has(member));
      if (!remove(db, from, [member])) return 0;
      add(db, to, [member]);
      return 1;
    },
    TWO_KEYS,
  ),
  SPOP: writes(-2, (db, args) => {
    if (args.length > 2) syntaxError();
    const count = args.length === 2 ? atLeast(0, args[1]) : 1;
    const picked = sample(setAt(db, args[0]).all, count);
    remove(db, args[0], picked);
    return args.length === 2 ? setOf(picked) : (picked[0] ?? null);
  }),
  SRANDMEMBER: reads(-2, (db, args) => {
    if (args.length > 2) syntaxError();
    const count = args.length === 2 ? integer(args[1]) : 1;
    const picked = sample(setAt(db, args[0]).all, count);
    return args.length === 2 ? picked : (picked[0] ?? null);
  }),
  SINTER: giving(intersection),
  SUNION: giving(union),
  SDIFF: giving(difference),
  SINTERSTORE: storing(intersection),
  SUNIONSTORE: storing(union),
  SDIFFSTORE: storing(difference),
  SINTERCARD: reads(
    -3,
    (db, [amount, ...args]) => {
      const count = atLeast(1, amount, 'numkeys should be greater than 0');
      if (count > args.length) fail("Number of keys can't be greater than number of args");
      const limit = limitAfter(args, count);
      return Math.min(intersection(args.slice(0, count).map((key) => setAt(db, key))).length, limit);
    },
    NO_KEYS,
  ),
};
