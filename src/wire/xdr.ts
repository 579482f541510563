// XDR (RFC 4506). A type is declared once, and both reads and writes.
import { ByteReader } from './byte-reader.ts';
import { ByteWriter } from './byte-writer.ts';
import { PeerFault } from './fault.ts';

export interface Xdr<T> {
  read(reader: ByteReader): T;
  write(writer: ByteWriter, value: T): void;
}

export type ValueOf<X> = X extends Xdr<infer T> ? T : never;

const WORD = 2 ** 32;
const ZEROS = Buffer.alloc(3);

/** `type` on the wire, and something else to its users. */
export function mapped<A, B>(type: Xdr<A>, from: (value: A) => B, to: (value: B) => A): Xdr<B> {
  return { read: (reader) => from(type.read(reader)), write: (writer, value) => type.write(writer, to(value)) };
}

export const nothing: Xdr<undefined> = { read: () => undefined, write() {} };
export const uint: Xdr<number> = {
  read: (reader) => reader.i32() >>> 0,
  write: (writer, value) => writer.i32(value | 0),
};
export const bool: Xdr<boolean> = mapped(uint, Boolean, Number);

/** Exact up to 2^53. */
export const hyper: Xdr<number> = {
  read: (reader) => uint.read(reader) * WORD + uint.read(reader),
  write: (writer, value) => writer.i32(Math.floor(value / WORD) | 0).i32(value | 0),
};

export function fixed(length: number): Xdr<Buffer> {
  const padding = -length & 3;
  return {
    read: (reader) => reader.bytes(length + padding).subarray(0, length),
    write: (writer, value) => writer.bytes(value).bytes(ZEROS.subarray(0, padding)),
  };
}

export function opaque(maxBytes: number): Xdr<Buffer> {
  return {
    read(reader) {
      const length = uint.read(reader);
      if (length > maxBytes) throw new PeerFault(`a field is over ${maxBytes} bytes`);
      return fixed(length).read(reader);
    },
    write: (writer, value) => fixed(value.length).write(writer.i32(value.length), value),
  };
}

export function text(maxBytes: number): Xdr<string> {
  return mapped(opaque(maxBytes), String, (value) => Buffer.from(value));
}

export function optional<T>(type: Xdr<T>): Xdr<T | undefined> {
  return {
    read: (reader) => (bool.read(reader) ? type.read(reader) : undefined),
    write(writer, value) {
      bool.write(writer, value !== undefined);
      if (value !== undefined) type.write(writer, value);
    },
  };
}

/** Items behind their count. Each must take some bytes, so that the message bounds them. */
export function array<T>(type: Xdr<T>): Xdr<T[]> {
  return {
    read(reader) {
      const items: T[] = [];
      for (let left = uint.read(reader); left > 0; left--) items.push(type.read(reader));
      return items;
    },
    write(writer, items) {
      uint.write(writer, items.length);
      for (const item of items) type.write(writer, item);
    },
  };
}

/** A linked list, in which a flag before each item says that it is there. */
export function chain<T>(type: Xdr<T>): Xdr<T[]> {
  return {
    read(reader) {
      const items: T[] = [];
      while (bool.read(reader)) items.push(type.read(reader));
      return items;
    },
    write(writer, items) {
      for (const item of items) type.write(writer.i32(1), item);
      writer.i32(0);
    },
  };
}

type Members = Record<string, Xdr<unknown>>;
type MayLack<M extends Members> = { [K in keyof M]: undefined extends ValueOf<M[K]> ? K : never }[keyof M];
type Struct<M extends Members> = { [K in Exclude<keyof M, MayLack<M>>]: ValueOf<M[K]> } & {
  [K in MayLack<M>]?: ValueOf<M[K]>;
};

export function struct<M extends Members>(members: M): Xdr<Struct<M>> {
  const entries = Object.entries(members);
  return {
    read: (reader) => Object.fromEntries(entries.map(([name, type]) => [name, type.read(reader)])) as Struct<M>,
    write(writer, value) {
      for (const [name, type] of entries) type.write(writer, (value as Record<string, unknown>)[name]);
    },
  };
}

export function encode<T>(type: Xdr<T>, value: T): Buffer {
  const writer = new ByteWriter();
  type.write(writer, value);
  return writer.done();
}

export function decode<T>(type: Xdr<T>, bytes: Buffer): T {
  return type.read(new ByteReader(bytes));
}
