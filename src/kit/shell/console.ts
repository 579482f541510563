// The peer's end of a shell: a terminal, or plain streams.
import { StringDecoder } from 'node:string_decoder';
import { Sleepers, unlessAborted } from '../../base/maybe-async.ts';
import { fromRaw, Input } from '../../stores/shell/streams.ts';
import { type Editing, LineEditor, MAX_LINE_LENGTH } from './line-editor.ts';

const MAX_AHEAD_LENGTH = 64 * 1024;
const MAX_ANNOUNCEMENTS = 64;
/** A key can ask for a whole line to be drawn, so keys are taken a few at a time. */
const KEYS_A_TURN = 256;

export interface Line {
  read(): Promise<Buffer | undefined>;
  /** Writes keep their order. It resolves once there is room for more, and never rejects. */
  write(bytes: Buffer, isError?: boolean): Promise<void>;
  /** Present where the peer has a terminal. */
  screen?: { columns: number; echoes: boolean };
}

export type Assistance = Pick<Editing, 'history' | 'complete' | 'onInterrupt'>;

export abstract class Console {
  protected readonly line: Line;
  #announcements = 0;

  constructor(line: Line) {
    this.line = line;
  }

  /** Undefined at the end of input, and null for a line that the peer gave up. */
  abstract readLine(prompt: string): Promise<string | null | undefined>;
  /** A command's standard input. */
  abstract input(signal: AbortSignal): Input;
  abstract write(bytes: Buffer, isError?: boolean): Promise<void>;

  get isTerminal(): boolean {
    return this.line.screen !== undefined;
  }

  /** Text that is sent unasked. A peer that has stopped reading misses it. */
  announce(text: string): void {
    if (this.#announcements >= MAX_ANNOUNCEMENTS) return;
    this.#announcements++;
    void this.interject(Buffer.from(text)).then(() => this.#announcements--);
  }

  protected interject(bytes: Buffer): Promise<void> {
    return this.write(bytes);
  }
}

export class PlainConsole extends Console {
  #input = new Input(() => this.line.read());

  async readLine(): Promise<string | undefined> {
    const raw = await this.#input.line();
    return raw && fromRaw(raw).replace(/\r?\n$/, '');
  }

  input(): Input {
    return this.#input;
  }

  write(bytes: Buffer, isError?: boolean): Promise<void> {
    return this.line.write(bytes, isError);
  }
}

/** It reads and echoes keys all the time, and keeps finished lines until they are wanted. */
export class TerminalConsole extends Console {
  #editor: LineEditor;
  /** Undefined is Ctrl+D, and null is Ctrl+C. */
  #ahead: (string | null | undefined)[] = [];
  #aheadLength = 0;
  #isEnded = false;
  #isPrompting = false;
  #echoed: Promise<void> | undefined;
  #sleepers = new Sleepers();

  constructor(line: Line, assistance: Assistance) {
    super(line);
    this.#editor = new LineEditor({
      ...assistance,
      columns: () => line.screen?.columns || 80,
      complete: (text) => (this.#isPrompting ? assistance.complete(text) : ' '),
      echo: (text) => this.#echo(text),
      onLine: (text) => this.#add(text),
      onOverflow: () => {
        this.announce(`sh: the line is over ${MAX_LINE_LENGTH} characters\n`);
        if (this.#isPrompting) this.#add(null);
      },
      onEnd: () => this.#add(undefined),
      onInterrupt: () => {
        this.#ahead = [];
        this.#aheadLength = 0;
        if (this.#isPrompting) this.#add(null);
        assistance.onInterrupt();
      },
    });
  }

  /** Takes keys until the input ends. It rejects if reading does. */
  async listen(): Promise<void> {
    const decoder = new StringDecoder();
    try {
      for (let chunk = await this.line.read(); chunk; chunk = await this.line.read()) {
        for (let at = 0; at < chunk.length && !this.#isEnded; at += KEYS_A_TURN) {
          this.#editor.feed(decoder.write(chunk.subarray(at, at + KEYS_A_TURN)));
          await this.#echoed;
          if (chunk.length > KEYS_A_TURN) await new Promise(setImmediate);
          while (this.#aheadLength > MAX_AHEAD_LENGTH && !this.#isEnded) await this.#sleepers.sleep();
        }
      }
    } finally {
      this.end();
    }
  }

  end(): void {
    this.#isEnded = true;
    this.#sleepers.wake();
  }

  async readLine(prompt: string): Promise<string | null | undefined> {
    const [early] = this.#ahead;
    this.#editor.hide();
    if (!this.line.screen?.echoes) await this.line.write(Buffer.from(prompt));
    else if (typeof early === 'string') this.#echo(`${prompt}${early}\r\n`);
    else this.#editor.prompt(prompt);
    this.#isPrompting = true;
    while (this.#ahead.length === 0 && !this.#isEnded) await this.#sleepers.sleep();
    this.#isPrompting = false;
    await this.#echoed;
    return this.#take();
  }

  input(signal: AbortSignal): Input {
    return new Input(async () => {
      while (this.#ahead.length === 0 && !this.#isEnded) await unlessAborted(this.#sleepers.sleep(), signal);
      signal.throwIfAborted();
      const text = this.#take();
      return typeof text === 'string' ? Buffer.from(`${text}\n`) : undefined;
    });
  }

  write(bytes: Buffer): Promise<void> {
    this.#editor.hide();
    return this.line.write(Buffer.from(bytes.toString('latin1').replace(/\r?\n/g, '\r\n'), 'latin1'));
  }

  protected override interject(bytes: Buffer): Promise<void> {
    const prompt = this.#editor.withdraw();
    const written = this.write(bytes);
    this.#editor.prompt(prompt);
    return written;
  }

  #echo(text: string): void {
    if (text && this.line.screen?.echoes) this.#echoed = this.line.write(Buffer.from(text));
  }

  #add(text: string | null | undefined): void {
    this.#ahead.push(text);
    this.#aheadLength += 16 + (text?.length ?? 0);
    this.#sleepers.wake();
  }

  #take(): string | null | undefined {
    const text = this.#ahead.shift();
    this.#aheadLength = Math.max(this.#aheadLength - 16 - (text?.length ?? 0), 0);
    this.#sleepers.wake();
    return text;
  }
}
