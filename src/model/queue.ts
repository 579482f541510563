import { ModelError } from './backend.ts';

export interface QueueLimits {
  maxConcurrent: number;
  /** 0 lifts the limit. */
  maxQueued: number;
  /** 0 lifts the limit. */
  queueTimeoutSecs: number;
}

/** Ends a wait: with a place, or with an error. */
type Leave = (error?: unknown) => void;

/** Lets a few model calls run at once, and a bounded number wait. Callers take turns, so that none starves the others. */
export class CallQueue {
  #limits: QueueLimits;
  #running = 0;
  #queued = 0;
  /** Each caller's line, with the one whose turn is next at the front. */
  #lines = new Map<string, Leave[]>();

  constructor(limits: QueueLimits) {
    this.#limits = limits;
  }

  get load(): { running: number; queued: number } {
    return { running: this.#running, queued: this.#queued };
  }

  async run<T>(signal: AbortSignal, call: () => Promise<T>, caller = ''): Promise<T> {
    signal.throwIfAborted();
    if (this.#running < this.#limits.maxConcurrent) this.#running++;
    else await this.#waitForPlace(signal, caller);
    try {
      return await call();
    } finally {
      this.#passOn();
    }
  }

  /** The place passes straight to the next in line, so that a newcomer cannot take it. */
  #passOn(): void {
    const [next] = this.#lines;
    if (!next) {
      this.#running--;
      return;
    }
    this.#lines.delete(next[0]);
    this.#lines.set(...next);
    next[1][0]?.();
  }

  /** In a full queue, the caller with the most calls gives up its last. */
  #makeRoomFor(caller: string): void {
    const full = new ModelError(
      'overloaded',
      `${this.#limits.maxQueued} calls already wait for the model. Raise --llm-max-queued.`,
    );
    const longest = [...this.#lines.values()].reduce((a, b) => (b.length > a.length ? b : a), []);
    if (longest.length <= (this.#lines.get(caller)?.length ?? 0) + 1) throw full;
    longest.at(-1)?.(full);
  }

  #waitForPlace(signal: AbortSignal, caller: string): Promise<void> {
    const { maxQueued, queueTimeoutSecs } = this.#limits;
    if (maxQueued > 0 && this.#queued >= maxQueued) this.#makeRoomFor(caller);
    const line = this.#lines.get(caller) ?? [];
    this.#lines.set(caller, line);
    return new Promise((resolve, reject) => {
      const leave: Leave = (error) => {
        line.splice(line.indexOf(leave), 1);
        if (line.length === 0) this.#lines.delete(caller);
        this.#queued--;
        clearTimeout(timer);
        signal.removeEventListener('abort', abort);
        if (error) reject(error);
        else resolve();
      };
      const abort = (): void => leave(signal.reason);
      const expire = (): void =>
        leave(new ModelError('overloaded', `The model was busy for ${queueTimeoutSecs} s. Raise --llm-queue-timeout.`));
      const timer = queueTimeoutSecs > 0 ? setTimeout(expire, queueTimeoutSecs * 1000) : undefined;
      signal.addEventListener('abort', abort);
      line.push(leave);
      this.#queued++;
    });
  }
}
