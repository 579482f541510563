// A session channel and its two windows (RFC 4254 section 5).
import type { Opening } from 'ssh2/lib/protocol/Protocol.js';
import { Sleepers, Turns } from '../../../base/maybe-async.ts';
import type { Line } from '../../../kit/shell/console.ts';
import { PeerFault } from '../../../wire/fault.ts';
import type { Transport } from './transport.ts';

export const WINDOW_BYTES = 2 * 1024 * 1024;
export const PACKET_BYTES = 32 * 1024;
const LOOSE_CHUNKS = 1024;
const STDERR = 1;

export class Channel implements Line {
  screen: Line['screen'];
  /** A shell, a command or a subsystem has it. */
  isStarted = false;
  /** The connection is to end once the peer has closed this channel. */
  isLast = false;
  onSignal: (() => void) | undefined;
  #transport: Transport;
  #id: number;
  #packetBytes: number;
  #theirWindow: number;
  #ourWindow = WINDOW_BYTES;
  #taken = 0;
  #unread: Buffer[] = [];
  #loose = 0;
  #inputEnded = false;
  #life = new AbortController();
  #writes = new Turns();
  #sleepers = new Sleepers();
  #stir: () => void;

  /** `stir` hears of each transfer. */
  constructor(transport: Transport, { sender, window, packetSize }: Opening, stir: () => void) {
    this.#transport = transport;
    this.#id = sender;
    this.#theirWindow = window;
    this.#packetBytes = Math.min(packetSize, PACKET_BYTES);
    this.#stir = stir;
  }

  /** Aborts once it is closed, by either side. */
  get signal(): AbortSignal {
    return this.#life.signal;
  }

  get #isOpen(): boolean {
    return !this.signal.aborted && this.#transport.isOpen;
  }

  receive(data: Buffer): void {
    this.#ourWindow -= data.length;
    if (this.#ourWindow < 0) throw new PeerFault("it sent more than a channel's window allows");
    if (this.#inputEnded || !this.#isOpen || data.length === 0) return;
    this.#unread.push(data);
    // Many tiny messages would cost far more than their bytes.
    if (++this.#loose % LOOSE_CHUNKS === 0) this.#unread.push(Buffer.concat(this.#unread.splice(-LOOSE_CHUNKS)));
    this.#stir();
    this.#sleepers.wake();
  }

  widen(bytes: number): void {
    this.#theirWindow = Math.min(this.#theirWindow + bytes, 2 ** 32 - 1);
    if (bytes >= PACKET_BYTES) this.#stir();
    this.#sleepers.wake();
  }

  endInput(): void {
    this.#inputEnded = true;
    this.#sleepers.wake();
  }

  reply(isGranted: boolean): void {
    if (this.#isOpen) this.#transport.wire[isGranted ? 'channelSuccess' : 'channelFailure'](this.#id);
  }

  /** Undefined only at the peer's own end of input. It rejects once the channel is closed. */
  async read(): Promise<Buffer | undefined> {
    while (this.#unread.length === 0 && !this.#inputEnded && !this.signal.aborted) await this.#sleepers.sleep();
    this.signal.throwIfAborted();
    const chunk = this.#unread.shift();
    this.#loose = Math.min(this.#loose, this.#unread.length);
    this.#taken += chunk?.length ?? 0;
    if (this.#taken >= WINDOW_BYTES / 8 && this.#isOpen) {
      this.#transport.wire.channelWindowAdjust(this.#id, this.#taken);
      this.#ourWindow += this.#taken;
      this.#taken = 0;
    }
    return chunk;
  }

  async write(bytes: Buffer, isError = false): Promise<void> {
    await this.#writes.take(async () => {
      for (let at = 0; at < bytes.length; ) {
        while (this.#theirWindow === 0 && this.#isOpen) await this.#sleepers.sleep();
        if (!this.#isOpen) return;
        const piece = bytes.subarray(at, at + Math.min(this.#theirWindow, this.#packetBytes));
        if (isError) this.#transport.wire.channelExtData(this.#id, piece, STDERR);
        else this.#transport.wire.channelData(this.#id, piece);
        this.#theirWindow -= piece.length;
        at += piece.length;
        await this.#transport.ready();
      }
    });
  }

  /** scp and sftp report a failure unless a status comes. */
  async finish(status: number): Promise<void> {
    await this.#writes.idle();
    if (!this.#isOpen) return;
    this.#transport.wire.exitStatus(this.#id, status);
    this.#transport.wire.channelEOF(this.#id);
    this.close();
  }

  close(): void {
    if (this.#isOpen) this.#transport.wire.channelClose(this.#id);
    this.#life.abort();
    this.#unread = [];
    this.#sleepers.wake();
  }
}
