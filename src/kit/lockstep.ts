import type { Duplex } from 'node:stream';
import { Connection } from '../transport/connection.ts';
import type { Dialogue, Link } from './client.ts';
import { HungUp } from './pipelining.ts';
import { inReplyTime } from './reply-time.ts';

type Owner = Pick<Link<never, unknown>, 'params' | 'signal' | 'ended'>;

/** A client's connection on which each request waits for its reply, and a step may take many. Each has the whole timeout. */
export class Lockstep {
  #link: Owner;
  #stream: Connection;

  constructor(link: Owner, socket: Duplex) {
    this.#link = link;
    this.#stream = new Connection(socket);
  }

  get isOpen(): boolean {
    return !this.#stream.closed && !this.#stream.socket.readableEnded;
  }

  /** `read` gives undefined at the end of input. Any failure closes the connection, which is then out of step. */
  async exchange<T>(request: Buffer, read: (stream: Connection) => Promise<T | undefined>): Promise<T> {
    const stream = this.#stream;
    const secs = this.#link.params.reply_timeout_secs;
    try {
      stream.write(request);
      const reply = await inReplyTime(secs, this.#link.signal, () => read(stream));
      if (reply === undefined) throw stream.error ?? new HungUp();
      return reply;
    } catch (error) {
      stream.destroy(error as Error);
      throw error;
    }
  }

  /** Runs a handshake, and closes the connection if that fails. */
  async opening<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      this.#stream.destroy();
      throw error;
    }
  }

  /** A hang-up between steps ends the client, and one during a step fails it. */
  dialogue<A>(perform: (action: A) => Promise<void>): Dialogue<A> {
    let running = 0;
    void this.#stream.untilInputEnds().then(() => {
      if (running === 0) this.#link.ended(this.#stream.error);
    });
    return {
      async perform(action) {
        running++;
        await perform(action).finally(() => running--);
      },
      close: () => this.close(),
    };
  }

  close(farewell?: Buffer): void {
    if (farewell) this.#stream.write(farewell);
    this.#stream.close();
  }
}
