// What OSPF and IS-IS share: a bounded database, our own records in it, and the routes that follow from it.
import { Paced } from './pace.ts';
import type { Router } from './router.ts';
import type { Route } from './routes.ts';

export const MAX_ANNOUNCED = 10_000;
export const MAX_RECORDS = 50_000;
const MAX_BYTES = 16 * 1024 * 1024;
/** Neighbours drop an instance that comes within a second of the last (MinLSArrival). */
const ORIGINATION_GAP_MS = 1100;
const ROUTING_GAP_MS = 250;
const QUIET_MS = 1000;

/** An LSA or an LSP. */
export interface Held {
  key: string;
  bytes: Buffer;
  /** When it was made or received. */
  since: number;
  /** What it was made from, if this run made it. */
  content?: Buffer;
}

interface Keeper<R> {
  refreshMs: number;
  /** What each of our own records should say now. */
  wanted(): Map<string, Buffer>;
  /** It is in our name, whoever made it, and has not been retired. */
  isOursAndLive(record: R): boolean;
  originate(key: string, content: Buffer, last: R | undefined): void;
  retire(record: R): void;
  /** `isWhole` says that the database has a path through each adjacent neighbour, and that there is one. */
  compute(): { routes: Map<string, Route>; isWhole: boolean };
}

export class LinkState<R extends Held> {
  readonly records = new Map<string, R>();
  #router: Router;
  #keeper: Keeper<R>;
  #origination: Paced;
  #routing: Paced;
  #bytes = 0;
  #isWhole = false;
  #grownAt = 0;

  constructor(router: Router, keeper: Keeper<R>) {
    this.#router = router;
    this.#keeper = keeper;
    this.#origination = new Paced(router, ORIGINATION_GAP_MS, () => this.#originate());
    this.#routing = new Paced(router, ROUTING_GAP_MS, () => {
      const { routes, isWhole } = keeper.compute();
      this.#isWhole = isWhole;
      if (!router.learned.replace('database', routes)) router.explain('left out some routes: it has max_routes');
    });
    router.announced.watch(() => this.review());
    this.review();
  }

  /** Our own records are up to date, and both ends of each adjacency list it. */
  get isInStep(): boolean {
    return this.#isWhole && !this.#origination.isDue && !this.#routing.isDue;
  }

  get isQuiet(): boolean {
    return performance.now() - this.#grownAt > QUIET_MS;
  }

  /** An adjacency or something that we announce has changed. */
  review(): void {
    this.#origination.soon();
    this.#routing.soon();
  }

  /** False when there is no room. There is always room for what this run makes. */
  put(record: R): boolean {
    const old = this.records.get(record.key);
    const growth = record.bytes.length - (old?.bytes.length ?? 0);
    const isOver = (growth > 0 && this.#bytes + growth > MAX_BYTES) || (!old && this.records.size >= MAX_RECORDS);
    if (isOver && !record.content) {
      this.#router.explain(`the link-state database is full: it holds ${MAX_RECORDS} records or 16 MiB`);
      return false;
    }
    this.#bytes += growth;
    this.records.set(record.key, record);
    if (!old) this.#grownAt = performance.now();
    if (old?.content && !record.content) this.#origination.soon();
    else if (!record.content && this.#keeper.isOursAndLive(record)) this.#origination.soon();
    this.#routing.soon();
    return true;
  }

  remove(record: R): void {
    if (this.records.delete(record.key)) this.#bytes -= record.bytes.length;
  }

  /** It is called once a second, with each record. */
  refreshIfDue(record: R): void {
    if (this.#isStale(record) && record.content) this.#origination.soon();
  }

  retireAll(): void {
    for (const record of [...this.records.values()])
      if (this.#keeper.isOursAndLive(record)) this.#keeper.retire(record);
  }

  #isStale({ since }: R): boolean {
    return performance.now() - since >= this.#keeper.refreshMs;
  }

  /** A record that an earlier run left behind is overtaken or retired here too. */
  #originate(): boolean {
    const keeper = this.#keeper;
    const wanted = keeper.wanted();
    const unwanted = [...this.records.values()].filter((one) => keeper.isOursAndLive(one) && !wanted.has(one.key));
    const due = [...wanted].filter(([key, content]) => {
      const last = this.records.get(key);
      return !last?.content?.equals(content) || this.#isStale(last);
    });
    for (const [key, content] of due) keeper.originate(key, content, this.records.get(key));
    for (const record of unwanted) keeper.retire(record);
    return due.length + unwanted.length > 0;
  }
}
