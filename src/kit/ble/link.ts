// One connection, with L2CAP's fixed channels on it. Core Specification, Vol 3, Part A.
import { once } from 'node:events';
import { Sleepers } from '../../base/maybe-async.ts';
import { ByteReader } from '../../wire/byte-reader.ts';
import { PeerFault } from '../../wire/fault.ts';
import type { Controller } from './controller.ts';
import { type DeviceAddress, joined, le16, piecesOf } from './fields.ts';
import { PACKETS, STATUS } from './hci.ts';

export const CHANNELS = { att: 4, signalling: 5, smp: 6 };
export const MIN_MTU = 23;

const MAX_FRAME_BYTES = 1024;
/** A peer that asks and never reads loses its link here. What we send unasked waits for `drained`. */
const MAX_QUEUED_PACKETS = 1024;
const HEADER_BYTES = 4;
const [BOUNDARY, CONTINUES] = [0x3000, 0x1000];
const SIGNALS = { reject: 0x01, update: 0x12, updated: 0x13, open: 0x14, opened: 0x15 };
/** Responses and credits, which get no reply. */
const UNANSWERED = [0x01, 0x07, 0x13, 0x15, 0x16, 0x18, 0x1a];
const NO_SUCH_CHANNEL = 2;

export class AclLink {
  readonly controller: Controller;
  readonly handle: number;
  readonly isCentral: boolean;
  readonly remote: DeviceAddress;
  readonly traffic = { bytesRead: 0, bytesWritten: 0 };
  readonly channels = new Map([[CHANNELS.signalling, (frame: Buffer): void => this.#signalled(frame)]]);
  /** Takes the controller's events about encryption. `id` is Rand and EDIV. */
  security: { keyRequested(id: Buffer): void; encryptionChanged(isOn: boolean): void } | undefined;
  isEncrypted = false;
  /** ATT's, which its client and its server share. */
  mtu = MIN_MTU;
  /** Packets that the controller has, and has not yet sent. */
  unconfirmed = 0;
  /** HCI's status for why it ended. */
  reason: number | undefined;
  #life = new AbortController();
  #queue: Buffer[] = [];
  #drains = new Sleepers();
  #partial: Buffer | undefined;
  #leaving: Promise<unknown> | undefined;

  constructor(controller: Controller, handle: number, isCentral: boolean, remote: DeviceAddress) {
    this.controller = controller;
    this.handle = handle;
    this.isCentral = isCentral;
    this.remote = remote;
  }

  get signal(): AbortSignal {
    return this.#life.signal;
  }

  send(channel: number, ...parts: (number | Buffer)[]): void {
    if (this.signal.aborted) return;
    if (this.#queue.length >= MAX_QUEUED_PACKETS) return void this.disconnect();
    const payload = joined(...parts);
    this.traffic.bytesWritten += payload.length;
    let boundary = 0;
    for (const piece of piecesOf(joined(le16(payload.length, channel), payload), this.controller.packetBytes)) {
      this.#queue.push(joined(PACKETS.acl, le16(this.handle | boundary, piece.length), piece));
      boundary = CONTINUES;
    }
    this.controller.flush();
  }

  /** Resolves once the controller has all that was sent, or the link has ended. */
  async drained(): Promise<void> {
    while (this.#queue.length > 0) await this.#drains.sleep();
  }

  /** Resolves once the link has ended, or the controller has refused to end it. */
  async disconnect(): Promise<void> {
    if (this.signal.aborted) return;
    this.#leaving ??= Promise.all([
      once(this.signal, 'abort'),
      this.controller.command('disconnect', le16(this.handle), STATUS.userEnded),
    ]).catch(() => {});
    await this.#leaving;
  }

  takePacket(): Buffer | undefined {
    const packet = this.#queue.shift();
    if (packet) this.unconfirmed++;
    if (this.#queue.length === 0) this.#drains.wake();
    return packet;
  }

  receive(head: number, data: Buffer): void {
    const earlier = (head & BOUNDARY) === CONTINUES ? this.#partial : Buffer.alloc(0);
    this.#partial = undefined;
    if (!earlier) throw new PeerFault('a fragment continues no frame');
    const frame = Buffer.concat([earlier, data]);
    const length = frame.length < HEADER_BYTES ? 0 : frame.readUInt16LE();
    if (length > MAX_FRAME_BYTES) throw new PeerFault(`a frame is over ${MAX_FRAME_BYTES} bytes`);
    if (frame.length > HEADER_BYTES + length) throw new PeerFault('a frame is longer than its length says');
    if (frame.length < HEADER_BYTES + length) {
      this.#partial = frame;
      return;
    }
    this.traffic.bytesRead += length;
    if (length > 0) this.channels.get(frame.readUInt16LE(2))?.(frame.subarray(HEADER_BYTES));
  }

  end(reason?: number): void {
    this.reason = reason;
    this.#queue = [];
    this.#drains.wake();
    this.#life.abort(new Error('the link has ended'));
  }

  #signalled(frame: Buffer): void {
    const reader = new ByteReader(frame);
    const [code, id, data] = [reader.u8(), reader.u8(), reader.bytes(reader.little(2))];
    const reply = (kind: number, ...words: number[]): void =>
      this.send(CHANNELS.signalling, kind, id, le16(words.length * 2, ...words));
    if (code === SIGNALS.update && this.isCentral && data.length === 8) {
      this.controller.command('le_connection_update', le16(this.handle), data, le16(0, 0)).then(
        () => reply(SIGNALS.updated, 0),
        () => reply(SIGNALS.updated, 1),
      );
    } else if (code === SIGNALS.open) reply(SIGNALS.opened, 0, 0, 0, 0, NO_SUCH_CHANNEL);
    else if (!UNANSWERED.includes(code)) reply(SIGNALS.reject, 0);
  }
}
