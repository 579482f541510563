import type { Key } from './keys.ts';

/** Keys that come this soon after a question were meant for the input. */
const GRACE_MS = 400;
/** How long after an answer's first letter its next key may come. */
const REST_MS = 1500;

function isNamed(key: Key, ...names: string[]): boolean {
  return 'name' in key && names.includes(key.name);
}

/** Yes-or-no questions, asked one at a time. The input keeps its text meanwhile. */
export class Questions {
  #show: (text: string) => void;
  #waiting: { text: string; settle(isYes: boolean): void }[] = [];
  #deafUntil = 0;
  #lastKeyAt = -Infinity;
  /** The letters that may follow an answer, as "es" follows y. They and Enter belong to the answer. */
  #rest: { letters: string; until: number } | undefined;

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
    const rest = this.#rest && now < this.#rest.until ? this.#rest.letters : undefined;
    const goesOn = 'text' in key && rest?.startsWith(pressed);
    this.#rest = goesOn ? { letters: String(rest).slice(pressed.length), until: now + REST_MS } : undefined;
    if (goesOn || (rest !== undefined && isNamed(key, 'enter'))) return true;
    this.#lastKeyAt = pressed === 'enter' ? -Infinity : now;
    if (!this.isOpen) return false;
    if (now < this.#deafUntil) {
      this.#deafUntil = now + GRACE_MS;
      return false;
    }
    const word = 'text' in key && pressed ? ['yes', 'no'].find((one) => one.startsWith(pressed)) : undefined;
    if (!word && !isNamed(key, 'enter', 'escape', 'ctrl+c')) return true;
    this.#rest = word ? { letters: word.slice(pressed.length), until: now + REST_MS } : undefined;
    this.#show(word === 'yes' ? 'Yes.' : 'No.');
    this.#waiting.shift()?.settle(word === 'yes');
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
