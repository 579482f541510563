import { Members } from '../collections.ts';
import type { Keyspace } from '../keyspace.ts';
import { float, integer } from '../numbers.ts';
import { type Bytes, fail } from '../reply.ts';
import { SortedSet } from '../sorted-set.ts';
import {
  type Definition,
  type Definitions,
  eachOption,
  grows,
  limitAfter,
  NO_KEYS,
  reads,
  syntaxError,
} from './command.ts';
import { listed, zsetAt } from './sorted-sets.ts';

type Operation = 'union' | 'inter' | 'diff';
type Scores = ReadonlyMap<Bytes, number>;

const sum = (a: number, b: number): number => a + b || 0;
const AGGREGATES = new Map([
  ['SUM', sum],
  ['MIN', Math.min],
  ['MAX', Math.max],
]);

/** `numkeys key...`. A plain set counts, with scores of 1. */
function sourcesOf(db: Keyspace, name: string, args: Bytes[]): Scores[] {
  const count = integer(args[0] as Bytes);
  if (count < 1) fail(`at least 1 input key is needed for '${name}' command`);
  if (count >= args.length) syntaxError();
  const known = new Map<Bytes, Scores>();
  return args.slice(1, count + 1).map((key) => {
    const value = db.entry(key)?.value;
    const scores =
      known.get(key) ??
      (value instanceof Members ? new Map(value.all.map((member) => [member, 1])) : zsetAt(db, key).scores);
    known.set(key, scores);
    return scores;
  });
}

function combine(operation: Operation, sources: Scores[], weights: number[] = [], aggregate = sum): SortedSet {
  const totals = new Map<Bytes, number>();
  for (const [index, source] of sources.entries()) {
    const weighed = (score: number): number => score * (weights[index] ?? 1) || 0;
    if (index === 0 || operation === 'union') {
      for (const [member, score] of source) {
        const total = totals.get(member);
        totals.set(member, total === undefined ? weighed(score) : aggregate(total, weighed(score)));
      }
      continue;
    }
    for (const [member, total] of totals) {
      const score = source.get(member);
      if ((score === undefined) === (operation === 'inter')) totals.delete(member);
      else if (score !== undefined) totals.set(member, aggregate(total, weighed(score)));
    }
  }
  const result = new SortedSet();
  for (const [member, score] of totals) result.set(member, score);
  return result;
}

function evaluate(db: Keyspace, operation: Operation, args: Bytes[], stores: boolean): [SortedSet, boolean] {
  const sources = sourcesOf(db, `z${operation}${stores ? 'store' : ''}`, args);
  let weights: number[] = [];
  let aggregate = sum;
  let withScores = false;
  eachOption(args, sources.length + 1, (option, value) => {
    if (option === 'WITHSCORES' && !stores) withScores = true;
    else if (operation === 'diff') syntaxError();
    else if (option === 'WEIGHTS')
      weights = sources.map(value).map((text) => float(text, 'weight value is not a float'));
    else aggregate = (option === 'AGGREGATE' && AGGREGATES.get(value().toUpperCase())) || syntaxError();
  });
  return [combine(operation, sources, weights, aggregate), withScores];
}

function giving(operation: Operation): Definition {
  const run: Definition['run'] = (db, args) => {
    const [result, withScores] = evaluate(db, operation, args, false);
    return listed(result.slice(), withScores);
  };
  return reads(-3, run, NO_KEYS);
}

function storing(operation: Operation): Definition {
  return grows(-4, (db, [destination, ...args]) => {
    const [result] = evaluate(db, operation, args, true);
    db.put(destination, 'zset', result);
    return result.size;
  });
}

export const SORTED_ALGEBRA: Definitions = {
  ZUNION: giving('union'),
  ZINTER: giving('inter'),
  ZDIFF: giving('diff'),
  ZUNIONSTORE: storing('union'),
  ZINTERSTORE: storing('inter'),
  ZDIFFSTORE: storing('diff'),
  ZINTERCARD: reads(
    -3,
    (db, args) => {
      const sources = sourcesOf(db, 'zintercard', args);
      return Math.min(limitAfter(args, sources.length + 1), combine('inter', sources).size);
    },
    NO_KEYS,
  ),
};
