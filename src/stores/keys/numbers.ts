import { type Bytes, fail } from './reply.ts';

export const MAX_INT64 = 2n ** 63n - 1n;
const NOT_AN_INTEGER = 'value is not an integer or out of range';
const INTEGER = /^(0|-?[1-9]\d{0,18})$/;
const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const INFINITE = /^[+-]?inf(inity)?$/i;
const MAX_FLOAT_LENGTH = 5120;
const PLACES = 17;

const fits = (value: bigint): boolean => value <= MAX_INT64 && value >= -MAX_INT64 - 1n;

export function isInteger(text: Bytes): boolean {
  return INTEGER.test(text) && (text.length < 19 || fits(BigInt(text)));
}

/** For counts and positions, where rounding past 2^53 changes nothing. */
export function integer(text: Bytes, problem = NOT_AN_INTEGER): number {
  return isInteger(text) ? Number(text) : fail(problem);
}

export function atLeast(least: number, text: Bytes, problem = 'value is out of range, must be positive'): number {
  const value = integer(text, problem);
  return value >= least ? value : fail(problem);
}

export function int64(text: Bytes, problem = NOT_AN_INTEGER): bigint {
  return isInteger(text) ? BigInt(text) : fail(problem);
}

export function addIntegers(a: bigint, b: bigint): bigint {
  return fits(a + b) ? a + b : fail('increment or decrement would overflow');
}

export function float(text: Bytes, problem = 'value is not a valid float'): number {
  if (INFINITE.test(text)) return text[0] === '-' ? -Infinity : Infinity;
  const value = text.length <= MAX_FLOAT_LENGTH && DECIMAL.test(text) ? Number(text) : Number.NaN;
  return Number.isFinite(value) ? value : fail(problem);
}

export function formatDouble(value: number): Bytes {
  if (Number.isFinite(value)) return String(value);
  return Number.isNaN(value) ? 'nan' : value > 0 ? 'inf' : '-inf';
}

function scaled(value: number): bigint {
  const [digits = '', exponent] = Math.abs(value).toExponential().replace('.', '').split('e');
  const shift = Number(exponent) - (digits.length - 1) + PLACES;
  const unit = 10n ** BigInt(Math.abs(shift));
  const size = shift >= 0 ? BigInt(digits) * unit : (BigInt(digits) + unit / 2n) / unit;
  return value < 0 ? -size : size;
}

/** Redis adds in long double and prints 17 places, so that 0.1 and 0.2 make 0.3. Decimal addition gives the same. */
export function addFloats(a: number, b: number): Bytes {
  if (!Number.isFinite(a + b)) fail('increment would produce NaN or Infinity');
  const sum = scaled(a) + scaled(b);
  const digits = String(sum < 0n ? -sum : sum).padStart(PLACES + 1, '0');
  const fraction = digits.slice(-PLACES).replace(/0+$/, '');
  return `${sum < 0n ? '-' : ''}${digits.slice(0, -PLACES)}${fraction && `.${fraction}`}`;
}

/** An inclusive range whose negative ends count from the back, as a start and an exclusive end. */
export function span(start: number, stop: number, length: number): [from: number, to: number] {
  const from = Math.max(start < 0 ? start + length : start, 0);
  const to = Math.min((stop < 0 ? stop + length : stop) + 1, length);
  return from < to ? [from, to] : [0, 0];
}
