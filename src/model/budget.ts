import { ModelError } from './backend.ts';

export function windowSpent(limit: number, windowSecs: number): ModelError {
  return new ModelError(
    'over_budget',
    `The budget of ${limit} tokens in ${windowSecs} s is spent. Wait, or raise --llm-token-limit.`,
  );
}

/** Tokens spent in a sliding window. A call's cost is known only afterwards, so the last one may overshoot. */
export class TokenBudget {
  #limit: number;
  #windowSecs: number;
  #now: () => number;
  #spent: { at: number; tokens: number }[] = [];
  #total = 0;

  /** A limit of 0 means no budget. */
  constructor(limit: number, windowSecs: number, now: () => number = () => performance.now()) {
    this.#limit = limit;
    this.#windowSecs = windowSecs;
    this.#now = now;
  }

  check(): void {
    if (this.#limit === 0) return;
    const start = this.#now() - this.#windowSecs * 1000;
    while (this.#spent[0] && this.#spent[0].at <= start) this.#total -= this.#spent.shift()?.tokens ?? 0;
    if (this.#total >= this.#limit) throw windowSpent(this.#limit, this.#windowSecs);
  }

  spend(tokens: number): void {
    if (this.#limit === 0) return;
    this.#spent.push({ at: this.#now(), tokens });
    this.#total += tokens;
  }
}
