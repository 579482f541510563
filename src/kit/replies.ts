import type { Connection } from '../transport/connection.ts';
import type { Dialogue, Link } from './client.ts';

const QUIET_MS = 200;
const GREETING_MS = 250;

/** Tells when a reply is over in a protocol that does not mark its end: something came, and then a pause. */
export class Replies {
  #onHeard: (() => void) | undefined;
  #finish: (() => void) | undefined;
  #ended = false;

  heard(): void {
    this.#onHeard?.();
  }

  end(): void {
    this.#ended = true;
    this.#finish?.();
  }

  /** Resolves within `limitMs`, with whether anything came. */
  wait(limitMs: number): Promise<boolean> {
    if (this.#ended) return Promise.resolve(false);
    return new Promise((resolve) => {
      let quiet: NodeJS.Timeout | undefined;
      const finish = (): void => {
        clearTimeout(limit);
        clearTimeout(quiet);
        this.#onHeard = this.#finish = undefined;
        resolve(quiet !== undefined);
      };
      const limit = setTimeout(finish, limitMs);
      this.#finish = finish;
      this.#onHeard = () => {
        quiet = quiet?.refresh() ?? setTimeout(finish, QUIET_MS);
      };
    });
  }

  /** Waits for the reply to a step. Silence is allowed, and the operator is told of it. */
  async afterStep(link: Pick<Link<never, unknown>, 'params' | 'warn'>): Promise<void> {
    const secs = link.params.reply_timeout_secs;
    if (!(await this.wait(secs * 1000)) && !this.#ended) link.warn(`no reply in ${secs} s`);
  }
}

/** A client on a byte stream: `receive` reports the next input, and resolves to false at its end. */
export function streamDialogue<A>(
  link: Pick<Link<never, unknown>, 'params' | 'warn' | 'ended'>,
  stream: Connection,
  wire: { receive(heard: () => void): Promise<boolean>; encode(action: A): Buffer },
): Dialogue<A> {
  const replies = new Replies();
  const listen = async (): Promise<void> => {
    while (await wire.receive(() => replies.heard()));
  };
  // A greeting must not be taken for the first step's reply.
  const greeted = replies.wait(GREETING_MS);
  listen()
    .then(() => link.ended(stream.error), link.ended)
    .finally(() => replies.end());
  return {
    async perform(action) {
      await greeted;
      if (stream.closed) throw new Error('the server has closed the connection');
      stream.write(wire.encode(action));
      await replies.afterStep(link);
    },
    close() {
      replies.end();
      stream.close();
    },
  };
}
