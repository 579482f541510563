import { fail } from '../../errors.ts';
import { toDecimal, toDuration, toMoment, toText } from '../../values/convert.ts';
import { rescale } from '../../values/decimal.ts';
import { addMonths, DAY, formatMoment, SECOND, shift } from '../../values/temporal.ts';
import { DATE, isTemporal, type Present, TEXT, type Type, type Value } from '../../values/types.ts';
import type { Context, Term } from '../context.ts';
import { apply, strict } from '../terms.ts';

export const MICROS: Record<string, bigint> = {
  WEEK: 7n * DAY,
  DAY,
  HOUR: 3600n * SECOND,
  MINUTE: 60n * SECOND,
  SECOND,
  MICROSECOND: 1n,
};
export const MONTHS: Record<string, bigint> = { YEAR: 12n, QUARTER: 3n, MONTH: 1n };
const FIELDS = ['YEAR', 'MONTH', 'DAY', 'HOUR', 'MINUTE', 'SECOND', 'MICROSECOND'];

/** The fields of a unit, so DAY_MINUTE gives DAY, HOUR and MINUTE. */
export function fieldsOf(unit: string): string[] {
  if (unit in MICROS || unit in MONTHS) return [unit];
  const [first = -1, last = -1] = unit.split('_').map((name) => FIELDS.indexOf(name));
  if (first < 0 || last <= first || (first < 2 && last > 1))
    fail(1064, `You have an error in your SQL syntax near '${unit}'`);
  return FIELDS.slice(first, last + 1);
}

/** In months or in microseconds, as the fields are. */
function amountOf(value: Present, type: Type, fields: string[]): bigint | null {
  const sizeOf = (field = ''): bigint => MICROS[field] ?? MONTHS[field] ?? 0n;
  if (fields.length === 1) {
    return fields[0] === 'SECOND'
      ? rescale(toDecimal(value, type), 6).units
      : rescale(toDecimal(value, type), 0).units * sizeOf(fields[0]);
  }
  const text = toText(value, type).trim();
  const parts = text.match(/\d{1,18}/g) ?? [];
  if (parts.length > fields.length) return null;
  const total = parts.reduce((sum, part, at) => {
    const field = fields[fields.length - parts.length + at];
    return sum + BigInt(field === 'MICROSECOND' ? part.padEnd(6, '0') : part) * sizeOf(field);
  }, 0n);
  return text[0] === '-' ? -total : total;
}

export function addInterval(context: Context, subject: Term, amount: Term, unit: string, sign: bigint): Term {
  const fields = fieldsOf(unit);
  const last = fields.at(-1) as string;
  const inDays = last in MONTHS || last === 'DAY' || last === 'WEEK';
  const from = subject.type;
  const scale = Math.min(
    6,
    Math.max(from.scale ?? 0, last === 'MICROSECOND' ? 6 : last === 'SECOND' ? (amount.type.scale ?? 0) : 0),
  );
  const kind = from.kind === 'time' && !(last in MONTHS) ? 'time' : 'datetime';
  const type: Type = !isTemporal(from) ? TEXT : from.kind === 'date' && inDays ? DATE : { kind, scale };
  const run = (value: Present, given: Present): Value => {
    const size = amountOf(given, amount.type, fields);
    if (size === null) return null;
    if (type.kind === 'time') return (toDuration(value, from) ?? 0n) + sign * size;
    const start = toMoment(value, from);
    const moment = start && (last in MONTHS ? addMonths(start, Number(sign * size)) : shift(start, sign * size));
    if (moment === null || type.kind === 'datetime') return moment;
    return inDays && toText(value, from).length <= 10
      ? moment.slice(0, 10)
      : formatMoment(moment, moment.length > 19 ? 6 : 0);
  };
  return apply(context, strict(type, run), [subject, amount]);
}
