import { PeerFault } from '../../wire/fault.ts';

export const WINDOW = 2048;

/** Takes each counter once, in any order, unless it is 2048 or more behind the highest (RFC 4303, section 3.4.3). */
export class ReplayWindow {
  #highest = -1;
  /** Bit n stands for the counter that is n below the highest. */
  #seen = 0n;

  /** Call it only for a packet that is authentic, or a forger could move the window. */
  take(counter: number): void {
    const behind = this.#highest - counter;
    if (behind >= WINDOW || !Number.isSafeInteger(counter))
      throw new PeerFault('a packet is outside the replay window');
    if (behind < 0) {
      this.#seen = BigInt.asUintN(WINDOW, this.#seen << BigInt(Math.min(-behind, WINDOW))) | 1n;
      this.#highest = counter;
      return;
    }
    const bit = 1n << BigInt(behind);
    if (this.#seen & bit) throw new PeerFault('a packet is a replay');
    this.#seen |= bit;
  }
}
