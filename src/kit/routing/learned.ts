import { isDeepStrictEqual } from 'node:util';
import type { News } from './news.ts';
import type { Route } from './routes.ts';

const ITEMS_A_ROUTE = 32;

/** A peer chooses how long a route's lists are, so long ones count as several routes. */
function weightOf(route: Route | undefined): number {
  if (!route) return 0;
  return 1 + Math.floor(((route.as_path?.length ?? 0) + (route.communities?.length ?? 0)) / ITEMS_A_ROUTE);
}

/** The routes that a router has learned, by their source: a session, a neighbour or a link-state database. */
export class Learned {
  #sources = new Map<string, Map<string, Route>>();
  #room: number;
  #news: News;

  constructor(most: number, news: News) {
    this.#room = most;
    this.#news = news;
  }

  get all(): Route[] {
    return [...this.#sources.values()].flatMap((routes) => [...routes.values()]);
  }

  prefixesFrom(source: string): string[] {
    return [...(this.#sources.get(source)?.keys() ?? [])];
  }

  /** False when there is no room for it. */
  add(source: string, route: Route): boolean {
    const routes = this.#sources.get(source) ?? new Map<string, Route>();
    const old = routes.get(route.prefix);
    if (isDeepStrictEqual(old, route)) return true;
    const growth = weightOf(route) - weightOf(old);
    if (growth > this.#room) return false;
    this.#room -= growth;
    this.#sources.set(source, routes.set(route.prefix, route));
    this.#news.ofRoute(`${source} ${route.prefix}`, old, route);
    return true;
  }

  remove(source: string, prefixes: Iterable<string> = this.prefixesFrom(source)): void {
    const routes = this.#sources.get(source);
    for (const prefix of prefixes) {
      const old = routes?.get(prefix);
      if (!routes?.delete(prefix)) continue;
      this.#room += weightOf(old);
      this.#news.ofRoute(`${source} ${prefix}`, old, undefined);
    }
    if (routes?.size === 0) this.#sources.delete(source);
  }

  /** False when there is no room for them all. */
  replace(source: string, routes: ReadonlyMap<string, Route>): boolean {
    const gone = this.prefixesFrom(source).filter((prefix) => !routes.has(prefix));
    this.remove(source, gone);
    return [...routes.values()].filter((route) => !this.add(source, route)).length === 0;
  }
}
