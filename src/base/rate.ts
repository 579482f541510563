const SLOTS = 1 << 16;

/**
 * A rate for each of any number of keys, in fixed memory. Keys share a slot now and then, which only makes the limit
 * stricter, and a flood of forged keys cannot push a real one out.
 */
export class Rates {
  /** When each slot will have paid for what it has taken. */
  #paidAt = new Float64Array(SLOTS);
  #seed = (Math.random() * 2 ** 32) >>> 0;
  #unitMs: number;
  #burstMs: number;
  #now: () => number;

  constructor(perSecond: number, burst: number, now: () => number = () => performance.now()) {
    this.#unitMs = 1000 / perSecond;
    this.#burstMs = burst * this.#unitMs;
    this.#now = now;
  }

  /** Takes `units` if the key has any left, so one large taking can leave it in debt. */
  allows(key: string, units = 1): boolean {
    let hash = this.#seed;
    for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ key.charCodeAt(at), 0x01000193);
    const slot = (hash ^ (hash >>> 16)) & (SLOTS - 1);
    const now = this.#now();
    const debt = Math.max(Number(this.#paidAt[slot]) - now, 0);
    if (debt + this.#unitMs > this.#burstMs + 1e-6) return false;
    this.#paidAt[slot] = now + debt + units * this.#unitMs;
    return true;
  }
}
