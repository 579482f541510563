import { appendFileSync, chmodSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { codeOf } from '../base/errors.ts';
import { fileProblem } from '../base/files.ts';
import { printable } from '../base/text.ts';

const MAX_ENTRIES = 1000;
const MAX_ENTRY_LENGTH = 8000;
const MAX_FILE_BYTES = 64_000_000;
/** Stands for a line break in an entry. It cannot be typed, so no text needs escaping. */
const BREAK = '\u2028';
/** It may hold passwords. */
const PRIVATE = { mode: 0o600 };

/** What was entered before, in this run and in earlier ones: one entry a line, in ~/.netget_history. */
export class History {
  #path = join(homedir(), '.netget_history');
  #entries: string[] = [];
  /** How far back the operator has walked, and what they had typed before. */
  #back = 0;
  #draft = '';
  #warn: ((message: string) => void) | undefined;

  constructor(warn: (message: string) => void) {
    this.#warn = warn;
    this.#withFile(() => {
      const found = statSync(this.#path);
      if (!found.isFile() || found.size > MAX_FILE_BYTES) throw new Error('it is not a history file');
      if (found.mode & 0o077) chmodSync(this.#path, PRIVATE.mode);
      const lines = readFileSync(this.#path, 'utf8').split(/\r?\n/).filter(Boolean);
      const kept = lines.slice(-MAX_ENTRIES);
      this.#entries = kept.map((line) => printable(line.replaceAll(BREAK, '\n')));
      if (lines.length > 2 * MAX_ENTRIES) writeFileSync(this.#path, `${kept.join('\n')}\n`, PRIVATE);
    });
  }

  /** As in a shell, an entry that starts with a space is not written down. */
  add(entry: string): void {
    this.#back = 0;
    if (entry === this.#entries.at(-1)) return;
    this.#entries = [...this.#entries, entry].slice(-MAX_ENTRIES);
    if (entry.startsWith(' ') || entry.length > MAX_ENTRY_LENGTH) return;
    this.#withFile(() => appendFileSync(this.#path, `${entry.replaceAll('\n', BREAK)}\n`, PRIVATE));
  }

  /** The entry `steps` further back. Undefined past either end. */
  walk(steps: number, typed: string): string | undefined {
    const back = this.#back + steps;
    if (back < 0 || back > this.#entries.length) return undefined;
    if (this.#back === 0) this.#draft = typed;
    this.#back = back;
    return back === 0 ? this.#draft : this.#entries.at(-back);
  }

  rewind(): void {
    this.#back = 0;
  }

  /** After one failure the file is left alone. */
  #withFile(work: () => void): void {
    try {
      if (this.#warn) work();
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return;
      this.#warn?.(`The history is not kept in ${this.#path}: ${fileProblem(error)}.`);
      this.#warn = undefined;
    }
  }
}
