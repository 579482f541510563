// Exact arithmetic, which SQLite lacks.
import { DOUBLE_DIGITS } from './types.ts';

export interface Decimal {
  units: bigint;
  scale: number;
}

const MAX_EXPONENT = 400;
const MAX_SPELLING = 1000;
const PREFIX = /^\s*([+-]?)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?/i;
const PLAIN = /^-?\d+(\.\d+)?$/;
const KEY_SCALE = 40;
const KEY_OFFSET = 10n ** 130n;

export const NUMERAL = /^\s*[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?\s*$/i;

const POWERS = Array.from({ length: 100 }, (_, digits) => 10n ** BigInt(digits));

export const power = (digits: number): bigint => POWERS[digits] ?? 10n ** BigInt(digits);
export const magnitude = (units: bigint): bigint => (units < 0n ? -units : units);

/** Whether a text is digits with at most a sign and a point, that need no rounding and that a double holds. */
export function isPlainDecimal(text: string, wholeDigits: number, scale: number): boolean {
  if (text.length > DOUBLE_DIGITS || !PLAIN.test(text)) return false;
  const point = text.indexOf('.');
  return point < 0 ? text.length <= wholeDigits : point <= wholeDigits && text.length - point - 1 <= scale;
}

/** Reads as much of the text as is a number. */
export function parseDecimal(text: string): Decimal {
  if (isPlainDecimal(text, DOUBLE_DIGITS, DOUBLE_DIGITS)) {
    const point = text.indexOf('.');
    return { units: BigInt(Number(text.replace('.', ''))), scale: point < 0 ? 0 : text.length - point - 1 };
  }
  const [, sign, whole = '', fraction = '', exponent = '0'] = PREFIX.exec(text.slice(0, MAX_SPELLING)) ?? [];
  const units = BigInt(whole + fraction) * (sign === '-' ? -1n : 1n);
  const scale = fraction.length - Math.max(-MAX_EXPONENT, Math.min(MAX_EXPONENT, Number(exponent)));
  return scale < 0 ? { units: units * power(-scale), scale: 0 } : { units, scale };
}

/** Halves round away from zero. A negative scale rounds to tens, hundreds and so on. */
export function rescale(
  { units, scale }: Decimal,
  to: number,
  mode: 'round' | 'cut' | 'floor' | 'ceil' = 'round',
): Decimal {
  if (to >= scale) return { units: to === scale ? units : units * power(to - scale), scale: to };
  const divisor = power(scale - to);
  const rest = units % divisor;
  const away = { round: magnitude(rest) * 2n >= divisor, cut: false, floor: rest < 0n, ceil: rest > 0n }[mode];
  const rounded = units / divisor + (away ? (units < 0n ? -1n : 1n) : 0n);
  return to < 0 ? { units: rounded * power(-to), scale: 0 } : { units: rounded, scale: to };
}

export function aligned(left: Decimal, right: Decimal, combine: (left: bigint, right: bigint) => bigint): Decimal {
  const scale = Math.max(left.scale, right.scale);
  return { units: combine(rescale(left, scale).units, rescale(right, scale).units), scale };
}

export function add(left: Decimal, right: Decimal): Decimal {
  return aligned(left, right, (a, b) => a + b);
}

/** As MySQL does, it keeps digits in groups of nine beyond those shown, so that 1 / 3 * 3 shows as 1. */
export function divide(left: Decimal, right: Decimal, shown: number): Decimal {
  const scale = Math.ceil(Math.max(shown + 1, left.scale + right.scale) / 9) * 9;
  return { units: (left.units * power(scale + right.scale - left.scale)) / right.units, scale };
}

export function formatDecimal({ units, scale }: Decimal): string {
  const digits = String(magnitude(units)).padStart(scale + 1, '0');
  const point = digits.length - scale;
  return `${units < 0n ? '-' : ''}${digits.slice(0, point)}${scale ? '.' : ''}${digits.slice(point)}`;
}

export function decimalValue(decimal: Decimal): number | string {
  let { units, scale } = decimal;
  for (; scale > 0 && units % 10n === 0n; scale--) units /= 10n;
  const text = formatDecimal({ units, scale });
  return String(magnitude(units)).length <= DOUBLE_DIGITS ? Number(text) : text;
}

/** A text that sorts as the number does. */
export function decimalKey(decimal: Decimal): string {
  return String(rescale(decimal, KEY_SCALE).units + 2n * KEY_OFFSET);
}
