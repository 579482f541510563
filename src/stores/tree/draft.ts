import { closeSync, ftruncateSync, openSync, rm, writeSync } from 'node:fs';
import { Content, readAt } from './content.ts';
import { FileError } from './file-error.ts';
import { onDisk, type Spool } from './spool.ts';

/** An upload. Nobody else sees it until it is put in the store, so one that breaks off leaves the earlier file whole. */
export class Draft {
  size = 0;
  onClose: (() => void) | undefined;
  #spool: Spool;
  #credit: number;
  #bytes: Buffer = Buffer.alloc(0);
  #file: { path: string; descriptor: number } | undefined;
  #isClosed = false;

  /** `credit` is the size of the file that it is to replace. */
  constructor(spool: Spool, credit = 0) {
    this.#spool = spool;
    this.#credit = credit;
  }

  /** A gap before `offset` reads as zeros, and counts against the quota. */
  write(data: Buffer, offset = this.size): void {
    if (this.#isClosed) throw new FileError('unavailable');
    if (data.length === 0) return;
    if (offset + data.length > this.size) this.#resize(offset + data.length);
    const file = this.#file;
    if (!file) return void data.copy(this.#bytes, offset);
    for (let at = 0; at < data.length; )
      at += onDisk(() => writeSync(file.descriptor, data, at, data.length - at, offset + at));
  }

  async writeAll(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): Promise<void> {
    for await (const chunk of chunks) this.write(chunk);
  }

  /** Makes it shorter or longer. */
  truncate(size: number): void {
    this.#resize(size);
    const file = this.#file;
    if (file) onDisk(() => ftruncateSync(file.descriptor, size));
  }

  read(offset: number, length: number): Buffer {
    if (this.#isClosed) throw new FileError('unavailable');
    const end = Math.min(offset + length, this.size);
    if (offset >= end) return Buffer.alloc(0);
    return this.#file
      ? readAt(this.#file.descriptor, offset, end - offset)
      : Buffer.from(this.#bytes.subarray(offset, end));
  }

  /** The caller holds what it gives. */
  finish(): Content {
    if (this.#isClosed) throw new FileError('unavailable');
    const place = this.#file?.path ?? Buffer.allocUnsafeSlow(this.size);
    if (typeof place !== 'string') this.#bytes.copy(place);
    this.#close();
    return new Content(place, this.size, this.#spool);
  }

  /** It does nothing after `finish`. */
  discard(): void {
    if (this.#isClosed) return;
    this.#close();
    this.#spool.usedBytes -= this.size;
    if (this.#file) rm(this.#file.path, () => {});
  }

  #resize(size: number): void {
    if (this.#isClosed) throw new FileError('unavailable');
    if (!Number.isSafeInteger(size) || size < 0) throw new FileError('no_space');
    if (!this.#file && !this.#spool.fitsInMemory(size)) this.#moveToDisk();
    this.#spool.charge(size - this.size, this.#credit);
    if (!this.#file && size > this.#bytes.length) {
      const larger = Buffer.alloc(2 * size);
      this.#bytes.copy(larger);
      this.#bytes = larger;
    }
    if (!this.#file && size < this.size) this.#bytes.fill(0, size);
    this.size = size;
  }

  #moveToDisk(): void {
    const path = onDisk(() => this.#spool.newPath());
    this.#file = { path, descriptor: onDisk(() => openSync(path, 'wx+', 0o600)) };
    this.write(this.#bytes.subarray(0, this.size), 0);
    this.#bytes = Buffer.alloc(0);
  }

  #close(): void {
    this.#isClosed = true;
    if (this.#file) closeSync(this.#file.descriptor);
    this.onClose?.();
  }
}
