// SQLite joins, groups, sorts and compares. Every other operation is a callback, so that it follows MySQL's rules.
import { fail, SqlError } from '../errors.ts';
import { convert } from '../values/convert.ts';
import { sqlLiteral } from '../values/stored.ts';
import { MAX_VALUE_BYTES, type Present, type Type, type Value } from '../values/types.ts';
import type { Context, Term } from './context.ts';

const MAX_SQL_LENGTH = 64_000_000;
const BASE_COST = 2000;
export const TOO_COMPLEX = 1473;

export interface Operation {
  type: Type;
  run(...values: Value[]): Value;
  /** SQLite's own way to do the same. */
  native?(...sql: string[]): string;
  /** It gives another value each time. */
  volatile?: boolean;
}

export const isKnown = (term: Term): term is Term & { value: Value } => term.sql === undefined;
export const sqlOf = (term: Term): string => term.sql ?? sqlLiteral(term.value ?? null);

export function checkLength(length: number): void {
  if (length > MAX_VALUE_BYTES)
    fail(1301, `The result of a function is larger than max_allowed_packet (${MAX_VALUE_BYTES})`);
}

/** An operation that gives NULL if any operand is NULL. */
export function strict(type: Type, run: (...values: Present[]) => Value): Operation {
  return { type, run: (...values) => (values.includes(null) ? null : run(...(values as Present[]))) };
}

/** No operation takes more steps than the square of its operands' length. */
function spend(context: Context, operands: Term[]): void {
  if (context.allowance === undefined) return;
  const length = operands.reduce(
    (sum, { value }) => sum + (typeof value === 'string' || value instanceof Uint8Array ? value.length : 0),
    0,
  );
  context.allowance -= BASE_COST + length ** 2;
  if (context.allowance < 0) fail(TOO_COMPLEX, 'The statement is too complex');
}

export function apply(context: Context, { type, run, native, volatile }: Operation, operands: Term[]): Term {
  if (!volatile && operands.every(isKnown)) {
    spend(context, operands);
    try {
      return { type, value: run(...operands.map(({ value }) => value)) };
    } catch (error) {
      // It may be in a branch that is never taken, so the error is left for the run.
      if (!(error instanceof SqlError)) throw error;
    }
  }
  const parts = operands.map(sqlOf);
  if (parts.reduce((sum, part) => sum + part.length, 0) > MAX_SQL_LENGTH) fail(1473, 'The statement is too complex');
  if (native) return { type, sql: `(${native(...parts)})` };
  return { type, sql: `${volatile ? 'volatile' : 'pure'}(${[context.callbacks.push(run) - 1, ...parts].join(', ')})` };
}

export function coerce(context: Context, term: Term, type: Type): Term {
  const from = term.type;
  const isSame = from.kind === type.kind || from.kind === 'null' || (from.kind === 'any' && type.kind === 'text');
  if (isSame) return { type, sql: term.sql, value: term.value };
  return apply(
    context,
    strict(type, (value) => convert(value, from, type)),
    [term],
  );
}
