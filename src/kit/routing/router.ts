import type { MaybeAsync } from '../../base/maybe-async.ts';
import { Announced } from './announced.ts';
import { Learned } from './learned.ts';
import { News, type Notice } from './news.ts';
import type { Owner } from './pace.ts';
import type { Neighbor } from './routes.ts';

export const MAX_NEIGHBORS = 128;
const EXPLAIN_AGAIN_MS = 60_000;

export interface TableLimits {
  announced: number;
  learned: number;
}

/** What a protocol's state machine works on. As it stands it is a client's, which takes any neighbour. */
export class Router implements Owner {
  readonly signal: AbortSignal;
  readonly warn: (message: string) => void;
  readonly announced: Announced;
  readonly learned: Learned;
  readonly news: News;
  /** The last thing that it explained. */
  obstacle: string | undefined;
  #explainedAt = new Map<string, number>();

  constructor(owner: Owner, limits: TableLimits, tell: (...notice: Notice) => MaybeAsync<unknown>) {
    this.signal = owner.signal;
    this.warn = (message) => owner.warn(message);
    this.news = new News(this, tell);
    this.announced = new Announced(limits.announced, this.warn);
    this.learned = new Learned(limits.learned, this.news);
  }

  /** A state machine calls this for each hello or update, and drops a neighbour that is no longer admitted. */
  admits(_neighbor: Neighbor): MaybeAsync<boolean> {
    return true;
  }

  up(neighbor: Neighbor): void {
    this.news.ofNeighbor('neighbor_up', neighbor);
  }

  down(neighbor: Neighbor, reason: string): void {
    this.news.ofNeighbor('neighbor_down', { ...neighbor, reason });
  }

  /** Warns of something that every hello would bring up again, once a minute. */
  explain(message: string): void {
    const now = performance.now();
    this.obstacle = message;
    if (now - (this.#explainedAt.get(message) ?? -Infinity) < EXPLAIN_AGAIN_MS) return;
    if (this.#explainedAt.size >= MAX_NEIGHBORS) this.#explainedAt.clear();
    this.#explainedAt.set(message, now);
    this.warn(message);
  }
}

/** A protocol's state machine, as a client's steps need it. */
export interface Speaker {
  /** There is a neighbour, and it has been sent all that we announce. */
  hasTold(): boolean;
  /** Asks the neighbours for their routes, where the protocol can. */
  request?(): void;
  /** The neighbours' routes are all in. */
  hasHeard(): boolean;
  /** Says goodbye, so that neighbours drop our routes at once. */
  stop(): void;
}
