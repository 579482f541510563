import { isDeepStrictEqual } from 'node:util';
import { type Fields, withoutEmpty } from '../../base/json.ts';
import { OverLimit } from '../../wire/fault.ts';
import type { Peer } from '../peer.ts';
import { later, type Timer } from '../station.ts';
import type { Sighting } from './beacon.ts';

export const MAX_NEIGHBORS = 256;

/** Who has been heard, until each one's time runs out. */
export class Neighbors {
  #owner: Pick<Peer, 'signal' | 'warn'>;
  #lost: (neighbor: Fields, reason: 'farewell' | 'expired') => unknown;
  #known = new Map<string, { neighbor: Fields; expiry: Timer }>();

  constructor(
    owner: Pick<Peer, 'signal' | 'warn'>,
    lost: (neighbor: Fields, reason: 'farewell' | 'expired') => unknown,
  ) {
    this.#owner = owner;
    this.#lost = lost;
  }

  get all(): Fields[] {
    return [...this.#known.values()].map(({ neighbor }) => neighbor);
  }

  /** Gives the neighbour if it is new, or says something else than before. */
  note({ key, holdSecs, neighbor: said }: Sighting<Fields>): Fields | undefined {
    const before = this.#known.get(key);
    if (holdSecs <= 0) return void this.#drop(key, 'farewell');
    if (!before && this.#known.size >= MAX_NEIGHBORS) throw new OverLimit(`there are over ${MAX_NEIGHBORS} neighbours`);
    before?.expiry.stop();
    const neighbor = withoutEmpty(said);
    this.#known.set(key, { neighbor, expiry: later(this.#owner, holdSecs * 1000, () => this.#drop(key, 'expired')) });
    return isDeepStrictEqual(before?.neighbor, neighbor) ? undefined : neighbor;
  }

  #drop(key: string, reason: 'farewell' | 'expired'): void {
    const known = this.#known.get(key);
    if (!known) return;
    known.expiry.stop();
    this.#known.delete(key);
    this.#lost(known.neighbor, reason);
  }
}
