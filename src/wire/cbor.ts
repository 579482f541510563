// The part of CBOR (RFC 8949) that CTAP2 uses: no tags, floats or indefinite lengths. What is written is canonical.
import { isUtf8 } from 'node:buffer';
import { ByteReader } from './byte-reader.ts';
import { PeerFault } from './fault.ts';

export type CborMap = Map<number | string, Cbor>;
export type Cbor = number | string | boolean | null | Buffer | Cbor[] | CborMap;
/** An object stands for a map with text keys. In either, an undefined value is left out. */
export type CborInput =
  | Cbor
  | readonly CborInput[]
  | ReadonlyMap<number | string, CborInput | undefined>
  | { readonly [key: string]: CborInput | undefined };

const [UNSIGNED, NEGATIVE, BYTES, TEXT, ARRAY, MAP, SIMPLE] = [0, 1, 2, 3, 4, 5, 7];
const SIMPLE_VALUES = [false, true, null];
const FIRST_SIMPLE = 20;
const MAX_DEPTH = 8;

function head(major: number, value: number): Buffer {
  if (!Number.isSafeInteger(value)) throw new RangeError(`${value} is no whole number`);
  if (value < 24) return Buffer.of((major << 5) | value);
  const size = [2 ** 8, 2 ** 16, 2 ** 32, Infinity].findIndex((limit) => value < limit);
  const wide = Buffer.alloc(8);
  wide.writeBigUInt64BE(BigInt(value));
  return Buffer.concat([Buffer.of((major << 5) | (24 + size)), wide.subarray(8 - 2 ** size)]);
}

export function encodeCbor(value: CborInput): Buffer {
  if (typeof value === 'number') return value < 0 ? head(NEGATIVE, -1 - value) : head(UNSIGNED, value);
  if (typeof value === 'boolean' || value === null) return head(SIMPLE, FIRST_SIMPLE + SIMPLE_VALUES.indexOf(value));
  if (typeof value === 'string') return Buffer.concat([head(TEXT, Buffer.byteLength(value)), Buffer.from(value)]);
  if (Buffer.isBuffer(value)) return Buffer.concat([head(BYTES, value.length), value]);
  if (Array.isArray(value)) return Buffer.concat([head(ARRAY, value.length), ...value.map(encodeCbor)]);
  const entries: [number | string, CborInput | undefined][] = value instanceof Map ? [...value] : Object.entries(value);
  const pairs = entries.flatMap(([key, item]) =>
    item === undefined ? [] : Buffer.concat([encodeCbor(key), encodeCbor(item)]),
  );
  // In the order of their bytes, keys go by type, then length, then content, which is CTAP2's rule.
  return Buffer.concat([head(MAP, pairs.length), ...pairs.sort(Buffer.compare)]);
}

function readItem(reader: ByteReader, depth: number): Cbor {
  if (depth > MAX_DEPTH) throw new PeerFault(`CBOR is nested over ${MAX_DEPTH} deep`);
  const first = reader.u8();
  const [major, small] = [first >> 5, first & 31];
  if (small > 27) throw new PeerFault('a CBOR length is indefinite');
  const value = small < 24 ? small : reader.bytes(2 ** (small - 24)).reduce((sum, byte) => sum * 256 + byte, 0);
  if (!Number.isSafeInteger(value)) throw new PeerFault('a CBOR number is too large');
  if (major === UNSIGNED) return value;
  if (major === NEGATIVE) return -1 - value;
  if (major === BYTES) return reader.bytes(value);
  if (major === TEXT) {
    const bytes = reader.bytes(value);
    if (!isUtf8(bytes)) throw new PeerFault('CBOR text is not UTF-8');
    return bytes.toString();
  }
  if (major === ARRAY) {
    const items: Cbor[] = [];
    while (items.length < value) items.push(readItem(reader, depth + 1));
    return items;
  }
  if (major === MAP) {
    const map: CborMap = new Map();
    while (map.size < value) {
      const key = readItem(reader, depth + 1);
      if ((typeof key !== 'number' && typeof key !== 'string') || map.has(key))
        throw new PeerFault('a CBOR key is repeated, or is neither a number nor text');
      map.set(key, readItem(reader, depth + 1));
    }
    return map;
  }
  const simple = major === SIMPLE ? SIMPLE_VALUES[small - FIRST_SIMPLE] : undefined;
  if (simple === undefined) throw new PeerFault('CBOR has a tag, a float or an unknown simple value');
  return simple;
}

/** `bytes` must be exactly one item. */
export function decodeCbor(bytes: Buffer): Cbor {
  const reader = new ByteReader(bytes);
  const item = readItem(reader, 0);
  if (reader.remaining > 0) throw new PeerFault('bytes follow the CBOR');
  return item;
}
