import { Duplex, type Readable, type Writable } from 'node:stream';

/** A stream with one peer for its whole life. Destroying it frees all that was opened or made for it. */
export interface LocalStream {
  /** A path, or a word such as "stdio". */
  name: string;
  stream: Duplex;
}

/** Two one-way streams as one, which closes once its output is ended and flushed. With no `output`, writes are dropped. */
export function joinStreams(input: Readable, output: Writable | undefined, release: () => void): Duplex {
  const joined: Duplex = new Duplex({
    read: () => void input.resume(),
    write: (chunk: Buffer, _encoding, done) => void (output && chunk.length > 0 ? output.write(chunk, done) : done()),
    destroy(error, done) {
      input.off('data', receive).off('end', end).off('error', fail).pause();
      release();
      done(error);
    },
  });
  const receive = (chunk: Buffer): void => void (joined.push(chunk) || input.pause());
  const end = (): void => void joined.push(null);
  const fail = (error: Error): void => void joined.destroy(error);
  input.on('data', receive).on('end', end).on('error', fail);
  if (input.readableEnded) end();
  // This listener stays, since a write that is under way can fail after the close.
  output?.on('error', fail);
  return joined.on('finish', () => joined.destroy());
}
