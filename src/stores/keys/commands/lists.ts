import type { Keyspace } from '../keyspace.ts';
import { atLeast, integer, span } from '../numbers.ts';
import { type Bytes, fail, NO_ARRAY, OK, type Reply } from '../reply.ts';
import {
  ALL_BUT_LAST,
  type Args,
  Blocked,
  type Definition,
  type Definitions,
  eachOption,
  either,
  grows,
  multiPopOptions,
  NO_KEYS,
  reads,
  syntaxError,
  TWO_KEYS,
  takeFirst,
  timeoutOf,
  writes,
  wrongArity,
} from './command.ts';

const isLeft = (word: Bytes): boolean => either(word, 'LEFT', 'RIGHT');

function push(left: boolean, onlyIfThere: boolean): Definition {
  return grows(-3, (db, [key, ...items]) => {
    if (onlyIfThere && !db.get(key, 'list')) return 0;
    const list = db.open(key, 'list');
    for (const item of items) list.push(item, left);
    db.changed(key);
    return list.size;
  });
}

/** From a list that exists. */
function popSome(db: Keyspace, key: Bytes, left: boolean, count: number): Bytes[] {
  const list = db.open(key, 'list');
  const items: Bytes[] = [];
  while (items.length < count && list.size > 0) items.push(list.pop(left));
  if (count > 0) db.changed(key);
  return items;
}

function pop(name: string, left: boolean): Definition {
  return writes(-2, (db, args) => {
    if (args.length > 2) wrongArity(name);
    const count = args.length === 2 ? atLeast(0, args[1]) : undefined;
    if (!db.get(args[0], 'list')) return count === undefined ? null : NO_ARRAY;
    const items = popSome(db, args[0], left, count ?? 1);
    return count === undefined ? (items[0] as Bytes) : items;
  });
}

function blockingPop(left: boolean): Definition {
  const run = (db: Keyspace, args: Args): Reply | Blocked =>
    takeFirst(db, args.slice(0, -1), 'list', timeoutOf(args.at(-1) as Bytes), (key) => [
      key,
      ...popSome(db, key, left, 1),
    ]);
  return writes(-3, run, ALL_BUT_LAST);
}

function multiPop(db: Keyspace, args: Bytes[], timeout?: Bytes): Reply | Blocked {
  const { keys, low, count } = multiPopOptions(args, ['LEFT', 'RIGHT']);
  const timeoutMs = timeout === undefined ? undefined : timeoutOf(timeout);
  return takeFirst(db, keys, 'list', timeoutMs, (key) => [key, popSome(db, key, low, count)]);
}

function move(db: Keyspace, [from, to]: Args, fromLeft: boolean, toLeft: boolean, timeout?: Bytes): Reply | Blocked {
  const timeoutMs = timeout === undefined ? undefined : timeoutOf(timeout);
  const take = (): Reply => {
    const target = db.open(to, 'list');
    const item = db.open(from, 'list').pop(fromLeft);
    target.push(item, toLeft);
    db.changed(to);
    db.changed(from);
    return item;
  };
  if (db.get(from, 'list')) return take();
  return timeoutMs === undefined ? null : Object.assign(new Blocked([from], 'list', timeoutMs, take), { atOnce: null });
}

function position(db: Keyspace, args: Args): Reply {
  let rank = 1;
  let count: number | undefined;
  let reach = 0;
  eachOption(args, 2, (option, value) => {
    if (option === 'RANK') rank = integer(value());
    else if (option === 'COUNT') count = atLeast(0, value(), "COUNT can't be negative");
    else if (option === 'MAXLEN') reach = atLeast(0, value(), "MAXLEN can't be negative");
    else syntaxError();
    if (rank === 0)
      fail(
        "RANK can't be zero: use 1 to start from the first match, 2 from the second ... or use negative to start from the end of the list",
      );
  });
  const list = db.get(args[0], 'list');
  const found: number[] = [];
  const wanted = (count ?? 1) || Infinity;
  let skip = Math.abs(rank) - 1;
  for (let step = 0; list && step < Math.min(reach || Infinity, list.size) && found.length < wanted; step++) {
    const index = rank > 0 ? step : list.size - 1 - step;
    if (list.at(index) === args[1] && skip-- <= 0) found.push(index);
  }
  return count === undefined ? (found[0] ?? null) : found;
}

function indexIn(size: number, text: Bytes): number | undefined {
  const index = integer(text);
  return index < -size || index >= size ? undefined : (index + size) % size;
}

export const LISTS: Definitions = {
  LPUSH: push(true, false),
  RPUSH: push(false, false),
  LPUSHX: push(true, true),
  RPUSHX: push(false, true),
  LPOP: pop('lpop', true),
  RPOP: pop('rpop', false),
  BLPOP: blockingPop(true),
  BRPOP: blockingPop(false),
  LMPOP: writes(-4, (db, args) => multiPop(db, args), NO_KEYS),
  BLMPOP: writes(-5, (db, [timeout, ...args]) => multiPop(db, args, timeout), NO_KEYS),
  LMOVE: grows(5, (db, args) => move(db, args, isLeft(args[2]), isLeft(args[3])), TWO_KEYS),
  BLMOVE: grows(6, (db, args) => move(db, args, isLeft(args[2]), isLeft(args[3]), args[4]), TWO_KEYS),
  RPOPLPUSH: grows(3, (db, args) => move(db, args, false, true), TWO_KEYS),
  BRPOPLPUSH: grows(4, (db, args) => move(db, args, false, true, args[2]), TWO_KEYS),
  LLEN: reads(2, (db, [key]) => db.get(key, 'list')?.size ?? 0),
  LPOS: reads(-3, position),
  LRANGE: reads(4, (db, [key, first, last]) => {
    const [start, stop] = [integer(first), integer(last)];
    const list = db.get(key, 'list');
    return list?.slice(...span(start, stop, list.size)) ?? [];
  }),
  LINDEX: reads(3, (db, [key, place]) => {
    const list = db.get(key, 'list');
    const index = list && indexIn(list.size, place);
    return list && index !== undefined ? list.at(index) : null;
  }),
  LSET: grows(4, (db, [key, place, item]) => {
    const list = db.get(key, 'list') ?? fail('no such key');
    list.set(indexIn(list.size, place) ?? fail('index out of range'), item);
    db.changed(key);
    return OK;
  }),
  LTRIM: writes(4, (db, [key, first, last]) => {
    const [start, stop] = [integer(first), integer(last)];
    const list = db.get(key, 'list');
    if (!list) return OK;
    const [from, to] = span(start, stop, list.size);
    while (list.size > to) list.pop(false);
    while (list.size > to - from) list.pop(true);
    db.changed(key);
    return OK;
  }),
  LINSERT: grows(5, (db, [key, side, pivot, item]) => {
    const before = either(side, 'BEFORE', 'AFTER');
    const list = db.get(key, 'list');
    if (!list) return 0;
    const items = list.slice();
    const at = items.indexOf(pivot);
    if (at < 0) return -1;
    list.replace(items.toSpliced(before ? at : at + 1, 0, item));
    db.changed(key);
    return list.size;
  }),
  LREM: writes(4, (db, [key, amount, unwanted]) => {
    const count = integer(amount);
    const list = db.get(key, 'list');
    if (!list) return 0;
    const passed: Bytes[] = [];
    let removed = 0;
    while (list.size > 0 && removed < (Math.abs(count) || Infinity)) {
      const item = list.pop(count >= 0);
      if (item === unwanted) removed++;
      else passed.push(item);
    }
    for (const item of passed.reverse()) list.push(item, count >= 0);
    if (removed > 0) db.changed(key);
    return removed;
  }),
};
