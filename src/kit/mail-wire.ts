// Lines, counted bytes and dot-ended blocks, as SMTP, IMAP and POP3 send them in both directions.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Bytes, replaced, toBuffer } from '../stores/mail/encodings.ts';
import type { Connection } from '../transport/connection.ts';
import { OverLimit } from '../wire/fault.ts';

const END = '\r\n.\r\n';
/** How far past its limit a message is read and dropped, so that its sender hears the refusal. */
const MAX_DROPPED_BYTES = 64 * 1024 * 1024;
const TURN_MS = 10;

export const TOO_LARGE = Symbol('too large');

/** Joins pieces of any size in memory that is at most twice their length. */
export class Gathered {
  length = 0;
  #buffer = Buffer.alloc(0);

  add(bytes: Bytes): void {
    if (this.length + bytes.length > this.#buffer.length) {
      const larger = Buffer.allocUnsafe(this.length * 2 + bytes.length);
      this.#buffer.copy(larger, 0, 0, this.length);
      this.#buffer = larger;
    }
    this.length += this.#buffer.write(bytes, this.length, 'latin1');
  }

  get bytes(): Bytes {
    return this.#buffer.toString('latin1', 0, this.length);
  }
}

/** A block with CRLF line ends, as it is sent: each leading dot doubled, and a line with a dot alone after it. */
export function dotted(bytes: Bytes): Bytes {
  const lines = bytes === '' || bytes.endsWith('\r\n') ? bytes : `${bytes}\r\n`;
  return `${replaced(`\r\n${lines}`, '\r\n.', '\r\n..').slice(2)}.\r\n`;
}

/** A handler's or a model's words as part of one reply line, which is in ASCII. */
export function replyText(text: string): string {
  const plain = text.slice(0, 480).normalize('NFKD').replace(/\p{M}/gu, '');
  return plain
    .replace(/\s+/g, ' ')
    .replace(/[^ -~]/gu, '?')
    .slice(0, 480)
    .trim();
}

/** Each read gives undefined when the input ends first, so nothing that was cut short is ever acted on. */
export class MailWire {
  readonly stream: Connection;
  #chunk: Bytes = '';
  #turnEnds = 0;

  constructor(stream: Connection) {
    this.stream = stream;
  }

  /** Without its LF or CRLF. */
  async line(maxBytes: number): Promise<Bytes | undefined> {
    await this.pace();
    const gathered = new Gathered();
    while (this.#chunk || (await this.#more())) {
      const end = this.#chunk.indexOf('\n');
      const piece = this.#take(end < 0 ? this.#chunk.length : end + 1);
      if (gathered.length + piece.length > maxBytes + 2) throw new OverLimit(`a line is over ${maxBytes} bytes`);
      gathered.add(piece);
      if (end >= 0) return gathered.bytes.replace(/\r?\n$/, '');
    }
    return undefined;
  }

  /** Hands `length` bytes to `into`, or drops them. It gives whether all came. */
  async counted(length: number, into?: Gathered): Promise<boolean> {
    for (let left = length; left > 0; ) {
      if (!this.#chunk && !(await this.#more())) return false;
      const piece = this.#take(left);
      into?.add(piece);
      left -= piece.length;
    }
    return true;
  }

  /** Only CRLF.CRLF ends a block. Were a bare LF to count, one message could smuggle in another. */
  async block(maxBytes: number): Promise<Bytes | typeof TOO_LARGE | undefined> {
    const gathered = new Gathered();
    // At worst, one byte in four is a doubled dot.
    const mostSent = (maxBytes * 4) / 3 + END.length;
    let length = 0;
    for (let carried = '\r\n'; this.#chunk || (await this.#more()); ) {
      const text = carried + this.#chunk;
      const end = text.indexOf(END);
      const piece = end < 0 ? text.slice(0, 1 - END.length) : text.slice(0, end + 2);
      carried = text.slice(piece.length, piece.length + END.length);
      this.#chunk = end < 0 ? '' : text.slice(end + END.length);
      length += piece.length;
      if (length > mostSent + MAX_DROPPED_BYTES) throw new OverLimit(`a message is over ${maxBytes} bytes`);
      if (length <= mostSent) gathered.add(piece);
      if (end < 0) continue;
      const bytes = replaced(gathered.bytes, '\r\n.', '\r\n').slice(2);
      return length > mostSent || bytes.length > maxBytes ? TOO_LARGE : bytes;
    }
    return undefined;
  }

  /** Goes before a switch to TLS, so that nothing sent in the clear is read as if it were secure. */
  dropUnread(): void {
    this.#chunk = '';
  }

  /** Sends at the peer's pace. */
  send(bytes: Bytes): Promise<void> {
    return this.stream.send([toBuffer(bytes)]);
  }

  /** Lets other connections have a turn during long work. */
  async pace(): Promise<void> {
    if (performance.now() < this.#turnEnds) return;
    await nextTurn();
    this.#turnEnds = performance.now() + TURN_MS;
  }

  #take(length: number): Bytes {
    const piece = this.#chunk.slice(0, length);
    this.#chunk = this.#chunk.slice(length);
    return piece;
  }

  async #more(): Promise<boolean> {
    this.#chunk = (await this.stream.read())?.toString('latin1') ?? '';
    return this.#chunk !== '';
  }
}
