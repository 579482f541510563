import { seededRandom } from '../base/random.ts';
import type { Handler } from './handler-schema.ts';

export type Counting = Pick<Handler, 'times' | 'every' | 'chance' | 'per'>;

/** Counts the events that match one handler, and says which of them it takes. */
export class Tally {
  /** Each handler has its own, so that other traffic does not change what it draws. */
  readonly random: () => number;
  #counting: Counting;
  #counts = new WeakMap<object, { matched: number; taken: number }>();

  constructor(counting: Counting, seed: string) {
    this.#counting = counting;
    this.random = seededRandom(seed);
  }

  takes(connection: object): boolean {
    const { times = Infinity, every = 1, chance = 1, per } = this.#counting;
    const scope = per === 'connection' ? connection : this;
    const counts = this.#counts.get(scope) ?? { matched: 0, taken: 0 };
    this.#counts.set(scope, counts);
    if (++counts.matched % every !== 0 || counts.taken >= times || (chance < 1 && this.random() >= chance))
      return false;
    counts.taken++;
    return true;
  }
}
