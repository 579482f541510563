import type { Seed } from '../data/seed.ts';
import type { Store, StoreKind } from '../store.ts';
import { Channels } from './channels.ts';
import { Cursors } from './cursors.ts';
import { fillKeys } from './fill.ts';
import { Graves } from './graves.ts';
import { Keyspace } from './keyspace.ts';
import { integer } from './numbers.ts';
import { type Bytes, fail } from './reply.ts';

export const DATABASES = 16;
/** The runtime's maps hold 2^24 entries, and no entry is charged under 48 bytes. */
const MOST_BYTES = 700 * 1024 * 1024;

/** Keys in memory, as Redis has them. memcached sees the strings of database 0. */
export class KeyStore implements Store {
  readonly maxBytes: number;
  readonly databases: readonly Keyspace[] = Array.from({ length: DATABASES }, (_, index) => new Keyspace(this, index));
  readonly main = this.databases[0] as Keyspace;
  readonly channels = new Channels();
  readonly graves = new Graves();
  readonly cursors: Cursors;
  readonly startedAt = Date.now();
  /** Keys that have changed under a blocked command. */
  readonly stirred: [Keyspace, Bytes][] = [];
  /** The time stands still during a command or a transaction, so that no key expires in the middle of one. */
  now = Date.now();
  usedBytes = 0;
  changes = 0;

  constructor(maxBytes: number) {
    this.maxBytes = Math.min(maxBytes, MOST_BYTES);
    this.cursors = new Cursors(this.maxBytes);
  }

  /** Goes before each command or transaction. */
  tick(): void {
    this.now = Date.now();
  }

  /** Goes after each. Blocked commands get their turn, the longest waiting first. */
  settle(): void {
    if (this.stirred.length === 0) return;
    // A woken command may stir more keys, and the loop takes those too.
    for (const [keyspace, key] of this.stirred) {
      for (const waiter of keyspace.waiters.get(key) ?? []) {
        if (!keyspace.entry(key)) break;
        waiter(key);
      }
    }
    this.stirred.length = 0;
  }

  hasRoom(bytes = 0): boolean {
    if (this.usedBytes + bytes > this.maxBytes) for (const keyspace of this.databases) keyspace.sweep();
    return this.usedBytes + bytes <= this.maxBytes;
  }

  database(index: Bytes): Keyspace {
    return this.databases[integer(index)] ?? fail('DB index is out of range');
  }

  async fill(seed: Seed): Promise<void> {
    this.tick();
    try {
      fillKeys(this, seed);
    } finally {
      this.settle();
    }
  }

  /** The journal keeps a closed server in reach for a while, and must not keep its keys with it. */
  async close(): Promise<void> {
    for (const keyspace of this.databases) keyspace.release();
    this.cursors.clear();
  }
}

export const keysKind: StoreKind<KeyStore> = {
  name: 'keys',
  holds: 'keys',
  create: ({ maxBytes }) => new KeyStore(maxBytes),
};
