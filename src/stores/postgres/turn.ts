import { cancelled, type Patience } from './child.ts';
import { SqlError } from './frames.ts';

interface Taker {
  /** Another is waiting. The holder gives the turn up if it can do so without loss. */
  nudge(): void;
}

/** The right to use PGlite's one connection, given in order of asking. Each connection waits once at most. */
export class Turn {
  #holder: Taker | undefined;
  #waiting: { taker: Taker; grant(): void }[] = [];

  get free(): boolean {
    return !this.#holder;
  }

  get wanted(): boolean {
    return this.#waiting.length > 0;
  }

  isHeldBy(taker: Taker): boolean {
    return this.#holder === taker;
  }

  async take(taker: Taker, { timeoutMs, signal }: Patience): Promise<void> {
    if (signal?.aborted) throw cancelled();
    this.#holder ??= taker;
    if (this.#holder === taker) return;
    await new Promise<void>((resolve, reject) => {
      const end = (error?: SqlError): void => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', cancel);
        this.#waiting = this.#waiting.filter((waiter) => waiter.taker !== taker);
        if (error) reject(error);
        else resolve();
      };
      const cancel = (): void => end(cancelled());
      const hint = 'This server runs one transaction at a time, and another connection has one open.';
      const late = (): void => end(new SqlError('55P03', 'canceling statement due to lock timeout', { H: hint }));
      const timer = timeoutMs ? setTimeout(late, timeoutMs) : undefined;
      signal?.addEventListener('abort', cancel);
      this.#waiting.push({ taker, grant: end });
      this.#holder?.nudge();
    });
  }

  release(taker: Taker): void {
    if (this.#holder !== taker) return;
    const [next] = this.#waiting;
    this.#holder = next?.taker;
    next?.grant();
  }
}
