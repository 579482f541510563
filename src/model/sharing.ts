// One reply for identical questions: those that are open at once, and those that come while it is kept.
import { unlessAborted } from '../base/maybe-async.ts';
import type { CallLimits } from './options.ts';

const MAX_KEPT = 10_000;
const MAX_KEPT_LENGTH = 32 * 1024 * 1024;

interface Call {
  reply: Promise<string>;
  askers: number;
  abandoned: AbortController;
}

export class Sharing {
  #limits: CallLimits;
  #open = new Map<string, Call>();
  #kept = new Map<string, { reply: string; until: number }>();
  #keptLength = 0;

  constructor(limits: CallLimits) {
    this.#limits = limits;
  }

  /** `call` runs unless a reply is kept or on its way. It is cancelled when the last who waits for it has gone. */
  async reply(key: string, signal: AbortSignal, call: (signal: AbortSignal) => Promise<string>): Promise<string> {
    signal.throwIfAborted();
    const open = this.#open.get(key) ?? this.#begin(key, call);
    open.askers++;
    try {
      return await unlessAborted(open.reply, signal);
    } finally {
      if (--open.askers === 0) {
        this.#open.delete(key);
        if (signal.aborted) open.abandoned.abort(signal.reason);
      }
    }
  }

  #begin(key: string, call: (signal: AbortSignal) => Promise<string>): Call {
    const { cacheSecs = 0, shared } = this.#limits;
    const abandoned = new AbortController();
    const fetch = async (): Promise<string> => {
      const kept = this.#kept.get(key);
      const known = cacheSecs > 0 && (kept && kept.until > performance.now() ? kept.reply : await shared?.recall(key));
      if (known) return known;
      const reply = await call(abandoned.signal);
      if (cacheSecs > 0 && !(await shared?.keep(key, reply, cacheSecs))) this.#keep(key, reply, cacheSecs);
      return reply;
    };
    const open = { reply: fetch(), askers: 0, abandoned };
    this.#open.set(key, open);
    return open;
  }

  #keep(key: string, reply: string, secs: number): void {
    const now = performance.now();
    this.#forget(key);
    this.#kept.set(key, { reply, until: now + secs * 1000 });
    this.#keptLength += reply.length;
    for (const [oldest, { until }] of this.#kept) {
      if (until > now && this.#kept.size <= MAX_KEPT && this.#keptLength <= MAX_KEPT_LENGTH) break;
      this.#forget(oldest);
    }
  }

  #forget(key: string): void {
    this.#keptLength -= this.#kept.get(key)?.reply.length ?? 0;
    this.#kept.delete(key);
  }
}
