import { OverLimit, PeerFault } from './fault.ts';

const LF = 0x0a;
const CR = 0x0d;
const EMPTY = Buffer.alloc(0);
/** Up to this length, building text here is quicker than asking the runtime to. */
const SHORT = 10;

/**
 * Input for a parser that takes many messages from one chunk with no promise between them. Each read gives text of one
 * byte to a character, or undefined, having taken nothing, when more must arrive first.
 */
export class Inbox {
  #bytes: Buffer = EMPTY;
  #at = 0;
  #end = 0;
  /** How much of the unread input is known to hold no line end. */
  #searched = 0;

  add(chunk: Buffer): void {
    const unread = this.#end - this.#at;
    if (unread === 0) {
      this.#bytes = chunk;
      this.#at = 0;
      this.#end = chunk.length;
      return;
    }
    if (this.#end + chunk.length > this.#bytes.length) {
      const larger = Buffer.allocUnsafe(unread * 2 + chunk.length);
      this.#bytes.copy(larger, 0, this.#at, this.#end);
      this.#bytes = larger;
      this.#at = 0;
      this.#end = unread;
    }
    this.#end += chunk.copy(this.#bytes, this.#end);
  }

  peek(ahead = 0): number | undefined {
    return this.#at + ahead < this.#end ? this.#bytes[this.#at + ahead] : undefined;
  }

  /** As `exactly`, but a view of the input and no text. */
  view(length: number): Buffer | undefined {
    if (this.#at + length > this.#end) return undefined;
    const bytes = this.#bytes.subarray(this.#at, this.#at + length);
    this.skip(length);
    return bytes;
  }

  /** A line without its LF or CRLF. `problem` is the message for one that is too long. */
  line(maxBytes: number, problem: string): string | undefined {
    const bytes = this.#bytes;
    let end = this.#at + this.#searched;
    while (end < this.#end && bytes[end] !== LF) end++;
    this.#searched = end - this.#at;
    if (this.#searched > maxBytes) throw new OverLimit(problem);
    if (end === this.#end) return undefined;
    const length = this.#searched > 0 && bytes[end - 1] === CR ? this.#searched - 1 : this.#searched;
    return this.#take(length, end + 1);
  }

  exactly(length: number): string | undefined {
    return this.#at + length > this.#end ? undefined : this.#take(length, this.#at + length);
  }

  /** Bytes of a known length, and the CRLF after them. */
  block(length: number): string | undefined {
    const end = this.#at + length;
    if (end + 2 > this.#end) return undefined;
    if (this.#bytes[end] !== CR || this.#bytes[end + 1] !== LF) throw new PeerFault('data is longer than was declared');
    return this.#take(length, end + 2);
  }

  /** Drops up to `length` bytes, and gives how many are still to come. */
  skip(length: number): number {
    const dropped = Math.min(length, this.#end - this.#at);
    this.#take(0, this.#at + dropped);
    return length - dropped;
  }

  #take(length: number, next: number): string {
    let text = '';
    if (length > SHORT) text = this.#bytes.toString('latin1', this.#at, this.#at + length);
    else for (let at = 0; at < length; at++) text += String.fromCharCode(this.#bytes[this.#at + at] as number);
    this.#at = next;
    this.#searched = 0;
    if (next === this.#end) {
      this.#bytes = EMPTY;
      this.#at = this.#end = 0;
    }
    return text;
  }
}
