// One transfer, as either role sees it: numbered blocks, acknowledgements, and sending again what is lost.
import { PeerFault } from '../../../wire/fault.ts';
import type { Chunks } from './netascii.ts';
import { Aborted, decode, encode, type Packet } from './packets.ts';
import { MAX_WINDOW, type Terms } from './terms.ts';

const MAX_UNREAD = 2 * MAX_WINDOW;
const MAX_UNREAD_BYTES = 1024 * 1024;
const NUMBERS = 65_536;

/** The other side has stopped answering. */
export class Silence extends PeerFault {}

/** How far `block` is past `count`, on the circle of 16-bit numbers. */
function ahead(block: number, count: number): number {
  return (block - (count % NUMBERS) + NUMBERS) % NUMBERS;
}

/** The last block is short, or empty. */
async function* blocksOf(chunks: Chunks, size: number): AsyncGenerator<Buffer> {
  let rest: Buffer = Buffer.alloc(0);
  for await (const chunk of chunks) {
    rest = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
    for (; rest.length >= size; rest = rest.subarray(size)) yield rest.subarray(0, size);
  }
  yield rest;
}

export class Transfer {
  terms: Terms;
  /** The other side has sent something within the transfer. */
  isAnswered = false;
  #send: (bytes: Buffer) => void;
  #resendsUnanswered: boolean;
  #unread: Buffer[] = [];
  #unreadBytes = 0;
  #wake: (() => void) | undefined;
  #ended: unknown;
  /** What is sent again while no answer comes. */
  #outstanding: Buffer[] = [];
  #sentAt = 0;
  #movedAt = performance.now();

  /** A server does not repeat its first reply unasked, since the request may have been forged. */
  constructor(send: (bytes: Buffer) => void, terms: Terms, role: 'server' | 'client') {
    this.#send = send;
    this.terms = terms;
    this.#resendsUnanswered = role === 'client';
  }

  hear(bytes: Buffer): void {
    this.isAnswered = true;
    if (this.#unread.length >= MAX_UNREAD || this.#unreadBytes > MAX_UNREAD_BYTES) return;
    this.#unread.push(bytes);
    this.#unreadBytes += bytes.length;
    this.#wake?.();
  }

  /** Whatever waits is thrown `reason`. */
  end(reason: unknown): void {
    this.#ended ??= reason;
    this.#wake?.();
  }

  /** Sends a step forward. */
  say(...packets: Packet[]): void {
    this.#outstanding = packets.map(encode);
    this.#movedAt = performance.now();
    this.repeat();
  }

  repeat(): void {
    this.#sentAt = performance.now();
    for (const bytes of this.#outstanding) this.#send(bytes);
  }

  /** The next packet that is no error. Only a step forward renews the other side's time, so noise cannot hold us. */
  async next({ resends = true } = {}): Promise<Packet> {
    for (;;) {
      if (this.#ended) throw this.#ended;
      const bytes = this.#unread.shift();
      if (bytes) {
        this.#unreadBytes -= bytes.length;
        const packet = decode(bytes);
        if (packet.kind === 'error') throw new Aborted(packet);
        return packet;
      }
      const { resendMs, patienceMs } = this.terms;
      const [now, limit] = [performance.now(), this.#movedAt + patienceMs];
      if (now >= limit) throw new Silence(`no reply in ${patienceMs / 1000} s`);
      const mayResend = resends && (this.isAnswered || this.#resendsUnanswered);
      if (mayResend && now >= this.#sentAt + resendMs) this.repeat();
      await this.#sleep(Math.min(limit, mayResend ? this.#sentAt + resendMs : limit) - now);
    }
  }

  /** An acknowledgement that is old is never answered with data, or each lost one would double the traffic (RFC 1123, 4.2.3.1). */
  async sendAll(chunks: Chunks): Promise<void> {
    const window: Packet[] = [];
    let acknowledged = 0;
    const advance = async (): Promise<void> => {
      this.say(...window);
      for (;;) {
        const packet = await this.next();
        if (packet.kind !== 'ack' && packet.kind !== 'options') throw new PeerFault('a packet came out of turn');
        const count = packet.kind === 'ack' ? ahead(packet.block, acknowledged) : 0;
        if (count === 0 || count > window.length) continue;
        acknowledged += window.splice(0, count).length;
        return;
      }
    };
    for await (const data of blocksOf(chunks, this.terms.blockBytes)) {
      if (window.push({ kind: 'data', block: acknowledged + window.length + 1, data }) === this.terms.window)
        await advance();
    }
    while (window.length > 0) await advance();
  }

  /**
   * Gives the blocks in order, starting with `first` if that has come. The last is not acknowledged until `confirm`,
   * so there is still time to refuse the file.
   */
  async *receiveAll(first?: Packet): AsyncGenerator<Buffer> {
    const { blockBytes, window } = this.terms;
    let [received, unacknowledged, hasToldOfGap] = [0, 0, false];
    for (let packet = first ?? (await this.next()); ; packet = await this.next()) {
      if (packet.kind === 'options' && received === 0) this.repeat();
      if (packet.kind === 'options') continue;
      if (packet.kind !== 'data') throw new PeerFault('a packet came out of turn');
      if (packet.data.length > blockBytes) throw new PeerFault('a block is longer than was agreed');
      if (ahead(packet.block, received) !== 1) {
        // RFC 7440, 4: the sender goes back to the block after the one that we name. Once for each gap is enough.
        if (window === 1 || !hasToldOfGap || ahead(packet.block, received) === 0) this.repeat();
        if (!hasToldOfGap) unacknowledged = 0;
        hasToldOfGap = true;
        continue;
      }
      yield packet.data;
      [received, hasToldOfGap] = [received + 1, false];
      this.#outstanding = [encode({ kind: 'ack', block: received })];
      this.#movedAt = this.#sentAt = performance.now();
      if (packet.data.length < blockBytes) return;
      unacknowledged = (unacknowledged + 1) % window;
      if (unacknowledged === 0) this.repeat();
    }
  }

  confirm(): void {
    this.#movedAt = performance.now();
    this.repeat();
  }

  /** RFC 1350, 6: the last acknowledgement may be lost, so a repeated block gets it again for a while. */
  async dally(): Promise<void> {
    try {
      while ((await this.next({ resends: false })).kind === 'data') this.repeat();
    } catch {
      // The file is kept, however the wait ends.
    }
  }

  #sleep(milliseconds: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.#wake = undefined;
        resolve();
      };
      const timer = setTimeout(wake, milliseconds);
      this.#wake = wake;
    });
  }
}
