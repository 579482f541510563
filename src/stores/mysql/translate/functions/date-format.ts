import { unsupported } from '../../errors.ts';
import { DAY, microsOf, pad, parseMoment } from '../../values/temporal.ts';

export const MONTH_NAMES: string[] =
  'January February March April May June July August September October November December'.split(' ');
export const DAY_NAMES: string[] = 'Monday Tuesday Wednesday Thursday Friday Saturday Sunday'.split(' ');

interface Parts {
  year: number;
  month: number;
  day: number;
  hour: number;
  minute: number;
  second: number;
  micros: number;
}

export function partsOf(moment: string): Parts {
  const [year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0, micros = 0] = moment.split(/\D/).map(Number);
  return { year, month, day, hour, minute, second, micros };
}

/** Days since 1970, or NaN for a date with a zero part. */
export function dayNumber(moment: string): number {
  const micros = microsOf(moment.slice(0, 10));
  return micros === null ? Number.NaN : Number(micros / DAY);
}

const weekdayOfNumber = (days: number): number => (((days + 3) % 7) + 7) % 7;
const newYear = (year: number): number => dayNumber(`${pad(year, 4)}-01-01`);

/** Monday is 0. */
export const weekday = (moment: string): number => weekdayOfNumber(dayNumber(moment));
export const dayOfYear = (moment: string): number => dayNumber(moment) - newYear(partsOf(moment).year) + 1;

/** The year and week under one of WEEK()'s eight modes. */
export function weekOf(moment: string, mode: number): [year: number, week: number] {
  const startsMonday = (mode & 1) === 1;
  const needsFourDays = startsMonday !== ((mode & 4) === 4);
  const firstWeek = (year: number): number => {
    const before = (weekdayOfNumber(newYear(year)) + (startsMonday ? 0 : 1)) % 7;
    return newYear(year) - before + (before > (needsFourDays ? 3 : 0) ? 7 : 0);
  };
  const days = dayNumber(moment);
  let { year } = partsOf(moment);
  if (mode & 2) year += days < firstWeek(year) ? -1 : days >= firstWeek(year + 1) ? 1 : 0;
  return [year, Math.floor((days - firstWeek(year)) / 7) + 1];
}

const expand = (format: string): string =>
  format.replace(/%./g, (code) => ({ '%T': '%H:%i:%s', '%r': '%h:%i:%s %p' })[code] ?? code);

export function formatDate(moment: string, format: string): string | null {
  const { year, month, day, hour, minute, second, micros } = partsOf(moment);
  const twelve = ((hour + 11) % 12) + 1;
  const codes: Record<string, () => string | number | undefined> = {
    Y: () => pad(year, 4),
    y: () => pad(year % 100),
    m: () => pad(month),
    c: () => month,
    M: () => MONTH_NAMES[month - 1],
    b: () => MONTH_NAMES[month - 1]?.slice(0, 3),
    d: () => pad(day),
    e: () => day,
    D: () => `${day}${(Math.floor(day / 10) !== 1 && ['', 'st', 'nd', 'rd'][day % 10]) || 'th'}`,
    j: () => pad(dayOfYear(moment), 3),
    W: () => DAY_NAMES[weekday(moment)],
    a: () => DAY_NAMES[weekday(moment)]?.slice(0, 3),
    w: () => (weekday(moment) + 1) % 7,
    H: () => pad(hour),
    k: () => hour,
    h: () => pad(twelve),
    I: () => pad(twelve),
    l: () => twelve,
    i: () => pad(minute),
    s: () => pad(second),
    S: () => pad(second),
    f: () => pad(micros, 6),
    p: () => (hour % 24 < 12 ? 'AM' : 'PM'),
    U: () => pad(weekOf(moment, 0)[1]),
    u: () => pad(weekOf(moment, 1)[1]),
    V: () => pad(weekOf(moment, 2)[1]),
    v: () => pad(weekOf(moment, 3)[1]),
    X: () => weekOf(moment, 2)[0],
    x: () => weekOf(moment, 3)[0],
  };
  let isWhole = true;
  const text = expand(format).replace(/%(.)/g, (_, code: string) => {
    const part = String(codes[code] ? codes[code]() : code);
    isWhole &&= !/undefined|NaN/.test(part);
    return part;
  });
  return isWhole ? text : null;
}

const NUMBERED: Record<string, [keyof Parts, RegExp]> = Object.fromEntries(
  (
    [
      ['Y', 'year', /^\d{1,4}/],
      ['y', 'year'],
      ['mc', 'month'],
      ['de', 'day'],
      ['HkhIl', 'hour'],
      ['i', 'minute'],
      ['sS', 'second'],
      ['f', 'micros', /^\d{1,6}/],
    ] as const
  ).flatMap(([codes, part, pattern = /^\d\d?/]) => [...codes].map((code) => [code, [part, pattern]])),
);

export function readDate(text: string, format: string): string | null {
  const parts = partsOf('0');
  let rest = text;
  const take = (pattern: RegExp): string | undefined => {
    const found = pattern.exec(rest)?.[0];
    rest = rest.slice(found?.length);
    return found;
  };
  for (const [item, code] of expand(format).matchAll(/%(.)|\S/g)) {
    rest = rest.trimStart();
    if (!rest) break;
    const numbered = code && NUMBERED[code];
    if (numbered) {
      const digits = take(numbered[1]);
      if (!digits) return null;
      parts[numbered[0]] = Number(code === 'f' ? digits.padEnd(6, '0') : digits);
      if (numbered[0] === 'year' && digits.length <= 2) parts.year += parts.year < 70 ? 2000 : 1900;
    } else if (code === 'M' || code === 'b') {
      const word = take(/^[a-z]{3,}/i)?.toLowerCase() ?? '?';
      parts.month = MONTH_NAMES.findIndex((name) => name.toLowerCase().startsWith(word)) + 1;
      if (parts.month === 0) return null;
    } else if (code === 'p') {
      const half = take(/^[ap]m/i);
      if (!half || parts.hour > 12) return null;
      parts.hour = (parts.hour % 12) + (/p/i.test(half) ? 12 : 0);
    } else if (code === 'W' || code === 'a') take(/^[a-z]+/i);
    else if (code && code !== '%') unsupported(`%${code} in STR_TO_DATE`);
    else if (take(/^./) !== (code ?? item)) return null;
  }
  const { year, month, day, hour, minute, second, micros } = parts;
  return parseMoment(`${pad(year, 4)}-${month}-${day} ${hour}:${minute}:${second}.${pad(micros, 6)}`);
}
