// Layouts in which a number says what follows. One that is unknown survives as its number and its bytes.
import type { ByteReader } from './byte-reader.ts';
import { bits, type Draw, decode, drawFrom, type Layout, list, rest, type ValueOf } from './layout.ts';

type Cases = Record<string, readonly [code: number, layout: Layout<unknown>]>;
type Known<C extends Cases> = { [N in keyof C & string]: { type: N; value: ValueOf<C[N][1]> } }[keyof C & string];
type Tagged<C extends Cases> = Known<C> | { type: number; value: Buffer };

interface Table<T> {
  /** The name and the layout that a code stands for. */
  find(code: number): [type: string | number, layout: Layout<unknown>];
  build(item: T): [code: number, body: Buffer];
  sample(draw: Draw): T;
}

function tableOf<C extends Cases>(cases: C): Table<Tagged<C>> {
  const byCode = new Map(Object.entries(cases).map(([name, [code, layout]]) => [code, [name, layout] as const]));
  return {
    find: (code) => [...(byCode.get(code) ?? [code, rest])],
    build({ type, value }) {
      const [code, layout] = typeof type === 'number' ? [type, rest] : (cases[type] as Cases[string]);
      return [code, layout.build(value as Buffer)];
    },
    sample(draw) {
      const [type, layout] = drawFrom(draw, [...byCode.values()]);
      return { type, value: layout.sample(draw) } as Tagged<C>;
    },
  };
}

/**
 * One of several layouts, by the `tag` before it. An unknown one takes all that is left.
 * `around` wraps each body, as with a length that follows the tag.
 */
export function variant<const C extends Cases>(
  tag: Layout<number>,
  cases: C,
  around?: Layout<Buffer>,
): Layout<Tagged<C>> {
  const table = tableOf(cases);
  return {
    read(reader) {
      const [type, layout] = table.find(tag.read(reader));
      return { type, value: around ? decode(layout, around.read(reader)) : layout.read(reader) } as Tagged<C>;
    },
    build(item) {
      const [code, body] = table.build(item);
      return Buffer.concat([tag.build(code), around ? around.build(body) : body]);
    },
    sample: table.sample,
  };
}

interface TlvForm {
  /** The widths of the type and the length, in bits. */
  type: number;
  length: number;
  /** The length counts the type and itself too. */
  countsHeader?: boolean;
  /** The bytes that end the list, where they are not just the packet's end. */
  end?: Buffer;
  /** A byte that may stand alone between items. */
  pad?: number;
}

/** A list of items that each have a type, a length and a value. */
export function tlvs<const C extends Cases>(form: TlvForm, cases: C): Layout<Tagged<C>[]> {
  const table = tableOf(cases);
  const header = bits({ code: form.type, length: form.length });
  const counted = form.countsHeader ? (form.type + form.length) / 8 : 0;
  const item: Layout<Tagged<C>> = {
    read(reader) {
      const { code, length } = header.read(reader);
      const [type, layout] = table.find(code);
      return { type, value: decode(layout, reader.bytes(length - counted)) } as Tagged<C>;
    },
    build(one) {
      const [code, body] = table.build(one);
      return Buffer.concat([header.build({ code, length: body.length + counted }), body]);
    },
    sample: table.sample,
  };
  const { build, sample } = list(item);
  const skips = (reader: ByteReader, marker: Buffer | undefined): boolean =>
    Boolean(marker?.equals(reader.ahead().subarray(0, marker.length)) && reader.bytes(marker.length));
  const pad = form.pad === undefined ? undefined : Buffer.of(form.pad);
  return {
    read(reader) {
      const items: Tagged<C>[] = [];
      while (reader.remaining > 0 && !skips(reader, form.end)) if (!skips(reader, pad)) items.push(item.read(reader));
      return items;
    },
    build: (items) => (form.end ? Buffer.concat([build(items), form.end]) : build(items)),
    sample,
  };
}

type Item = { type: string | number; value: unknown };

/** The values of the items that have this type, in order. */
export function valuesOf<T extends Item, N extends T['type'] & string>(
  items: readonly T[],
  type: N,
): Extract<T, { type: N }>['value'][] {
  return items.filter((item) => item.type === type).map(({ value }) => value);
}

export function firstOf<T extends Item, N extends T['type'] & string>(
  items: readonly T[],
  type: N,
): Extract<T, { type: N }>['value'] | undefined {
  return valuesOf(items, type)[0];
}

/** Leaves out the items that have no value, so that a list of optional ones reads as a table. */
export function present<T extends Item>(
  ...items: (T extends Item ? { type: T['type']; value?: T['value'] } : never)[]
): T[] {
  return items.filter(({ value }) => value !== undefined) as unknown as T[];
}
