import { ByteReader } from '../byte-reader.ts';
import { corrupt, Output } from './output.ts';

/** Java's library writes this, two version numbers, and then blocks behind their lengths. */
const JAVA_MAGIC = '\x82SNAPPY\0';

function readBlock(block: Buffer, output: Output): void {
  const input = new ByteReader(block);
  const end = output.length + input.varint();
  while (input.remaining > 0) {
    const tag = input.u8();
    const [kind, size] = [tag & 3, tag >> 2];
    if (kind === 0) output.literal(input.bytes((size < 60 ? size : input.little(size - 59)) + 1));
    else if (kind === 1) output.repeat(((size >> 3) << 8) | input.u8(), (size & 7) + 4);
    else output.repeat(input.little(kind === 2 ? 2 : 4), size + 1);
  }
  if (output.length !== end) corrupt();
}

export function unsnappy(bytes: Buffer, maxBytes: number): Buffer {
  const output = new Output(maxBytes);
  const input = new ByteReader(bytes);
  if (bytes.toString('latin1', 0, JAVA_MAGIC.length) === JAVA_MAGIC) {
    input.bytes(JAVA_MAGIC.length + 8);
    while (input.remaining > 0) readBlock(input.bytes(input.i32()), output);
  } else readBlock(bytes, output);
  return output.done();
}
