// The binary form of numeric: a count of digits in base 10,000, the weight of the first, a sign, a scale, and the digits.
import { ByteReader } from '../../../wire/byte-reader.ts';
import { ByteWriter } from '../../../wire/byte-writer.ts';

const NEGATIVE = 0x4000;
const SPECIAL = new Map([
  ['NaN', 0xc000],
  ['Infinity', 0xd000],
  ['-Infinity', 0xf000],
]);
const MAX_DIGITS = 1000;

export function numericToBinary(text: string): Buffer {
  const special = SPECIAL.get(text);
  if (special) return new ByteWriter().i32(0).u16(special).u16(0).done();
  const [, sign, whole = '', fraction = '', exponent = '0'] =
    /^([+-]?)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i.exec(text) ?? [];
  const given = whole + fraction;
  if (!given || given.length > MAX_DIGITS) throw new RangeError('not a number');
  const point = whole.length + Number(exponent);
  const padding = ((-point % 4) + 4) % 4;
  const groups = (('0'.repeat(padding) + given).match(/.{1,4}/g) ?? []).map((group) => Number(group.padEnd(4, '0')));
  let weight = (point + padding) / 4 - 1;
  for (; groups[0] === 0; weight--) groups.shift();
  while (groups.at(-1) === 0) groups.pop();
  const isZero = groups.length === 0;
  const writer = new ByteWriter()
    .u16(groups.length)
    .i16(isZero ? 0 : weight)
    .u16(sign === '-' && !isZero ? NEGATIVE : 0)
    .u16(Math.max(0, given.length - point));
  for (const group of groups) writer.u16(group);
  return writer.done();
}

export function numericFromBinary(bytes: Buffer): string {
  const reader = new ByteReader(bytes);
  const [count, weight, sign, scale] = [reader.u16(), reader.i16(), reader.u16(), reader.u16()];
  for (const [name, code] of SPECIAL) if (sign === code) return name;
  // Eight bytes could otherwise stand for 200,000 digits.
  if (weight > MAX_DIGITS / 2 || scale > MAX_DIGITS * 2) throw new RangeError('too many digits');
  const groups = Array.from({ length: count }, () => String(reader.u16()).padStart(4, '0'));
  const run = (from: number, length: number): string =>
    Array.from({ length }, (_, at) => groups[from + at] ?? '0000').join('');
  const whole = run(0, Math.max(0, weight + 1)).replace(/^0+/, '') || '0';
  const fraction = run(weight + 1, Math.ceil(scale / 4)).slice(0, scale);
  return `${sign === NEGATIVE ? '-' : ''}${whole}${fraction && `.${fraction}`}`;
}
