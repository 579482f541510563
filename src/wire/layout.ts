// A packet's layout is declared once. That gives its parser, its builder, and samples for property tests.
import { ByteReader } from './byte-reader.ts';
import { PeerFault } from './fault.ts';

/** Gives a whole number from 0 up to, and without, `bound`. */
export type Draw = (bound: number) => number;

export interface Layout<T> {
  /** Throws a PeerFault for bytes that do not fit. */
  read(reader: ByteReader): T;
  /** Throws a RangeError for a value that does not fit. */
  build(value: T): Buffer;
  /** Some small value that it carries unchanged. */
  sample(draw: Draw): T;
}

export type ValueOf<L> = L extends Layout<infer T> ? T : never;

const SAMPLE_ITEMS = 4;
const SAMPLE_BYTES = 9;

/** What follows the layout in `bytes`, such as a frame's padding, is ignored. */
export function decode<T>(layout: Layout<T>, bytes: Buffer): T {
  return layout.read(new ByteReader(bytes));
}

export function drawFrom<T>(draw: Draw, items: readonly T[]): T {
  return items[draw(items.length)] as T;
}

/** `layout` on the wire, and something else to its users. `sample` is for when `from` refuses some values. */
export function mapped<A, B>(
  layout: Layout<A>,
  from: (value: A) => B,
  to: (value: B) => A,
  sample: (draw: Draw) => B = (draw) => from(layout.sample(draw)),
): Layout<B> {
  return { read: (reader) => from(layout.read(reader)), build: (value) => layout.build(to(value)), sample };
}

/** Big-endian, of up to six bytes. */
function uint(width: number): Layout<number> {
  return {
    read: (reader) => reader.bytes(width).readUIntBE(0, width),
    build(value) {
      if (!Number.isInteger(value)) throw new RangeError(`${value} is no whole number`);
      const built = Buffer.alloc(width);
      built.writeUIntBE(value, 0, width);
      return built;
    },
    sample: (draw) => draw(256 ** width),
  };
}

export const [u8, u16, u24, u32] = [uint(1), uint(2), uint(3), uint(4)];

/** A number with its lowest byte first. */
export function little(layout: Layout<number>): Layout<number> {
  const width = layout.build(0).length;
  return {
    read: (reader) => decode(layout, Buffer.from(reader.bytes(width)).reverse()),
    build: (value) => layout.build(value).reverse(),
    sample: layout.sample,
  };
}

/** Two's complement. */
export function int(width: number): Layout<number> {
  const range = 256 ** width;
  const signed = (value: number): number => (value < range / 2 ? value : value - range);
  return mapped(uint(width), signed, (value) => {
    if (value < -range / 2 || value >= range / 2) throw new RangeError(`${value} does not fit in ${width} bytes`);
    return value < 0 ? value + range : value;
  });
}

/** So many bytes, or all that are left. */
export function bytes(length?: number): Layout<Buffer> {
  return {
    read: (reader) => reader.bytes(length),
    build(value) {
      if (length !== undefined && value.length !== length) throw new RangeError(`a field takes ${length} bytes`);
      return value;
    },
    sample: (draw) => Buffer.from(Array.from({ length: length ?? draw(SAMPLE_BYTES) }, () => draw(256))),
  };
}

export const rest = bytes();

/** UTF-8 up to the first NUL: in a field of `length` bytes that NULs fill, or in all that is left. */
export function text(length?: number): Layout<string> {
  return mapped(
    bytes(length),
    (value) => value.toString('utf8', 0, value.includes(0) ? value.indexOf(0) : undefined),
    (value) => {
      const written = Buffer.from(value);
      return Buffer.concat([written], Math.max(written.length, length ?? 0));
    },
    (draw) => 'abcdefgh'.slice(0, draw(Math.min(SAMPLE_BYTES, (length ?? Infinity) + 1))),
  );
}

/** A field that must have this value, and so is no part of the packet's. */
export function constant<T>(layout: Layout<T>, value: T, name: string): Layout<undefined> {
  const built = layout.build(value);
  return {
    read(reader) {
      if (!reader.bytes(built.length).equals(built)) throw new PeerFault(`a packet has the wrong ${name}`);
    },
    build: () => built,
    sample: () => undefined,
  };
}

/** Zeros when we write, and anything when we read. */
export function reserved(length: number): Layout<undefined> {
  return { read: (reader) => void reader.bytes(length), build: () => Buffer.alloc(length), sample: () => undefined };
}

/** A number with names for its known values. Any other stays a number. */
export function named<N extends string>(layout: Layout<number>, codes: Record<N, number>): Layout<N | number> {
  const names = new Map(Object.entries<number>(codes).map(([name, code]) => [code, name as N]));
  const from = (code: number): N | number => names.get(code) ?? code;
  return mapped(
    layout,
    from,
    (value) => (typeof value === 'number' ? value : codes[value]),
    (draw) => (draw(4) ? drawFrom(draw, [...names.values()]) : from(layout.sample(draw))),
  );
}

/** Numbers that share bytes, the highest bits first. Their widths add up to whole bytes, six at most. */
export function bits<N extends string>(widths: Record<N, number>): Layout<Record<N, number>> {
  let total = 0;
  const fields = Object.entries<number>(widths)
    .reverse()
    .map(([name, width]) => {
      total += width;
      return { name: name as N, unit: 2 ** (total - width), range: 2 ** width };
    });
  return mapped(
    uint(total / 8),
    (whole) =>
      Object.fromEntries(fields.map(({ name, unit, range }) => [name, Math.floor(whole / unit) % range])) as Record<
        N,
        number
      >,
    (value) =>
      fields.reduce((whole, { name, unit, range }) => {
        if (!(value[name] >= 0 && value[name] < range)) throw new RangeError(`${name} must be under ${range}`);
        return whole + value[name] * unit;
      }, 0),
  );
}

/** The names of the bits that are set. Other bits are dropped. */
export function flags<N extends string>(layout: Layout<number>, masks: Record<N, number>): Layout<N[]> {
  const names = Object.keys(masks) as N[];
  return mapped(
    layout,
    (whole) => names.filter((name) => whole & masks[name]),
    (set) => set.reduce((whole, name) => (whole | masks[name]) >>> 0, 0),
  );
}

/** `inner` behind its length in bytes. What it leaves unread is skipped. */
export function sized<T>(length: Layout<number>, inner: Layout<T>): Layout<T> {
  return {
    read: (reader) => decode(inner, reader.bytes(length.read(reader))),
    build(value) {
      const built = inner.build(value);
      return Buffer.concat([length.build(built.length), built]);
    },
    sample: inner.sample,
  };
}

/** Items up to the end, or behind their `count`. Each must take some bytes, so that the packet bounds them. */
export function list<T>(item: Layout<T>, count?: Layout<number>): Layout<T[]> {
  return {
    read(reader) {
      const wanted = count?.read(reader);
      const items: T[] = [];
      while (wanted === undefined ? reader.remaining > 0 : items.length < wanted) items.push(item.read(reader));
      return items;
    },
    build: (items) => Buffer.concat([...(count ? [count.build(items.length)] : []), ...items.map(item.build)]),
    sample: (draw) => Array.from({ length: draw(SAMPLE_ITEMS) }, () => item.sample(draw)),
  };
}

/** A last field that a sender may leave off. */
export function trailing<T>(layout: Layout<T>): Layout<T | undefined> {
  return {
    read: (reader) => (reader.remaining > 0 ? layout.read(reader) : undefined),
    build: (value) => (value === undefined ? Buffer.alloc(0) : layout.build(value)),
    sample: (draw) => (draw(2) ? layout.sample(draw) : undefined),
  };
}

/** Gives the 16 bits that belong at `at` in `packet`, which has zeros there. */
type Sum = (packet: Buffer, at: number) => number;

interface Member<T = unknown> extends Layout<T> {
  measure?: Layout<number>;
  sum?: Sum;
}

/** A struct's member that holds the length of the whole struct. What lies past that length is not read. */
export function wholeLength(measure: Layout<number>): Member<undefined> {
  return { ...reserved(measure.build(0).length), measure };
}

/** A struct's member that holds a checksum of the whole struct. */
export function checksum(sum: Sum): Member<undefined> {
  return { ...reserved(2), sum };
}

function verify(sum: Sum, packet: Buffer, at: number): void {
  const blank = Buffer.from(packet).fill(0, at, at + 2);
  // Ones' complement has two zeros.
  if (sum(blank, at) % 0xffff !== packet.readUInt16BE(at) % 0xffff) throw new PeerFault('a checksum is wrong');
}

type Members = Record<string, Member>;
type MayLack<M extends Members> = { [K in keyof M]: undefined extends ValueOf<M[K]> ? K : never }[keyof M];
type Struct<M extends Members> = { [K in Exclude<keyof M, MayLack<M>>]: ValueOf<M[K]> } & {
  [K in MayLack<M>]?: ValueOf<M[K]>;
};

export function struct<M extends Members>(members: M): Layout<Struct<M>> {
  const entries = Object.entries(members);
  const gather = (get: (member: Member) => unknown): Struct<M> =>
    Object.fromEntries(
      entries.map(([name, member]) => [name, get(member)]).filter(([, value]) => value !== undefined),
    ) as Struct<M>;
  return {
    read(outer) {
      const packet = outer.ahead();
      let reader = outer;
      let end = packet.length;
      let summed: [Sum, at: number] | undefined;
      const value = gather((member) => {
        if (member.sum) summed = [member.sum, end - reader.remaining];
        if (!member.measure) return member.read(reader);
        const length = member.measure.read(reader);
        reader = new ByteReader(reader.bytes(length - (end - reader.remaining)));
        end = length;
      });
      if (summed) verify(summed[0], packet.subarray(0, packet.length - outer.remaining), summed[1]);
      return value;
    },
    build(value) {
      const parts = entries.map(([name, member]) => member.build((value as Record<string, unknown>)[name]));
      const packet = Buffer.concat(parts);
      const placeOf = (index: number): number => parts.slice(0, index).reduce((at, part) => at + part.length, 0);
      for (const [index, [, { measure }]] of entries.entries())
        measure?.build(packet.length).copy(packet, placeOf(index));
      for (const [index, [, { sum }]] of entries.entries())
        if (sum) packet.writeUInt16BE(sum(packet, placeOf(index)), placeOf(index));
      return packet;
    },
    sample: (draw) => gather((member) => member.sample(draw)),
  };
}
