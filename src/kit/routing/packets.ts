import { ipBytes, ipText, networkText } from '../../wire/addresses.ts';
import type { ByteReader } from '../../wire/byte-reader.ts';
import { PeerFault } from '../../wire/fault.ts';
import { bytes, type Layout } from '../../wire/layout.ts';
import { prefixOf } from './routes.ts';

/** Reads only the bytes that `length` bits need, of an address that has `width` bytes. */
export function readPrefix(reader: ByteReader, length: number, width: number): string {
  if (length > width * 8) throw new PeerFault(`a prefix is ${length} bits long`);
  return networkText({ address: ipText(Buffer.concat([reader.bytes(Math.ceil(length / 8))], width)), length });
}

function shortPrefix(width: number): Layout<string> {
  return {
    read: (reader) => readPrefix(reader, reader.u8(), width),
    build(prefix) {
      const { address, length } = prefixOf(prefix);
      return Buffer.of(length, ...ipBytes(address).subarray(0, Math.ceil(length / 8)));
    },
    sample: (draw) => networkText({ address: ipText(bytes(width).sample(draw)), length: draw(width * 8 + 1) }),
  };
}

/** A length in bits, and then as many bytes as that needs. */
export const ipv4Prefix = shortPrefix(4);
export const ipv6Prefix = shortPrefix(16);
