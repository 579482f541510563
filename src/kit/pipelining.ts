import type { MaybeAsync } from '../base/maybe-async.ts';
import type { Connection } from '../transport/connection.ts';
import { PeerFault } from '../wire/fault.ts';
import { Inbox } from '../wire/inbox.ts';

const BATCH_BYTES = 64 * 1024;
const MAX_WAITING_BYTES = 32 * 1024 * 1024;

/** Gathers output, as text of one byte to a character, so that many replies cost one write. */
export class Outbox {
  #stream: Connection;
  #text = '';
  #draining = false;

  constructor(stream: Connection) {
    this.#stream = stream;
  }

  get full(): boolean {
    return this.#text.length > BATCH_BYTES;
  }

  /** The bytes that wait for the peer to read. */
  get backlog(): number {
    return this.#text.length + this.#stream.unsentBytes;
  }

  add(text: string): void {
    this.#text += text;
  }

  /** For what is sent unasked. It never lands inside a reply. */
  push(text: string): void {
    if (this.#stream.closed) return;
    if (this.#text === '') queueMicrotask(() => this.flush());
    this.#text += text;
    if (this.#text.length <= MAX_WAITING_BYTES) return;
    this.#text = '';
    this.#stream.destroy(new Error('the peer does not read what it is sent'));
  }

  flush(): void {
    if (this.#text !== '' && !this.#draining) this.#stream.write(this.#take());
  }

  /** Sends at the peer's pace. */
  async drain(): Promise<void> {
    this.#draining = true;
    await this.#stream.send([this.#take()]);
    this.#draining = false;
  }

  #take(): Buffer {
    const bytes = Buffer.from(this.#text, 'latin1');
    this.#text = '';
    return bytes;
  }
}

export interface Pipeline<R> {
  /** The next whole request, if it has arrived. */
  next(inbox: Inbox): R | undefined;
  answer(request: R): MaybeAsync<string>;
  /** The last words to a peer that broke the protocol. */
  complain(fault: PeerFault): string;
  /** Whether the connection ends after the reply in hand. */
  isFinished(): boolean;
}

/** Answers requests in order, and waits only where an answer or the peer makes it. */
export async function servePipelined<R>(stream: Connection, outbox: Outbox, pipeline: Pipeline<R>): Promise<void> {
  const inbox = new Inbox();
  try {
    for (let chunk = await stream.read(); chunk; chunk = await stream.read()) {
      inbox.add(chunk);
      for (let request = pipeline.next(inbox); request !== undefined; request = pipeline.next(inbox)) {
        const reply = pipeline.answer(request);
        if (typeof reply !== 'string') outbox.flush();
        outbox.add(typeof reply === 'string' ? reply : await reply);
        if (outbox.full) await outbox.drain();
        if (pipeline.isFinished() || stream.closed) return;
      }
      outbox.flush();
    }
  } catch (error) {
    if (error instanceof PeerFault) outbox.add(pipeline.complain(error));
    throw error;
  } finally {
    outbox.flush();
  }
}

/** The server hung up, which is an error only to a client that waits for a reply. */
export class HungUp extends Error {
  constructor() {
    super('the server closed the connection');
  }
}

/** For a client: waits until a read of the inbox gives something. */
export function inboxReader(stream: Connection): <T>(read: (inbox: Inbox) => T | undefined) => Promise<T> {
  const inbox = new Inbox();
  return async (read) => {
    for (;;) {
      const value = read(inbox);
      if (value !== undefined) return value;
      const chunk = await stream.read();
      if (!chunk) throw stream.error ?? new HungUp();
      inbox.add(chunk);
    }
  };
}
export type ReadInbox = ReturnType<typeof inboxReader>;
