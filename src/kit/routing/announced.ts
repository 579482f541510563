import { isDeepStrictEqual } from 'node:util';
import { networkText } from '../../wire/addresses.ts';
import type { Action } from '../vocabulary.ts';
import { prefixOf, type Traits } from './routes.ts';

/** Undefined stands for a withdrawal. */
type Changes = Map<string, Traits | undefined>;

function changesIn(actions: readonly Action[]): Changes {
  const changes: Changes = new Map();
  for (const { type, prefixes = [], ...traits } of actions)
    for (const prefix of prefixes as string[])
      changes.set(networkText(prefixOf(prefix)), type === 'announce_routes' ? traits : undefined);
  return changes;
}

/** The routes that a router announces. The prefixes of one action share one object of traits. */
export class Announced {
  readonly routes = new Map<string, Traits>();
  #most: number;
  #warn: (message: string) => void;
  #stated: readonly Action[] | undefined;
  #standing: Changes = new Map();
  #watchers = new Set<(prefixes: string[]) => void>();

  constructor(most: number, warn: (message: string) => void) {
    this.#most = most;
    this.#warn = warn;
  }

  /** Tells `changed` of the prefixes that come, change or go, until the function that it gives is called. */
  watch(changed: (prefixes: string[]) => void): () => void {
    this.#watchers.add(changed);
    return () => this.#watchers.delete(changed);
  }

  /** Performs announce_routes and withdraw_routes, and passes over other actions. */
  perform(actions: readonly Action[]): void {
    this.#apply(changesIn(actions));
  }

  /** Takes a new answer to routes_wanted. Only how it differs from the last counts, so the same answer undoes no push. */
  restate(actions: readonly Action[]): void {
    // A fixed rule gives the same list each time, however large it is and however often neighbours ask.
    if (actions === this.#stated) return;
    this.#stated = actions;
    const [before, now] = [this.#standing, changesIn(actions)];
    const changes: Changes = new Map();
    for (const [prefix, traits] of before) if (traits && !now.has(prefix)) changes.set(prefix, undefined);
    for (const [prefix, traits] of now)
      if (!before.has(prefix) || !isDeepStrictEqual(before.get(prefix), traits)) changes.set(prefix, traits);
    this.#standing = now;
    this.#apply(changes);
  }

  #apply(changes: Changes): void {
    const changed: string[] = [];
    let refused = 0;
    for (const [prefix, traits] of changes) {
      if (isDeepStrictEqual(this.routes.get(prefix), traits)) continue;
      if (!this.routes.has(prefix) && this.routes.size >= this.#most) {
        refused++;
        continue;
      }
      if (traits) this.routes.set(prefix, traits);
      else this.routes.delete(prefix);
      changed.push(prefix);
    }
    if (refused > 0) this.#warn(`left out ${refused} of the routes to announce: the limit is ${this.#most}`);
    if (changed.length > 0) for (const watcher of [...this.#watchers]) watcher(changed);
  }
}
