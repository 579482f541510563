import type { Duplex } from 'node:stream';
import { Sleepers } from '../base/maybe-async.ts';
import { StreamReader } from '../wire/stream-reader.ts';
import { Deadline } from './deadline.ts';
import type { Limits } from './listening.ts';

const MAX_UNREAD_BYTES = 64 * 1024;
const MAX_UNSENT_BYTES = 32 * 1024 * 1024;
const SLICE_BYTES = 64 * 1024;
const LINGER_MS = 2000;
const MAX_ANSWER_MS = 86_400_000;

/**
 * Ends our side and reads on for a moment. Closing with input unread sends a reset,
 * which can destroy our last words before the peer reads them.
 */
export function closeGently(socket: Duplex, lastWords: string | Buffer = ''): void {
  if (socket.destroyed) return;
  const linger = (): void => {
    const timer = setTimeout(() => socket.destroy(), LINGER_MS).unref();
    socket.once('close', () => clearTimeout(timer));
  };
  // Even an empty write is needed, or TLS 1.3 may end with no close_notify. It never completes after a reset.
  const isFlushed = lastWords.length + socket.writableLength === 0;
  socket.end(lastWords, isFlushed ? undefined : linger);
  if (isFlushed) linger();
  socket.resume();
}

/** Stacks a protocol such as TLS on a socket that is in use. */
export type Wrap = (socket: Duplex) => Duplex;

/** A byte stream with bounded buffers both ways, whose deadlines run only while we wait for the peer. */
export class Connection extends StreamReader {
  /** Why the connection broke, if it did. */
  error: Error | undefined;
  /** Lengthens the idle timeout, for a peer that is meant only to listen. */
  leastIdleMs = 0;
  /** Whether the peer was promised something that must still be done if the socket closes now. */
  owesWork: (() => boolean) | undefined;
  bytesRead = 0;
  bytesWritten = 0;
  #socket: Duplex;
  #limits: Pick<Limits, 'firstByteMs' | 'idleMs'> | undefined;
  #deadline = new Deadline(() => this.destroy(new Error('the peer was idle for too long')));
  #unread: Buffer[] = [];
  #unreadBytes = 0;
  #unsent: Buffer[] = [];
  #unsentBytes = 0;
  #answers = 0;
  #heard = false;
  #inputEnded = false;
  #closing = false;
  #sleepers = new Sleepers();
  #onData = (chunk: Buffer): void => this.#receive(chunk);
  #onEnd = (): void => {
    this.#inputEnded = true;
    this.#sleepers.wake();
  };

  /** A server's connection has `limits`, and takes no more input while the peer leaves its replies unread. */
  constructor(socket: Duplex, limits?: Pick<Limits, 'firstByteMs' | 'idleMs'>) {
    super(() => this.#next());
    this.#socket = socket;
    this.#limits = limits;
    this.#inputEnded = socket.readableEnded;
    this.#attach(socket);
  }

  /** For faults alone, which work below this class. */
  get socket(): Duplex {
    return this.#socket;
  }

  get closed(): boolean {
    return this.#closing || this.#socket.destroyed;
  }

  /** What was written and the socket has not taken yet. */
  get unsentBytes(): number {
    return this.#unsentBytes;
  }

  write(data: Buffer | string): void {
    if (this.closed) return;
    const bytes = typeof data === 'string' ? Buffer.from(data) : data;
    this.bytesWritten += bytes.length;
    this.#unsentBytes += bytes.length;
    if (this.#unsentBytes > MAX_UNSENT_BYTES) {
      this.destroy(new Error('the peer does not read what it is sent'));
      return;
    }
    // Slices make a slow reader's progress visible, so that it is not taken for an idle one.
    for (let at = 0; at < bytes.length; at += SLICE_BYTES) this.#unsent.push(bytes.subarray(at, at + SLICE_BYTES));
    if (!this.#socket.writableNeedDrain) this.#flush();
  }

  /** Sends a body of any size in bounded memory. */
  async send(source: AsyncIterable<Buffer> | Iterable<Buffer>): Promise<void> {
    for await (const chunk of source) {
      for (let at = 0; at < chunk.length && !this.closed; at += SLICE_BYTES) {
        this.write(chunk.subarray(at, at + SLICE_BYTES));
        while (this.#backedUp() && !this.closed) await this.#waitForPeer();
      }
      if (this.closed) return;
    }
  }

  /** Resolves when the peer has taken enough for more to be written. */
  async drained(): Promise<void> {
    while (this.#backedUp() && !this.closed) await this.#waitForPeer();
  }

  /** For a protocol that reads on while it answers: the time that `answer` takes is not the peer's idleness. */
  async answering<T>(answer: Promise<T>): Promise<T> {
    this.#answers++;
    if (this.#deadline.armed) this.#arm();
    try {
      return await answer;
    } finally {
      this.#answers--;
      if (this.#deadline.armed) this.#arm();
    }
  }

  /** Resolves when the peer has no more to send, without reading or timing it. */
  async untilInputEnds(): Promise<void> {
    while (!this.#inputEnded && !this.closed) await this.#sleepers.sleep();
  }

  /** Sends what is pending and then closes. Further input is dropped. */
  close(): void {
    if (this.closed) return;
    this.#closing = true;
    this.#unread = [];
    this.#socket.resume();
    this.#deadline.arm(this.#limits?.idleMs ?? LINGER_MS);
    this.#flush();
  }

  destroy(error?: Error): void {
    this.error ??= error;
    this.#socket.destroy();
  }

  /** Goes on over `wrap`'s socket. Input that has not been read goes to that, so no plain byte can pass for a secure one. */
  upgrade(wrap: Wrap): void {
    if (this.#inputEnded && !this.closed) this.destroy();
    const plain = this.release();
    if (!plain) return;
    this.#socket = wrap(plain);
    this.#attach(this.#socket);
  }

  /** Gives up the socket, paused, with `first` and all unread input put back. Undefined if it cannot go on. */
  release(first: Buffer = Buffer.alloc(0)): Duplex | undefined {
    if (this.closed) return undefined;
    if (this.#unsent.length > 0) return void this.destroy();
    const socket = this.#socket.pause().off('data', this.#onData).off('end', this.#onEnd);
    const early = Buffer.concat([first, this.takeRest(), ...this.#unread.splice(0)]);
    this.#unreadBytes = 0;
    if (!this.#inputEnded) {
      if (early.length > 0) socket.unshift(early);
      return socket;
    }
    // A stream that has ended takes nothing back, so its next reader is told again.
    socket.once('resume', () => {
      if (early.length > 0) socket.emit('data', early);
      socket.emit('end');
    });
    return socket;
  }

  #attach(socket: Duplex): void {
    socket.on('data', this.#onData).on('end', this.#onEnd);
    socket.on('drain', () => this.#flush());
    socket.on('error', (error) => {
      this.error ??= error;
    });
    socket.on('close', () => {
      this.#deadline.cancel();
      this.#unsent = [];
      this.#sleepers.wake();
    });
  }

  #backedUp(): boolean {
    return this.#unsent.length > 0 || this.#socket.writableNeedDrain;
  }

  #flush(): void {
    while (!this.#socket.writableNeedDrain) {
      const slice = this.#unsent.shift();
      if (!slice) break;
      this.#unsentBytes -= slice.length;
      this.#socket.write(slice);
    }
    if (this.#deadline.armed) this.#arm();
    if (this.#closing && this.#unsent.length === 0 && !this.#socket.writableEnded) closeGently(this.#socket);
    this.#sleepers.wake();
  }

  #receive(chunk: Buffer): void {
    if (this.#closing) return;
    this.#heard = true;
    this.bytesRead += chunk.length;
    this.#unread.push(chunk);
    // Each chunk is charged for its bookkeeping too, so that one-byte writes cannot pile up.
    this.#unreadBytes += chunk.length + 64;
    if (this.#unreadBytes >= MAX_UNREAD_BYTES) this.#socket.pause();
    this.#sleepers.wake();
  }

  async #next(): Promise<Buffer | undefined> {
    for (;;) {
      // A client still reads what a server sent before it hung up. A server has nobody left to answer.
      if (this.closed && (this.#limits || this.#unread.length === 0)) return undefined;
      if (!(this.#limits && this.#backedUp())) {
        if (this.#unread.length > 0) break;
        if (this.#inputEnded) return undefined;
      }
      await this.#waitForPeer();
    }
    const chunks = this.#unread;
    this.#unread = [];
    this.#unreadBytes = 0;
    this.#socket.resume();
    return chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
  }

  async #waitForPeer(): Promise<void> {
    this.#arm();
    await this.#sleepers.sleep();
    if (!this.#closing) this.#deadline.hold();
  }

  #arm(): void {
    if (!this.#limits) return;
    const isAnswering = this.#answers > 0 && !this.#closing && !this.#backedUp();
    const leastMs = Math.max(this.leastIdleMs, isAnswering ? MAX_ANSWER_MS : 0);
    this.#deadline.arm(this.#heard ? Math.max(this.#limits.idleMs, leastMs) : this.#limits.firstByteMs);
  }
}
