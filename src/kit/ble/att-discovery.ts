// The server's answers to the requests that list attributes. Each gives its response, without the opcode.
import type { ByteReader } from '../../wire/byte-reader.ts';
import { AttError, TYPES } from './att.ts';
import type { Attribute } from './database.ts';
import { joined, le16, uuidBytes, uuidFrom } from './fields.ts';

/** The attributes that `fit`, in the range that a request starts with. There is one at least. */
function matching<C>(
  table: readonly Attribute<C>[],
  request: ByteReader,
  fitting: (start: number) => (attribute: Attribute<C>) => boolean,
): [Attribute<C>, ...Attribute<C>[]] {
  const [start, end] = [request.little(2), request.little(2)];
  const fits = fitting(start);
  if (start === 0 || start > end) throw new AttError('invalid_handle', start);
  const [first, ...others] = table.slice(start - 1, end).filter(fits);
  if (!first) throw new AttError('attribute_not_found', start);
  return [first, ...others];
}

/** The first entries, for as long as they have one length and fit in `room`. */
function leading(entries: readonly Buffer[], room: number): { size: number; list: Buffer } {
  const size = entries[0]?.length ?? 0;
  const odd = entries.findIndex(({ length }, at) => length !== size || (at + 1) * size > room);
  return { size, list: Buffer.concat(odd < 0 ? entries : entries.slice(0, odd)) };
}

export function findInformation<C>(table: readonly Attribute<C>[], request: ByteReader, mtu: number): Buffer {
  const entries = matching(table, request, () => () => true).map(({ handle, type }) =>
    joined(le16(handle), uuidBytes(type)),
  );
  const { size, list } = leading(entries, mtu - 2);
  return joined(size === 4 ? 1 : 2, list);
}

/** It looks at declarations and descriptors, since any other value would be a question for a handler. */
export function findByValue<C>(table: readonly Attribute<C>[], request: ByteReader, mtu: number): Buffer {
  const found = matching(table, request, () => {
    const [wanted, given] = [uuidFrom(request.bytes(2)), request.bytes()];
    const value = wanted === TYPES.primary && given.length === 16 ? uuidBytes(uuidFrom(given)) : given;
    return ({ type, fixed }) => type === wanted && Boolean(fixed?.equals(value));
  });
  const entries = found.map(({ handle, end }) => le16(handle, end));
  return leading(entries, mtu - 1).list;
}

export async function readByType<C>(
  table: readonly Attribute<C>[],
  request: ByteReader,
  mtu: number,
  read: (handle: number) => Promise<Buffer>,
): Promise<Buffer> {
  const found = matching(table, request, () => {
    const wanted = uuidFrom(request.bytes());
    return ({ type }) => type === wanted;
  });
  const entries = [];
  // A value may be a question for a handler, so one is read at a time.
  for (const { handle } of found[0].fixed ? found.filter(({ fixed }) => fixed) : [found[0]])
    entries.push(joined(le16(handle), (await read(handle)).subarray(0, Math.min(mtu - 4, 253))));
  const { size, list } = leading(entries, mtu - 2);
  return joined(size, list);
}

export function readByGroup<C>(table: readonly Attribute<C>[], request: ByteReader, mtu: number): Buffer {
  const found = matching(table, request, (start) => {
    const wanted = uuidFrom(request.bytes());
    if (wanted !== TYPES.primary && wanted !== TYPES.secondary) throw new AttError('unsupported_group_type', start);
    return ({ type }) => type === wanted;
  });
  const entries = found.map(({ handle, end, fixed }) => joined(le16(handle, end), fixed as Buffer));
  const { size, list } = leading(entries, mtu - 2);
  return joined(size, list);
}
