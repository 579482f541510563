// The server's end of a connection, a message at a time.
import { isUtf8 } from 'node:buffer';
import { type Column, formatAt, frame, SqlError, writeList } from '../../../stores/postgres/frames.ts';
import type { Connection } from '../../../transport/connection.ts';
import { ByteReader } from '../../../wire/byte-reader.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import { sizeOf } from './types.ts';

export const MAX_LOGIN_BYTES = 10_000;
const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;
const MAX_WAITING_BYTES = 8 * 1024 * 1024;
const FLUSH_BYTES = 64 * 1024;

export interface Message {
  type: string;
  body: Buffer;
}

export const fatal = (code: string, message: string): SqlError => new SqlError(code, message, { S: 'FATAL' });

export const warning = (code: string, message: string): Buffer =>
  new SqlError(code, message, { S: 'WARNING' }).toFrame('N');

export const parameterStatus = (name: string, value: string): Buffer =>
  frame('S', (body) => body.terminated(name).terminated(value));

export const commandComplete = (tag: string): Buffer => frame('C', (body) => body.terminated(tag));

export function rowDescription(columns: readonly Column[], formats: readonly number[]): Buffer {
  return frame('T', (body) =>
    writeList(body, columns, ({ name, oid, origin, shape }, at) => {
      body.terminated(name).bytes(origin ?? Buffer.alloc(6));
      body.i32(oid);
      if (shape) body.bytes(shape);
      else body.i16(sizeOf(oid)).i32(-1);
      body.u16(formatAt(formats, at));
    }),
  );
}

/** CopyInResponse or CopyOutResponse. */
export function copyResponse(type: 'G' | 'H', columnCount: number, format: number): Buffer {
  return frame(type, (body) => writeList(body.u8(format), Array(columnCount).fill(format), () => body.u16(format)));
}

/** The SQL at `start`. Decoding alone would quietly turn bad bytes into other text. */
export function checkEncoding(body: Buffer, start: number): void {
  if (!isUtf8(body.subarray(start, body.indexOf(0, start))))
    throw new SqlError('22021', 'invalid byte sequence for encoding "UTF8"');
}

export class Wire {
  readonly stream: Connection;
  #ahead: Promise<Message | undefined> | undefined;
  #unsent: Buffer[] = [];
  #unsentBytes = 0;
  #sending = false;
  #waiting: Buffer[] = [];
  #waitingBytes = 0;

  constructor(stream: Connection) {
    this.stream = stream;
  }

  /** A message with no type: one of those that open a connection. */
  async readOpening(): Promise<ByteReader | undefined> {
    const length = await this.stream.readExactly(4);
    return length && new ByteReader(await this.#body(length.readUInt32BE(), MAX_LOGIN_BYTES));
  }

  read(maxBytes = MAX_MESSAGE_BYTES): Promise<Message | undefined> {
    const next = this.#ahead ?? this.#next(maxBytes);
    this.#ahead = undefined;
    return next;
  }

  /** The next message, left to be read. Until it sends Sync or Flush, a peer cannot be waiting for us. */
  peek(): Promise<Message | undefined> {
    this.#ahead ??= this.#next(MAX_MESSAGE_BYTES);
    return this.#ahead;
  }

  write(...messages: (Buffer | undefined)[]): void {
    for (const message of messages) {
      if (!message) continue;
      this.#unsent.push(message);
      this.#unsentBytes += message.length;
    }
  }

  async flushIfFull(): Promise<void> {
    if (this.#unsentBytes >= FLUSH_BYTES) await this.flush();
  }

  async flush(): Promise<void> {
    const parts = this.#unsentBytes > FLUSH_BYTES * 2 ? this.#unsent : [Buffer.concat(this.#unsent)];
    this.#unsent = [];
    this.#unsentBytes = 0;
    this.#sending = true;
    await this.stream.send(parts);
    this.#sending = false;
    this.#waitingBytes = 0;
    for (const message of this.#waiting.splice(0)) this.stream.write(message);
  }

  /** Sends a message unasked, and never in the middle of another. */
  interject(message: Buffer): void {
    if (this.#sending) {
      this.#waiting.push(Buffer.from(message));
      this.#waitingBytes += message.length;
      if (this.#waitingBytes > MAX_WAITING_BYTES)
        this.stream.destroy(new Error('the peer does not read what it is sent'));
    } else {
      this.stream.write(Buffer.from(message));
    }
  }

  async hangUp(error?: SqlError): Promise<void> {
    this.write(error?.toFrame());
    await this.flush();
    this.stream.close();
  }

  async #next(maxBytes: number): Promise<Message | undefined> {
    const header = this.stream.closed ? undefined : await this.stream.readExactly(5);
    if (!header) return undefined;
    return { type: header.toString('latin1', 0, 1), body: await this.#body(header.readUInt32BE(1), maxBytes) };
  }

  async #body(length: number, maxBytes: number): Promise<Buffer> {
    if (length < 4) throw new PeerFault('a message is shorter than its own length field');
    if (length - 4 > maxBytes) throw new OverLimit(`a message is over ${maxBytes} bytes`);
    const body = await this.stream.readExactly(length - 4);
    if (!body) throw new PeerFault('the input ends in the middle of a message');
    return body;
  }
}
