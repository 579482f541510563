import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { UsageError } from './errors.ts';
import { fileProblem } from './files.ts';
import { formatSize } from './text.ts';

/** Text as editors save it: UTF-8 or UTF-16, with or without a byte order mark. `name` is for errors. */
export function decodeText(bytes: Buffer, name: string): string {
  const [first, second] = bytes;
  const littleEndian = (first === 0xff && second === 0xfe) || (first !== 0 && second === 0);
  const bigEndian = (first === 0xfe && second === 0xff) || (first === 0 && second !== 0);
  if (littleEndian || bigEndian) {
    const text = new TextDecoder(littleEndian ? 'utf-16le' : 'utf-16be').decode(bytes);
    if (bytes.length % 2 === 0 && !text.includes('\0')) return text;
  } else if (isUtf8(bytes) && !bytes.includes(0)) {
    return new TextDecoder().decode(bytes);
  }
  // An 8-bit file does not say which code page it is in, and a guess would change its text.
  const line = bytes
    .toString('latin1')
    .split('\n')
    .findIndex((text) => !isUtf8(Buffer.from(text, 'latin1')));
  throw new UsageError(
    `${name}:${Math.max(line, 0) + 1}: this is not UTF-8 or UTF-16 text. Save it with the UTF-8 encoding.`,
  );
}

export async function readText(source: AsyncIterable<Buffer>, name: string, maxBytes: number): Promise<string> {
  const chunks: Buffer[] = [];
  let length = 0;
  try {
    for await (const chunk of source) {
      length += chunk.length;
      if (length > maxBytes) throw new Error(`it is over ${formatSize(maxBytes)}`);
      chunks.push(chunk);
    }
  } catch (error) {
    throw new UsageError(`Cannot read ${name}: ${fileProblem(error)}.`);
  }
  return decodeText(Buffer.concat(chunks), name);
}

export function readTextFile(path: string, maxBytes: number): Promise<string> {
  return readText(createReadStream(path), path, maxBytes);
}
