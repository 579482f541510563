import { randomBytes } from 'node:crypto';
import { FieldError, RunError } from '../../base/errors.ts';
import { formatSize } from '../../base/text.ts';
import { namedValues, payloadOf, recordsIn } from '../data/named-values.ts';
import type { Seed } from '../data/seed.ts';
import { Graves } from '../keys/graves.ts';
import { fromText } from '../keys/reply.ts';
import type { Store, StoreKind } from '../store.ts';
import { Keyspace, Refused } from './keyspace.ts';

const MAX_LEASES = 100_000;
const MAX_TIMER_MS = 2 ** 31 - 1;

interface Lease {
  id: bigint;
  ttlSecs: number;
  /** By `performance.now`. */
  endsAt: number;
  keys: Set<string>;
  timer?: NodeJS.Timeout;
}

/** Keys with revisions and leases, as etcd keeps them. */
export class RevisionStore implements Store {
  readonly keys: Keyspace;
  readonly leases: Map<bigint, Lease> = new Map();
  /** Keys that were deleted, which are never invented again. */
  readonly graves: Graves = new Graves();
  #maxBytes: number;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
    this.keys = new Keyspace(maxBytes, ({ key, entry, previous }) => {
      if (previous) this.leases.get(previous.lease)?.keys.delete(key);
      if (entry) this.leases.get(entry.lease)?.keys.add(key);
      else this.graves.add(0, key);
    });
  }

  /** With an id of 0, one is made up. */
  grant(ttlSecs: number, wanted: bigint): Lease {
    if (this.leases.has(wanted)) throw new Refused('lease exists');
    if (this.leases.size >= MAX_LEASES) throw new Refused('no space');
    const lease: Lease = {
      id: wanted || (randomBytes(8).readBigUInt64BE() >> 1n) | 1n,
      ttlSecs,
      endsAt: 0,
      keys: new Set(),
    };
    this.leases.set(lease.id, lease);
    this.renew(lease);
    return lease;
  }

  renew(lease: Lease): void {
    const watch = (): void => {
      const left = lease.endsAt - performance.now();
      if (left <= 0) this.revoke(lease.id);
      else lease.timer = setTimeout(watch, Math.min(left, MAX_TIMER_MS)).unref();
    };
    clearTimeout(lease.timer);
    lease.endsAt = performance.now() + lease.ttlSecs * 1000;
    watch();
  }

  revoke(id: bigint): void {
    const lease = this.leases.get(id);
    if (!lease) throw new Refused('no lease');
    clearTimeout(lease.timer);
    this.leases.delete(id);
    this.keys.write(() => [...lease.keys].sort().map((key) => this.keys.remove({ key, end: '' })));
  }

  async fill(seed: Seed): Promise<void> {
    const pairs = recordsIn<[string, string]>(seed);
    try {
      this.keys.write(() =>
        [...new Map(pairs)].map(([key, value]) => this.keys.put(key, Buffer.from(value, 'latin1'))),
      );
    } catch (error) {
      throw error instanceof Refused
        ? new RunError(`The data is over ${formatSize(this.#maxBytes)}, which is max_store_mb.`)
        : error;
    }
  }

  async close(): Promise<void> {
    for (const { timer } of this.leases.values()) clearTimeout(timer);
  }
}

export const revisionsKind: StoreKind<RevisionStore> = {
  name: 'etcd',
  holds: namedValues('key', (key, value) => {
    if (!key) throw new FieldError([], 'a key cannot be empty');
    return [fromText(key), payloadOf(value)];
  }),
  create: ({ maxBytes }) => new RevisionStore(maxBytes),
};
