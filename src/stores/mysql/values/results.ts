// Values and types as the wire code takes them.
import { type Cell, type Column, FLAG, type Parameter, TYPE } from '../contract.ts';
import { fail } from '../errors.ts';
import type { DataType } from '../syntax/tree.ts';
import { convert, toBytes, toText } from './convert.ts';
import { decimalValue, magnitude, parseDecimal } from './decimal.ts';
import { capacityOf } from './fit.ts';
import { BLOB, DOUBLE, DOUBLE_DIGITS, INT, NULL, TEXT, type Type, type Typed, UNSIGNED, type Value } from './types.ts';

const FLOATING = 31;
const MAX_DIGITS = 81;
const DECLARED: Record<string, [type: number, length: number]> = {
  tinyint: [TYPE.TINY, 4],
  smallint: [TYPE.SHORT, 6],
  mediumint: [TYPE.INT24, 9],
  int: [TYPE.LONG, 11],
  year: [TYPE.YEAR, 4],
  bit: [TYPE.BIT, 1],
  float: [TYPE.FLOAT, 12],
  timestamp: [TYPE.TIMESTAMP, 19],
  char: [TYPE.STRING, 1],
  binary: [TYPE.STRING, 1],
  enum: [TYPE.STRING, 255],
  set: [TYPE.STRING, 1023],
};
const COMPUTED: Record<Type['kind'], [type: number, length: number]> = {
  null: [TYPE.NULL, 0],
  int: [TYPE.LONGLONG, 20],
  decimal: [TYPE.NEWDECIMAL, 65],
  double: [TYPE.DOUBLE, 22],
  text: [TYPE.VAR_STRING, 16_383],
  any: [TYPE.VAR_STRING, 16_383],
  blob: [TYPE.VAR_STRING, 65_535],
  date: [TYPE.DATE, 10],
  datetime: [TYPE.DATETIME, 19],
  time: [TYPE.TIME, 10],
  json: [TYPE.JSON, 4_294_967_295],
};

export function columnOf(name: string, { kind, scale, unsigned, declared = { name: '' } }: Type): Column {
  const isLarge = /text|blob/.test(declared.name);
  const [type, usual] = isLarge ? [TYPE.BLOB, capacityOf(declared)] : (DECLARED[declared.name] ?? COMPUTED[kind]);
  const isClock = kind === 'datetime' || kind === 'time';
  const size = isClock ? usual + (scale ? scale + 1 : 0) : (declared.size ?? usual);
  const length = kind === 'text' || kind === 'any' ? size * 4 : kind === 'decimal' ? size + (scale ? 2 : 1) : size;
  const flags =
    (unsigned || declared.name === 'year' ? FLAG.UNSIGNED : 0) |
    (isLarge ? FLAG.BLOB : 0) |
    (declared.name === 'enum' ? FLAG.ENUM : declared.name === 'set' ? FLAG.SET : 0);
  const decimals = scale ?? (kind === 'double' || kind === 'decimal' ? FLOATING : 0);
  return { name, type, length, decimals, flags, ...(kind === 'blob' && { binary: true }) };
}

export function cellOf(value: Value, type: Type): Cell {
  if (value === null) return null;
  return type.kind === 'blob' || type.declared?.name === 'bit' ? toBytes(value, type) : toText(value, type);
}

export function numberLiteral(text: string): Typed {
  if (/^-?\d{1,18}$/.test(text)) return { value: BigInt(text), type: INT };
  if (/e/i.test(text) || text.length > MAX_DIGITS) {
    if (!Number.isFinite(Number(text))) fail(1367, `Illegal double '${text.slice(0, 100)}' value found during parsing`);
    return { value: Number(text), type: DOUBLE };
  }
  const decimal = parseDecimal(text);
  if (!text.includes('.') && BigInt.asIntN(64, decimal.units) === decimal.units)
    return { value: decimal.units, type: INT };
  if (!text.includes('.') && BigInt.asUintN(64, decimal.units) === decimal.units)
    return { value: decimal.units, type: UNSIGNED };
  const narrow = String(magnitude(decimal.units)).length <= DOUBLE_DIGITS;
  return { value: decimalValue(decimal), type: { kind: 'decimal', scale: decimal.scale, narrow } };
}

/** Such a literal is bytes, and a number where one is wanted. */
export const HEX_LITERAL: Type = { ...BLOB, declared: { name: 'hex' } satisfies DataType };

export function parameterValue(parameter: Parameter): Typed {
  if (parameter === null) return { value: null, type: NULL };
  const { type: kind, value } = parameter;
  if (kind === 'blob') return { value, type: BLOB };
  if (kind === 'text') return { value, type: TEXT };
  if (kind === 'integer' || kind === 'decimal' || kind === 'double') {
    if (!Number.isFinite(Number(value))) fail(1210, 'Incorrect arguments to mysqld_stmt_execute');
    return kind === 'double' ? { value: Number(value), type: DOUBLE } : numberLiteral(value);
  }
  const type: Type = { kind, scale: /\.\d*[1-9]/.test(value) ? 6 : 0 };
  const read = convert(value, TEXT, type);
  return read === null ? { value, type: TEXT } : { value: read, type };
}
