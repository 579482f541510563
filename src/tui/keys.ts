// A terminal's input as keys. It knows xterm's and kitty's ways to report Shift+Enter, and bracketed paste.

/** A name is such as `enter`, `ctrl+a` or `alt+left`. */
export type Key = { name: string } | { text: string } | { cursorRow: number };

export const MAX_INPUT_LENGTH = 256_000;
const ESC = '\x1b';
const PASTE_START = `${ESC}[200~`;
const PASTE_END = `${ESC}[201~`;
/** What follows ESC in a whole sequence, and in the start of one. */
const SEQUENCE = /^(?:\[([0-?]{0,32})[ -/]{0,2}([@-~])|O([A-Z]))/;
const UNFINISHED = /^(?:\[[0-?]{0,32}|O)?$/;
const BY_LETTER: Record<string, string> = { A: 'up', B: 'down', C: 'right', D: 'left', H: 'home', F: 'end', Z: 'tab' };
const BY_NUMBER: Record<string, string> = { 1: 'home', 3: 'delete', 4: 'end', 7: 'home', 8: 'end' };
const BY_CODE: Record<number, string> = {
  8: 'backspace',
  9: 'tab',
  13: 'enter',
  27: 'escape',
  127: 'backspace',
  57414: 'enter',
};
const [SHIFT, ALT, CTRL] = [1, 2, 4];

function named(name: string | undefined, modifiers: number): Key[] {
  const held = `${modifiers & CTRL ? 'ctrl+' : ''}${modifiers & ALT ? 'alt+' : ''}${modifiers & SHIFT ? 'shift+' : ''}`;
  return name ? [{ name: held + name }] : [];
}

function ofCode(code: number, modifiers: number): Key[] {
  if (BY_CODE[code]) return named(BY_CODE[code], modifiers);
  if (code < 32) return named(String.fromCharCode(code + 96), modifiers | CTRL);
  // kitty puts its function keys in the private use area.
  if (!(code <= 0x10ffff) || (code >= 0xe000 && code <= 0xf8ff)) return [];
  const character = String.fromCodePoint(code);
  return modifiers & (ALT | CTRL) ? named(character.toLowerCase(), modifiers & ~SHIFT) : [{ text: character }];
}

function ofSequence(parameters: string, final: string): Key[] {
  const [first = 1, second = 1, third = 0] = parameters.split(';').map((part) => Number.parseInt(part, 10) || 1);
  if (final === 'R') return [{ cursorRow: first }];
  if (final === 'u') return ofCode(first, second - 1);
  if (final === '~' && first === 27) return ofCode(third, second - 1);
  return named(final === '~' ? BY_NUMBER[first] : BY_LETTER[final], second - 1);
}

/** Pasted text keeps its lines and tabs, and no other control character. */
function cleaned(pasted: string): string {
  return pasted.replace(/\r\n?/g, '\n').replace(/[^\P{Cc}\n\t]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, '');
}

export class KeyDecoder {
  #held = '';
  #paste: string | undefined;

  /** It holds an ESC that may be the key, or the start of a sequence. After a pause, call `flush`. */
  get isUnsure(): boolean {
    return this.#paste === undefined && this.#held !== '';
  }

  get isPasting(): boolean {
    return this.#paste !== undefined;
  }

  /** Gives up waiting: for the rest of a sequence, or for the end of a paste. */
  flush(): Key[] {
    if (this.isPasting) return this.decode(PASTE_END);
    const isEscape = this.#held === ESC;
    this.#held = '';
    return isEscape ? [{ name: 'escape' }] : [];
  }

  decode(input: string): Key[] {
    const keys: Key[] = [];
    let rest = this.#held + input;
    while (rest) {
      const used = this.#paste === undefined ? this.#takeKey(rest, keys) : this.#takePaste(rest, keys);
      if (used === 0) break;
      rest = rest.slice(used);
    }
    this.#held = rest;
    return keys;
  }

  /** Gives how much of `input` it has used. */
  #takeKey(input: string, keys: Key[]): number {
    const text = /^\P{Cc}+/u.exec(input)?.[0];
    if (text) keys.push({ text: cleaned(text) });
    if (text) return text.length;
    if (input.startsWith(PASTE_START)) {
      this.#paste = '';
      return PASTE_START.length;
    }
    if (input[0] !== ESC || input[1] === ESC) {
      if (input.charCodeAt(0) < 128) keys.push(...ofCode(input.charCodeAt(0), 0));
      return 1;
    }
    const tail = input.slice(1, 40);
    if (UNFINISHED.test(tail)) return 0;
    const [sequence, parameters = '', final, letter] = SEQUENCE.exec(tail) ?? [];
    keys.push(...(sequence ? ofSequence(parameters, String(final ?? letter)) : ofCode(tail.charCodeAt(0), ALT)));
    return 1 + (sequence?.length ?? 1);
  }

  #takePaste(input: string, keys: Key[]): number {
    const end = input.indexOf(PASTE_END);
    // The end marker may be split between two reads.
    const length = end < 0 ? Math.max(0, input.length - PASTE_END.length) : end;
    this.#paste = (this.#paste + input.slice(0, length)).slice(0, MAX_INPUT_LENGTH + 1);
    if (end < 0) return length;
    keys.push({ text: this.#paste.length > MAX_INPUT_LENGTH ? this.#paste : cleaned(this.#paste) });
    this.#paste = undefined;
    return end + PASTE_END.length;
  }
}
