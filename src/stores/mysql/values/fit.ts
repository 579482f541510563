// What a value becomes in a column.
import { isUtf8 } from 'node:buffer';
import { fail } from '../errors.ts';
import type { ColumnDefinition, DataType } from '../syntax/tree.ts';
import { fold, numeralOf, toBytes, toDouble, toDuration, toInteger, toMoment, toText } from './convert.ts';
import { decimalValue, isPlainDecimal, NUMERAL, parseDecimal, power, rescale } from './decimal.ts';
import { formatJson, parseJson } from './json.ts';
import { MAX_TIME, roundDuration, roundMoment } from './temporal.ts';
import { INTEGER_BITS, isNumeric, MAX_VALUE_BYTES, type Present, TEXT, type Type, typeOf } from './types.ts';

/** It throws in strict mode, and else notes a warning and lets the nearest value through. */
export type Complain = (code: number, message: string) => void;

export interface Placing {
  row: number;
  complain: Complain;
}

interface Fitting {
  value: Present;
  from: Type;
  declared: DataType;
  complain(code: number, problem: string): void;
}

const ZERO_MOMENT = '0000-00-00 00:00:00';
const WHOLE = /^-?\d{1,18}$/;
const MAX_FLOAT = 3.4028234663852886e38;

export function capacityOf({ name }: DataType): number {
  return { tiny: 255, text: 65_535, blob: 65_535, medi: 16_777_215 }[name.slice(0, 4)] ?? MAX_VALUE_BYTES;
}

/** What a NOT NULL column takes when it is given nothing, outside strict mode. */
export function zeroOf(declared: DataType): Present {
  const { kind } = typeOf(declared);
  if (kind === 'blob') return new Uint8Array(declared.name === 'binary' ? (declared.size ?? 1) : 0);
  if (declared.name === 'enum') return declared.choices?.[0] ?? '';
  const zeros = { int: 0n, time: 0n, decimal: 0, double: 0, date: '0000-00-00', datetime: ZERO_MOMENT, json: 'null' };
  return zeros[kind as keyof typeof zeros] ?? '';
}

function clamp<N extends bigint | number>(value: N, least: N, most: N, fitting: Fitting): N {
  if (value >= least && value <= most) return value;
  fitting.complain(1264, 'Out of range value');
  return value < least ? least : most;
}

function numeral(fitting: Fitting, what: string): string {
  const text = numeralOf(fitting.value, fitting.from);
  if (isNumeric(fitting.from) || NUMERAL.test(text)) return text;
  if (Number.isNaN(Number.parseFloat(text))) fitting.complain(1366, `Incorrect ${what} value: '${text.slice(0, 128)}'`);
  else fitting.complain(1265, 'Data truncated');
  return text;
}

function fitInteger(fitting: Fitting): bigint {
  const { value, from, declared } = fitting;
  const isBits = declared.name === 'bit';
  let whole: bigint;
  if (from.kind === 'int' || from.kind === 'double') whole = toInteger(value, from);
  else if (isBits && !isNumeric(from)) whole = BigInt(`0x0${toBytes(value, from).subarray(0, 9).toString('hex')}`);
  else if (from === TEXT && WHOLE.test(value as string)) whole = BigInt(value as string);
  else whole = rescale(parseDecimal(numeral(fitting, 'integer')), 0).units;
  if (declared.name === 'year') {
    if (whole > 0n && whole < 100n) return whole + (whole < 70n ? 2000n : 1900n);
    return whole === 0n || clamp(whole, 1901n, 2155n, fitting) !== whole ? 0n : whole;
  }
  const span = 1n << BigInt(isBits ? (declared.size ?? 1) : (INTEGER_BITS[declared.name] ?? 64));
  if (isBits && whole >= span) fitting.complain(1406, 'Data too long');
  const least = declared.unsigned || isBits ? 0n : -span / 2n;
  return clamp(whole, least, least + span - 1n, fitting);
}

function fitDecimal(fitting: Fitting): Present {
  const { size = 10, scale = 0, unsigned } = fitting.declared;
  const text = numeral(fitting, 'decimal');
  if (!unsigned && isPlainDecimal(text, size - scale, scale)) return Number(text) || 0;
  const most = power(size) - 1n;
  const { units } = rescale(parseDecimal(text), scale);
  return decimalValue({ units: clamp(units, unsigned ? 0n : -most, most, fitting), scale });
}

function fitDouble(fitting: Fitting): number {
  const { value, from, declared } = fitting;
  numeral(fitting, 'double');
  const given = toDouble(value, from);
  const number =
    declared.scale === undefined
      ? given
      : Number(fitDecimal({ ...fitting, value: given.toFixed(declared.scale), from: TEXT }));
  const most = declared.name === 'float' ? MAX_FLOAT : Number.MAX_VALUE;
  const result = clamp(number, declared.unsigned ? 0 : -most, most, fitting);
  return declared.name === 'float' ? Math.fround(result) : result;
}

function fitTemporal(fitting: Fitting, { kind, scale = 0 }: Type): Present {
  const { value, from } = fitting;
  const read = kind === 'time' ? toDuration(value, from) : toMoment(value, from);
  if (read === null || (typeof read === 'bigint' && (read > MAX_TIME || read < -MAX_TIME))) {
    fitting.complain(1292, `Incorrect ${kind} value: '${toText(value, from).slice(0, 128)}'`);
    return read === null ? zeroOf(fitting.declared) : read < 0n ? -MAX_TIME : MAX_TIME;
  }
  if (typeof read === 'bigint') return roundDuration(read, scale);
  return kind === 'date' ? read.slice(0, 10) : roundMoment(read, scale);
}

function fitChoice(fitting: Fitting, choices: string[], { exact }: Type): string {
  const text = toText(fitting.value, fitting.from).trimEnd();
  const match = (given: string): string | undefined =>
    choices.includes(given) ? given : choices.find((choice) => !exact && fold(choice) === fold(given));
  const number =
    /^\d{1,19}$/.test(text) && (isNumeric(fitting.from) || match(text) === undefined) ? BigInt(text) : undefined;
  let members: (string | undefined)[];
  if (fitting.declared.name === 'enum') members = [number === undefined ? match(text) : choices[Number(number) - 1]];
  else if (number === undefined) members = text ? text.split(',').map(match) : [];
  else members = [...number.toString(2)].reverse().flatMap((bit, at) => (bit === '1' ? [choices[at]] : []));
  if (members.includes(undefined)) fitting.complain(1265, 'Data truncated');
  return choices.filter((choice) => members.includes(choice)).join(',');
}

function fitText(fitting: Fitting): string {
  const { value, from, declared } = fitting;
  if (value instanceof Uint8Array && !isUtf8(value)) fitting.complain(1366, 'Incorrect string value');
  let text = toText(value, from);
  if (!declared.name.endsWith('char')) {
    const most = capacityOf(declared);
    if (text.length * 3 <= most || Buffer.byteLength(text) <= most) return text;
    fitting.complain(1406, 'Data too long');
    return Buffer.from(text)
      .subarray(0, most)
      .toString()
      .replace(/\ufffd$/, '');
  }
  const size = declared.size ?? 1;
  if (text.length > size) {
    const kept = [...text.slice(0, 2 * size)].slice(0, size).join('');
    if (/[^ ]/.test(text.slice(kept.length))) fitting.complain(1406, 'Data too long');
    text = kept;
  }
  let end = text.length;
  while (declared.name === 'char' && text[end - 1] === ' ') end--;
  return text.slice(0, end);
}

function fitBytes(fitting: Fitting): Uint8Array {
  const { declared } = fitting;
  const bytes = toBytes(fitting.value, fitting.from);
  const most = declared.name.endsWith('binary') ? (declared.size ?? 1) : capacityOf(declared);
  if (bytes.length > most) fitting.complain(1406, 'Data too long');
  return declared.name === 'binary' ? Buffer.concat([bytes], most) : bytes.subarray(0, most);
}

export function fit(value: Present, from: Type, column: ColumnDefinition, placing: Placing): Present {
  const to = typeOf(column.type);
  const complain = (code: number, problem: string): void =>
    placing.complain(code, `${problem} for column '${column.name}' at row ${placing.row}`);
  const fitting: Fitting = { value, from, declared: column.type, complain };
  switch (to.kind) {
    case 'int':
      return fitInteger(fitting);
    case 'decimal':
      return fitDecimal(fitting);
    case 'double':
      return fitDouble(fitting);
    case 'blob':
      return fitBytes(fitting);
    case 'text':
    case 'any':
      return column.type.choices ? fitChoice(fitting, column.type.choices, to) : fitText(fitting);
    case 'json': {
      const json = parseJson(toText(value, from));
      return json === undefined
        ? fail(3140, `Invalid JSON text in value for column '${column.name}'.`)
        : formatJson(json);
    }
    default:
      return fitTemporal(fitting, to);
  }
}
