// A file's bytes never change, so a download sees one version to its end. Reads are synchronous: they are short,
// and come from the page cache.
import { createHash } from 'node:crypto';
import { closeSync, openSync, readSync, rm } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { FileError } from './file-error.ts';
import { onDisk, type Spool } from './spool.ts';

const CHUNK_BYTES = 256 * 1024;
const CHUNKS_A_TURN = 8;
let made = 0;

export function readAt(descriptor: number, offset: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(
    0,
    onDisk(() => readSync(descriptor, bytes, 0, length, offset)),
  );
}

/** It counts its holders, and gives its space back when the last lets go. Whoever makes it is the first. */
export class Content {
  /** Tells apart two versions of a file that have one size and one time. */
  readonly serial: number = ++made;
  readonly size: number;
  /** The bytes, or the spool's file that has them. */
  readonly place: Buffer | string;
  #spool: Spool | undefined;
  #holders = 1;
  #digests: Record<string, Promise<string>> = {};

  /** With no spool, it is an answer that no store keeps. */
  constructor(place: Buffer | string, size: number, spool?: Spool) {
    this.place = place;
    this.size = size;
    this.#spool = spool;
    if (spool && typeof place !== 'string') spool.memoryBytes += size;
  }

  get isCharged(): boolean {
    return this.#spool !== undefined;
  }

  hold(): this {
    if (this.#holders === 0) throw new FileError('not_found');
    this.#holders++;
    return this;
  }

  release(): void {
    if (--this.#holders !== 0 || !this.#spool) return;
    this.#spool.usedBytes -= this.size;
    if (typeof this.place === 'string') rm(this.place, () => {});
    else this.#spool.memoryBytes -= this.size;
  }

  /** In hex. */
  digest(algorithm: 'md5' | 'sha256'): Promise<string> {
    const compute = async (): Promise<string> => {
      const hash = createHash(algorithm);
      for await (const chunk of new Reader(this).stream()) hash.update(chunk);
      return hash.digest('hex');
    };
    this.#digests[algorithm] ??= compute().catch((error: unknown) => {
      delete this.#digests[algorithm];
      throw error;
    });
    return this.#digests[algorithm];
  }
}

/** An open file. It must be closed. */
export class Reader {
  readonly size: number;
  readonly content: Content;
  onClose: (() => void) | undefined;
  #descriptor: number | undefined;
  #isClosed = false;

  constructor(content: Content) {
    this.content = content.hold();
    this.size = content.size;
  }

  /** Fewer bytes only at the end. The caller bounds `length`. */
  read(offset: number, length: number): Buffer {
    const { place } = this.content;
    if (this.#isClosed) throw new FileError('unavailable');
    if (offset >= this.size) return Buffer.alloc(0);
    if (typeof place !== 'string') return place.subarray(offset, offset + length);
    this.#descriptor ??= onDisk(() => openSync(place, 'r'));
    return readAt(this.#descriptor, offset, Math.min(length, this.size - offset));
  }

  /** The bytes from `start` up to `end`. It closes when the iteration stops, also before the first chunk. */
  stream(start = 0, end = this.size): AsyncIterableIterator<Buffer> {
    let [at, count] = [start, 0];
    const stop = async (): Promise<IteratorResult<Buffer>> => {
      this.close();
      return { done: true, value: undefined };
    };
    const next = async (): Promise<IteratorResult<Buffer>> => {
      if (++count % CHUNKS_A_TURN === 0) await nextTurn();
      if (at >= Math.min(end, this.size)) return stop();
      try {
        const value = this.read(at, Math.min(CHUNK_BYTES, end - at));
        if (value.length === 0) throw new FileError('unavailable');
        at += value.length;
        return { done: false, value };
      } catch (error) {
        this.close();
        throw error;
      }
    };
    const chunks = { next, return: stop, [Symbol.asyncIterator]: () => chunks };
    return chunks;
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.content.release();
    this.onClose?.();
  }
}
