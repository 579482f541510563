import { ModelError } from './backend.ts';

export interface QueueLimits {
  maxConcurrent: number;
  /** 0 lifts the limit. */
  maxQueued: number;
  /** 0 lifts the limit. */
  queueTimeoutSecs: number;
}

/** Lets a few model calls run at once, and a bounded number wait in order. */
export class CallQueue {
  #limits: QueueLimits;
  #running = 0;
  #waiting = new Set<() => void>();

  constructor(limits: QueueLimits) {
    this.#limits = limits;
  }

  get load(): { running: number; queued: number } {
    return { running: this.#running, queued: this.#waiting.size };
  }

  async run<T>(signal: AbortSignal, call: () => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    if (this.#running < this.#limits.maxConcurrent) this.#running++;
    else await this.#waitForPlace(signal);
    try {
      return await call();
    } finally {
      // The place passes straight to the next in line, so that a newcomer cannot take it.
      const [next] = this.#waiting;
      if (next) next();
      else this.#running--;
    }
  }

  #waitForPlace(signal: AbortSignal): Promise<void> {
    const { maxQueued, queueTimeoutSecs } = this.#limits;
    if (maxQueued > 0 && this.#waiting.size >= maxQueued) {
      throw new ModelError('overloaded', `${maxQueued} calls already wait for the model. Raise --llm-max-queued.`);
    }
    return new Promise((resolve, reject) => {
      const leave = (error?: unknown): void => {
        this.#waiting.delete(admit);
        clearTimeout(timer);
        signal.removeEventListener('abort', abort);
        if (error) reject(error);
        else resolve();
      };
      const admit = (): void => leave();
      const abort = (): void => leave(signal.reason);
      const expire = (): void =>
        leave(new ModelError('overloaded', `The model was busy for ${queueTimeoutSecs} s. Raise --llm-queue-timeout.`));
      const timer = queueTimeoutSecs > 0 ? setTimeout(expire, queueTimeoutSecs * 1000) : undefined;
      signal.addEventListener('abort', abort);
      this.#waiting.add(admit);
    });
  }
}
