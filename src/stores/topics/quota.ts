import { RunError } from '../../base/errors.ts';
import { formatSize } from '../../base/text.ts';
import type { StoreOptions } from '../store.ts';

/** What a message is charged besides its contents. */
export const MESSAGE_BYTES = 160;

/** Counts what a store holds against `max_store_mb`. */
export class Quota {
  readonly warn: (message: string) => void;
  #maxBytes: number;
  #used = 0;

  constructor({ maxBytes, warn }: StoreOptions) {
    this.#maxBytes = maxBytes;
    this.warn = warn;
  }

  /** Whether `bytes` more would fit. The operator is told when they would not. */
  allows(bytes: number): boolean {
    if (bytes <= 0 || this.#used + bytes <= this.#maxBytes) return true;
    this.warn(`the store is full: it holds ${formatSize(this.#used)}. Raise max_store_mb`);
    return false;
  }

  /** Negative for what is given back. */
  charge(bytes: number): void {
    this.#used += bytes;
  }

  take(bytes: number): boolean {
    const fits = this.allows(bytes);
    if (fits) this.charge(bytes);
    return fits;
  }

  /** For the operator's own data and messages, which fail aloud. */
  require(bytes: number, what: string): void {
    if (this.#used + bytes > this.#maxBytes)
      throw new RunError(`${what} does not fit in the store's ${formatSize(this.#maxBytes)}. Raise max_store_mb.`);
  }
}
