import { Hash, List, Members } from './collections.ts';
import { type Bytes, detached, fail } from './reply.ts';
import { Roll } from './roll.ts';
import { SortedSet } from './sorted-set.ts';
import type { KeyStore } from './store.ts';

export const MAX_STRING_BYTES = 16 * 1024 * 1024;
const KEY_BYTES = 128;
const COLLECTION_BYTES = 192;
const COLLECTIONS = { list: List, hash: Hash, set: Members, zset: SortedSet };

export interface Values {
  string: Bytes;
  list: List;
  hash: Hash;
  set: Members;
  zset: SortedSet;
}
export type ValueType = keyof Values;

export interface Entry {
  readonly type: ValueType;
  value: Values[ValueType];
  /** In milliseconds since 1970, or 0 for never. */
  expiresAt: number;
  /** What the store has been charged for it. */
  bytes: number;
  /** It differs after every change. memcached gives it out as the cas value. */
  version: number;
  /** A memcached client's own number. */
  flags: number;
}

export interface Watcher {
  disturbed: boolean;
}

/** A blocked command. It is tried again whenever one of its keys changes. */
type Waiter = (key: Bytes) => void;

/** One numbered database. An expired key goes when it is next met, or when space or a count is needed. */
export class Keyspace {
  readonly store: KeyStore;
  readonly index: number;
  readonly watchers = new Roll<Watcher>();
  readonly waiters = new Roll<Waiter>();
  #entries = new Map<Bytes, Entry>();
  #expiries = new SortedSet();

  constructor(store: KeyStore, index: number) {
    this.store = store;
    this.index = index;
  }

  get size(): number {
    this.sweep();
    return this.#entries.size;
  }

  get expiring(): number {
    return this.#expiries.size;
  }

  keys(): Bytes[] {
    this.sweep();
    return [...this.#entries.keys()];
  }

  entry(key: Bytes): Entry | undefined {
    const entry = this.#entries.get(key);
    if (!entry?.expiresAt || entry.expiresAt > this.store.now) return entry;
    this.#remove(key, entry);
    return undefined;
  }

  get<T extends ValueType>(key: Bytes, type: T): Values[T] | undefined {
    const entry = this.entry(key);
    if (entry && entry.type !== type) fail('Operation against a key holding the wrong kind of value', 'WRONGTYPE');
    return entry?.value as Values[T] | undefined;
  }

  /** The collection at a key, made if need be. Call `changed` once it has something in it. */
  open<T extends keyof typeof COLLECTIONS>(key: Bytes, type: T): Values[T] {
    const known = this.get(key, type);
    if (known) return known;
    const value = new COLLECTIONS[type]() as Values[T];
    this.#entries.set(key, { type, value, expiresAt: 0, bytes: 0, version: 0, flags: 0 });
    return value;
  }

  /** Replaces whatever the key holds. */
  put<T extends ValueType>(key: Bytes, type: T, value: Values[T], expiresAt = 0, flags = 0): void {
    const old = this.#entries.get(key);
    if (typeof value !== 'string' && value.size === 0) return void this.delete(key);
    const entry = { type, value, expiresAt: old?.expiresAt ?? 0, bytes: old?.bytes ?? 0, version: 0, flags };
    this.#entries.set(key, entry);
    this.#account(key, entry);
    if (expiresAt !== entry.expiresAt) this.expire(key, expiresAt);
  }

  /** Sets a string, and keeps the key's expiry and flags. */
  rewrite(key: Bytes, value: Bytes): void {
    const old = this.entry(key);
    // Appended pieces cost more than their bytes, so they are joined whenever a string has grown by a few percent.
    const grown =
      value.length > 64 && (value.length ^ (typeof old?.value === 'string' ? old.value.length : 0)) > value.length >> 5;
    this.put(key, 'string', grown ? detached(value) : value, old?.expiresAt, old?.flags);
  }

  /** Follows every change to a collection. An empty one goes. */
  changed(key: Bytes): void {
    const entry = this.#entries.get(key) as Entry;
    if (typeof entry.value !== 'string' && entry.value.size === 0) this.#remove(key, entry);
    else this.#account(key, entry);
  }

  /** For a key that exists. 0 is never, and any other time that has passed deletes it. */
  expire(key: Bytes, at: number): void {
    const entry = this.#entries.get(key) as Entry;
    if (at === 0 && entry.expiresAt === 0) return;
    if (at !== 0 && at <= this.store.now) return void this.delete(key);
    entry.expiresAt = at;
    if (at === 0) this.#expiries.delete(key);
    else this.#expiries.set(key, at);
    this.#disturb(key);
    // Each new expiry clears away more than one old one, so keys that nobody reads do not pile up.
    this.sweep(2);
  }

  /** Whether it existed. Either way it is never invented afterwards. */
  delete(key: Bytes): boolean {
    const entry = this.entry(key);
    if (entry) this.#remove(key, entry);
    else this.store.graves.add(this.index, key);
    return entry !== undefined;
  }

  clear(): void {
    this.#expiries = new SortedSet();
    for (const [key, entry] of this.#entries) this.#remove(key, entry);
  }

  /** Drops every key at once, with no bookkeeping. It is for a store that is closing. */
  release(): void {
    this.#entries = new Map();
    this.#expiries = new SortedSet();
  }

  neverHeld(key: Bytes): boolean {
    return !this.entry(key) && !this.store.graves.has(this.index, key);
  }

  sweep(most = Infinity): void {
    for (let count = 0; count < most; count++) {
      const due = this.#expiries.first;
      if (!due || due.score > this.store.now) return;
      this.#remove(due.member, this.#entries.get(due.member) as Entry);
    }
  }

  #account(key: Bytes, entry: Entry): void {
    const { value } = entry;
    const bytes = KEY_BYTES + key.length + (typeof value === 'string' ? value.length : value.bytes + COLLECTION_BYTES);
    this.store.usedBytes += bytes - entry.bytes;
    entry.bytes = bytes;
    entry.version = ++this.store.changes;
    this.#disturb(key);
    if (this.waiters.size > 0 && this.waiters.has(key)) this.store.stirred.push([this, key]);
  }

  #remove(key: Bytes, entry: Entry): void {
    this.#entries.delete(key);
    if (entry.expiresAt) this.#expiries.delete(key);
    this.store.usedBytes -= entry.bytes;
    this.store.graves.add(this.index, key);
    this.#disturb(key);
  }

  #disturb(key: Bytes): void {
    if (this.watchers.size > 0) for (const watcher of this.watchers.get(key) ?? []) watcher.disturbed = true;
  }
}
