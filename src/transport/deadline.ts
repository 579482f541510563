/** A timeout that is cheap to move, since a busy connection moves it with every message. */
export class Deadline {
  #expire: () => void;
  #due = Infinity;
  #timer: NodeJS.Timeout | undefined;
  #timerDue = Infinity;
  #isCancelled = false;

  constructor(expire: () => void) {
    this.#expire = expire;
  }

  get armed(): boolean {
    return this.#due !== Infinity;
  }

  arm(milliseconds: number): void {
    if (this.#isCancelled) return;
    this.#due = performance.now() + milliseconds;
    if (this.#due < this.#timerDue) this.#schedule();
  }

  /** Stops the clock. The timer stays, to be reused by the next `arm`. */
  hold(): void {
    this.#due = Infinity;
  }

  /** For good: it cannot be armed again. */
  cancel(): void {
    this.#isCancelled = true;
    clearTimeout(this.#timer);
    this.#due = this.#timerDue = Infinity;
  }

  #schedule(): void {
    clearTimeout(this.#timer);
    this.#timerDue = this.#due;
    this.#timer = setTimeout(() => this.#check(), Math.ceil(this.#due - performance.now())).unref();
  }

  #check(): void {
    this.#timerDue = Infinity;
    if (!this.armed) return;
    if (this.#due > performance.now()) {
      this.#schedule();
      return;
    }
    this.hold();
    this.#expire();
  }
}
