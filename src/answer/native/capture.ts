const TAIL_LENGTH = 4000;

/** What a script wrote to stdout or stderr during one event. */
export class Capture {
  /** The runner's marker has arrived. */
  complete = false;
  /** All of the text, or only its end when `keepsAll` is false. */
  text = '';
  #marker: string;
  #keepsAll: boolean;
  #seam = '';

  constructor(marker: string, keepsAll: boolean) {
    this.#marker = marker;
    this.#keepsAll = keepsAll;
  }

  add(chunk: string): void {
    if (this.complete) return;
    const recent = this.#seam + chunk;
    const at = recent.indexOf(this.#marker);
    this.#seam = recent.slice(-this.#marker.length);
    this.text += chunk;
    this.complete = at >= 0;
    if (this.complete) this.text = this.text.slice(0, at - recent.length);
    if (!this.#keepsAll) this.text = this.text.slice(-TAIL_LENGTH);
  }
}
