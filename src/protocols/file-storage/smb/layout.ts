// SMB, NTLM and DCE/RPC are made of fixed little-endian structures. Each is declared once, for reading and writing.
import { PeerFault } from '../../../wire/fault.ts';

/** From 1601, where a FILETIME starts, to 1970. */
const EPOCH_MS = 11_644_473_600_000;

/** A number's width in bytes, 16 raw bytes, or a FILETIME as Unix milliseconds. A time that is not given is NaN. */
type Kind = 1 | 2 | 4 | 8 | 16 | 'time';
export type Shape = Record<string, Kind>;
export type Values<S extends Shape> = { [K in keyof S]: S[K] extends 16 ? Buffer : number };

export interface Layout<S extends Shape> {
  size: number;
  read(bytes: Buffer, at?: number): Values<S>;
  /** What is left out is zero. */
  write(values?: Partial<Values<S>>, ...tail: Buffer[]): Buffer;
}

export function slice(bytes: Buffer, at: number, length: number): Buffer {
  if (length > 0 && at + length > bytes.length) throw new PeerFault('a field lies outside its message');
  return bytes.subarray(at, at + length);
}

export function utf16(text: string): Buffer {
  return Buffer.from(text, 'utf16le');
}

export function textAt(bytes: Buffer, at: number, length: number): string {
  return slice(bytes, at, length).toString('utf16le');
}

export function padded(bytes: Buffer, multiple: number): Buffer {
  const missing = (multiple - (bytes.length % multiple)) % multiple;
  return missing ? Buffer.concat([bytes, Buffer.alloc(missing)]) : bytes;
}

function readField(field: Buffer, kind: Kind): Buffer | number {
  if (kind === 16) return field;
  if (kind === 8) return Number(field.readBigUInt64LE());
  if (kind !== 'time') return field.readUIntLE(0, kind);
  const ticks = field.readBigInt64LE();
  return ticks > 0n ? Number(ticks / 10_000n) - EPOCH_MS : Number.NaN;
}

function writeField(bytes: Buffer, at: number, kind: Kind, value: Buffer | number): void {
  if (typeof value !== 'number') value.copy(bytes, at, 0, 16);
  else if (kind === 8) bytes.writeBigUInt64LE(BigInt.asUintN(64, BigInt(value)), at);
  else if (kind === 'time') bytes.writeBigInt64LE(BigInt(Math.floor(value + EPOCH_MS) || 0) * 10_000n, at);
  else bytes.writeUIntLE(value, at, kind);
}

export function layout<const S extends Shape>(shape: S): Layout<S> {
  let size = 0;
  const fields = Object.entries(shape).map(([name, kind]) => {
    const start = size;
    size += kind === 'time' ? 8 : kind;
    return { name, kind, start, end: size };
  });
  return {
    size,
    read(bytes, at = 0) {
      const whole = slice(bytes, at, size);
      const values: Record<string, Buffer | number> = {};
      for (const { name, kind, start, end } of fields) values[name] = readField(whole.subarray(start, end), kind);
      return values as Values<S>;
    },
    write(values = {}, ...tail) {
      const bytes = Buffer.alloc(size);
      for (const { name, kind, start } of fields) {
        const value = values[name];
        if (value !== undefined) writeField(bytes, start, kind, value);
      }
      return tail.length > 0 ? Buffer.concat([bytes, ...tail]) : bytes;
    },
  };
}

export const WORD = layout({ value: 4 });

export function words(...values: number[]): Buffer {
  return Buffer.concat(values.map((value) => WORD.write({ value })));
}
