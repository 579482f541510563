/** Held by one owner at a time, and granted in the order asked. A session waits for one lock at most. */
export class Lock {
  holder: object | undefined;
  #waiting = new Map<object, (granted: boolean) => void>();

  get isIdle(): boolean {
    return this.holder === undefined;
  }

  /** False if the time ran out or `signal` aborted first. */
  async acquire(owner: object, milliseconds: number, signal: AbortSignal): Promise<boolean> {
    if (signal.aborted) return false;
    this.holder ??= owner;
    if (this.holder === owner) return true;
    return new Promise((resolve) => {
      const giveUp = (): void => settle(false);
      const timer = setTimeout(giveUp, milliseconds);
      const settle = (granted: boolean): void => {
        clearTimeout(timer);
        signal.removeEventListener('abort', giveUp);
        this.#waiting.delete(owner);
        resolve(granted);
      };
      signal.addEventListener('abort', giveUp);
      this.#waiting.set(owner, settle);
    });
  }

  release(owner: object): void {
    if (this.holder !== owner) return;
    const [next] = this.#waiting;
    this.holder = next?.[0];
    next?.[1](true);
  }
}
