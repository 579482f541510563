import { RunError } from '../base/errors.ts';
import { LineFile } from '../base/line-file.ts';
import { Log, type MessageLevel } from '../base/log.ts';
import { formatSize, printable } from '../base/text.ts';
import type { Door } from '../desk/desk.ts';
import type { Flags } from './flags.ts';

const PREFIXES: Partial<Record<MessageLevel, string>> = { error: 'error: ', warn: 'warning: ' };
const MAX_UNWRITTEN_BYTES = 16 * 1024 * 1024;
const LOG_ROTATION = { maxBytes: 100_000_000, keep: 1 };
const BAR_WIDTH = 24;

/** The operator's terminal: status on stderr, and only what was asked for on stdout, unless a front door takes over. */
export class Console {
  readonly log: Log;
  door: Door = {};
  #flags: Flags;
  #signal: AbortSignal;
  #file: LineFile | undefined;
  #progress = '';
  #midLine = false;
  #heldReturn = '';

  constructor(flags: Flags, signal: AbortSignal) {
    this.#flags = flags;
    this.#signal = signal;
    this.log = new Log(flags.logLevel ?? (flags.debug ? 'debug' : 'info'), (level, line, isTraffic) => {
      if (!this.door.showLog?.(level, line, isTraffic)) this.#status(`${PREFIXES[level] ?? ''}${line}\n`);
      this.#file?.write(`${new Date().toISOString()} ${level} ${line}`);
    });
    if (flags.debug)
      this.#file = new LineFile('netget.log', (message) => this.log.error(message), { rotation: LOG_ROTATION });
  }

  /** Prints a peer's text, which may end anywhere, even between a CR and its LF. */
  print(text: string): void {
    if (this.door.print) return void this.door.print(text);
    const whole = this.#heldReturn + text;
    this.#heldReturn = whole.endsWith('\r') ? '\r' : '';
    const safe = printable(this.#heldReturn ? whole.slice(0, -1) : whole);
    if (safe) this.#midLine = !safe.endsWith('\n');
    process.stdout.write(safe);
  }

  async consent(what: string): Promise<void> {
    if (this.door.consent) return this.door.consent(what);
    if (this.#flags.yes) return;
    const other = 'or use a model that runs elsewhere with --ollama-url or --openai-url';
    const agreed = await this.confirm(`Download ${what}?`);
    if (agreed === undefined) throw new RunError(`A model is needed. Pass --yes to download ${what}, ${other}.`);
    if (!agreed) throw new RunError(`Nothing was downloaded. Agree next time, ${other}.`);
  }

  /** Asks at the terminal. Undefined when there is none to ask at. */
  async confirm(question: string): Promise<boolean | undefined> {
    if (this.door.confirm) return this.door.confirm(question);
    const { nonInteractive, followUp } = this.#flags;
    if (nonInteractive || followUp?.includes('-') || !process.stdin.isTTY || !process.stderr.isTTY) return undefined;
    const { createInterface } = await import('node:readline/promises');
    const terminal = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
    const ended = new Promise<string>((resolve) => terminal.once('close', () => resolve('')));
    try {
      const reply = await Promise.race([terminal.question(`${question} [y/N] `, { signal: this.#signal }), ended]);
      return /^y(es)?$/i.test(reply.trim());
    } finally {
      terminal.close();
    }
  }

  /** A bar on a terminal, and a line for each tenth anywhere else. */
  progress(task: string, done: number, total: number): void {
    if (this.door.progress) return void this.door.progress(task, done, total);
    const share = Math.min(done / total, 1);
    const step = `${task} ${Math.floor(share * (process.stderr.isTTY ? 200 : 10))}`;
    if (step === this.#progress || !this.log.shows('info')) return;
    this.#progress = step;
    const bar = '#'.repeat(Math.floor(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '-');
    const line = `${task} [${bar}] ${Math.floor(share * 100)}% of ${formatSize(total)}`;
    this.#status(process.stderr.isTTY ? line + (share === 1 ? '\n' : '') : `${line}\n`);
  }

  async close(): Promise<void> {
    if (this.#midLine) process.stdout.write('\n');
    this.log.flush();
    await this.#file?.close();
  }

  #status(text: string): void {
    if (process.stderr.writableLength > MAX_UNWRITTEN_BYTES) return;
    const onTerminal = process.stderr.isTTY;
    const breaks = onTerminal && this.#midLine && process.stdout.isTTY;
    if (breaks) this.#midLine = false;
    process.stderr.write((breaks ? '\n' : onTerminal && this.#progress ? '\r\x1b[K' : '') + text);
  }
}
