// BER (X.690) with tags of one byte and definite lengths, which is all that LDAP, SNMP and SPNEGO use.
import { ByteReader } from './byte-reader.ts';
import { OverLimit, PeerFault } from './fault.ts';
import type { StreamReader } from './stream-reader.ts';

export const TAG = { BOOLEAN: 1, INTEGER: 2, OCTETS: 4, OID: 6, ENUMERATED: 10, SEQUENCE: 0x30, SET: 0x31 } as const;
const MAX_LENGTH_BYTES = 8;
const MAX_INTEGER_BYTES = 6;

/** Text goes as UTF-8. */
export function element(tag: number, content: Buffer | string | readonly Buffer[] = ''): Buffer {
  const body = typeof content === 'string' ? Buffer.from(content) : Buffer.concat([content].flat());
  const digits: number[] = [];
  for (let rest = body.length; rest > 0; rest >>>= 8) digits.unshift(rest & 255);
  const length = body.length < 128 ? [body.length] : [128 + digits.length, ...digits];
  return Buffer.concat([Buffer.of(tag, ...length), body]);
}

export function octets(value: Buffer | string): Buffer {
  return element(TAG.OCTETS, value);
}

export function sequence(parts: readonly Buffer[]): Buffer {
  return element(TAG.SEQUENCE, parts);
}

export function integer(value: number, tag: number = TAG.INTEGER): Buffer {
  let width = 1;
  while (Math.max(value, -value - 1) >= 2 ** (8 * width - 1)) width++;
  const bytes = Buffer.alloc(width);
  bytes.writeIntBE(value, 0, width);
  return element(tag, bytes);
}

export function boolean(value: boolean, tag: number = TAG.BOOLEAN): Buffer {
  return element(tag, Buffer.of(value ? 255 : 0));
}

/** How many more bytes a length has, after its first. */
function restOfLength(first: number): number {
  if (first === 128 || first > 128 + MAX_LENGTH_BYTES) throw new PeerFault('a BER length is indefinite or too long');
  return Math.max(0, first - 128);
}

function lengthOf(first: number, rest: Buffer): number {
  return first < 128 ? first : rest.reduce((sum, byte) => sum * 256 + byte, 0);
}

/** Reads the elements that stand side by side. It never descends by itself, so its caller bounds the depth. */
export class BerReader {
  #bytes: Buffer;
  #reader: ByteReader;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
    this.#reader = new ByteReader(bytes);
  }

  /** The next element's tag, or undefined at the end. */
  get tag(): number | undefined {
    return this.#bytes[this.#bytes.length - this.#reader.remaining];
  }

  /** The content of the next element, which must have this tag. */
  bytes(tag: number = TAG.OCTETS): Buffer {
    const [found, first] = [this.#reader.u8(), this.#reader.u8()];
    if (found !== tag) throw new PeerFault(`a BER element has the tag ${found} where ${tag} is due`);
    return this.#reader.bytes(lengthOf(first, this.#reader.bytes(restOfLength(first))));
  }

  optional(tag: number): Buffer | undefined {
    return this.tag === tag ? this.bytes(tag) : undefined;
  }

  text(tag?: number): string {
    return this.bytes(tag).toString();
  }

  integer(tag: number = TAG.INTEGER): number {
    const bytes = this.bytes(tag);
    if (bytes.length === 0 || bytes.length > MAX_INTEGER_BYTES)
      throw new PeerFault('a BER integer is empty or too long');
    return bytes.readIntBE(0, bytes.length);
  }

  boolean(tag: number = TAG.BOOLEAN): boolean {
    return this.bytes(tag).some(Boolean);
  }

  inside(tag: number = TAG.SEQUENCE): BerReader {
    return new BerReader(this.bytes(tag));
  }

  /** Calls `read` until no element is left. Each call must take at least one. */
  all<T>(read: (reader: BerReader, tag: number) => T): T[] {
    const items: T[] = [];
    for (let tag = this.tag; tag !== undefined; tag = this.tag) items.push(read(this, tag));
    return items;
  }
}

/** The inside of the next SEQUENCE on a stream, or undefined at a clean end. Its length is checked before it is kept. */
export async function readSequence(stream: StreamReader, maxBytes: number): Promise<BerReader | undefined> {
  const more = async (length: number): Promise<Buffer> => {
    const bytes = await stream.readExactly(length);
    if (!bytes) throw new PeerFault('the input ends in the middle of a message');
    return bytes;
  };
  const [tag, first = 0] = (await stream.readExactly(2)) ?? [];
  if (tag === undefined) return undefined;
  if (tag !== TAG.SEQUENCE) throw new PeerFault('a message is not a BER sequence');
  const length = lengthOf(first, await more(restOfLength(first)));
  if (length > maxBytes) throw new OverLimit(`a message is over ${maxBytes} bytes`);
  return new BerReader(await more(length));
}
