import { HandlerFault } from './outcome.ts';

const MAX_WAITING = 4096;
const MAX_WAIT_MS = 30_000;
/** A lane that has been busy with one job for this long no longer holds up the others. */
const STALL_MS = 25;
const SPARE_IDLE_MS = 30_000;

/** A thread or a process that runs one script job at a time. */
export interface Lane {
  readonly alive: boolean;
  /** It takes no job for now, though it has room. */
  readonly isStalled?: boolean;
  close(): Promise<void>;
}

interface Waiter<L> {
  since: number;
  signal: AbortSignal | undefined;
  start(lane: L): void;
  refuse(error: unknown): void;
}

/**
 * Shares lanes among jobs. It opens another, up to `most`, only when all that it has are stalled.
 * A lane that queues jobs itself is given up to `depth` at once.
 */
export class Lanes<L extends Lane> {
  #open: () => L;
  #most: number;
  #depth: number;
  /** How many jobs each lane has, and when it was given the last. */
  #lanes = new Map<L, { jobs: number; since: number }>();
  #waiting: Waiter<L>[] = [];
  #recheck: NodeJS.Timeout | undefined;
  #trim: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(open: () => L, most: number, depth = 1) {
    this.#open = open;
    this.#most = most;
    this.#depth = depth;
  }

  get all(): L[] {
    return [...this.#lanes.keys()];
  }

  /** A job that a lane has given back keeps its place, by saying `since` when it has waited. */
  async use<T>(work: (lane: L) => Promise<T>, signal?: AbortSignal, since: number = performance.now()): Promise<T> {
    if (this.#waiting.length >= MAX_WAITING) throw new HandlerFault('overloaded', `${MAX_WAITING} events wait for it`);
    const lane = await new Promise<L>((start, refuse) => {
      const place = this.#waiting.findLastIndex((other) => other.since <= since) + 1;
      this.#waiting.splice(place, 0, { since, signal, start, refuse });
      this.#dispatch();
    });
    try {
      return await work(lane);
    } finally {
      const load = this.#lanes.get(lane);
      if (load) load.jobs--;
      this.#dispatch();
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#recheck);
    clearTimeout(this.#trim);
    this.#dispatch();
    await Promise.all(this.all.map((lane) => lane.close()));
  }

  #dispatch(): void {
    for (let next = this.#waiting[0]; next; next = this.#waiting[0]) {
      const now = performance.now();
      if (this.#closed || next.signal?.aborted) next.refuse(new HandlerFault('cancelled', 'it was stopped'));
      else if (now - next.since > MAX_WAIT_MS)
        next.refuse(new HandlerFault('overloaded', `it was busy for ${MAX_WAIT_MS / 1000} s`));
      else {
        const lane = this.#free(now);
        if (!lane) break;
        this.#lanes.set(lane, { jobs: (this.#lanes.get(lane)?.jobs ?? 0) + 1, since: now });
        next.start(lane);
      }
      this.#waiting.shift();
    }
    if (this.#waiting.length === 0) return;
    this.#recheck ??= setTimeout(() => {
      this.#recheck = undefined;
      this.#dispatch();
    }, STALL_MS);
  }

  #free(now: number): L | undefined {
    let stalled = true;
    for (const [lane, { jobs, since }] of this.#lanes) {
      if (jobs < this.#depth && lane.alive && !lane.isStalled) return lane;
      if (jobs === 0 && !lane.alive) this.#lanes.delete(lane);
      else stalled &&= lane.isStalled ?? now - since >= STALL_MS;
    }
    if (!stalled || this.#lanes.size >= this.#most) return undefined;
    if (this.#lanes.size > 0) this.#trim ??= setInterval(() => this.#closeSpares(), SPARE_IDLE_MS).unref();
    return this.#open();
  }

  #closeSpares(): void {
    const free = this.all.filter((lane) => this.#lanes.get(lane)?.jobs === 0);
    for (const lane of free.slice(1)) {
      this.#lanes.delete(lane);
      void lane.close();
    }
  }
}
