// A command's input and output. Text in them has one byte to a character, so filters keep any bytes whole.
import { Sleepers } from '../../base/maybe-async.ts';
import { type Budget, MAX_TEXT_LENGTH, Stopped } from './limits.ts';

const PIPE_BYTES = 64 * 1024;

export type Sink = (bytes: Buffer) => Promise<void> | void;

export function toRaw(text: string): string {
  return Buffer.from(text).toString('latin1');
}

export function fromRaw(raw: string): string {
  return Buffer.from(raw, 'latin1').toString();
}

export class Input {
  #pull: () => Promise<Buffer | undefined>;
  #rest: Buffer | undefined;

  constructor(pull: () => Promise<Buffer | undefined>) {
    this.#pull = pull;
  }

  static of(bytes?: Buffer): Input {
    const input = new Input(async () => undefined);
    input.#rest = bytes;
    return input;
  }

  async read(): Promise<Buffer | undefined> {
    const rest = this.#rest;
    this.#rest = undefined;
    return rest?.length ? rest : this.#pull();
  }

  /** Gives back the end of what was last read. */
  unread(bytes: Buffer): void {
    this.#rest = bytes;
  }

  async *chunks(): AsyncGenerator<Buffer> {
    for (let chunk = await this.read(); chunk; chunk = await this.read()) yield chunk;
  }

  /** With its line end, if it has one. */
  async line(): Promise<string | undefined> {
    let line = '';
    for (let chunk = await this.read(); chunk; chunk = await this.read()) {
      const end = chunk.indexOf(0x0a) + 1;
      line += chunk.toString('latin1', 0, end || chunk.length);
      if (line.length > MAX_TEXT_LENGTH) throw new Stopped('a line is over 1 MiB');
      if (end === 0) continue;
      this.unread(chunk.subarray(end));
      break;
    }
    return line || undefined;
  }

  /** Without their line ends. */
  async *lines(budget: Budget): AsyncGenerator<string> {
    for (let line = await this.line(); line !== undefined; line = await this.line()) {
      await budget.pause();
      yield line.endsWith('\n') ? line.slice(0, -1) : line;
    }
  }
}

/** Ends a command whose output nobody reads. */
export class BrokenPipe extends Error {}

export class Pipe {
  readonly input = new Input(() => this.#next());
  #chunks: Buffer[] = [];
  #bytes = 0;
  #isEnded = false;
  #isAbandoned = false;
  #sleepers = new Sleepers();

  write = async (bytes: Buffer): Promise<void> => {
    if (bytes.length === 0) return;
    this.#chunks.push(bytes);
    this.#bytes += bytes.length + 16;
    this.#sleepers.wake();
    while (this.#bytes > PIPE_BYTES) {
      if (this.#isAbandoned) throw new BrokenPipe();
      await this.#sleepers.sleep();
    }
  };

  /** The writer has finished. */
  end(): void {
    this.#isEnded = true;
    this.#sleepers.wake();
  }

  /** The reader has finished. */
  abandon(): void {
    this.#isAbandoned = true;
    this.#sleepers.wake();
  }

  async #next(): Promise<Buffer | undefined> {
    while (this.#chunks.length === 0 && !this.#isEnded) await this.#sleepers.sleep();
    const chunks = this.#chunks.splice(0);
    this.#bytes = 0;
    this.#sleepers.wake();
    return chunks.length > 1 ? Buffer.concat(chunks) : chunks[0];
  }
}
