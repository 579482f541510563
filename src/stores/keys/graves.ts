import type { Bytes } from './reply.ts';

const BITS = 2 ** 24;
const PROBES = 4;

function positions(database: number, key: Bytes): number[] {
  let first = 0x811c9dc5 + database;
  let step = 0x9e3779b9;
  for (let at = 0; at < key.length; at++) {
    first = Math.imul(first ^ key.charCodeAt(at), 0x01000193);
    step = Math.imul(step ^ (step >>> 15) ^ first, 0x85ebca6b);
  }
  const found: number[] = [];
  for (let probe = 1; probe <= PROBES; probe++) found.push((first + Math.imul(probe, step | 1)) >>> 8);
  return found;
}

/**
 * The keys that were deleted, as a Bloom filter of 2 MiB. It forgets none. After a million deletions it takes about
 * one new key in 500 for a deleted one.
 */
export class Graves {
  #bits: Uint8Array | undefined;

  add(database: number, key: Bytes): void {
    this.#bits ??= new Uint8Array(BITS / 8);
    for (const bit of positions(database, key)) this.#bits[bit >> 3] = (this.#bits[bit >> 3] ?? 0) | (1 << (bit & 7));
  }

  has(database: number, key: Bytes): boolean {
    return positions(database, key).every((bit) => (this.#bits?.[bit >> 3] ?? 0) & (1 << (bit & 7)));
  }
}
