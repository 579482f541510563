/** Rules answer without a promise, which keeps the hot path off the microtask queue. */
export type MaybeAsync<T> = T | Promise<T>;

export function after<T, U>(value: MaybeAsync<T>, next: (value: T) => MaybeAsync<U>): MaybeAsync<U> {
  return value instanceof Promise ? value.then(next) : next(value);
}

/** Runs work one piece at a time, in order, and at once when nothing is waiting. */
export class Turns {
  #tail: Promise<unknown> | undefined;
  #waiting = 0;

  /** How many pieces are running or queued. */
  get waiting(): number {
    return this.#waiting;
  }

  take<T>(work: () => MaybeAsync<T>): MaybeAsync<T> {
    const result = this.#tail ? this.#tail.then(work) : work();
    if (!(result instanceof Promise)) return result;
    const done = (): void => {
      if (--this.#waiting === 0) this.#tail = undefined;
    };
    this.#waiting++;
    this.#tail = result.then(done, done);
    return result;
  }

  async idle(): Promise<void> {
    while (this.#tail) await this.#tail;
  }
}

/** Those who wait for some state to change. Each looks at it again when woken. */
export class Sleepers {
  #waiting: (() => void)[] = [];

  sleep(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  wake(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}

/** Settles as `promise` does, or rejects with the signal's reason as soon as it aborts. */
export function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort, { once: true });
    promise.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/** Gives `work` a signal that follows `parent`, and that aborts with `late` after a time. Its reason is what is thrown. */
export async function withTimeout<T>(
  milliseconds: number,
  late: Error,
  parent: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  parent.throwIfAborted();
  const controller = new AbortController();
  const follow = (): void => controller.abort(parent.reason);
  const timer = setTimeout(() => controller.abort(late), milliseconds);
  parent.addEventListener('abort', follow);
  try {
    return await work(controller.signal);
  } catch (error) {
    controller.signal.throwIfAborted();
    throw error;
  } finally {
    clearTimeout(timer);
    parent.removeEventListener('abort', follow);
  }
}

/** What `promise` gives, or undefined if it has not settled in time. The work goes on. */
export function ifSoon<T>(promise: Promise<T>, milliseconds: number): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), milliseconds).unref();
    promise.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
