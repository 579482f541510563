import { randomBytes } from 'node:crypto';
import { RunError } from '../../base/errors.ts';
import { type Fields, isFields } from '../../base/json.ts';
import { documentsIn } from '../../base/source-documents.ts';
import { formatSize } from '../../base/text.ts';
import type { Seed } from '../data/seed.ts';
import { Graves } from '../keys/graves.ts';
import type { Store, StoreKind } from '../store.ts';
import { Keyspace, Refused } from './keyspace.ts';

const MAX_LEASES = 100_000;
const MAX_TIMER_MS = 2 ** 31 - 1;

export interface Lease {
  id: bigint;
  ttlSecs: number;
  /** By `performance.now`. */
  endsAt: number;
  keys: Set<string>;
  timer?: NodeJS.Timeout;
}

/** A key as the keyspace has it. */
export function keyOf(text: string): string {
  return Buffer.from(text).toString('latin1');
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
    const pairs = seed.flatMap((item) => (item.kind === 'records' ? (item.records as [string, string][]) : []));
    try {
      this.keys.write(() => [...new Map(pairs)].map(([key, value]) => this.keys.put(keyOf(key), Buffer.from(value))));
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

function pairsOf(value: Fields): [string, string][] {
  if ('' in value) throw new RunError('a key cannot be empty');
  return Object.entries(value).map(([key, item]) => [key, typeof item === 'string' ? item : JSON.stringify(item)]);
}

export const revisionsKind: StoreKind<RevisionStore> = {
  name: 'etcd',
  holds: {
    noun: 'key',
    endings: ['.json', '.yaml', '.yml'],
    ofValue: pairsOf,
    async ofText(source) {
      return (await documentsIn(source)).flatMap(({ value, fault }) => {
        if (!isFields(value)) throw fault([], 'it must map each key to its value');
        if ('' in value) throw fault([''], 'a key cannot be empty');
        return pairsOf(value);
      });
    },
  },
  create: ({ maxBytes }) => new RevisionStore(maxBytes),
};
