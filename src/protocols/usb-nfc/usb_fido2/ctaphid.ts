// CTAPHID (CTAP 2.0, 8.1): messages in 64-byte reports, on channels, one transaction at a time.
import { ByteWriter } from '../../../wire/byte-writer.ts';

export const REPORT_BYTES = 64;
const [FIRST_BYTES, NEXT_BYTES] = [REPORT_BYTES - 7, REPORT_BYTES - 5];
export const MAX_MESSAGE_BYTES = FIRST_BYTES + 128 * NEXT_BYTES;

const COMMAND = {
  ping: 0x01,
  msg: 0x03,
  init: 0x06,
  wink: 0x08,
  cbor: 0x10,
  cancel: 0x11,
  keepalive: 0x3b,
  error: 0x3f,
};
const ERROR = { command: 1, length: 3, sequence: 4, timeout: 5, busy: 6, channel: 0x0b, other: 0x7f };
const CAPABILITY = { wink: 1, cbor: 4, noMsg: 8 };
const BROADCAST = 0xffffffff;
const NEEDS_TOUCH = 2;
const KEEPALIVE_MS = 100;
/** How long the next report of a message may take. Over a network it is longer than on a bus. */
const NEXT_REPORT_MS = 3000;

interface Authenticator {
  cbor(message: Buffer, channel: number, signal: AbortSignal): Promise<Buffer>;
  /** Absent where U2F is off. */
  msg?(apdu: Buffer): Promise<Buffer>;
  wink(): void;
  /** Something went wrong that is not the host's fault. */
  failed(error: unknown): void;
}

interface Reports {
  send(report: Buffer): void;
  /** Whether the host has yet to fetch some. */
  isBehind(): boolean;
}

interface Transaction {
  channel: number;
  command: number;
  length: number;
  pieces: Buffer[];
  timer?: NodeJS.Timeout;
  /** There once the whole request is. */
  work?: AbortController;
}

export function toReports(channel: number, command: number, message: Buffer): Buffer[] {
  const start = (): ByteWriter => new ByteWriter().i32(channel | 0);
  const reports = [
    start()
      .u8(0x80 | command)
      .u16(message.length)
      .bytes(message.subarray(0, FIRST_BYTES)),
  ];
  for (let at = FIRST_BYTES; at < message.length; at += NEXT_BYTES)
    reports.push(
      start()
        .u8(reports.length - 1)
        .bytes(message.subarray(at, at + NEXT_BYTES)),
    );
  return reports.map((report) => Buffer.concat([report.done()], REPORT_BYTES));
}

export class CtapHid {
  #authenticator: Authenticator;
  #reports: Reports;
  #channels = 0;
  #current: Transaction | undefined;

  constructor(authenticator: Authenticator, reports: Reports) {
    this.#authenticator = authenticator;
    this.#reports = reports;
  }

  /** A short report counts as filled with zeros. */
  take(given: Buffer): void {
    const report = Buffer.concat([given], REPORT_BYTES);
    const [channel, kind] = [report.readUInt32BE(0), report.readUInt8(4)];
    const current = this.#current;
    if (kind & 0x80) this.#begin(channel, kind & 0x7f, report.readUInt16BE(5), report.subarray(7));
    else if (current?.channel !== channel || current.work) return;
    else if (kind === current.pieces.length - 1) this.#add(current, report.subarray(5));
    else this.#abandon(channel, ERROR.sequence);
  }

  /** Drops the transaction, with no reply. */
  close(): void {
    clearTimeout(this.#current?.timer);
    this.#current?.work?.abort();
    this.#current = undefined;
  }

  #send(channel: number, command: number, message: Buffer): void {
    for (const report of toReports(channel, command, message)) this.#reports.send(report);
  }

  #refuse(channel: number, error: number): void {
    this.#send(channel, COMMAND.error, Buffer.of(error));
  }

  #abandon(channel: number, error: number): void {
    this.close();
    this.#refuse(channel, error);
  }

  #begin(channel: number, command: number, length: number, piece: Buffer): void {
    const current = this.#current;
    const isOwn = current?.channel === channel;
    const isKnown = channel === BROADCAST ? command === COMMAND.init : channel > 0 && channel <= this.#channels;
    if (!isKnown) this.#refuse(channel, ERROR.channel);
    else if (command === COMMAND.init) {
      if (isOwn) this.close();
      if (length === 8) this.#init(channel, piece.subarray(0, 8));
      else this.#refuse(channel, ERROR.length);
    } else if (command === COMMAND.cancel) {
      if (isOwn) current.work ? current.work.abort() : this.close();
    } else if (isOwn && !current.work) this.#abandon(channel, ERROR.sequence);
    else if (current) this.#refuse(channel, ERROR.busy);
    else if (length > MAX_MESSAGE_BYTES) this.#refuse(channel, ERROR.length);
    else {
      this.#current = { channel, command, length, pieces: [] };
      this.#add(this.#current, piece);
    }
  }

  #init(channel: number, nonce: Buffer): void {
    const given = channel === BROADCAST ? ++this.#channels : channel;
    const capabilities = CAPABILITY.wink | CAPABILITY.cbor | (this.#authenticator.msg ? 0 : CAPABILITY.noMsg);
    // Version 2 of CTAPHID, on a device of version 1.0.0.
    const versions = Buffer.of(2, 1, 0, 0);
    this.#send(
      channel,
      COMMAND.init,
      new ByteWriter()
        .bytes(nonce)
        .i32(given | 0)
        .bytes(versions)
        .u8(capabilities)
        .done(),
    );
  }

  #add(current: Transaction, piece: Buffer): void {
    const { channel, command, length, pieces } = current;
    clearTimeout(current.timer);
    if (FIRST_BYTES + (pieces.push(piece) - 1) * NEXT_BYTES < length) {
      current.timer = setTimeout(() => this.#abandon(channel, ERROR.timeout), NEXT_REPORT_MS);
      return;
    }
    current.work = new AbortController();
    const result = this.#perform(current, Buffer.concat(pieces, length), current.work.signal);
    const finish = (reply: Buffer | number): void => {
      if (this.#current !== current) return;
      this.close();
      if (typeof reply === 'number') this.#refuse(channel, reply);
      else this.#send(channel, command, reply);
    };
    if (!(result instanceof Promise)) {
      finish(result);
      return;
    }
    if (command === COMMAND.cbor) {
      current.timer = setInterval(() => {
        if (!this.#reports.isBehind()) this.#send(channel, COMMAND.keepalive, Buffer.of(NEEDS_TOUCH));
      }, KEEPALIVE_MS);
    }
    result.then(finish).catch((error: unknown) => {
      this.#authenticator.failed(error);
      finish(ERROR.other);
    });
  }

  /** The reply, or an error's code. */
  #perform({ channel, command }: Transaction, message: Buffer, signal: AbortSignal): Promise<Buffer> | Buffer | number {
    const authenticator = this.#authenticator;
    if (command === COMMAND.ping) return message;
    if (command === COMMAND.cbor)
      return message.length > 0 ? authenticator.cbor(message, channel, signal) : ERROR.length;
    if (command === COMMAND.msg && authenticator.msg) return authenticator.msg(message);
    if (command !== COMMAND.wink) return ERROR.command;
    if (message.length > 0) return ERROR.length;
    authenticator.wink();
    return message;
  }
}
