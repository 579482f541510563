// The types that a handler's values can have, in text and in binary. The store's own values never pass through here.
import { ByteWriter } from '../../../wire/byte-writer.ts';
import { numericFromBinary, numericToBinary } from './numeric.ts';

export const TEXT = 25;
const EPOCH_MS = Date.UTC(2000, 0, 1);
const DAY_MS = 86_400_000;
const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(?:\.(\d{1,6})\d*)?)? ?(?:Z|([+-]\d\d):?(\d\d)?)?$/;

interface Type {
  oid: number;
  /** PostgreSQL's own name first. */
  names: string[];
  size: number;
  /** Each throws for a value that is not of the type. */
  toBinary(text: string): Buffer;
  fromBinary(bytes: Buffer): string;
  /** Its text form is the one that was given, and not the one that `fromBinary` gives. */
  verbatim?: boolean;
}

function must<T>(value: T | null | undefined | false): T {
  if (!value) throw new RangeError('not a value of this type');
  return value;
}

function sized(size: number, write: (bytes: Buffer) => unknown): Buffer {
  const bytes = Buffer.alloc(size);
  write(bytes);
  return bytes;
}

const int64 = (value: bigint): Buffer => sized(8, (bytes) => bytes.writeBigInt64BE(value));
const whole = (text: string): bigint => BigInt(must(/^[+-]?\d{1,19}$/.exec(text))[0]);
const real = (text: string): number =>
  Number(must(/^(?:[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?|-?Infinity|NaN)$/.exec(text))[0]);

/** Microseconds since 2000. */
function microsOf(text: string, zoned: boolean): bigint {
  const [, day, time = '00:00', seconds = ':00', fraction = '', hours, minutes = '00'] = must(MOMENT.exec(text));
  must(new Date(`${day}T00:00Z`).toISOString().startsWith(String(day)));
  const milliseconds = Date.parse(`${day}T${time}${seconds}${zoned && hours ? `${hours}:${minutes}` : 'Z'}`);
  return BigInt(milliseconds - EPOCH_MS) * 1000n + BigInt(fraction.padEnd(6, '0'));
}

function momentOf(micros: bigint): string {
  const fraction = ((micros % 1_000_000n) + 1_000_000n) % 1_000_000n;
  const second = new Date(Number((micros - fraction) / 1000n) + EPOCH_MS).toISOString().slice(0, 19);
  return `${second.replace('T', ' ')}${`.${String(fraction).padStart(6, '0')}`.replace(/\.?0*$/, '')}`;
}

const asText = { size: -1, toBinary: (text: string) => Buffer.from(text), fromBinary: String };
const integer = (size: number): Pick<Type, 'size' | 'toBinary' | 'fromBinary'> => ({
  size,
  toBinary: (text) => sized(size, (bytes) => bytes.writeIntBE(Number(whole(text)), 0, size)),
  fromBinary: (bytes) => String(bytes.readIntBE(0, size)),
});
const json = (text: string): string => {
  JSON.parse(text);
  return text;
};

const TYPES: Type[] = [
  { oid: TEXT, names: ['text'], ...asText },
  { oid: 1043, names: ['varchar', 'character varying'], ...asText },
  { oid: 1042, names: ['bpchar', 'char', 'character'], ...asText },
  { oid: 19, names: ['name'], ...asText, size: 64 },
  { oid: 21, names: ['int2', 'smallint', 'tinyint'], ...integer(2) },
  { oid: 23, names: ['int4', 'int', 'integer', 'serial'], ...integer(4) },
  {
    oid: 26,
    names: ['oid'],
    size: 4,
    toBinary: (text) => sized(4, (bytes) => bytes.writeUInt32BE(Number(whole(text)))),
    fromBinary: (bytes) => String(bytes.readUInt32BE()),
  },
  {
    oid: 20,
    names: ['int8', 'bigint', 'bigserial'],
    size: 8,
    toBinary: (text) => int64(whole(text)),
    fromBinary: (bytes) => String(bytes.readBigInt64BE()),
  },
  {
    oid: 16,
    names: ['bool', 'boolean'],
    size: 1,
    toBinary: (text) => Buffer.of(must(/^(?:(t|true|yes|on|1)|f|false|no|off|0)$/i.exec(text))[1] ? 1 : 0),
    fromBinary: (bytes) => (bytes.readUInt8() ? 't' : 'f'),
  },
  {
    oid: 700,
    names: ['float4', 'real'],
    size: 4,
    toBinary: (text) => sized(4, (bytes) => bytes.writeFloatBE(real(text))),
    fromBinary: (bytes) => String(bytes.readFloatBE()),
    verbatim: true,
  },
  {
    oid: 701,
    names: ['float8', 'double precision', 'double', 'float'],
    size: 8,
    toBinary: (text) => sized(8, (bytes) => bytes.writeDoubleBE(real(text))),
    fromBinary: (bytes) => String(bytes.readDoubleBE()),
  },
  { oid: 1700, names: ['numeric', 'decimal'], size: -1, toBinary: numericToBinary, fromBinary: numericFromBinary },
  { oid: 114, names: ['json'], ...asText, toBinary: (text) => Buffer.from(json(text)) },
  {
    oid: 3802,
    names: ['jsonb'],
    size: -1,
    toBinary: (text) => new ByteWriter().u8(1).bytes(json(text)).done(),
    fromBinary: (bytes) => bytes.toString('utf8', 1),
  },
  {
    oid: 17,
    names: ['bytea', 'blob'],
    size: -1,
    toBinary: (text) =>
      /^\\x[\da-f]*$/i.test(text) && text.length % 2 === 0 ? Buffer.from(text.slice(2), 'hex') : Buffer.from(text),
    fromBinary: (bytes) => `\\x${bytes.toString('hex')}`,
  },
  {
    oid: 2950,
    names: ['uuid'],
    size: 16,
    toBinary: (text) => Buffer.from(must(/^[\da-f]{32}$/i.exec(text.replaceAll('-', '')))[0], 'hex'),
    fromBinary: (bytes) => bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
  },
  {
    oid: 1082,
    names: ['date'],
    size: 4,
    toBinary: (text) =>
      sized(4, (bytes) => bytes.writeInt32BE(Math.floor(Number(microsOf(text, false) / 1000n) / DAY_MS))),
    fromBinary: (bytes) => momentOf(BigInt(bytes.readInt32BE() * DAY_MS) * 1000n).slice(0, 10),
  },
  {
    oid: 1083,
    names: ['time', 'time without time zone'],
    size: 8,
    toBinary: (text) => int64(microsOf(`2000-01-01 ${text}`, false)),
    fromBinary: (bytes) => momentOf(bytes.readBigInt64BE()).slice(11),
  },
  {
    oid: 1114,
    names: ['timestamp', 'datetime', 'timestamp without time zone'],
    size: 8,
    toBinary: (text) => int64(microsOf(text, false)),
    fromBinary: (bytes) => momentOf(bytes.readBigInt64BE()),
  },
  {
    oid: 1184,
    names: ['timestamptz', 'timestamp with time zone'],
    size: 8,
    toBinary: (text) => int64(microsOf(text, true)),
    fromBinary: (bytes) => `${momentOf(bytes.readBigInt64BE())}+00`,
  },
];
const BY_OID = new Map(TYPES.map((type) => [type.oid, type]));
const BY_NAME = new Map(TYPES.flatMap((type) => type.names.map((name) => [name, type.oid])));

/** Any name that is not known stands for text. */
export function oidOf(name: string): number {
  return (
    BY_NAME.get(
      name
        .toLowerCase()
        .replace(/\s*\([\d, ]*\)/, '')
        .trim(),
    ) ?? TEXT
  );
}

export function nameOf(oid: number): string {
  return BY_OID.get(oid)?.names[0] ?? (oid === 0 ? 'unknown' : `oid ${oid}`);
}

export function sizeOf(oid: number): number {
  return BY_OID.get(oid)?.size ?? -1;
}

/** Undefined if the text is no value of the type, or if we do not know the type's binary form. */
export function encode(oid: number, text: string, format: number): Buffer | undefined {
  const type = BY_OID.get(oid);
  if (!type) return format === 0 ? Buffer.from(text) : undefined;
  try {
    const bytes = type.toBinary(text);
    return format === 1 ? bytes : Buffer.from(type.verbatim ? text : type.fromBinary(bytes));
  } catch {
    return undefined;
  }
}

/** A binary value that we cannot read is shown in hex. */
export function decode(oid: number, bytes: Buffer, format: number): string {
  if (format === 0) return bytes.toString();
  try {
    return must(BY_OID.get(oid)).fromBinary(bytes);
  } catch {
    return `\\x${bytes.toString('hex')}`;
  }
}
