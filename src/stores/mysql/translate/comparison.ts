import { fail, unsupported } from '../errors.ts';
import { fold, loose, toBytes, toDecimal, toDouble, toText } from '../values/convert.ts';
import { decimalKey } from '../values/decimal.ts';
import { isNumber, parseJson } from '../values/json.ts';
import {
  BLOB,
  DATE,
  DATETIME,
  DOUBLE,
  INT,
  isNumeric,
  isTemporal,
  type Present,
  TEXT,
  TIME,
  TRUTH,
  type Type,
  type Value,
} from '../values/types.ts';
import type { Context, Term } from './context.ts';
import { apply, coerce, isKnown, strict } from './terms.ts';

const TESTS: Record<string, (order: number) => boolean> = {
  '=': (order) => order === 0,
  '<>': (order) => order !== 0,
  '<': (order) => order < 0,
  '<=': (order) => order <= 0,
  '>': (order) => order > 0,
  '>=': (order) => order >= 0,
};
const MAX_CHAIN = 16;

export const isComparison = (name: string): boolean => name === '<=>' || Object.hasOwn(TESTS, name);
export const truthOf = (test: boolean): bigint => (test ? 1n : 0n);

/** The order that SQLite gives two keys. */
export function order(left: Present, right: Present): number {
  const rank = (value: Present): number => (value instanceof Uint8Array ? 2 : typeof value === 'string' ? 1 : 0);
  if (rank(left) !== rank(right)) return rank(left) - rank(right);
  if (left === right) return 0;
  if (rank(left) > 0) return Buffer.compare(toBytes(left, TEXT), toBytes(right, TEXT));
  return left < right ? -1 : left > right ? 1 : 0;
}

function jsonKey(text: string): Present {
  const json = parseJson(text);
  return typeof json === 'string' ? json : isNumber(json) ? loose(json.number) : Buffer.from(text);
}

/** How values of a type become what they compare by, or undefined where they compare as they are. */
export function keyMaker(type: Type): ((value: Present) => Present) | undefined {
  if (type.kind === 'text') return type.exact ? undefined : (value) => fold(String(value));
  if (type.kind === 'any') return (value) => loose(String(value));
  if (type.kind === 'json') return (value) => jsonKey(String(value));
  return type.kind === 'decimal' && !type.narrow ? (value) => decimalKey(toDecimal(value, type)) : undefined;
}

export function keyOf(context: Context, term: Term): Term {
  const make = keyMaker(term.type);
  if (!make) return term;
  return term.key ? { type: BLOB, sql: term.key } : apply(context, strict(BLOB, make), [term]);
}

/** An ENUM sorts in the order of its definition. */
export function sortKeyOf(context: Context, term: Term): Term {
  return term.type.declared?.choices ? coerce(context, term, DOUBLE) : keyOf(context, term);
}

function comparesExactly(types: Type[]): boolean {
  return types.find(({ chosen }) => chosen)?.exact ?? types.some(({ exact, kind }) => exact || kind === 'json');
}

/** The keys by which these compare with each other. A column is left as it is wherever that gives the same answer. */
export function comparable(context: Context, terms: Term[]): Term[] {
  const types = terms.map(({ type }) => type).filter(({ kind }) => kind !== 'null');
  const has = (kind: Type['kind']): boolean => types.some((type) => type.kind === kind);
  const keyedAs = (type: Type): Term[] =>
    terms.map((term) =>
      keyOf(
        context,
        term.type.kind === type.kind && term.key && !type.exact && !term.type.exact
          ? term
          : coerce(context, term, type),
      ),
    );
  if (has('json')) {
    const plain = (term: Term): Term => (term.type.kind === 'decimal' ? coerce(context, term, DOUBLE) : term);
    return terms.map((term) => {
      if (term.type.truth) return keyOf(context, coerce(context, term, { kind: 'json' }));
      return term.type.kind === 'json' ? keyOf(context, term) : plain(term);
    });
  }
  if (types.some(isTemporal)) {
    const isDay = (term: Term): boolean =>
      term.type.kind === 'date' || (isKnown(term) && /^[\d-]{8,10}$/.test(String(term.value)));
    if (!has('date') && !has('datetime')) return keyedAs(TIME);
    return keyedAs(terms.every(isDay) ? DATE : DATETIME);
  }
  if (has('any') && !has('blob')) return keyedAs({ kind: 'any' });
  if (!types.some(isNumeric)) return keyedAs(has('blob') ? BLOB : { kind: 'text', exact: comparesExactly(types) });
  const isHuge = ({ type, value }: Term): boolean =>
    type.kind !== 'int' && type.kind !== 'null' && !(Math.abs(Number(value)) < 2 ** 63);
  const numbers = terms.map((term) => {
    // SQLite holds the top half of BIGINT UNSIGNED as text, which compares rightly only with integers.
    if (term.type.unsigned && terms.some(isHuge))
      return coerce(context, term, has('decimal') ? { kind: 'decimal' } : DOUBLE);
    if (isNumeric(term.type) || term.type.kind === 'null') return term;
    return coerce(
      context,
      term,
      typeof term.value === 'string' && /^-?\d{1,18}$/.test(term.value) && !term.type.declared ? INT : DOUBLE,
    );
  });
  if (!numbers.some(({ type }) => type.kind === 'decimal' && !type.narrow)) return numbers;
  const isRough = numbers.some(({ type }) => type.kind === 'double');
  return numbers.map((term) => keyOf(context, coerce(context, term, isRough ? DOUBLE : { kind: 'decimal' })));
}

export function compareKeys(context: Context, operator: string, keys: Term[]): Term {
  const native = (left: string, right: string): string => `${left} ${operator === '<=>' ? 'IS' : operator} ${right}`;
  const run = (left: Value, right: Value): Value => {
    if (left === null || right === null) return operator === '<=>' ? truthOf(left === right) : null;
    return truthOf(TESTS[operator]?.(order(left, right)) ?? order(left, right) === 0);
  };
  return apply(context, { type: TRUTH, run, native }, keys);
}

/** Compares two rows. A lone value is a row of one. */
export function compare(context: Context, operator: string, left: Term[], right: Term[]): Term {
  if (left.length !== right.length) fail(1241, `Operand should contain ${left.length} column(s)`);
  const pairs = left.map((term, at) => comparable(context, [term, right[at] as Term]));
  const each = (test: string): Term[] => pairs.map((pair) => compareKeys(context, test, pair));
  if (pairs.length === 1) return each(operator)[0] as Term;
  if (operator.endsWith('=>') || operator === '=' || operator === '<>')
    return connect(context, operator === '<>' ? 'OR' : 'AND', each(operator));
  const [before, equal] = [each(operator.slice(0, 1)), each('=')];
  return before
    .slice(0, -1)
    .reduceRight(
      (rest, test, at) => connect(context, 'OR', [test, connect(context, 'AND', [equal[at] as Term, rest])]),
      each(operator).at(-1) as Term,
    );
}

export function isAmong(context: Context, terms: Term[]): Term {
  const run = (value: Value, ...list: Value[]): Value => {
    if (value !== null && list.some((item) => item !== null && order(value, item) === 0)) return 1n;
    return value === null || list.includes(null) ? null : 0n;
  };
  const native = (value: string, ...list: string[]): string => `${value} IN (${list.join(', ')})`;
  return apply(context, { type: TRUTH, run, native }, comparable(context, terms));
}

export function condition(context: Context, term: Term): Term {
  const { type } = term;
  if (type.truth || type.kind === 'null') return term;
  const test = strict(TRUTH, (value) => truthOf(toDouble(value, type) !== 0));
  return apply(context, type.kind === 'int' ? { ...test, native: (sql) => `${sql} <> 0` } : test, [term]);
}

/** A long chain is halved, since SQLite limits an expression's height. */
export function connect(context: Context, word: 'AND' | 'OR', terms: Term[]): Term {
  const half = terms.length >> 1;
  const parts =
    terms.length > MAX_CHAIN
      ? [terms.slice(0, half), terms.slice(half)].map((part) => connect(context, word, part))
      : terms;
  const decisive = truthOf(word === 'OR');
  const run = (...values: Value[]): Value =>
    values.includes(decisive) ? decisive : values.includes(null) ? null : 1n - decisive;
  const operands = parts.map((term) => condition(context, term));
  return apply(context, { type: TRUTH, run, native: (...sql) => sql.join(` ${word} `) }, operands);
}

const ANY_RUN = Symbol('%');
const ANY_ONE = Symbol('_');

/** It backtracks only to the last %, so no pattern takes more than the product of the two lengths. */
export function likeMatcher(
  pattern: string,
  escapeChar: string,
  normal: (text: string) => string,
): (text: string) => boolean {
  const steps: (string | symbol)[] = [];
  const chars = [...pattern];
  for (let at = 0; at < chars.length; at++) {
    const char = chars[at] as string;
    if (char === escapeChar && at + 1 < chars.length) steps.push(...normal(chars[++at] as string));
    else steps.push(...(char === '%' ? [ANY_RUN] : char === '_' ? [ANY_ONE] : normal(char)));
  }
  return (given) => {
    const folded = normal(given);
    const text = /[\ud800-\udfff]/.test(folded) ? [...folded] : folded;
    let [at, step, runStep, runAt] = [0, 0, -1, 0];
    while (at < text.length) {
      if (steps[step] === ANY_RUN) {
        runStep = ++step;
        runAt = at;
      } else if (steps[step] === ANY_ONE || steps[step] === text[at]) {
        at++;
        step++;
      } else if (runStep < 0) return false;
      else [step, at] = [runStep, ++runAt];
    }
    while (steps[step] === ANY_RUN) step++;
    return step === steps.length;
  };
}

export function like(context: Context, terms: Term[]): Term {
  const [subject, pattern, escaping] = terms as [Term, Term, Term];
  if (!isKnown(escaping)) unsupported('an ESCAPE that is not a constant');
  const isBytes = [subject, pattern].some(({ type }) => type.kind === 'blob');
  const isExact = isBytes || comparesExactly([subject.type, pattern.type]);
  const read = (value: Present, { type }: Term): string =>
    isBytes ? toBytes(value, type).toString('latin1') : toText(value, type);
  let last: { pattern: Present; matches(text: string): boolean } | undefined;
  const run = (value: Present, given: Present): Value => {
    if (last?.pattern !== given) {
      last = {
        pattern: given,
        matches: likeMatcher(read(given, pattern), String(escaping.value), isExact ? String : fold),
      };
    }
    return truthOf(last.matches(read(value, subject)));
  };
  return apply(context, strict(TRUTH, run), [subject, pattern]);
}
