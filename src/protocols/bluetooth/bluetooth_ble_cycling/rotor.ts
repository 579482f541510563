const TICKS_A_SECOND = 1024;

/** A wheel or a crank. A sensor reports its whole turns and the time of the last, and the central works out the rate. */
export class Rotor {
  turns = 0;
  #range: number;
  #partTurn = 0;
  #turnsASecond = 0;
  #seenAt = 0;
  #turnedAt = 0;

  /** The count wraps at `range`. */
  constructor(range: number) {
    this.#range = range;
  }

  /** When the last whole turn ended, on a clock that wraps after 64 s. */
  get lastTurnSecs(): number {
    return (Math.round(this.#turnedAt * TICKS_A_SECOND) % 2 ** 16) / TICKS_A_SECOND;
  }

  /** Turns at the earlier rate until `nowSecs`, and at this one from then on. */
  advance(nowSecs: number, turnsASecond: number): void {
    const gone = this.#partTurn + (nowSecs - this.#seenAt) * this.#turnsASecond;
    this.#partTurn = gone % 1;
    this.turns = (this.turns + Math.floor(gone)) % this.#range;
    if (gone >= 1) this.#turnedAt = nowSecs - this.#partTurn / this.#turnsASecond;
    [this.#seenAt, this.#turnsASecond] = [nowSecs, turnsASecond];
  }
}
