// memcached's commands, on the strings of the key store's first database.
import type { Entry, Keyspace } from '../../../stores/keys/keyspace.ts';
import type { Bytes } from '../../../stores/keys/reply.ts';
import type { KeyStore } from '../../../stores/keys/store.ts';
import { type Item, MAX_ITEM_BYTES, RETRIEVAL, type Request, STORAGE, TOO_LARGE, unsigned } from './codec.ts';

export const VERSION = '1.6.18';
/** An expiry past this is a date, and not a number of seconds. */
const MAX_RELATIVE_SECS = 30 * 86_400;
const MAX_TIMER_MS = 2 ** 31 - 1;
const NO_MEMORY = 'SERVER_ERROR out of memory storing object';

/** An item, a miss, or the lines of any other reply. */
export type Result = Item | null | Bytes;

const COUNTERS = [
  'total_connections',
  'curr_connections',
  'cmd_get',
  'cmd_set',
  'cmd_touch',
  'cmd_flush',
  'get_hits',
  'get_misses',
  'total_items',
] as const;
const caches = new WeakMap<KeyStore, Cache>();

export function cacheOf(store: KeyStore): Cache {
  const cache = caches.get(store) ?? new Cache(store);
  caches.set(store, cache);
  return cache;
}

export class Cache {
  readonly counts = Object.fromEntries(COUNTERS.map((name) => [name, 0])) as Record<(typeof COUNTERS)[number], number>;
  #store: KeyStore;
  #db: Keyspace;
  #flushTimer: NodeJS.Timeout | undefined;

  constructor(store: KeyStore) {
    this.#store = store;
    this.#db = store.main;
  }

  /** Undefined for a command that it lacks. */
  run(request: Request): Result | undefined {
    const { name, key = '', exptime = 0 } = request;
    this.#store.tick();
    if (RETRIEVAL.test(name)) return this.#get(key, request.exptime);
    if (STORAGE.test(name)) return this.#put(request);
    if (name === 'stats') return this.#stats(request.line.trim().slice(name.length).trim());
    if (name === 'flush_all') return this.#flush(exptime);
    if (request.key === undefined) return undefined;
    const entry = this.#string(key);
    if (name === 'touch') this.counts.cmd_touch++;
    if (name === 'delete' && (entry || !this.#db.entry(key))) this.#db.delete(key);
    if (!entry) return 'NOT_FOUND';
    if (name === 'delete') return 'DELETED';
    if (name === 'touch') {
      this.#db.expire(key, this.#expiry(exptime));
      return 'TOUCHED';
    }
    const old = unsigned(entry.value.trim(), 64n);
    if (old === undefined) return 'CLIENT_ERROR cannot increment or decrement non-numeric value';
    const by = request.number ?? 0n;
    const value = String(name === 'incr' ? BigInt.asUintN(64, old + by) : old > by ? old - by : 0n);
    this.#db.rewrite(key, value);
    return value;
  }

  /** A failed set leaves no stale value behind. */
  refuse({ name, key = '' }: Request, problem: Bytes): Bytes {
    if (name === 'set' && this.#string(key)) this.#db.delete(key);
    return problem;
  }

  #string(key: Bytes): (Entry & { value: Bytes }) | undefined {
    const entry = this.#db.entry(key);
    return entry?.type === 'string' ? (entry as Entry & { value: Bytes }) : undefined;
  }

  #expiry(exptime: number): number {
    if (exptime <= 0) return exptime;
    return exptime * 1000 + (exptime > MAX_RELATIVE_SECS ? 0 : this.#store.now);
  }

  #get(key: Bytes, exptime: number | undefined): Result {
    const entry = this.#string(key);
    this.counts.cmd_get++;
    this.counts[entry ? 'get_hits' : 'get_misses']++;
    if (!entry) return null;
    if (exptime !== undefined) this.#db.expire(key, this.#expiry(exptime));
    return { value: entry.value, flags: entry.flags, cas: entry.version };
  }

  #put(request: Request): Result {
    const { name, key = '', value = '', flags, exptime = 0 } = request;
    const old = this.#string(key);
    this.counts.cmd_set++;
    if (name === 'cas' && (!old || BigInt(old.version) !== request.number)) return old ? 'EXISTS' : 'NOT_FOUND';
    if (name === 'add' ? this.#db.entry(key) : name !== 'set' && !old) return 'NOT_STORED';
    const whole = name === 'append' ? old?.value + value : name === 'prepend' ? value + old?.value : value;
    if (whole.length > MAX_ITEM_BYTES) return TOO_LARGE;
    if (!this.#store.hasRoom(whole.length - (old?.value.length ?? -key.length))) return this.refuse(request, NO_MEMORY);
    if (name === 'append' || name === 'prepend') this.#db.rewrite(key, whole);
    else this.#db.put(key, 'string', whole, this.#expiry(exptime), flags);
    this.counts.total_items++;
    return 'STORED';
  }

  #flush(delay: number): Result {
    const clear = (): void => {
      for (const key of this.#db.keys()) if (this.#string(key)) this.#db.delete(key);
    };
    const ms = this.#expiry(delay) - this.#store.now;
    this.counts.cmd_flush++;
    clearTimeout(this.#flushTimer);
    if (ms > 0) this.#flushTimer = setTimeout(clear, Math.min(ms, MAX_TIMER_MS)).unref();
    else clear();
    return 'OK';
  }

  #stats(group: Bytes): Result | undefined {
    const { now, startedAt, maxBytes, usedBytes } = this.#store;
    const listing = (facts: object): Bytes =>
      [...Object.entries(facts).map(([name, value]) => `STAT ${name} ${value}`), 'END'].join('\r\n');
    if (group === 'items' || group === 'slabs') return 'END';
    if (group === 'settings') return listing({ maxbytes: maxBytes, evictions: 'off', item_size_max: MAX_ITEM_BYTES });
    if (group === 'reset') {
      for (const name of COUNTERS) if (name !== 'curr_connections') this.counts[name] = 0;
      return 'RESET';
    }
    if (group !== '') return undefined;
    return listing({
      pid: process.pid,
      uptime: Math.floor((now - startedAt) / 1000),
      time: Math.floor(now / 1000),
      version: VERSION,
      pointer_size: 64,
      threads: 1,
      ...this.counts,
      curr_items: this.#db.size,
      bytes: usedBytes,
      limit_maxbytes: maxBytes,
      evictions: 0,
    });
  }
}
