import type { Duplex } from 'node:stream';

/** Has `intercept` do each write of `stream`, in turn, with `write` as the way to the wire. */
export function interceptWrites(
  stream: Duplex,
  intercept: (data: Buffer, write: (data: Buffer) => Promise<void>) => Promise<void>,
): void {
  const original = stream._write.bind(stream);
  const write = (data: Buffer): Promise<void> =>
    new Promise((resolve, reject) =>
      original(data, 'buffer' as BufferEncoding, (error) => (error ? reject(error) : resolve())),
    );
  const bytesOf = (chunk: Buffer | string, encoding: BufferEncoding): Buffer =>
    typeof chunk === 'string' ? Buffer.from(chunk, encoding) : chunk;
  stream._write = (chunk, encoding, done) => void intercept(bytesOf(chunk, encoding), write).then(() => done(), done);
  stream._writev = (chunks, done) =>
    stream._write(Buffer.concat(chunks.map(({ chunk, encoding }) => bytesOf(chunk, encoding))), 'binary', done);
}
