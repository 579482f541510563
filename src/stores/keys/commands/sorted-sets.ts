import type { Keyspace } from '../keyspace.ts';
import { atLeast, float } from '../numbers.ts';
import { type Bytes, double, fail, pairsOf, type Reply } from '../reply.ts';
import { type Scored, SortedSet } from '../sorted-set.ts';
import {
  ALL_BUT_LAST,
  type Args,
  type Blocked,
  countIf,
  type Definition,
  type Definitions,
  grows,
  multiPopOptions,
  NO_KEYS,
  reads,
  syntaxError,
  takeFirst,
  timeoutOf,
  writes,
} from './command.ts';
import { sampleOptions, samplePlaces } from './sampling.ts';

const EMPTY = new SortedSet();

export const zsetAt = (db: Keyspace, key: Bytes): SortedSet => db.get(key, 'zset') ?? EMPTY;
const wordsOf = ({ member, score }: Scored): Reply[] => [member, double(score)];

export function listed(items: Scored[], withScores: boolean): Reply {
  return withScores ? pairsOf(items.flatMap(wordsOf)) : items.map(({ member }) => member);
}

export function removeMembers(db: Keyspace, key: Bytes, members: Bytes[]): number {
  const zset = zsetAt(db, key);
  const count = countIf(members, (member) => zset.delete(member));
  if (count > 0) db.changed(key);
  return count;
}

function add(db: Keyspace, [key, ...words]: Bytes[]): Reply {
  const start = words.findIndex((word) => !/^(NX|XX|GT|LT|CH|INCR)$/i.test(word));
  if (start < 0 || (words.length - start) % 2) syntaxError();
  const flags = new Set(words.slice(0, start).map((word) => word.toUpperCase()));
  const [nx, xx, gt, lt, increments] = ['NX', 'XX', 'GT', 'LT', 'INCR'].map((flag) => flags.has(flag));
  if (nx && xx) fail('XX and NX options at the same time are not compatible');
  if ((nx && (gt || lt)) || (gt && lt)) fail('GT, LT, and/or NX options at the same time are not compatible');
  if (increments && words.length - start > 2) fail('INCR option supports a single increment-element pair');
  const given: Scored[] = [];
  for (let at = start; at < words.length; at += 2)
    given.push({ score: float(words[at] as Bytes), member: words[at + 1] as Bytes });
  const zset = xx ? zsetAt(db, key as Bytes) : db.open(key as Bytes, 'zset');
  const before = zset.size;
  let changes = 0;
  let last: Reply = null;
  for (const { member, score: amount } of given) {
    const old = zset.scores.get(member);
    if (old === undefined ? xx : nx) continue;
    const score = increments ? (old ?? 0) + amount : amount;
    if (Number.isNaN(score)) fail('resulting score is not a number (NaN)');
    if (old !== undefined && ((gt && score <= old) || (lt && score >= old))) continue;
    last = double(score);
    if (score === old) continue;
    zset.set(member, score);
    changes++;
  }
  if (changes > 0) db.changed(key as Bytes);
  return increments ? last : flags.has('CH') ? changes : zset.size - before;
}

function popSome(db: Keyspace, key: Bytes, lowest: boolean, count: number): Scored[] {
  const zset = zsetAt(db, key);
  const items = lowest ? zset.slice(0, count) : zset.slice(zset.size - count).reverse();
  removeMembers(
    db,
    key,
    items.map(({ member }) => member),
  );
  return items;
}

function pop(lowest: boolean): Definition {
  return writes(-2, (db, args) => {
    if (args.length > 2) syntaxError();
    if (args.length === 1) return popSome(db, args[0], lowest, 1).flatMap(wordsOf);
    return listed(popSome(db, args[0], lowest, atLeast(0, args[1])), true);
  });
}

function blockingPop(lowest: boolean): Definition {
  const run = (db: Keyspace, args: Args): Reply | Blocked =>
    takeFirst(db, args.slice(0, -1), 'zset', timeoutOf(args.at(-1) as Bytes), (key) => [
      key,
      ...popSome(db, key, lowest, 1).flatMap(wordsOf),
    ]);
  return writes(-3, run, ALL_BUT_LAST);
}

function multiPop(db: Keyspace, args: Bytes[], timeout?: Bytes): Reply | Blocked {
  const { keys, low, count } = multiPopOptions(args, ['MIN', 'MAX']);
  const timeoutMs = timeout === undefined ? undefined : timeoutOf(timeout);
  return takeFirst(db, keys, 'zset', timeoutMs, (key) => [key, popSome(db, key, low, count).map(wordsOf)]);
}

function scoreOf(zset: SortedSet, member: Bytes): Reply {
  const score = zset.scores.get(member);
  return score === undefined ? null : double(score);
}

function rank(reversed: boolean): Definition {
  return reads(3, (db, [key, member]) => {
    const zset = zsetAt(db, key);
    const place = zset.rank(member);
    return place === undefined ? null : reversed ? zset.size - 1 - place : place;
  });
}

export const SORTED_SETS: Definitions = {
  ZADD: grows(-4, add),
  ZINCRBY: grows(4, (db, [key, by, member]) => add(db, [key, 'INCR', by, member])),
  ZREM: writes(-3, (db, [key, ...members]) => removeMembers(db, key, members)),
  ZCARD: reads(2, (db, [key]) => zsetAt(db, key).size),
  ZSCORE: reads(3, (db, [key, member]) => scoreOf(zsetAt(db, key), member)),
  ZMSCORE: reads(-3, (db, [key, ...members]) => members.map((member) => scoreOf(zsetAt(db, key), member))),
  ZRANK: rank(false),
  ZREVRANK: rank(true),
  ZPOPMIN: pop(true),
  ZPOPMAX: pop(false),
  BZPOPMIN: blockingPop(true),
  BZPOPMAX: blockingPop(false),
  ZMPOP: writes(-4, (db, args) => multiPop(db, args), NO_KEYS),
  BZMPOP: writes(-5, (db, [timeout, ...args]) => multiPop(db, args, timeout), NO_KEYS),
  ZRANDMEMBER: reads(-2, (db, args) => {
    const { count, flagged } = args.length === 1 ? { count: 1, flagged: false } : sampleOptions(args, 'WITHSCORES');
    const zset = zsetAt(db, args[0]);
    const picked = samplePlaces(zset.size, count).flatMap((place) => zset.slice(place, place + 1));
    return args.length === 1 ? (picked[0]?.member ?? null) : listed(picked, flagged);
  }),
};
