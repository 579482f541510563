import { createWriteStream, fstatSync, lstatSync, openSync, renameSync, type WriteStream } from 'node:fs';
import { codeOf, RunError } from './errors.ts';
import { fileProblem } from './files.ts';

const MAX_UNWRITTEN_BYTES = 64 * 1024 * 1024;
const BATCH_LENGTH = 64 * 1024;

export interface LineFileOptions {
  /** With `ax`, the file must be new. */
  flags?: 'a' | 'ax';
  /** A plain file that would pass `maxBytes` becomes NAME.1, NAME.1 becomes NAME.2, and so on up to `keep`. */
  rotation?: { maxBytes: number; keep: number };
}

/** Appends lines to a file without holding up the servers. A failing disk costs lines, and is reported. */
export class LineFile {
  #path: string;
  #report: (message: string) => void;
  #rotation: LineFileOptions['rotation'];
  #stream: WriteStream;
  /** Rotated files that are still being written. */
  #ending = new Set<WriteStream>();
  #bytes = 0;
  #batch = '';
  #flushing: NodeJS.Immediate | undefined;
  #dropped = 0;

  constructor(path: string, report: (message: string) => void, { flags = 'a', rotation }: LineFileOptions = {}) {
    this.#path = path;
    this.#report = report;
    try {
      this.#stream = this.#open(flags);
      // A link or a device, such as /dev/stdout, is never moved.
      this.#rotation = lstatSync(path).isFile() ? rotation : undefined;
    } catch (error) {
      throw new RunError(`Cannot write ${path}: ${fileProblem(error)}.`, { cause: error });
    }
  }

  write(line: string): void {
    if (!this.#stream.writable) return;
    let unwritten = this.#stream.writableLength;
    for (const stream of this.#ending) unwritten += stream.writableLength;
    if (unwritten >= MAX_UNWRITTEN_BYTES) {
      this.#dropped++;
      return;
    }
    const bytes = Buffer.byteLength(line) + 1;
    if (this.#rotation && this.#bytes > 0 && this.#bytes + bytes > this.#rotation.maxBytes)
      this.#rotate(this.#rotation.keep);
    this.#bytes += bytes;
    this.#batch += `${line}\n`;
    if (this.#batch.length > BATCH_LENGTH) this.#flush();
    else this.#flushing ??= setImmediate(() => this.#flush());
  }

  async close(): Promise<void> {
    this.#flush();
    if (this.#dropped > 0)
      this.#report(`${this.#path} lacks ${this.#dropped} lines, because the disk did not keep up.`);
    await Promise.all(
      [...this.#ending, this.#stream.end()].map(
        (stream) => stream.closed || new Promise<void>((resolve) => stream.once('close', resolve)),
      ),
    );
  }

  #open(flags: string): WriteStream {
    const fd = openSync(this.#path, flags, 0o600);
    this.#bytes = fstatSync(fd).size;
    return createWriteStream(this.#path, { fd }).on('error', (error) =>
      this.#report(`Cannot write ${this.#path} any more: ${fileProblem(error)}.`),
    );
  }

  #flush(): void {
    clearImmediate(this.#flushing);
    if (this.#batch && this.#stream.writable) this.#stream.write(this.#batch);
    this.#batch = '';
    this.#flushing = undefined;
  }

  /** If it fails, the lines go on into the file that is open. */
  #rotate(keep: number): void {
    const old = this.#stream;
    this.#flush();
    try {
      for (let number = keep; number > 0; number--) {
        try {
          renameSync(number > 1 ? `${this.#path}.${number - 1}` : this.#path, `${this.#path}.${number}`);
        } catch (error) {
          if (codeOf(error) !== 'ENOENT') throw error;
        }
      }
      this.#stream = this.#open('a');
      this.#ending.add(old.end().once('close', () => this.#ending.delete(old)));
    } catch (error) {
      this.#rotation = undefined;
      this.#report(`Cannot rotate ${this.#path}: ${fileProblem(error)}.`);
    }
  }
}
