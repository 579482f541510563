// Numbers as people and spreadsheets write them.
import type { SeedColumn } from './seed.ts';

/** The decimal mark. */
export type Mark = '.' | ',';

const PLAIN = /^-?(?:0|[1-9]\d*)$/;
const WHOLE = String.raw`0|[1-9]\d*|[1-9]\d{0,2}(?:[ '’\u00a0\u202f]\d{3})+`;
const SPELLINGS: Record<Mark, RegExp> = {
  '.': new RegExp(String.raw`^([-−]?)(${WHOLE}|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})?(?:\.(\d+))?([eE][-+]\d{1,3})?$`),
  ',': new RegExp(String.raw`^([-−]?)(${WHOLE}|[1-9]\d{0,2}(?:\.\d{3})+)?(?:,(\d+))?([eE][-+]\d{1,3})?$`),
};
const DOUBLE_DIGITS = 15;
const BIGINT_DIGITS = 18;
const MAX_DECIMAL_DIGITS = 38;
/** Room for what peers will write, which may be more than the file holds. */
const MIN_DECIMAL_DIGITS = 14;

/** The number with a point and no grouping, or undefined if `text` is none. A leading zero makes it a code. */
export function readNumber(text: string, mark: Mark): string | undefined {
  if (PLAIN.test(text)) return text;
  // Accountants write a loss as (17.00) or 17.00-.
  const signed = /[)-]$/.test(text) ? text.replace(/^(?:\((\d.*[.,]\d+)\)|(\d.*[.,]\d+)-)$/, '-$1$2') : text;
  const [, sign, whole, fraction, exponent] = SPELLINGS[mark].exec(signed) ?? [];
  if (whole === undefined && fraction === undefined) return undefined;
  const number = `${sign && '-'}${whole?.replace(/\D/g, '') ?? 0}${fraction ? `.${fraction}` : ''}${exponent ?? ''}`;
  return exponent && !Number.isFinite(Number(number)) ? undefined : number;
}

/** The type that holds all of these numbers without loss. Undefined for whole ones so long that they are codes. */
export function numberType(numbers: readonly string[]): Pick<SeedColumn, 'type' | 'size' | 'scale'> | undefined {
  let [digits, least, scale] = [0, Infinity, 0];
  for (const number of numbers) {
    if (/e/i.test(number)) return { type: 'double' };
    const point = number.indexOf('.');
    const places = point < 0 ? 0 : number.length - point - 1;
    digits = Math.max(digits, (point < 0 ? number.length : point) - Number(number.startsWith('-')));
    least = Math.min(least, places);
    scale = Math.max(scale, places);
  }
  if (scale === 0) return digits > BIGINT_DIGITS ? undefined : { type: digits > 9 ? 'bigint' : 'integer' };
  // A decimal would show 2.5 as 2.50, so it is for columns that are written that way, or that a double would round.
  const fitsDouble = (number: string): boolean => number.length <= DOUBLE_DIGITS || String(Number(number)) === number;
  if ((least < scale || scale !== 2) && numbers.every(fitsDouble)) return { type: 'double' };
  if (digits + scale > MAX_DECIMAL_DIGITS || scale > 30) return undefined;
  return { type: 'decimal', size: Math.max(digits + scale, MIN_DECIMAL_DIGITS), scale };
}
