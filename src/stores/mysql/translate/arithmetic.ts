import { fail } from '../errors.ts';
import { toDecimal, toDouble, toInteger } from '../values/convert.ts';
import { add, aligned, type Decimal, decimalValue, divide, magnitude, power, rescale } from '../values/decimal.ts';
import { DOUBLE, INT, isTemporal, type Present, type Type, UNSIGNED, type Value } from '../values/types.ts';
import { settingOf } from '../variables.ts';
import type { Context, Term } from './context.ts';
import { apply, strict } from './terms.ts';

const MAX_SCALE = 30;
const MAX_KEPT_SCALE = 40;
const DECIMAL_LIMIT = power(65);

interface Arithmetic {
  double(left: number, right: number): number;
  decimal(left: Decimal, right: Decimal, scale: number): Decimal;
  scale(left: number, right: number, increment: number): number;
}

const ARITHMETIC: Record<string, Arithmetic> = {
  '+': { double: (a, b) => a + b, decimal: add, scale: (a, b) => Math.max(a, b) },
  '-': { double: (a, b) => a - b, decimal: (a, b) => aligned(a, b, (x, y) => x - y), scale: (a, b) => Math.max(a, b) },
  '*': {
    double: (a, b) => a * b,
    decimal: (a, b) => ({ units: a.units * b.units, scale: a.scale + b.scale }),
    scale: (a, b) => a + b,
  },
  '/': { double: (a, b) => a / b, decimal: divide, scale: (a, _, increment) => a + increment },
  MOD: { double: (a, b) => a % b, decimal: (a, b) => aligned(a, b, (x, y) => x % y), scale: (a, b) => Math.max(a, b) },
  DIV: {
    double: (a, b) => a / b,
    decimal: (a, b) => ({ ...aligned(a, b, (x, y) => x / y), scale: 0 }),
    scale: () => 0,
  },
};
const BITWISE: Record<string, (left: bigint, right: bigint) => bigint> = {
  '&': (a, b) => a & b,
  '|': (a, b) => a | b,
  '^': (a, b) => a ^ b,
  '<<': (a, b) => (b > 63n ? 0n : a << b),
  '>>': (a, b) => (b > 63n ? 0n : a >> b),
};

export const isArithmetic = (name: string): boolean => name in ARITHMETIC || name in BITWISE;

/** The type that a value has as a number. */
export function numericType(type: Type): Type {
  if (type.kind === 'int' || type.kind === 'decimal')
    return { kind: type.kind, scale: type.scale, unsigned: type.unsigned };
  if (type.kind === 'any') return { kind: 'decimal' };
  if (isTemporal(type) || type.declared?.name === 'hex')
    return type.scale ? { kind: 'decimal', scale: type.scale } : INT;
  return DOUBLE;
}

export function finite(value: number): number {
  return Number.isFinite(value) ? value : fail(1690, 'DOUBLE value is out of range');
}

export function exactValue(decimal: Decimal, { kind, unsigned }: Type): Present {
  const { units } = rescale(decimal, 0, 'cut');
  if (kind === 'int') {
    const isInRange = (unsigned ? BigInt.asUintN(64, units) : BigInt.asIntN(64, units)) === units;
    return isInRange ? units : fail(1690, `BIGINT${unsigned ? ' UNSIGNED' : ''} value is out of range`);
  }
  if (magnitude(units) >= DECIMAL_LIMIT) fail(1690, 'DECIMAL value is out of range');
  return decimalValue(decimal.scale > MAX_KEPT_SCALE ? rescale(decimal, MAX_KEPT_SCALE) : decimal);
}

export function divisionIncrement({ session }: Context): number {
  return Math.min(MAX_SCALE, Number(settingOf(session.settings, 'div_precision_increment')));
}

function resultType(context: Context, operator: string, left: Type, right: Type): Type {
  const unsigned = left.unsigned || (operator !== 'MOD' && right.unsigned);
  if (operator === 'DIV' || (operator !== '/' && left.kind === 'int' && right.kind === 'int'))
    return unsigned ? UNSIGNED : INT;
  if (left.kind === 'double' || right.kind === 'double') return DOUBLE;
  if ([left, right].some(({ kind, scale }) => kind === 'decimal' && scale === undefined)) return { kind: 'decimal' };
  const scale = ARITHMETIC[operator]?.scale(left.scale ?? 0, right.scale ?? 0, divisionIncrement(context)) ?? 0;
  return { kind: 'decimal', scale: Math.min(MAX_SCALE, scale) };
}

export function arithmetic(context: Context, operator: string, left: Term, right: Term): Term {
  const bitwise = BITWISE[operator];
  if (bitwise) {
    const bits = (value: Present, { type }: Term): bigint => BigInt.asUintN(64, toInteger(value, type));
    return apply(
      context,
      strict(UNSIGNED, (a, b) => BigInt.asUintN(64, bitwise(bits(a, left), bits(b, right)))),
      [left, right],
    );
  }
  const { double, decimal } = ARITHMETIC[operator] as Arithmetic;
  const type = resultType(context, operator, numericType(left.type), numericType(right.type));
  const divides = operator === '/' || operator === 'MOD' || operator === 'DIV';
  const run = (a: Present, b: Present): Value => {
    if (divides && toDouble(b, right.type) === 0) {
      if (context.strict) fail(1365, 'Division by 0');
      context.warn('Warning', 1365, 'Division by 0');
      return null;
    }
    if (type.kind === 'double') return finite(double(toDouble(a, left.type), toDouble(b, right.type)));
    return exactValue(decimal(toDecimal(a, left.type), toDecimal(b, right.type), type.scale ?? 4), type);
  };
  return apply(context, strict(type, run), [left, right]);
}
