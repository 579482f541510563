import { INT, isExactCollation, TRUTH, unify, type Value } from '../../values/types.ts';
import { comparable, compare, condition, connect, like, order, truthOf } from '../comparison.ts';
import type { Context, Term } from '../context.ts';
import { apply, coerce, strict } from '../terms.ts';
import { type Definition, type Definitions, MANY } from './definition.ts';

function choose(args: Term[], context: Context): Term {
  const isTest = (at: number): boolean => at % 2 === 0 && at < args.length - 1;
  const type = unify(args.filter((_, at) => !isTest(at)).map((term) => term.type));
  const run = (...values: Value[]): Value => {
    const taken = values.findIndex((value, at) => isTest(at) && value === 1n);
    return values.at(taken < 0 ? -1 : taken + 1) ?? null;
  };
  const native = (...sql: string[]): string =>
    `CASE ${sql.map((part, at) => `${isTest(at) ? 'WHEN' : at % 2 ? 'THEN' : 'ELSE'} ${part}`).join(' ')} END`;
  return apply(
    context,
    { type, run, native },
    args.map((term, at) => (isTest(at) ? condition(context, term) : coerce(context, term, type))),
  );
}

function coalesce(args: Term[], context: Context): Term {
  const type = unify(args.map((term) => term.type));
  const run = (...values: Value[]): Value => values.find((value) => value !== null) ?? null;
  const native = (...sql: string[]): string => `coalesce(${sql.join(', ')}, NULL)`;
  return apply(
    context,
    { type, run, native },
    args.map((term) => coerce(context, term, type)),
  );
}

function extreme(sign: number): Definition {
  const build = (args: Term[], context: Context): Term => {
    const type = unify(args.map((term) => term.type));
    const pick = strict(type, (...values) => {
      const keys = values.slice(args.length);
      return values[keys.indexOf(keys.reduce((best, key) => (sign * order(key, best) > 0 ? key : best)))] ?? null;
    });
    return apply(context, pick, [...args.map((term) => coerce(context, term, type)), ...comparable(context, args)]);
  };
  return [2, MANY >> 1, build];
}

function test(count: number, run: (...values: Value[]) => Value, native: (...sql: string[]) => string): Definition {
  return [
    count,
    count,
    (args, context) =>
      apply(
        context,
        { type: TRUTH, run, native },
        args.map((term) => condition(context, term)),
      ),
  ];
}

export const LOGIC: Definitions = {
  CASE: [3, Number.POSITIVE_INFINITY, choose],
  // CASE compares JSON as its text, unlike =.
  WHEN: [
    2,
    2,
    (args, context) => {
      const terms = args.map((term) =>
        term.type.kind === 'json' ? coerce(context, term, { kind: 'text', exact: true }) : term,
      );
      return compare(context, '=', terms.slice(0, 1), terms.slice(1));
    },
  ],
  IF: [3, 3, choose],
  COALESCE: [1, MANY, coalesce],
  IFNULL: [2, 2, coalesce],
  NULLIF: [
    2,
    2,
    (args, context) =>
      choose(
        [
          compare(context, '=', args.slice(0, 1), args.slice(1)),
          { type: { kind: 'null' }, value: null },
          args[0] as Term,
        ],
        context,
      ),
  ],
  GREATEST: extreme(1),
  LEAST: extreme(-1),
  ANY_VALUE: [1, 1, ([term]) => term as Term],
  ISNULL: [1, 1, () => ({ type: TRUTH, run: (value) => truthOf(value === null), native: (sql) => `${sql} IS NULL` })],
  NOT: test(
    1,
    (value) => (value === null ? null : truthOf(value === 0n)),
    (sql) => `NOT ${sql}`,
  ),
  XOR: test(
    2,
    (a, b) => (a === null || b === null ? null : truthOf(a !== b)),
    (a, b) => `${a} <> ${b}`,
  ),
  'IS TRUE': test(
    1,
    (value) => truthOf(value === 1n),
    (sql) => `${sql} IS 1`,
  ),
  'IS FALSE': test(
    1,
    (value) => truthOf(value === 0n),
    (sql) => `${sql} IS 0`,
  ),
  BETWEEN: [
    3,
    3,
    (args, context) =>
      connect(
        context,
        'AND',
        ['>=', '<='].map((operator, at) => compare(context, operator, args.slice(0, 1), args.slice(at + 1, at + 2))),
      ),
  ],
  LIKE: [3, 3, (args, context) => like(context, args)],
  STRCMP: [
    2,
    2,
    (args, context) => {
      const texts = args.map((term) =>
        /text|blob/.test(term.type.kind) ? term : coerce(context, term, { kind: 'text' }),
      );
      return apply(
        context,
        strict(INT, (a, b) => BigInt(Math.sign(order(a, b)))),
        comparable(context, texts),
      );
    },
  ],
  FIELD: [
    2,
    MANY,
    (args, context) => {
      const run = (value: Value, ...list: Value[]): Value =>
        BigInt(list.findIndex((item) => value !== null && item !== null && order(value, item) === 0) + 1);
      return apply(context, { type: INT, run }, comparable(context, args));
    },
  ],
  COLLATE: [
    2,
    2,
    ([term, name], context) =>
      coerce(context, term as Term, { kind: 'text', exact: isExactCollation(String(name?.value)), chosen: true }),
  ],
};
