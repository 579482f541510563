import { type Syntax, Tree } from './tree.ts';

/** What one peer's subscriptions may cost, as `treeBytes` counts. */
export const MAX_SUBSCRIPTION_BYTES = 16 * 1024 * 1024;
const MAX_CACHED_TOPICS = 1024;
const MAX_CACHED_NAME = 256;
const MAX_CACHED_MATCHES = 1024;

export interface Subscription {
  readonly filter: string;
  /** Of the matching subscriptions with one group, just one gets each message. */
  readonly group: string | undefined;
  /** When it was last its group's choice. The router keeps it. */
  turn: number;
}

interface Matches<S> {
  plain: S[];
  groups: S[][];
}

/** Finds who gets a message. */
export class Router<S extends Subscription> {
  #tree: Tree<Set<S>>;
  #cache = new Map<string, Matches<S>>();
  #turns = 0;

  constructor(syntax: Syntax) {
    this.#tree = new Tree(syntax);
  }

  add(subscription: S): void {
    this.#tree.set(subscription.filter, (this.#tree.get(subscription.filter) ?? new Set<S>()).add(subscription));
    this.#cache.clear();
  }

  remove(subscription: S): void {
    const others = this.#tree.get(subscription.filter);
    if (others?.delete(subscription) && others.size === 0) this.#tree.delete(subscription.filter);
    this.#cache.clear();
  }

  /** How many copies a message would make. */
  audience(topic: string): number {
    const { plain, groups } = this.#match(topic);
    return plain.length + groups.length;
  }

  /** Those with no group, and of each group the one that has waited longest, by choice among those that are ready. */
  route(topic: string, isReady: (subscription: S) => boolean): readonly S[] {
    const { plain, groups } = this.#match(topic);
    if (groups.length === 0) return plain;
    const chosen = groups.map((members) => {
      const ready = members.filter(isReady);
      const next = (ready.length > 0 ? ready : members).reduce((a, b) => (b.turn < a.turn ? b : a));
      next.turn = ++this.#turns;
      return next;
    });
    return plain.concat(chosen);
  }

  #match(topic: string): Matches<S> {
    const cached = this.#cache.get(topic);
    if (cached) return cached;
    const all = this.#tree.covering(topic).flatMap((subscriptions) => [...subscriptions]);
    const groups = new Map<string, S[]>();
    for (const one of all) {
      if (one.group !== undefined && !groups.get(one.group)?.push(one)) groups.set(one.group, [one]);
    }
    const matches = { plain: all.filter(({ group }) => group === undefined), groups: [...groups.values()] };
    if (this.#cache.size >= MAX_CACHED_TOPICS) this.#cache.clear();
    if (topic.length <= MAX_CACHED_NAME && all.length <= MAX_CACHED_MATCHES) this.#cache.set(topic, matches);
    return matches;
  }
}
