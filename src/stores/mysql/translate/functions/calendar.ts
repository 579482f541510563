import { convert } from '../../values/convert.ts';
import { DAY, daysInMonth, formatDuration, microsOf, pad, shift } from '../../values/temporal.ts';
import { DATE, DATETIME, INT, TEXT, type Type, type Value } from '../../values/types.ts';
import type { Term } from '../context.ts';
import { apply, type Operation } from '../terms.ts';
import {
  DAY_NAMES,
  dayNumber,
  dayOfYear,
  formatDate,
  MONTH_NAMES,
  partsOf,
  readDate,
  weekday,
  weekOf,
} from './date-format.ts';
import { type Definition, type Definitions, plain, reading } from './definition.ts';
import { fieldsOf, MICROS, MONTHS } from './intervals.ts';

const DAYS_BEFORE_1970 = 719_528;

const whole = (value: number): Value => (Number.isNaN(value) ? null : BigInt(value));
const ofMoment = (read: (moment: string) => number): Definition =>
  plain(['moment'], INT, (moment) => whole(read(moment)));
const asMoment = (duration: bigint): string => `0000-00-00 ${formatDuration(duration < 0n ? -duration : duration, 6)}`;

function extract(unit: string, args: Term[]): Operation {
  const fields = fieldsOf(unit);
  const join = (moment: string): Value => {
    const { micros, ...parts } = partsOf(moment);
    const all: Record<string, number> = { ...parts, microsecond: micros, quarter: Math.ceil(parts.month / 3) };
    if (unit === 'WEEK') return whole(weekOf(moment, 0)[1]);
    return BigInt(fields.map((field) => pad(all[field.toLowerCase()] ?? 0, field === 'MICROSECOND' ? 6 : 2)).join(''));
  };
  const isClock = /^(HOUR|MINUTE|SECOND|MICRO)/.test(unit);
  return isClock
    ? reading(args, ['duration'], INT, (duration) => join(asMoment(duration)))
    : reading(args, ['moment'], INT, join);
}

function difference(unit: string, from: string, to: string): Value {
  const [start, end] = [microsOf(from), microsOf(to)];
  if (start === null || end === null) return null;
  const months = MONTHS[unit];
  if (!months) return (end - start) / (MICROS[unit] ?? 1n);
  const [early, late] = start <= end ? [from, to] : [to, from];
  const [a, b] = [partsOf(early), partsOf(late)];
  const passed = (b.year - a.year) * 12 + b.month - a.month - (late.slice(8) < early.slice(8) ? 1 : 0);
  return BigInt(start <= end ? passed : -passed) / months;
}

function typeOfFormat(format: Value | undefined): Type {
  if (typeof format !== 'string') return { ...DATETIME, scale: 6 };
  const [hasDate, hasTime] = [/%[YymcdeMb]/.test(format), /%[HkhIlisSfTr]/.test(format)];
  return hasTime ? { kind: hasDate ? 'datetime' : 'time', scale: format.includes('%f') ? 6 : 0 } : DATE;
}

export const CALENDAR: Definitions = {
  ...Object.fromEntries(
    ['YEAR', 'QUARTER', 'MONTH', 'DAY', 'HOUR', 'MINUTE', 'SECOND', 'MICROSECOND'].map((unit): [string, Definition] => [
      unit,
      [1, 1, (args) => extract(unit, args)],
    ]),
  ),
  EXTRACT: [2, 2, ([unit, ...args], context) => apply(context, extract(String(unit?.value), args), args)],
  DATE: plain(['moment'], DATE, (moment) => moment.slice(0, 10)),
  DAYOFMONTH: ofMoment((moment) => partsOf(moment).day),
  DAYOFWEEK: ofMoment((moment) => ((weekday(moment) + 1) % 7) + 1),
  DAYOFYEAR: ofMoment(dayOfYear),
  WEEKDAY: ofMoment(weekday),
  WEEKOFYEAR: ofMoment((moment) => weekOf(moment, 3)[1]),
  TO_DAYS: ofMoment((moment) => dayNumber(moment) + DAYS_BEFORE_1970),
  FROM_DAYS: plain(['integer'], DATE, (days) => shift('0000-01-01', days * DAY)?.slice(0, 10) ?? null),
  WEEK: plain(['moment', 'count'], INT, (moment, mode = 0) => whole(weekOf(moment, mode)[1]), 1),
  YEARWEEK: plain(
    ['moment', 'count'],
    INT,
    (moment, mode = 0) => whole(weekOf(moment, mode | 2).reduce((year, week) => year * 100 + week)),
    1,
  ),
  DAYNAME: plain(['moment'], TEXT, (moment) => DAY_NAMES[weekday(moment)] ?? null),
  MONTHNAME: plain(['moment'], TEXT, (moment) => MONTH_NAMES[partsOf(moment).month - 1] ?? null),
  LAST_DAY: plain(['moment'], DATE, (moment) => {
    const { year, month } = partsOf(moment);
    return month ? `${moment.slice(0, 8)}${daysInMonth(year, month)}` : null;
  }),
  MAKEDATE: plain(['count', 'integer'], DATE, (year, day) =>
    day > 0n
      ? (shift(`${pad(year < 100 ? year + (year < 70 ? 2000 : 1900) : year, 4)}-01-01`, (day - 1n) * DAY)?.slice(
          0,
          10,
        ) ?? null)
      : null,
  ),
  DATEDIFF: plain(['moment', 'moment'], INT, (end, start) => whole(dayNumber(end) - dayNumber(start))),
  TIMESTAMPDIFF: plain(['text', 'moment', 'moment'], INT, (unit, from, to) =>
    difference(fieldsOf(unit)[0] as string, from, to),
  ),
  DATE_FORMAT: plain(['moment', 'text'], TEXT, formatDate),
  TIME_FORMAT: plain(['duration', 'text'], TEXT, (duration, format) =>
    formatDate(asMoment(duration), duration < 0n ? `-${format}` : format),
  ),
  STR_TO_DATE: [
    2,
    2,
    (args) => {
      const type = typeOfFormat(args[1]?.value);
      return reading(args, ['text', 'text'], type, (text, format) => {
        const moment = readDate(text, format);
        return moment && convert(moment, { ...DATETIME, scale: 6 }, type);
      });
    },
  ],
};
