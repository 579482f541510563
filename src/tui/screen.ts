// The terminal: output that rolls into its own scrollback, above a footer that is drawn again in place.
import { writeSync } from 'node:fs';
import { widthOf } from './cells.ts';
import type { Layout } from './editor.ts';
import { type Key, KeyDecoder } from './keys.ts';

const CSI = '\x1b[';
/** Bracketed paste, and xterm's and kitty's reports of modified keys. */
const ENTER = `${CSI}?2004h${CSI}>4;1m${CSI}>1u`;
const LEAVE = `${CSI}<u${CSI}>4m${CSI}?2004l${CSI}?7h${CSI}?25h`;
const WHERE_IS_THE_CURSOR = `${CSI}6n`;
const ESCAPE_WAIT_MS = 40;
/** A paste whose end marker is lost would swallow every key, Ctrl+C too. */
const PASTE_WAIT_MS = 5000;
const MAX_ASKED = 64;
const MAX_PENDING_LENGTH = 2_000_000;

export class Screen {
  #decoder = new KeyDecoder();
  #onKey: (key: Key) => void;
  #escapeTimer: NodeJS.Timeout | undefined;
  #pending: string[] = [];
  #pendingLength = 0;
  #dropped = 0;
  /** The footer as it stands on the terminal, with the blank rows that hold it at the bottom. */
  #drawn: Layout = { lines: [], row: 0, column: 0 };
  #height = 0;
  #lastFrame = '';
  #asksForPlace = true;
  /** For each open question about the cursor: the rows from the footer's top to it, less the output since. */
  #asked: number[] = [];
  #isOpen = false;
  #onData = (input: string): void => {
    clearTimeout(this.#escapeTimer);
    this.#escapeTimer = undefined;
    this.#take(this.#decoder.decode(input));
    if (this.#isOpen && (this.#decoder.isUnsure || this.#decoder.isPasting)) {
      // Timers run before input is read, and the rest of a sequence may be waiting behind a busy turn.
      const timer = setTimeout(
        () => setImmediate(() => timer === this.#escapeTimer && this.#take(this.#decoder.flush())),
        this.#decoder.isPasting ? PASTE_WAIT_MS : ESCAPE_WAIT_MS,
      );
      this.#escapeTimer = timer;
    }
  };
  #onResize = (): void => {
    this.#height = 0;
    this.#asksForPlace = true;
    this.#onKey({ name: 'resize' });
  };
  #onExit = (): void => this.close();

  constructor(onKey: (key: Key) => void) {
    this.#onKey = onKey;
  }

  get columns(): number {
    return process.stdout.columns || 80;
  }

  get rows(): number {
    return process.stdout.rows || 24;
  }

  open(): void {
    this.#isOpen = this.#asksForPlace = true;
    process.on('exit', this.#onExit);
    process.stdout.on('resize', this.#onResize);
    process.stdin.setRawMode(true).setEncoding('utf8').on('data', this.#onData).resume();
    process.stdout.write(ENTER);
  }

  /** Adds lines to the output. They must be safe for a terminal already. */
  write(text: string): void {
    if (this.#pendingLength > MAX_PENDING_LENGTH) this.#dropped++;
    else this.#pending.push(text);
    this.#pendingLength += text.length;
  }

  draw(footer: Layout): void {
    if (!this.#isOpen) return;
    const output = this.#takeOutput();
    const frame = JSON.stringify(footer);
    if (output.length === 0 && frame === this.#lastFrame && !this.#asksForPlace) return;
    // Output fills the blank rows first, so the footer stays where it is.
    const written = output.length > this.rows ? this.rows : output.reduce((rows, line) => rows + this.#rowsOf(line), 0);
    this.#height = Math.min(this.rows, Math.max(footer.lines.length, this.#height - written));
    const blank = Math.max(0, this.#height - footer.lines.length);
    const lines = [...Array<string>(blank).fill(''), ...footer.lines];
    const below = footer.lines.length - 1 - footer.row;
    const parts = [
      `${CSI}?2026h${CSI}?25l`,
      this.#erase(),
      ...output.map((line) => `${line}\r\n`),
      `${CSI}?7l${lines.join('\r\n')}${CSI}?7h`,
      `${below > 0 ? `${CSI}${below}A` : ''}${CSI}${footer.column + 1}G`,
      `${CSI}?25h${CSI}?2026l`,
      this.#asksForPlace ? WHERE_IS_THE_CURSOR : '',
    ];
    process.stdout.write(parts.join(''));
    this.#drawn = { lines, row: footer.row + blank, column: footer.column };
    this.#lastFrame = frame;
    this.#asked = this.#asked.map((rows) => rows - written);
    if (this.#asksForPlace) this.#asked = [...this.#asked.slice(-MAX_ASKED), this.#drawn.row];
    this.#asksForPlace = false;
  }

  /** Leaves the terminal as it was found, with the output on it. It is synchronous, so that it can run at exit. */
  close(): void {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    clearTimeout(this.#escapeTimer);
    process.off('exit', this.#onExit);
    process.stdout.off('resize', this.#onResize);
    const last =
      this.#erase() +
      this.#takeOutput()
        .map((line) => `${line}\r\n`)
        .join('') +
      LEAVE;
    this.#drawn = { lines: [], row: 0, column: 0 };
    this.#height = 0;
    try {
      process.stdin.off('data', this.#onData).pause().setRawMode(false);
      writeSync(process.stdout.fd, last);
    } catch {
      // The terminal has gone, so there is nothing to restore.
    }
  }

  #take(keys: readonly Key[]): void {
    for (const key of keys) {
      if ('cursorRow' in key) this.#sinkFrom(key.cursorRow);
      if (this.#isOpen) this.#onKey(key);
    }
  }

  #sinkFrom(cursorRow: number): void {
    const above = this.#asked.shift();
    if (above === undefined || this.#asked.length > 0 || this.#asksForPlace) return;
    this.#height = above + 1 + this.rows - cursorRow;
    this.#lastFrame = '';
  }

  #takeOutput(): string[] {
    const lines = this.#pending.splice(0).flatMap((text) => text.split('\n'));
    if (this.#dropped > 0) lines.push(`… ${this.#dropped} pieces of output were dropped.`);
    this.#pendingLength = this.#dropped = 0;
    return lines;
  }

  #rowsOf(line: string): number {
    return Math.max(1, Math.ceil(widthOf(line) / this.columns));
  }

  /** A terminal that has narrowed has wrapped the footer's lines, so they are counted at today's width. */
  #erase(): string {
    const { lines, row, column } = this.#drawn;
    const above = lines
      .slice(0, row)
      .reduce((rows, line) => rows + this.#rowsOf(line), Math.floor(column / this.columns));
    // Some terminals take an erase from the top left corner as a reason to move the screen into the scrollback.
    return `\r${above > 0 ? `${CSI}${above}A` : ''}${CSI}K${CSI}C${CSI}J\r`;
  }
}
