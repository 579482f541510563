import type { Bytes } from '../keys/reply.ts';
import { MESSAGE_BYTES } from './quota.ts';

const HEADER_BYTES = 96;
const MAX_PRODUCERS = 64;
/** As many batches as a producer may have unacknowledged. */
const KEPT_BATCHES = 5;
const SEQUENCES = 2 ** 31;

export interface LogRecord {
  /** In milliseconds since 1970. */
  timestamp: number;
  key: Bytes | null;
  value: Bytes | null;
  headers: readonly (readonly [name: Bytes, value: Bytes | null])[];
}

/** What an idempotent producer marks a batch with. */
export interface Stamp {
  producerId: number;
  epoch: number;
  sequence: number;
}

interface Producer {
  epoch: number;
  batches: { sequence: number; count: number; offset: number }[];
}

export function recordBytes({ key, value, headers }: LogRecord): number {
  let bytes = MESSAGE_BYTES + (key?.length ?? 0) + (value?.length ?? 0);
  for (const [name, held] of headers) bytes += HEADER_BYTES + name.length + (held?.length ?? 0);
  return bytes;
}

/** The hash by which Kafka's own producer picks a key's partition. */
export function murmur2(key: Bytes): number {
  const mix = (value: number): number => Math.imul(value, 0x5bd1e995);
  const bytes = Buffer.from(key, 'latin1');
  const tail = bytes.length % 4;
  let hash = 0x9747b28c ^ bytes.length;
  for (let at = 0; at < bytes.length - tail; at += 4) {
    const word = mix(bytes.readInt32LE(at));
    hash = mix(hash) ^ mix(word ^ (word >>> 24));
  }
  if (tail > 0) hash = mix(hash ^ bytes.readUIntLE(bytes.length - tail, tail));
  hash = mix(hash ^ (hash >>> 13));
  return (hash ^ (hash >>> 15)) & 0x7fff_ffff;
}

/** One log. A record's offset is its place in it. */
export class Partition {
  readonly records: LogRecord[] = [];
  /** Those who wait for more. */
  readonly watchers = new Set<() => void>();
  bytes = 0;
  /** The latest to write, in that order. */
  #producers = new Map<number, Producer>();

  /** The offset of a batch that is already here, or why it may not come in. Undefined for the next in turn. */
  check({ producerId, epoch, sequence }: Stamp, count: number): number | 'stale' | 'out of order' | undefined {
    const producer = this.#producers.get(producerId);
    const last = producer?.batches.at(-1);
    if (!producer || !last || epoch > producer.epoch) return undefined;
    if (epoch < producer.epoch) return 'stale';
    const same = producer.batches.find((batch) => batch.sequence === sequence && batch.count === count);
    return same?.offset ?? (sequence === (last.sequence + last.count) % SEQUENCES ? undefined : 'out of order');
  }

  remember({ producerId, epoch, sequence }: Stamp, count: number, offset: number): void {
    const known = this.#producers.get(producerId);
    const earlier = known?.epoch === epoch ? known.batches.slice(1 - KEPT_BATCHES) : [];
    this.#producers.delete(producerId);
    this.#producers.set(producerId, { epoch, batches: [...earlier, { sequence, count, offset }] });
    if (this.#producers.size > MAX_PRODUCERS) this.#producers.delete(Number(this.#producers.keys().next().value));
  }

  wake(): void {
    for (const watcher of [...this.watchers]) watcher();
  }
}
