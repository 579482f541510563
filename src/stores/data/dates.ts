// Dates as people and spreadsheets write them.

type Order = 'day first' | 'month first';

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const CLOCK = /^(\d{1,2}):(\d\d)(?::(\d\d)(\.\d{1,6})?)? ?([ap]m)?$/i;
const WITH_CLOCK = /^(.{6,20}?)(?:T|,? )(\d{1,2}:\d.*)$/;

function padded(number: string | number): string {
  return String(number).padStart(2, '0');
}

function monthNamed(name: string | undefined): number {
  return MONTHS.findIndex((month) => month.startsWith(String(name).toLowerCase())) + 1;
}

function partsOf(text: string, order: Order): (string | number | undefined)[] {
  const yearFirst = /^(\d{4})([-/.])(\d\d?)\2(\d\d?)$/.exec(text);
  if (yearFirst) return [yearFirst[1], yearFirst[3], yearFirst[4]];
  const [, first, joint, second, year] = /^(\d\d?)([-/.])(\d\d?)\2(\d{4})$/.exec(text) ?? [];
  // Nobody puts the month first with dots.
  if (year) return order === 'day first' || joint === '.' ? [year, second, first] : [year, first, second];
  const dayFirst = /^(\d\d?)[ -]([a-z]{3,9})[ -](\d{4})$/i.exec(text);
  if (dayFirst) return [dayFirst[3], monthNamed(dayFirst[2]), dayFirst[1]];
  const monthFirst = /^([a-z]{3,9})\.? (\d\d?),? (\d{4})$/i.exec(text);
  return monthFirst ? [monthFirst[3], monthNamed(monthFirst[1]), monthFirst[2]] : [];
}

function readDay(text: string, order: Order): string | undefined {
  const [year = 0, month = 0, day = 0] = partsOf(text, order).map(Number);
  const isReal = year >= 1000 && month >= 1 && month <= 12 && day >= 1;
  if (!isReal || (day > 28 && new Date(Date.UTC(year, month - 1, day)).getUTCDate() !== day)) return undefined;
  return `${year}-${padded(month)}-${padded(day)}`;
}

function readClock(text: string): string | undefined {
  const [, written, minute, second = '00', fraction = '', half] = CLOCK.exec(text) ?? [];
  if (!written || Number(written) > (half ? 12 : 23) || Number(minute) > 59 || Number(second) > 59) return undefined;
  const hour = half ? (Number(written) % 12) + (/p/i.test(half) ? 12 : 0) : written;
  return `${padded(hour)}:${minute}:${second}${fraction}`;
}

/** A date, with a time if it has one, in ISO 8601. A time with a zone is none, since a column would lose the zone. */
export function readDate(text: string, order: Order): string | undefined {
  const [, dayText = text, clockText] = WITH_CLOCK.exec(text) ?? [];
  const day = readDay(dayText, order);
  if (!day || clockText === undefined) return day;
  const clock = readClock(clockText);
  return clock && `${day} ${clock}`;
}
