import type { Keyspace } from '../keyspace.ts';
import { float, integer, span } from '../numbers.ts';
import { type Bytes, fail } from '../reply.ts';
import { type Before, type Scored, SortedSet } from '../sorted-set.ts';
import {
  type Args,
  type Definition,
  type Definitions,
  eachOption,
  grows,
  reads,
  syntaxError,
  TWO_KEYS,
  writes,
} from './command.ts';
import { listed, removeMembers, zsetAt } from './sorted-sets.ts';

type By = 'rank' | 'score' | 'lex';
type Range = (zset: SortedSet) => [from: number, to: number];

/** What comes before a range's start or, for `isEnd`, before its end. */
function boundOf(by: By, text: Bytes, isEnd: boolean): Before {
  const takesEqual = (text[0] === '(') !== isEnd;
  if (by === 'score') {
    const bound = float(text.replace(/^\(/, '') || '0', 'min or max is not a float');
    return ({ score }) => score < bound || (takesEqual && score === bound);
  }
  if (text === '-' || text === '+') return () => text === '+';
  if (text[0] !== '(' && text[0] !== '[') fail('min or max not valid string range item');
  const bound = text.slice(1);
  return ({ member }) => member < bound || (takesEqual && member === bound);
}

/** A reversed range is written from its high end. */
function rangeOf(by: By, first: Bytes, last: Bytes, reversed = false): Range {
  if (by === 'rank') {
    const [start, stop] = [integer(first), integer(last)];
    return ({ size }) => {
      const [from, to] = span(start, stop, size);
      return reversed ? [size - to, size - from] : [from, to];
    };
  }
  const low = boundOf(by, reversed ? last : first, false);
  const high = boundOf(by, reversed ? first : last, true);
  return (zset) => {
    const from = zset.count(low);
    return [from, Math.max(from, zset.count(high))];
  };
}

/** The older commands fix what ZRANGE takes as options. */
function select(
  db: Keyspace,
  args: Bytes[],
  fixed: { by?: By; reversed?: boolean; stores?: boolean },
): [Scored[], boolean] {
  let { by, reversed } = fixed;
  let [offset, limit, withScores] = [0, -1, false];
  eachOption(args, 3, (option, value) => {
    if (option === 'WITHSCORES' && !fixed.stores) withScores = true;
    else if (option === 'LIMIT') [offset, limit] = [value(), value()].map((text) => integer(text)) as [number, number];
    else if (option === 'REV' && reversed === undefined) reversed = true;
    else if ((option === 'BYSCORE' || option === 'BYLEX') && !by) by = option === 'BYLEX' ? 'lex' : 'score';
    else syntaxError();
  });
  by ??= 'rank';
  if (limit !== -1 && by === 'rank')
    fail('syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX');
  if (withScores && by === 'lex') fail('syntax error, WITHSCORES not supported in combination with BYLEX');
  const [key, first, last] = args as Args;
  const range = rangeOf(by, first, last, reversed);
  const zset = zsetAt(db, key);
  const [from, to] = range(zset);
  if (by === 'rank') offset = 0;
  const count = offset < 0 ? 0 : Math.min(to - from - offset, limit < 0 ? Infinity : limit);
  if (count <= 0) return [[], withScores];
  const start = reversed ? to - offset - count : from + offset;
  const items = zset.slice(start, start + count);
  return [reversed ? items.reverse() : items, withScores];
}

function giving(by?: By, reversed?: boolean): Definition {
  return reads(-4, (db, args) => listed(...select(db, args, { by, reversed })));
}

function counting(by: By): Definition {
  return reads(4, (db, [key, first, last]) => {
    const [from, to] = rangeOf(by, first, last)(zsetAt(db, key));
    return to - from;
  });
}

function removing(by: By): Definition {
  return writes(4, (db, args) => {
    const members = select(db, args, { by })[0].map(({ member }) => member);
    return removeMembers(db, args[0], members);
  });
}

export const SORTED_RANGES: Definitions = {
  ZRANGE: giving(),
  ZREVRANGE: giving('rank', true),
  ZRANGEBYSCORE: giving('score', false),
  ZREVRANGEBYSCORE: giving('score', true),
  ZRANGEBYLEX: giving('lex', false),
  ZREVRANGEBYLEX: giving('lex', true),
  ZCOUNT: counting('score'),
  ZLEXCOUNT: counting('lex'),
  ZREMRANGEBYRANK: removing('rank'),
  ZREMRANGEBYSCORE: removing('score'),
  ZREMRANGEBYLEX: removing('lex'),
  ZRANGESTORE: grows(
    -5,
    (db, [destination, ...args]) => {
      const result = new SortedSet();
      for (const { member, score } of select(db, args, { stores: true })[0]) result.set(member, score);
      db.put(destination, 'zset', result);
      return result.size;
    },
    TWO_KEYS,
  ),
};
