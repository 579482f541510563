import { isDeepStrictEqual } from 'node:util';
import type { Fields } from '../../base/json.ts';
import { type MaybeAsync, Turns } from '../../base/maybe-async.ts';
import { later } from '../station.ts';
import type { Owner } from './pace.ts';
import type { Neighbor, Route } from './routes.ts';

export const MAX_BATCH = 5000;
const MAX_WAITING_NOTICES = 256;
const GATHER_MS = 100;

export type Notice =
  | ['neighbor_up', Neighbor]
  | ['neighbor_down', Neighbor & { reason: string }]
  | ['routes_learned' | 'routes_withdrawn', Fields & { prefixes: string[]; routes?: Route[] }];

/** Tells handlers what has changed, one event at a time. Routes that change meanwhile go into the next batch. */
export class News {
  #owner: Owner;
  #tell: (...notice: Notice) => MaybeAsync<unknown>;
  #neighbors: Notice[] = [];
  /** What handlers last heard of a route, and what it is now. One that comes and goes unheard leaves nothing here. */
  #routes = new Map<string, { told?: Route; now?: Route }>();
  #turns = new Turns();
  #isDue = false;

  constructor(owner: Owner, tell: (...notice: Notice) => MaybeAsync<unknown>) {
    this.#owner = owner;
    this.#tell = tell;
  }

  ofNeighbor(...notice: Notice): void {
    if (this.#neighbors.length < MAX_WAITING_NOTICES) this.#neighbors.push(notice);
    else this.#owner.warn(`dropped a ${notice[0]} event: ${MAX_WAITING_NOTICES} wait for handlers`);
    this.#plan();
  }

  ofRoute(key: string, old: Route | undefined, now: Route | undefined): void {
    const { told } = this.#routes.get(key) ?? { told: old };
    if (isDeepStrictEqual(told, now)) this.#routes.delete(key);
    else this.#routes.set(key, { told, now });
    this.#plan();
  }

  /** Resolves once all that is waiting has been told. */
  async flush(): Promise<void> {
    await this.#turns.take(async () => {
      for (let next = this.#next(); next && !this.#owner.signal.aborted; next = this.#next()) await this.#tell(...next);
    });
  }

  #plan(): void {
    if (this.#isDue) return;
    this.#isDue = true;
    later(this.#owner, GATHER_MS, async () => {
      await this.flush();
      this.#isDue = false;
      if (this.#neighbors.length + this.#routes.size > 0) this.#plan();
    });
  }

  #next(): Notice | undefined {
    if (this.#neighbors.length > 0) return this.#neighbors.shift();
    const routes: Route[] = [];
    let isLearned: boolean | undefined;
    for (const [key, { told, now }] of this.#routes) {
      const route = (now ?? told) as Route;
      isLearned ??= Boolean(now);
      if (isLearned !== Boolean(now) || route.neighbor !== (routes[0] ?? route).neighbor) continue;
      this.#routes.delete(key);
      if (routes.push(route) === MAX_BATCH) break;
    }
    if (!routes[0]) return undefined;
    const batch = { neighbor: routes[0].neighbor, count: routes.length, prefixes: routes.map(({ prefix }) => prefix) };
    return isLearned ? ['routes_learned', { ...batch, routes }] : ['routes_withdrawn', batch];
  }
}
