import { Sleepers } from '../base/maybe-async.ts';
import { PeerFault } from '../wire/fault.ts';

const MAX_BACKLOG_BYTES = 8 * 1024 * 1024;
/** What a piece costs to keep, besides its bytes. */
const PIECE_BYTES = 64;

/**
 * An HTTP body that is written while it is being sent, such as a watch. Its headers leave at once, no timeout runs
 * while it has nothing to say, and it is over when the peer hangs up. A peer that falls 8 MiB behind is dropped.
 */
export class Feed implements AsyncIterableIterator<Buffer> {
  #pieces: Buffer[] = [];
  #backlogBytes = 0;
  #hasEnded = false;
  #failure: Error | undefined;
  #sleepers = new Sleepers();
  #over = new AbortController();

  /** Aborts when nothing more can be written: after `end`, or when the peer is gone. */
  get signal(): AbortSignal {
    return this.#over.signal;
  }

  write(piece: Buffer | string): void {
    if (this.#hasEnded) return;
    if (this.#backlogBytes > MAX_BACKLOG_BYTES) {
      this.#failure = new PeerFault(`the peer is over ${MAX_BACKLOG_BYTES} bytes behind`);
      void this.return();
      return;
    }
    const bytes = typeof piece === 'string' ? Buffer.from(piece) : piece;
    this.#pieces.push(bytes);
    this.#backlogBytes += bytes.length + PIECE_BYTES;
    this.#sleepers.wake();
  }

  /** Resolves once all that was written has been taken, for a writer that can wait. */
  async drained(): Promise<void> {
    while (this.#pieces.length > 0 && !this.#hasEnded) await this.#sleepers.sleep();
  }

  /** What was written is still sent. */
  end(): void {
    this.#hasEnded = true;
    this.#sleepers.wake();
    this.#over.abort();
  }

  async next(): Promise<IteratorResult<Buffer>> {
    while (this.#pieces.length === 0 && !this.#hasEnded) await this.#sleepers.sleep();
    if (this.#failure) throw this.#failure;
    if (this.#pieces.length === 0) return { done: true, value: undefined };
    this.#backlogBytes = 0;
    this.#sleepers.wake();
    return { done: false, value: Buffer.concat(this.#pieces.splice(0)) };
  }

  async return(): Promise<IteratorResult<Buffer>> {
    this.#pieces = [];
    this.end();
    return { done: true, value: undefined };
  }

  [Symbol.asyncIterator](): this {
    return this;
  }
}
