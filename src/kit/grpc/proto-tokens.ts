import type { RunError } from '../../base/errors.ts';
import { lineAt, type Source, sourceFault } from '../../base/source.ts';
import { clip } from '../../base/text.ts';

const SPACE = /(?:\s+|\/\/[^\n]*|\/\*[\s\S]*?\*\/)/y;
const TOKEN = /\.?[a-z_]\w*(?:\.[a-z_]\w*)*|\.?\d(?:e[+-]|[\w.])*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\S/iy;
const CLOSERS: Record<string, string> = { '{': '}', '(': ')', '[': ']' };

/** Reads the text of a .proto file a token at a time. */
export class Tokens {
  /** Where the token that was taken last starts. */
  offset = 0;
  #source: Source;
  #at = 0;
  #next: string | undefined;

  constructor(source: Source) {
    this.#source = source;
    this.#advance();
  }

  /** Undefined at the end. */
  get next(): string | undefined {
    return this.#next;
  }

  fault(problem: string, offset: number = this.offset): RunError {
    return sourceFault(this.#source, lineAt(this.#source, offset), problem);
  }

  takes(token: string): boolean {
    if (this.#next !== token) return false;
    this.#advance();
    return true;
  }

  /** `what` completes "expected ...". */
  take(pattern: RegExp, what: string): string {
    const token = this.#next;
    if (token === undefined) throw this.fault(`the file ends where ${what} is due`);
    if (!pattern.test(token))
      throw this.fault(`expected ${what}, not ${clip(token, 40)}`, what === ';' ? this.offset : this.#at);
    this.#advance();
    return token;
  }

  expect(token: string): void {
    if (!this.takes(token)) this.take(/(?!)/, token);
  }

  name(): string {
    return this.take(/^[a-z_]\w*$/i, 'a name');
  }

  dottedName(): string {
    return this.take(/^\.?[a-z_]/i, 'a name');
  }

  /** Texts that follow each other are one. */
  text(): string {
    let text = this.#quoted();
    while (/^["']./.test(this.#next ?? '')) text += this.#quoted();
    return text;
  }

  #quoted(): string {
    return this.take(/^["']./, 'text in quotes')
      .slice(1, -1)
      .replace(/\\(["'\\])/g, '$1');
  }

  integer(): number {
    const sign = this.takes('-') ? -1 : 1;
    return sign * Number(this.take(/^(?:0x[\da-f]+|\d+)$/i, 'a whole number').replace(/^0(?=[0-7]+$)/, '0o'));
  }

  /** Passes over one token, or over brackets and all that they hold. It gives the first token. */
  skip(): string {
    const first = this.take(/^[^})\]]/, 'a value');
    const open = Object.hasOwn(CLOSERS, first) ? [CLOSERS[first]] : [];
    while (open.length > 0) {
      const token = this.take(/^/, String(open.at(-1)));
      if (token === open.at(-1)) open.pop();
      else if (Object.hasOwn(CLOSERS, token)) open.push(CLOSERS[token]);
    }
    return first;
  }

  #advance(): void {
    const { text } = this.#source;
    this.offset = this.#at;
    this.#at += this.#next?.length ?? 0;
    for (SPACE.lastIndex = this.#at; SPACE.test(text); ) this.#at = SPACE.lastIndex;
    TOKEN.lastIndex = this.#at;
    this.#next = TOKEN.exec(text)?.[0];
  }
}
