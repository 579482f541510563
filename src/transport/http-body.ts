// Bodies, for every version of HTTP.
import { Readable } from 'node:stream';
import { OverLimit } from '../wire/fault.ts';

/** Request bodies that one server holds at once, over all its connections. */
const MAX_HELD_BYTES = 256 * 1024 * 1024;
export const SLICE_BYTES = 256 * 1024;
export const NO_BODY = Buffer.alloc(0);

/** A body that is not taken, with the status that says so. */
export class BodyRefusal extends OverLimit {
  readonly status: number;

  constructor(status: number, problem: string) {
    super(problem);
    this.status = status;
  }
}

/** Gathers one server's request bodies, within a limit for each and one for all. */
export class Bodies {
  #maxBytes: number;
  #heldBytes = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  check(bytes: number): void {
    if (bytes > this.#maxBytes)
      throw new BodyRefusal(413, `the body is over ${this.#maxBytes} bytes, which is max_body_bytes`);
  }

  /** The body counts as held until `use` is done. */
  async hold(chunks: AsyncIterable<Buffer>, use: (body: Buffer) => unknown): Promise<void> {
    const parts: Buffer[] = [];
    let bytes = 0;
    try {
      for await (const chunk of chunks) {
        bytes += chunk.length;
        this.#heldBytes += chunk.length;
        this.check(bytes);
        if (this.#heldBytes > Math.max(MAX_HELD_BYTES, this.#maxBytes))
          throw new BodyRefusal(503, 'too many large bodies at once');
        // Joining keeps a body that arrives a byte at a time from costing an object a byte.
        if (parts.push(chunk) === 4096) parts.push(Buffer.concat(parts.splice(0)));
      }
      await use(Buffer.concat(parts.splice(0)));
    } finally {
      this.#heldBytes -= bytes;
    }
  }
}

export function* slices(body: Buffer): Generator<Buffer> {
  for (let at = 0; at < body.length; at += SLICE_BYTES) yield body.subarray(at, at + SLICE_BYTES);
}

/** Frees what stands behind a streamed body, such as an open file, whether it was read or not. */
export function releaseOf(body: AsyncIterable<Buffer>): () => void {
  if (!(body instanceof Readable))
    return () =>
      void body[Symbol.asyncIterator]()
        .return?.()
        .catch(() => {});
  // An error that comes before the stream's turn is thrown when it is read.
  body.on('error', () => {});
  return () => void body.destroy();
}
