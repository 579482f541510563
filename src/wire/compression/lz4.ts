// LZ4's frame format. Its checksums are passed over, so the caller needs one of its own.
import { ByteReader } from '../byte-reader.ts';
import { corrupt, Output } from './output.ts';

const MAGIC = 0x184d2204;
const STORED = 0x8000_0000;
const FLAG = { dictionary: 1, contentChecksum: 4, contentSize: 8, blockChecksum: 16 };

function lengthFrom(nibble: number, input: ByteReader): number {
  let length = nibble;
  for (let more = nibble === 15 ? 255 : 0; more === 255; length += more) more = input.u8();
  return length;
}

function readBlock(input: ByteReader, output: Output): void {
  while (input.remaining > 0) {
    const token = input.u8();
    output.literal(input.bytes(lengthFrom(token >> 4, input)));
    if (input.remaining > 0) output.repeat(input.little(2), lengthFrom(token & 15, input) + 4);
  }
}

export function unlz4(bytes: Buffer, maxBytes: number): Buffer {
  const output = new Output(maxBytes);
  const input = new ByteReader(bytes);
  do {
    if (input.little(4) !== MAGIC) corrupt();
    const flags = input.u8();
    if (flags & FLAG.dictionary) corrupt();
    input.bytes(flags & FLAG.contentSize ? 10 : 2);
    for (let size = input.little(4); size > 0; size = input.little(4)) {
      if (size >= STORED) output.literal(input.bytes(size - STORED));
      else readBlock(new ByteReader(input.bytes(size)), output);
      if (flags & FLAG.blockChecksum) input.bytes(4);
    }
    if (flags & FLAG.contentChecksum) input.bytes(4);
  } while (input.remaining > 0);
  return output.done();
}
