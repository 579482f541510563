import { createHash } from 'node:crypto';

/** Random choices that depend on nothing but `name`, so that one case can be run again alone. */
export class Dice {
  #state: number;

  constructor(name: string) {
    this.#state = createHash('sha256').update(name).digest().readUInt32BE() || 1;
  }

  /** From 0 to `limit`, which is left out. */
  below(limit: number): number {
    // Marsaglia's xorshift32.
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return Math.floor(((this.#state >>> 0) / 2 ** 32) * limit);
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)] as T;
  }

  bytes(length: number): Buffer {
    return Buffer.from(Array.from({ length }, () => this.below(256)));
  }
}
