import type { Key } from './keys.ts';

/** Keys that come this soon after a question were meant for the input. */
const GRACE_MS = 400;

/** Yes-or-no questions, asked one at a time. The input keeps its text meanwhile. */
export class Questions {
  #show: (text: string) => void;
  #waiting: { text: string; settle(isYes: boolean): void }[] = [];
  #deafUntil = 0;
  #lastKeyAt = -Infinity;

  constructor(show: (text: string) => void) {
    this.#show = show;
  }

  get isOpen(): boolean {
    return this.#waiting.length > 0;
  }

  ask(text: string): Promise<boolean> {
    return new Promise((settle) => {
      if (this.#waiting.push({ text, settle }) === 1) this.#pose();
    });
  }

  /** Whether the key was an answer. Someone who is typing when a question comes goes on typing until they pause. */
  take(key: Key): boolean {
    const now = performance.now();
    const pressed = 'text' in key ? key.text.toLowerCase() : 'name' in key ? key.name : '';
    this.#lastKeyAt = pressed === 'enter' ? -Infinity : now;
    if (!this.isOpen) return false;
    if (now < this.#deafUntil) {
      this.#deafUntil = now + GRACE_MS;
      return false;
    }
    if (!['y', 'n', 'enter', 'escape', 'ctrl+c'].includes(pressed)) return true;
    this.#show(pressed === 'y' ? 'Yes.' : 'No.');
    this.#waiting.shift()?.settle(pressed === 'y');
    this.#lastKeyAt = -Infinity;
    if (this.isOpen) this.#pose();
    return true;
  }

  refuseAll(): void {
    for (const { settle } of this.#waiting.splice(0)) settle(false);
  }

  #pose(): void {
    this.#deafUntil = this.#lastKeyAt + GRACE_MS;
    this.#show(`${this.#waiting[0]?.text} [y/N]`);
  }
}
