// A moment is kept as its canonical text, since MySQL allows zero dates that no calendar has.

export const SECOND = 1_000_000n;
export const DAY = 86_400n * SECOND;
export const MAX_TIME = 3_020_399n * SECOND;

const DELIMITED =
  /^(\d{4}|\d\d)[-/.](\d\d?)[-/.](\d\d?)(?:[T ] *(\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))?)?)?(?:Z|([+-]\d\d:\d\d))?)?$/;
const SURELY_VALID = /^\d{4}-(0\d|1[0-2])-([01]\d|2[0-8])( ([01]\d|2[0-3]):[0-5]\d:[0-5]\d)?$/;
const PACKED = /^(\d{4}|\d\d)(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)(?:\.(\d*))?)?$/;
const CLOCK = /^(-)?(?:(\d{1,2}) +)?(\d{1,9}):(\d\d?)(?::(\d\d?))?(?:\.(\d*))?$/;
const PACKED_CLOCK = /^(-)?()(\d{0,7}?)(\d{0,2}?)(\d\d?)(?:\.(\d*))?$/;

export const pad = (value: number | bigint | string, width = 2): string => String(value).padStart(width, '0');
const microsOfFraction = (digits = ''): bigint => BigInt(digits.slice(0, 6).padEnd(6, '0'));

export function daysInMonth(year: number, month: number): number {
  const isLeap = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  return month === 2 ? (isLeap ? 29 : 28) : 30 + ((month + (month >> 3)) % 2);
}

/** Gives 'YYYY-MM-DD hh:mm:ss', with six more digits unless they are all zero. */
export function parseMoment(text: string): string | null {
  if (SURELY_VALID.test(text)) return text.length === 10 ? `${text} 00:00:00` : text;
  const trimmed = text.trim();
  const match = DELIMITED.exec(trimmed) ?? PACKED.exec(trimmed);
  if (!match) return null;
  const [written = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0] = match
    .slice(1, 7)
    .map((part) => Number(part ?? 0));
  const year = match[1]?.length === 4 || written + month + day === 0 ? written : written + (written < 70 ? 2000 : 1900);
  if (month > 12 || day > (month ? daysInMonth(year, month) : 31) || hour > 23 || minute > 59 || second > 59)
    return null;
  const micros = match[7] ? microsOfFraction(match[7]) : 0n;
  const moment = `${pad(year, 4)}-${pad(month)}-${pad(day)} ${pad(hour)}:${pad(minute)}:${pad(second)}${micros ? `.${pad(micros, 6)}` : ''}`;
  return match[8] ? shift(moment, -(parseDuration(match[8].replace('+', '')) ?? 0n)) : moment;
}

export function parseDuration(text: string): bigint | null {
  const trimmed = text.trim();
  const match = CLOCK.exec(trimmed) ?? PACKED_CLOCK.exec(trimmed);
  if (!match) {
    const moment = parseMoment(trimmed);
    return moment === null ? null : parseDuration(moment.slice(11));
  }
  const [days = 0, hours = 0, minutes = 0, seconds = 0] = match.slice(2, 6).map((part) => Number(part ?? 0));
  if (minutes > 59 || seconds > 59) return null;
  const micros = BigInt(((days * 24 + hours) * 60 + minutes) * 60 + seconds) * SECOND + microsOfFraction(match[6]);
  return match[1] ? -micros : micros;
}

/** Microseconds since 1970, or null for a date with a zero part. */
export function microsOf(moment: string): bigint | null {
  const milliseconds = Date.parse(`${moment.slice(0, 10)}T${moment.slice(11, 19) || '00:00:00'}Z`);
  return Number.isNaN(milliseconds) ? null : BigInt(milliseconds) * 1000n + microsOfFraction(moment.slice(20));
}

export function momentOf(micros: bigint): string | null {
  const fraction = ((micros % SECOND) + SECOND) % SECOND;
  const date = new Date(Number((micros - fraction) / 1000n));
  if (!(date.getUTCFullYear() >= 0 && date.getUTCFullYear() <= 9999)) return null;
  return date.toISOString().slice(0, 19).replace('T', ' ') + (fraction ? `.${pad(fraction, 6)}` : '');
}

export function shift(moment: string, micros: bigint): string | null {
  const start = microsOf(moment);
  return start === null ? null : momentOf(start + micros);
}

export function addMonths(moment: string, months: number): string | null {
  const total = Number(moment.slice(0, 4)) * 12 + Number(moment.slice(5, 7)) - 1 + months;
  const [year, month] = [Math.floor(total / 12), (total % 12) + 1];
  if (year < 0 || year > 9999 || microsOf(moment) === null) return null;
  const day = Math.min(Number(moment.slice(8, 10)), daysInMonth(year, month));
  return `${pad(year, 4)}-${pad(month)}-${pad(day)}${moment.slice(10)}`;
}

export function roundDuration(micros: bigint, scale: number): bigint {
  const step = 10n ** BigInt(6 - scale);
  return ((micros + (micros < 0n ? -step : step) / 2n) / step) * step;
}

export function roundMoment(moment: string, scale: number): string {
  if (moment.length <= 19) return moment;
  const fraction = microsOfFraction(moment.slice(20));
  return shift(moment, roundDuration(fraction, scale) - fraction) ?? moment.slice(0, 19);
}

export function formatMoment(moment: string, scale: number): string {
  return scale ? `${moment.slice(0, 19)}.${moment.slice(20).padEnd(6, '0').slice(0, scale)}` : moment.slice(0, 19);
}

export function formatDuration(micros: bigint, scale: number): string {
  const size = micros < 0n ? -micros : micros;
  const seconds = size / SECOND;
  const fraction = scale ? `.${pad(size % SECOND, 6).slice(0, scale)}` : '';
  return `${micros < 0n ? '-' : ''}${pad(seconds / 3600n)}:${pad((seconds / 60n) % 60n)}:${pad(seconds % 60n)}${fraction}`;
}

/** A zone's distance from UTC at a moment, or null for a zone that is not known. SYSTEM is UTC. */
export function zoneOffset(zone: string, micros: bigint): bigint | null {
  if (/^(SYSTEM|UTC)$/i.test(zone)) return 0n;
  if (/^[+-]/.test(zone)) return /^.(0?\d|1[0-4]):\d\d$/.test(zone) ? parseDuration(zone.replace('+', '')) : null;
  try {
    const text = new Date(Number(micros / 1000n)).toLocaleString('en', { timeZone: zone, timeZoneName: 'longOffset' });
    return parseDuration(/GMT\D?([\d:]+)/.exec(text)?.[1]?.replace(/^/, /GMT[-−]/.test(text) ? '-' : '') ?? '0');
  } catch {
    return null;
  }
}
