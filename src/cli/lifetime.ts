import type { Client } from '../engine/client.ts';
import type { Engine } from '../engine/engine.ts';
import type { Flags } from './flags.ts';

/** After the last counted event, its reply gets this long to leave. */
const LAST_REPLY_MS = 100;

/** Tells when a headless run is over: a flag's limit is reached, or its instances have ended. */
export class Lifetime {
  readonly limit: Promise<void>;
  #engine: Engine;
  #flags: Flags;
  #reach: () => void = () => {};
  #timer: NodeJS.Timeout | undefined;
  #stopped = new AbortController();

  constructor(engine: Engine, flags: Flags) {
    this.#engine = engine;
    this.#flags = flags;
    this.limit = new Promise((resolve) => {
      this.#reach = resolve;
    });
    let events = 0;
    engine.journal.listen(({ outcome, question }) => {
      // A connection that opens unanswered is no event to the operator.
      const counts = !outcome.ok || outcome.by || !(question.spec.opening || question.spec.housekeeping);
      if (counts && ++events === flags.exitAfterEvents) setTimeout(this.#reach, LAST_REPLY_MS);
    });
  }

  /** Aborts when the run stops. */
  get signal(): AbortSignal {
    return this.#stopped.signal;
  }

  started(): void {
    const { runFor } = this.#flags;
    if (runFor !== undefined) this.#timer = setTimeout(this.#reach, runFor * 1000);
  }

  /** Closes each client once it has nothing left to do, and resolves when no instance is left. */
  async drained(): Promise<void> {
    const { roster, scheduler } = this.#engine;
    // A run that has only global tasks lasts as long as they do.
    if (roster.all.length === 0 && roster.departed.size === 0) await scheduler.whenDone();
    for (const client of roster.clients) void this.#finish(client);
    await roster.whenEmpty();
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#stopped.abort();
  }

  async #finish({ id }: Client): Promise<void> {
    const { roster, scheduler } = this.#engine;
    await scheduler.whenDone(id);
    const client = roster.clients.find((open) => open.id === id);
    await client?.idle();
    if (!client?.listens) await client?.close();
  }
}
