// MySQL's lenient conversions, as expressions make them. fit.ts has the strict ones that columns make.
import { fail } from '../errors.ts';
import { type Decimal, decimalValue, formatDecimal, NUMERAL, parseDecimal, rescale } from './decimal.ts';
import { formatJson, type Json, parseJson } from './json.ts';
import { formatDuration, formatMoment, parseDuration, parseMoment } from './temporal.ts';
import { isTemporal, type Present, type Type, type Value } from './types.ts';

const MAX_DISPLAY_WIDTH = 255;
const ASCII = /^[ -~]*$/;
/** One driver writes the same moment with and without a fraction. */
const WHOLE_SECOND = /^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)\.0{1,6}$/;
const EXPANSIONS: Record<string, string> = { ß: 'ss', æ: 'ae', œ: 'oe', ø: 'o', ł: 'l', đ: 'd', ς: 'σ' };

/** What texts compare by, without case or accents. */
export function fold(text: string): string {
  if (ASCII.test(text)) return text.toLowerCase();
  const bare = text
    .toLowerCase()
    .normalize('NFD')
    .replace(/[\u0300-\u036f]/g, '');
  return bare.replace(/[ßæœøłđς]/g, (char) => EXPANSIONS[char] ?? char).normalize('NFC');
}

/** What a value of no declared type compares by. */
export function loose(text: string): Present {
  if (!NUMERAL.test(text)) return fold(text.replace(WHOLE_SECOND, '$1'));
  const whole = /^-?\d{1,19}$/.test(text) ? BigInt(text) : undefined;
  if (whole !== undefined && BigInt.asIntN(64, whole) === whole) return whole;
  // As doubles, long serial numbers that differ would be equal, and so would hashes such as 12e3456.
  return /^\d{19,}$/.test(text) || !Number.isFinite(Number(text)) ? fold(text) : Number(text);
}

function formatDouble(value: number): string {
  const size = Math.abs(value);
  if (size === 0 || (size < 1e15 && size >= 1e-6)) return String(value);
  if (size < 1e-15 || size >= 1e15) return value.toExponential().replace('e+', 'e');
  return formatDecimal(parseDecimal(String(value)));
}

export function bufferOf(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

export function toText(value: Present, { kind, scale, declared }: Type): string {
  if (value instanceof Uint8Array) return bufferOf(value).toString();
  if (kind === 'datetime') return formatMoment(String(value), scale ?? 0);
  if (kind === 'time') return formatDuration(BigInt(value), scale ?? 0);
  if (kind === 'decimal') {
    const decimal = parseDecimal(String(value));
    return formatDecimal(scale === undefined ? decimal : rescale(decimal, scale));
  }
  if (kind !== 'double') {
    const width =
      declared?.name === 'year' ? 4 : declared?.zerofill ? Math.min(declared.size ?? 0, MAX_DISPLAY_WIDTH) : 0;
    return String(value).padStart(width, '0');
  }
  if (scale !== undefined && Math.abs(Number(value)) < 1e21) return Number(value).toFixed(scale);
  return formatDouble(declared?.name === 'float' ? Number(Number(value).toPrecision(6)) : Number(value));
}

export function toBytes(value: Present, type: Type): Buffer {
  if (value instanceof Uint8Array) return bufferOf(value);
  if (type.declared?.name !== 'bit') return Buffer.from(toText(value, type));
  return Buffer.from(
    BigInt(value)
      .toString(16)
      .padStart(2 * Math.ceil((type.declared.size ?? 1) / 8), '0'),
    'hex',
  );
}

/** The text that a value is read from when a number is wanted. */
export function numeralOf(value: Present, type: Type): string {
  const { name, choices } = type.declared ?? {};
  if (name === 'enum' && choices) return String(choices.indexOf(String(value)) + 1);
  if (name === 'set' && choices) {
    const members = String(value).split(',');
    return String(
      choices.reduce((bits, choice, at) => (members.includes(choice) ? bits | (1n << BigInt(at)) : bits), 0n),
    );
  }
  if (value instanceof Uint8Array) {
    return name === 'hex' && value.length <= 8
      ? String(BigInt(`0x0${bufferOf(value).toString('hex')}`))
      : toText(value, type);
  }
  if (isTemporal(type)) return toText(value, type).replace(/(?<!^)[-: ]/g, '');
  if (type.kind === 'json') return value === 'true' ? '1' : String(value).replace(/^"/, '');
  return String(value);
}

export function toDouble(value: Present, type: Type): number {
  if (typeof value === 'number') return value;
  const parsed = Number.parseFloat(numeralOf(value, type));
  return Number.isFinite(parsed) ? parsed : 0;
}

export function toDecimal(value: Present, type: Type): Decimal {
  return typeof value === 'bigint' && type.kind !== 'time'
    ? { units: value, scale: 0 }
    : parseDecimal(numeralOf(value, type));
}

export function roundToEven(value: number): number {
  const rounded = Math.round(value);
  return Math.abs(value % 1) === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

export function toInteger(value: Present, type: Type): bigint {
  if (type.kind === 'double') return BigInt(roundToEven(Number(value)));
  return rescale(toDecimal(value, type), 0, type.kind === 'text' ? 'cut' : 'round').units;
}

function unquoted(value: Present, type: Type): string {
  return type.kind === 'json' ? String(value).replaceAll('"', '') : toText(value, type);
}

export function toMoment(value: Present, type: Type): string | null {
  if (type.kind === 'datetime') return String(value);
  if (type.kind === 'time')
    return parseMoment(`${new Date().toISOString().slice(0, 10)} ${formatDuration(value as bigint, 6)}`);
  return type.kind === 'date' ? `${value} 00:00:00` : parseMoment(unquoted(value, type));
}

export function toDuration(value: Present, type: Type): bigint | null {
  return type.kind === 'time' ? (value as bigint) : parseDuration(unquoted(value, type));
}

/** A text is read as a document. */
export function toDocument(value: Present, type: Type): Json {
  const json = parseJson(toText(value, type));
  return json === undefined ? fail(3141, 'Invalid JSON text in an argument to a function.') : json;
}

/** A text becomes a JSON string. */
export function toJson(value: Value, type: Type): Json {
  if (value === null) return null;
  if (type.kind === 'json') return toDocument(value, type);
  if (type.truth) return value === 1n;
  const text = toText(value, type);
  const isNumber =
    type.kind === 'any' ? /^-?(0|[1-9]\d*)(\.\d+)?$/.test(text) : /^(int|decimal|double)$/.test(type.kind);
  return isNumber ? { number: text } : text;
}

export function convert(value: Present, from: Type, to: Type): Value {
  switch (to.kind) {
    case 'int':
      return toInteger(value, from);
    case 'decimal':
      return decimalValue(toDecimal(value, from));
    case 'double':
      return toDouble(value, from);
    case 'blob':
      return toBytes(value, from);
    case 'date':
      return toMoment(value, from)?.slice(0, 10) ?? null;
    case 'datetime':
      return toMoment(value, from);
    case 'time':
      return toDuration(value, from);
    case 'json':
      return formatJson(/^(text|blob|any)$/.test(from.kind) ? toDocument(value, from) : toJson(value, from));
    default:
      return toText(value, from);
  }
}
