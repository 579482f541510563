import type { Peer } from '../peer.ts';
import { later } from '../station.ts';

const GATHER_MS = 20;

export type Owner = Pick<Peer, 'signal' | 'warn'>;

/** Work that is asked for often and done seldom. A run that gives false did nothing, and delays no other. */
export class Paced {
  isDue = false;
  #owner: Owner;
  #gapMs: number;
  #work: () => unknown;
  #notBefore = 0;

  constructor(owner: Owner, gapMs: number, work: () => unknown) {
    this.#owner = owner;
    this.#gapMs = gapMs;
    this.#work = work;
  }

  soon(): void {
    if (this.isDue) return;
    this.isDue = true;
    later(this.#owner, Math.max(GATHER_MS, this.#notBefore - performance.now()), () => {
      this.isDue = false;
      const start = performance.now();
      if (this.#work() === false) return;
      // Long work leaves twice its own time for packets and timers.
      const end = performance.now();
      this.#notBefore = end + Math.max(this.#gapMs, 2 * (end - start));
    });
  }
}
