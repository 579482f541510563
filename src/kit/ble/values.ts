// The SIG's encodings of values, from the GATT Specification Supplement. One list of parts reads and writes each.
import type { Fields } from '../../base/json.ts';
import { ByteReader } from '../../wire/byte-reader.ts';
import { joined } from './fields.ts';

export interface Kind {
  bytes: number;
  read(bytes: Buffer): unknown;
  /** Throws a RangeError for a number that does not fit. */
  write(value: number): Buffer;
}

export interface Part {
  name: string;
  kind: Kind;
  /** It is there only when these bits of the leading flags are set, and those of `off` are clear. */
  on?: number;
  off?: number;
  /** It is written only for a value above this. A narrower part of the same name takes the others. */
  above?: number;
  /** It is a list that takes all that is left. */
  repeats?: boolean;
}

export type Format = readonly Part[];

/** Takes off what binary fractions add, as in 36.800000000000004. */
function tidy(value: number): number {
  return Number(value.toPrecision(12));
}

function whole(bytes: number, step: number, isSigned: boolean): Kind {
  const range = 256 ** bytes;
  const [least, most] = isSigned ? [-range / 2, range / 2 - 1] : [0, range - 1];
  return {
    bytes,
    read: (value) => tidy((isSigned ? value.readIntLE(0, bytes) : value.readUIntLE(0, bytes)) * step),
    write(value) {
      const steps = Math.round(value / step);
      if (!(steps >= least && steps <= most))
        throw new RangeError(`must be a number from ${tidy(least * step)} to ${tidy(most * step)}`);
      const built = Buffer.alloc(bytes);
      built.writeUIntLE((steps + range) % range, 0, bytes);
      return built;
    },
  };
}

/** `step` is what one unit on the wire is worth. */
export const unsigned = (bytes: number, step = 1): Kind => whole(bytes, step, false);
export const signed = (bytes: number, step = 1): Kind => whole(bytes, step, true);

/** IEEE 11073's FLOAT: a mantissa and a power of ten. We write hundredths. Its five special values read as null. */
export const medicalFloat: Kind = {
  bytes: 4,
  read(bytes) {
    const mantissa = bytes.readIntLE(0, 3);
    return Math.abs(mantissa) >= 0x7f_fffe ? null : tidy(mantissa * 10 ** bytes.readInt8(3));
  },
  write: (value) => joined(signed(3, 0.01).write(value), 0xfe),
};

export const float32: Kind = {
  bytes: 4,
  read: (bytes) => Number(bytes.readFloatLE().toPrecision(7)),
  write(value) {
    if (!Number.isFinite(Math.fround(value))) throw new RangeError('must be a number that fits in 32 bits');
    const built = Buffer.alloc(4);
    built.writeFloatLE(value);
    return built;
  },
};

/** It is only read. */
export const dateTime: Kind = {
  bytes: 7,
  read(bytes) {
    const [month, day, ...time] = [...bytes.subarray(2)].map((part) => String(part).padStart(2, '0'));
    return `${bytes.readUInt16LE()}-${month}-${day}T${time.join(':')}`;
  },
  write: () => Buffer.alloc(7),
};

/** Its bit in the flags is all there is to it. */
export const flag: Kind = { bytes: 0, read: () => true, write: () => Buffer.alloc(0) };

function hasFlags(format: Format): boolean {
  return format.some(({ on, off }) => on ?? off);
}

function partsUnder(format: Format, flags: number): Part[] {
  return format.filter(({ on = 0, off = 0 }) => (flags & on) === on && !(flags & off));
}

/** Throws a PeerFault for a value that is too short. */
export function decodeValue(format: Format, bytes: Buffer): Fields {
  const reader = new ByteReader(bytes);
  const values: Fields = {};
  for (const { name, kind, repeats } of partsUnder(format, hasFlags(format) ? reader.u8() : 0)) {
    const next = (): unknown => kind.read(reader.bytes(kind.bytes));
    values[name] = repeats ? Array.from({ length: Math.floor(reader.remaining / kind.bytes) }, next) : next();
  }
  return values;
}

/** The flags follow from the values that are given. A part that must be there and is not given is zero. */
export function encodeValue(format: Format, values: Fields): Buffer {
  const isGiven = ({ name, above }: Part): boolean =>
    above === undefined ? (values[name] ?? false) !== false : Number(values[name]) > above;
  const flags = format.filter(isGiven).reduce((bits, { on = 0 }) => bits | on, 0);
  const parts = partsUnder(format, flags).flatMap(({ name, kind }) =>
    [values[name] ?? 0].flat().map((value) => kind.write(Number(value))),
  );
  return hasFlags(format) ? joined(flags, ...parts) : joined(...parts);
}
