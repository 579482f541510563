import { z } from 'zod';
import { type MaybeAsync, Sleepers, unlessAborted, withTimeout } from '../../base/maybe-async.ts';
import type { Connection } from '../../transport/connection.ts';
import type { Dialogue, Link } from '../client.ts';
import { HungUp } from '../pipelining.ts';
import { action } from '../vocabulary.ts';

export const waitForMessages = action({
  about: 'Wait until this many messages have come in.',
  fields: { count: z.int().min(1) },
});

/** A client's connection to a broker, which speaks at any time. Steps wait for a state that the reading brings about. */
export class ListeningClient {
  readonly stream: Connection;
  /** A handler has a message, so the broker's input waits unread. */
  isReporting = false;
  /** Those that have come and that no step has waited for. */
  #messages = 0;
  #link: Pick<Link<never, unknown>, 'params' | 'signal' | 'ended'>;
  #sleepers = new Sleepers();
  #failure: unknown;
  /** The handshake counts as a step. */
  #running = 1;

  constructor(link: Pick<Link<never, unknown>, 'params' | 'signal' | 'ended'>, stream: Connection) {
    this.#link = link;
    this.stream = stream;
  }

  /** Calls `hear` until it throws. That fails the step in hand, or with none ends the client. */
  async listen(hear: () => Promise<void>): Promise<void> {
    try {
      for (;;) {
        await hear();
        this.#sleepers.wake();
      }
    } catch (error) {
      this.#failure = error;
      this.stream.close();
      this.#sleepers.wake();
      if (this.#running === 0) this.#end();
    }
  }

  /** Resolves to the first value of `look` that is not undefined or false. */
  until<T>(look: () => T | undefined | false, awaited = 'reply'): Promise<T> {
    const secs = this.#link.params.reply_timeout_secs;
    return withTimeout(secs * 1000, new Error(`no ${awaited} in ${secs} s`), this.#link.signal, async (signal) => {
      for (;;) {
        const value = look();
        if (value !== undefined && value !== false) return value;
        if (this.#failure) throw this.#failure;
        await unlessAborted(this.#sleepers.sleep(), signal);
      }
    });
  }

  /** Takes the report of a message. */
  async received(reported: MaybeAsync<void>): Promise<void> {
    this.isReporting = true;
    await reported;
    this.isReporting = false;
    this.#messages++;
  }

  /** Each message has the whole timeout. */
  async waitForMessages(count: number): Promise<void> {
    for (let left = count; left > 0; left--) {
      await this.until(() => this.#messages > 0, 'message');
      this.#messages--;
    }
  }

  /** Runs the handshake, and closes the connection if that fails. `farewell` runs once, at the close. */
  async open<A>(
    handshake: () => Promise<void>,
    perform: (action: A) => Promise<void>,
    farewell?: () => void,
  ): Promise<Dialogue<A>> {
    try {
      await handshake();
    } catch (error) {
      this.stream.destroy();
      throw error;
    }
    this.#stepDone();
    return {
      perform: async (action) => {
        this.#running++;
        await perform(action);
        this.#stepDone();
      },
      close: () => {
        farewell?.();
        this.stream.close();
      },
    };
  }

  #stepDone(): void {
    if (--this.#running === 0 && this.#failure) this.#end();
  }

  #end(): void {
    this.#link.ended(this.#failure instanceof HungUp ? undefined : this.#failure);
  }
}
