import { unsupported } from '../../errors.ts';
import { roundToEven, toDecimal, toDouble, toInteger } from '../../values/convert.ts';
import { type Decimal, formatDecimal, magnitude, rescale } from '../../values/decimal.ts';
import { DOUBLE, INT, type Present, TEXT, type Type, UNSIGNED, type Value } from '../../values/types.ts';
import { exactValue, finite, numericType } from '../arithmetic.ts';
import type { Term } from '../context.ts';
import { isKnown, strict } from '../terms.ts';
import { type Definition, type Definitions, plain, typeAt } from './definition.ts';

const real = (value: number): Value => (Number.isNaN(value) ? null : finite(value));
const unary = (run: (value: number) => number): Definition => plain(['double'], DOUBLE, (value) => real(run(value)));
const logarithm = (run: (value: number) => number): Definition =>
  unary((value) => (value > 0 ? run(value) : Number.NaN));
const placesOf = (value: Present, type: Type): number => Math.max(-70, Math.min(30, Number(toInteger(value, type))));

function keepingType(double: (value: number) => number, exact: (units: bigint) => bigint): Definition {
  return [
    1,
    1,
    (args) => {
      const from = typeAt(args, 0);
      const type = { ...numericType(from), unsigned: false };
      const signed = ({ units, scale }: Decimal): Present => exactValue({ units: exact(units), scale }, type);
      return strict(type, (value) =>
        type.kind === 'double' ? double(toDouble(value, from)) : signed(toDecimal(value, from)),
      );
    },
  ];
}

function rounding(
  least: number,
  most: number,
  mode: 'round' | 'cut' | 'floor' | 'ceil',
  double: (value: number) => number,
): Definition {
  return [
    least,
    most,
    (args) => {
      const [{ type: from }, digits] = args as [Term, Term?];
      const input = numericType(from);
      const fixed = !digits
        ? 0
        : isKnown(digits) && digits.value !== null
          ? Math.max(0, placesOf(digits.value, digits.type))
          : input.scale;
      const type: Type = input.kind !== 'decimal' ? input : most === 1 ? INT : { kind: 'decimal', scale: fixed };
      return strict(type, (value, given) => {
        const places = digits ? placesOf(given, digits.type) : 0;
        if (type.kind !== 'double') return exactValue(rescale(toDecimal(value, from), places, mode), type);
        const [number, factor] = [toDouble(value, from), 10 ** Math.abs(places)];
        if (places < 0) return double(number / factor) * factor;
        return Number.isFinite(number * factor) ? double(number * factor) / factor : number;
      });
    },
  ];
}

export const NUMBERS: Definitions = {
  'UNARY -': keepingType(
    (value) => -value,
    (units) => -units,
  ),
  ABS: keepingType(Math.abs, magnitude),
  '~': plain(['integer'], UNSIGNED, (value) => BigInt.asUintN(64, ~value)),
  SIGN: plain(['double'], INT, (value) => BigInt(Math.sign(value))),
  ROUND: rounding(1, 2, 'round', roundToEven),
  TRUNCATE: rounding(2, 2, 'cut', Math.trunc),
  FLOOR: rounding(1, 1, 'floor', Math.floor),
  'CEIL, CEILING': rounding(1, 1, 'ceil', Math.ceil),
  'POW, POWER': plain(['double', 'double'], DOUBLE, (base, exponent) => finite(base ** exponent)),
  SQRT: unary(Math.sqrt),
  EXP: unary(Math.exp),
  LN: logarithm(Math.log),
  LOG2: logarithm(Math.log2),
  LOG10: logarithm(Math.log10),
  LOG: plain(
    ['double', 'double'],
    DOUBLE,
    (first, second?: number) => {
      if (second === undefined) return first > 0 ? Math.log(first) : null;
      return first > 0 && first !== 1 && second > 0 ? Math.log(second) / Math.log(first) : null;
    },
    1,
  ),
  SIN: unary(Math.sin),
  COS: unary(Math.cos),
  TAN: unary(Math.tan),
  COT: unary((value) => 1 / Math.tan(value)),
  ASIN: unary(Math.asin),
  ACOS: unary(Math.acos),
  'ATAN, ATAN2': plain(['double', 'double'], DOUBLE, (y, x = 1) => Math.atan2(y, x), 1),
  DEGREES: unary((value) => value * (180 / Math.PI)),
  RADIANS: unary((value) => value * (Math.PI / 180)),
  PI: plain([], { kind: 'double', scale: 6 }, () => Math.PI),
  RAND: [
    0,
    1,
    (args) =>
      args.length > 0 ? unsupported('RAND() with a seed') : { type: DOUBLE, run: Math.random, volatile: true },
  ],
  BIT_COUNT: plain(['integer'], INT, (value) =>
    BigInt(BigInt.asUintN(64, value).toString(2).replaceAll('0', '').length),
  ),
  FORMAT: [
    2,
    2,
    (args) =>
      strict(TEXT, (value, places) => {
        const rounded = rescale(toDecimal(value, typeAt(args, 0)), Math.max(0, placesOf(places, typeAt(args, 1))));
        return formatDecimal(rounded).replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ','));
      }),
  ],
};
