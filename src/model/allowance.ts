import { Rates } from '../base/rate.ts';
import { isLoopback } from '../transport/address.ts';
import { ModelError } from './backend.ts';
import { TokenBudget, windowSpent } from './budget.ts';
import type { CallLimits } from './options.ts';

const DEFAULT_PEER_RATE = 60;

/** What may be spent on the model: by one peer in a minute, by all in a window, and by all in the whole run. */
export class Allowance {
  #limits: CallLimits;
  #window: TokenBudget;
  #total = 0;
  #peers: Rates | undefined;

  constructor(limits: CallLimits) {
    const { peerRate = DEFAULT_PEER_RATE } = limits;
    this.#limits = limits;
    this.#window = new TokenBudget(limits.tokenLimit, limits.tokenWindowSecs);
    this.#peers = peerRate > 0 ? new Rates(peerRate / 60, peerRate) : undefined;
  }

  /** A developer's own tests come from loopback, so only a rate that was asked for applies there. */
  chargePeer(peer: string | undefined): void {
    const { peerRate } = this.#limits;
    if (!peer || (peerRate === undefined && isLoopback(peer)) || this.#peers?.allows(peer) !== false) return;
    throw new ModelError(
      'over_budget',
      `${peer} has had its ${peerRate ?? DEFAULT_PEER_RATE} calls a minute. Raise --llm-peer-rate.`,
    );
  }

  /** Where replicas share a budget and it cannot be read, nothing is spent. */
  async check(): Promise<void> {
    const { tokenLimit, tokenWindowSecs, tokenTotal = 0, shared } = this.#limits;
    this.#window.check();
    const spent =
      shared && tokenLimit + tokenTotal > 0
        ? await shared.spent().catch(() => {
            throw new ModelError('unavailable', 'The shared token budget cannot be read, so the model is not asked.');
          })
        : undefined;
    if (spent && tokenLimit > 0 && spent.window >= tokenLimit) throw windowSpent(tokenLimit, tokenWindowSecs);
    if (tokenTotal > 0 && Math.max(this.#total, spent?.total ?? 0) >= tokenTotal) {
      throw new ModelError('over_budget', `The cap of ${tokenTotal} tokens is spent. Raise --llm-token-total.`);
    }
  }

  async spend(tokens: number): Promise<void> {
    this.#window.spend(tokens);
    this.#total += tokens;
    await this.#limits.shared?.spend(tokens);
  }
}
