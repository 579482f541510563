import type { Bytes } from './reply.ts';

const MAX_SCANS = 1024;
/** A cursor is a scan's number and an offset. Together they stay under 2^53, for clients that parse it as a double. */
const OFFSETS = 2 ** 25;
const NUMBERS = 2 ** 27;

interface Scan {
  subject: string;
  names: Bytes[];
  bytes: number;
}

/**
 * Scans in progress, each over the names that were there when it began. One that has been forgotten starts again,
 * which repeats names, as SCAN may, and misses none.
 */
export class Cursors {
  #scans = new Map<number, Scan>();
  #bytes = 0;
  #last = 0;
  #maxBytes: number;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** The next cursor, and up to `count` names. Some of them may be gone by now. */
  page(subject: string, cursor: number, count: number, list: () => Bytes[]): [number, Bytes[]] {
    let number = Math.floor(cursor / OFFSETS);
    let from = cursor % OFFSETS;
    let scan = this.#scans.get(number);
    if (scan?.subject === subject) this.#forget(number);
    else {
      const names = list();
      scan = { subject, names, bytes: names.reduce((sum, name) => sum + name.length + 8, subject.length) };
      number = this.#last = (this.#last % NUMBERS) + 1;
      from = 0;
    }
    const to = from + count;
    if (to >= scan.names.length) return [0, scan.names.slice(from)];
    for (const oldest of this.#scans.keys()) {
      if (this.#scans.size < MAX_SCANS && this.#bytes + scan.bytes <= this.#maxBytes) break;
      this.#forget(oldest);
    }
    this.#scans.set(number, scan);
    this.#bytes += scan.bytes;
    return [number * OFFSETS + to, scan.names.slice(from, to)];
  }

  clear(): void {
    this.#scans.clear();
    this.#bytes = 0;
  }

  #forget(number: number): void {
    this.#bytes -= this.#scans.get(number)?.bytes ?? 0;
    this.#scans.delete(number);
  }
}
