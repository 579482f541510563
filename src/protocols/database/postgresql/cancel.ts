import { randomBytes } from 'node:crypto';
import { frame } from '../../../stores/postgres/frames.ts';

const byKey = new Map<string, Canceller>();

/** A CancelRequest comes on a connection of its own, and is never answered. */
export function cancelByKey(key: Buffer): void {
  byKey.get(key.toString('hex'))?.cancel();
}

/** Ends a connection's current work, when a peer shows the connection's key or the connection goes. */
export class Canceller {
  /** BackendKeyData: the process id and a secret. */
  readonly announcement: Buffer;
  #current = new AbortController();
  #connection: AbortSignal;

  constructor(id: number, connection: AbortSignal) {
    this.announcement = frame('K', (body) => body.i32(id).bytes(randomBytes(4)));
    this.#connection = connection;
    if (connection.aborted) {
      this.cancel();
      return;
    }
    const key = this.announcement.toString('hex', 5);
    byKey.set(key, this);
    connection.addEventListener('abort', () => {
      byKey.delete(key);
      this.cancel();
    });
  }

  get signal(): AbortSignal {
    return this.#current.signal;
  }

  cancel(): void {
    this.#current.abort();
  }

  /** Called as new work arrives, which an earlier cancel does not concern. */
  renew(): void {
    if (this.signal.aborted && !this.#connection.aborted) this.#current = new AbortController();
  }
}
