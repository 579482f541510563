// Messages as lists of fields, which give the reader and the writer of every version.
import { ByteReader } from '../../../wire/byte-reader.ts';
import { ByteWriter } from '../../../wire/byte-writer.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';

const MAX_MESSAGE_BYTES = 30 * 1024 * 1024;

interface Context {
  version: number;
  /** How many more items of lists the message may have. */
  itemsLeft: number;
}

/** A value in which any field may be left out, to be written blank. */
export type Loose<T> = T extends Buffer
  ? T
  : T extends readonly (infer I)[]
    ? readonly Loose<I>[]
    : T extends object
      ? { [K in keyof T]?: Loose<T[K]> }
      : T;

export interface Field<T> {
  /** Its value when it is left out, or in a version that lacks it. */
  blank: T;
  read(reader: ByteReader, context: Context): T;
  write(writer: ByteWriter, value: T, version: number): unknown;
}

export const int8: Field<number> = { blank: 0, read: (from) => from.u8(), write: (to, value) => to.u8(value) };
export const int16: Field<number> = { blank: 0, read: (from) => from.i16(), write: (to, value) => to.i16(value) };
export const int32: Field<number> = { blank: 0, read: (from) => from.i32(), write: (to, value) => to.i32(value) };
export const bool: Field<boolean> = {
  blank: false,
  read: (from) => from.u8() > 0,
  write: (to, value) => to.u8(+value),
};

export function readInt64(reader: ByteReader): number {
  const value = reader.i32() * 2 ** 32 + (reader.i32() >>> 0);
  return Math.max(-Number.MAX_SAFE_INTEGER, Math.min(value, Number.MAX_SAFE_INTEGER));
}

export function writeInt64(writer: ByteWriter, value: number): ByteWriter {
  return writer.i32(Math.floor(value / 2 ** 32)).i32(value | 0);
}

export const int64: Field<number> = { blank: 0, read: readInt64, write: writeInt64 };

export const bytes: Field<Buffer> = {
  blank: Buffer.alloc(0),
  read: (from) => from.bytes(Math.max(0, from.i32())),
  write: (to, value) => to.sized(4, value),
};

export const maybeString: Field<string | null> = {
  blank: null,
  read(from) {
    const length = from.i16();
    const text = length < 0 ? null : from.bytes(length).toString();
    // Bytes that are not UTF-8 grow, and would no longer fit when the text is sent back.
    if (text !== null && Buffer.byteLength(text) !== length) throw new PeerFault('a string is not UTF-8');
    return text;
  },
  write: (to, value) => (value === null ? to.i16(-1) : to.sized(2, Buffer.from(value))),
};

export const string: Field<string> = {
  ...maybeString,
  blank: '',
  read: (from, context) => maybeString.read(from, context) ?? '',
};

export function maybeList<T>(item: Field<T>): Field<T[] | null> {
  return {
    blank: null,
    read(from, context) {
      const length = from.i32();
      if (length < 0) return null;
      context.itemsLeft -= length;
      if (context.itemsLeft < 0) throw new OverLimit('a message has too many items');
      return Array.from({ length }, () => item.read(from, context));
    },
    write(to, items, version) {
      to.i32(items?.length ?? -1);
      for (const one of items ?? []) {
        item.write(to, one, version);
        if (to.length > MAX_MESSAGE_BYTES) throw new OverLimit(`a reply is over ${MAX_MESSAGE_BYTES} bytes`);
      }
    },
  };
}

export function list<T>(item: Field<T>): Field<T[]> {
  const { read, write } = maybeList(item);
  return { blank: [], read: (from, context) => read(from, context) ?? [], write };
}

export function struct<T extends object>(fields: { [K in keyof T]: Field<T[K]> }): Field<T> {
  const entries = Object.entries(fields) as [keyof T & string, Field<unknown>][];
  const build = (get: (field: Field<unknown>) => unknown): T =>
    Object.fromEntries(entries.map(([name, field]) => [name, get(field)])) as T;
  return {
    blank: build(({ blank }) => blank),
    read: (from, context) => build((field) => field.read(from, context)),
    write(to, value, version) {
      for (const [name, field] of entries)
        field.write(to, value[name] === undefined ? field.blank : value[name], version);
    },
  };
}

export function rows<T extends object>(fields: { [K in keyof T]: Field<T[K]> }): Field<T[]> {
  return list(struct(fields));
}

/** A field that only the versions from `first` to `last` have. */
export function since<T>(first: number, field: Field<T>, last = Infinity): Field<T> {
  const has = (version: number): boolean => version >= first && version <= last;
  return {
    blank: field.blank,
    read: (from, context) => (has(context.version) ? field.read(from, context) : field.blank),
    write: (to, value, version) => has(version) && field.write(to, value, version),
  };
}

export function usually<T>(blank: T, field: Field<T>): Field<T> {
  return { ...field, blank };
}

export function encode<T>(field: Field<T>, value: Loose<T>, version: number): Buffer {
  const writer = new ByteWriter();
  field.write(writer, value as T, version);
  return writer.done();
}

export function decode<T>(field: Field<T>, message: Buffer, version: number, maxItems: number): T {
  return field.read(new ByteReader(message), { version, itemsLeft: maxItems });
}

/** A whole message, behind its length. */
export function framed(...parts: Buffer[]): Buffer {
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  return Buffer.concat([new ByteWriter().i32(length).done(), ...parts]);
}
