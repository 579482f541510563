import type { MaybeAsync } from '../../../base/maybe-async.ts';

/**
 * For datagrams that a peer sends again while the first still waits for its answer. Work for one key runs one piece at
 * a time, and of the pieces that come meanwhile only the last is kept.
 */
export class LatestOnly {
  #next = new Map<string, (() => MaybeAsync<void>) | undefined>();

  run(key: string, work: () => MaybeAsync<void>): MaybeAsync<void> {
    if (this.#next.has(key)) return void this.#next.set(key, work);
    const result = work();
    if (!result) return;
    this.#next.set(key, undefined);
    return result.finally(() => {
      const next = this.#next.get(key);
      this.#next.delete(key);
      return next && this.run(key, next);
    });
  }
}
