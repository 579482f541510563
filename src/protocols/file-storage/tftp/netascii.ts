// On the wire a line ends in CR LF, and a CR of its own is CR NUL.
export type Chunks = AsyncIterable<Buffer> | Iterable<Buffer>;

export async function* toNetascii(chunks: Chunks): AsyncGenerator<Buffer> {
  for await (const chunk of chunks)
    yield Buffer.from(chunk.toString('latin1').replaceAll('\r', '\r\0').replaceAll('\n', '\r\n'), 'latin1');
}

export async function* fromNetascii(chunks: Chunks): AsyncGenerator<Buffer> {
  let held = '';
  for await (const chunk of chunks) {
    const text = held + chunk.toString('latin1');
    held = text.endsWith('\r') ? '\r' : '';
    const plain = text
      .slice(0, text.length - held.length)
      .replace(/\r[\n\0]/g, (pair) => (pair === '\r\n' ? '\n' : '\r'));
    yield Buffer.from(plain, 'latin1');
  }
  yield Buffer.from(held);
}
