import type { Keyspace, Watcher } from '../../../stores/keys/keyspace.ts';
import { type Bytes, fail, type Reply } from '../../../stores/keys/reply.ts';
import type { Call } from './session.ts';

const MAX_BYTES = 64 * 1024 * 1024;
const WORD_BYTES = 64;

/** A command that the store lacks is answered when it is queued, since Redis refuses an unknown one then. */
export type Queued = { call: Call; reply?: Reply };

/** The commands after MULTI, and the keys under WATCH. */
export class Transaction implements Watcher {
  queue: Queued[] | undefined;
  /** A command was refused as it was queued. */
  spoilt = false;
  disturbed = false;
  #watched: [Keyspace, Bytes][] = [];
  #bytes = { queued: 0, watched: 0 };

  add(item: Queued): void {
    this.#bytes.queued += item.call.args.reduce((sum, arg) => sum + arg.length + WORD_BYTES, 4 * WORD_BYTES);
    if (this.#bytes.queued > MAX_BYTES) fail(`the transaction is over ${MAX_BYTES} bytes`);
    this.queue?.push(item);
  }

  watch(db: Keyspace, key: Bytes): void {
    if (db.watchers.get(key)?.has(this)) return;
    this.#bytes.watched += key.length + 4 * WORD_BYTES;
    if (this.#bytes.watched > MAX_BYTES) {
      this.disturbed = true;
      fail('too many watched keys');
    }
    // One that has expired already goes now, so that it is not taken for a change.
    db.entry(key);
    db.watchers.join(key, this);
    this.#watched.push([db, key]);
  }

  /** Whether every watched key is as it was. Looking at one makes it expire. */
  holds(): boolean {
    for (const [db, key] of this.#watched) db.entry(key);
    return !this.disturbed;
  }

  unwatch(): void {
    for (const [db, key] of this.#watched.splice(0)) db.watchers.leave(key, this);
    this.disturbed = false;
    this.#bytes.watched = 0;
  }

  reset(): void {
    this.unwatch();
    this.queue = undefined;
    this.spoilt = false;
    this.#bytes.queued = 0;
  }
}
