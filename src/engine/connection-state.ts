import { setMaxListeners } from 'node:events';
import { Memory } from '../answer/memory.ts';
import type { Conversation, Turn } from '../answer/question.ts';
import type { Address } from '../transport/address.ts';

/** What the engine keeps for one connection, a server's or a client's. */
export class ConnectionState implements Conversation {
  readonly id: number;
  readonly remote: Address;
  readonly memory: Memory = new Memory();
  readonly history: Turn[] = [];
  #controller: AbortController | undefined;
  #ended = false;

  constructor(id: number, remote: Address) {
    this.id = id;
    this.remote = remote;
  }

  /** Made on first use, since a connection that only meets rules never needs one. */
  get signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      // A datagram source may have hundreds of questions waiting on it.
      setMaxListeners(0, this.#controller.signal);
      if (this.#ended) this.#controller.abort();
    }
    return this.#controller.signal;
  }

  end(): void {
    this.#ended = true;
    this.#controller?.abort();
    this.memory.text = '';
    this.history.length = 0;
  }
}
