import { compileGlob, type Matcher } from '../glob.ts';
import type { Keyspace, Values } from '../keyspace.ts';
import { formatDouble, integer } from '../numbers.ts';
import { type Bytes, fail } from '../reply.ts';
import { type Definition, type Definitions, eachOption, NO_KEYS, reads, syntaxError } from './command.ts';
import { inOrder } from './sets.ts';

/** Redis gives a small collection whole, whatever the count, and programs come to rely on it. */
const SMALL = 128;

function cursorOf(text: Bytes): number {
  return /^[+-]?\d{0,20}$/.test(text) ? Math.abs(Number(text)) || 0 : fail('invalid cursor');
}

function optionsOf(args: Bytes[], start: number): { matches: Matcher; count: number; type?: string } {
  const options: ReturnType<typeof optionsOf> = { matches: () => true, count: 10 };
  eachOption(args, start, (option, value) => {
    if (option === 'MATCH') options.matches = compileGlob(value());
    else if (option === 'COUNT') options.count = integer(value());
    else if (option === 'TYPE' && start === 1) options.type = value().toLowerCase();
    else syntaxError();
    if (options.count < 1) syntaxError();
  });
  return options;
}

function scanOf<T extends 'hash' | 'set' | 'zset'>(
  type: T,
  names: (value: Values[T]) => Bytes[],
  words: (value: Values[T], name: Bytes) => Bytes[],
): Definition {
  return reads(-3, (db: Keyspace, args) => {
    const cursor = cursorOf(args[1]);
    const value = db.get(args[0], type);
    if (!value) return ['0', []];
    const { matches, count } = optionsOf(args, 2);
    const [next, page] =
      value.size <= SMALL
        ? [0, names(value)]
        : db.store.cursors.page(`${db.index} ${args[0]}`, cursor, count, () => names(value));
    return [String(next), page.filter(matches).flatMap((name) => words(value, name))];
  });
}

export const SCANS = {
  SCAN: reads(
    -2,
    (db, args) => {
      const cursor = cursorOf(args[0]);
      const { matches, count, type } = optionsOf(args, 1);
      const [next, page] = db.store.cursors.page(String(db.index), cursor, count, () => db.keys());
      const wanted = (key: Bytes): boolean => {
        const entry = db.entry(key);
        return entry !== undefined && entry.type === (type ?? entry.type) && matches(key);
      };
      return [String(next), page.filter(wanted)];
    },
    NO_KEYS,
  ),
  HSCAN: scanOf(
    'hash',
    ({ fields }) => [...fields.keys()],
    ({ fields }, field) => (fields.has(field) ? [field, fields.get(field) as Bytes] : []),
  ),
  SSCAN: scanOf(
    'set',
    (set) => inOrder(set.all),
    (set, member) => (set.has(member) ? [member] : []),
  ),
  ZSCAN: scanOf(
    'zset',
    (zset) => zset.slice().map(({ member }) => member),
    ({ scores }, member) => (scores.has(member) ? [member, formatDouble(scores.get(member) as number)] : []),
  ),
} satisfies Definitions;
