import { createWriteStream, openSync, type WriteStream } from 'node:fs';
import { RunError } from './errors.ts';
import { fileProblem } from './files.ts';

const MAX_UNWRITTEN_BYTES = 64 * 1024 * 1024;

/** Appends lines to a file without holding up the servers. A failing disk costs lines, and is reported. */
export class LineFile {
  #path: string;
  #stream: WriteStream;
  #report: (message: string) => void;
  #dropped = 0;

  constructor(path: string, report: (message: string) => void, flags: 'a' | 'ax' = 'a') {
    this.#path = path;
    this.#report = report;
    try {
      this.#stream = createWriteStream(path, { fd: openSync(path, flags, 0o600) });
    } catch (error) {
      throw new RunError(`Cannot write ${path}: ${fileProblem(error)}.`, { cause: error });
    }
    this.#stream.on('error', (error) => report(`Cannot write ${path} any more: ${fileProblem(error)}.`));
  }

  write(line: string): void {
    if (!this.#stream.writable) return;
    if (this.#stream.writableLength < MAX_UNWRITTEN_BYTES) this.#stream.write(`${line}\n`);
    else this.#dropped++;
  }

  async close(): Promise<void> {
    if (this.#dropped > 0)
      this.#report(`${this.#path} lacks ${this.#dropped} lines, because the disk did not keep up.`);
    await new Promise((resolve) => this.#stream.end(resolve));
  }
}
