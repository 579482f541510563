// MySQL's framing, its length-encoded values, and the packets that end a reply.
import { type Done, type Failure, MAX_PACKET_BYTES, type MysqlSession } from '../../../stores/mysql/contract.ts';
import type { Connection } from '../../../transport/connection.ts';
import type { ByteReader } from '../../../wire/byte-reader.ts';
import { ByteWriter } from '../../../wire/byte-writer.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';

export const CAN = {
  LONG_PASSWORD: 1,
  FOUND_ROWS: 1 << 1,
  LONG_FLAG: 1 << 2,
  CONNECT_WITH_DB: 1 << 3,
  PROTOCOL_41: 1 << 9,
  INTERACTIVE: 1 << 10,
  SSL: 1 << 11,
  TRANSACTIONS: 1 << 13,
  SECURE_CONNECTION: 1 << 15,
  MULTI_STATEMENTS: 1 << 16,
  MULTI_RESULTS: 1 << 17,
  PS_MULTI_RESULTS: 1 << 18,
  PLUGIN_AUTH: 1 << 19,
  CONNECT_ATTRS: 1 << 20,
  LONG_AUTH_DATA: 1 << 21,
  DEPRECATE_EOF: 1 << 24,
} as const;
export const STATUS = { IN_TRANSACTION: 1, AUTOCOMMIT: 2, MORE_RESULTS: 8, NO_BACKSLASH_ESCAPES: 512 } as const;
/** utf8mb4_general_ci, which MariaDB's connectors know as well as MySQL's. */
export const UTF8MB4 = 45;
export const DONE: Done = { kind: 'done', affectedRows: 0, lastInsertId: 0n };

/** A payload this long goes on in the next frame. */
const FULL_FRAME = 0xffffff;
const BATCH_BYTES = 64 * 1024;
const MAX_MESSAGE_LENGTH = 512;

export function failure(code: number, state: string, message: string): Failure {
  return { kind: 'error', code, state, message };
}

export function statusOf(session: MysqlSession): number {
  return (
    (session.inTransaction ? STATUS.IN_TRANSACTION : 0) |
    (session.autocommit ? STATUS.AUTOCOMMIT : 0) |
    (session.backslashEscapes ? 0 : STATUS.NO_BACKSLASH_ESCAPES)
  );
}

export function putNumber(out: ByteWriter, value: number | bigint): ByteWriter {
  if (value >= 0 && value < 251) return out.u8(Number(value));
  if (value >= 0 && value < 2 ** 16) return out.u8(0xfc).little(Number(value), 2);
  if (value >= 0 && value < 2 ** 24) return out.u8(0xfd).little(Number(value), 3);
  return putInteger(out.u8(0xfe), BigInt(value), 8);
}

export function putInteger(out: ByteWriter, value: bigint, width: number): ByteWriter {
  const bytes = Buffer.allocUnsafe(8);
  bytes.writeBigUInt64LE(BigInt.asUintN(64, value));
  return out.bytes(bytes.subarray(0, width));
}

export function putString(out: ByteWriter, value: string | Uint8Array): ByteWriter {
  return putNumber(out, Buffer.byteLength(value)).bytes(value);
}

export function takeString(reader: ByteReader): Buffer {
  const first = reader.u8();
  if (first === 0xfe) return reader.bytes(Number(reader.bytes(8).readBigUInt64LE()));
  return reader.bytes(first === 0xfc || first === 0xfd ? reader.little(first - 0xfa) : first);
}

export function okPacket({ affectedRows, lastInsertId, warnings = 0, info }: Done, status: number): Buffer {
  const out = putNumber(putNumber(new ByteWriter().u8(0), affectedRows), lastInsertId);
  out.little(status, 2).little(Math.min(warnings, 0xffff), 2);
  // The manual calls this "the rest of the packet", but servers send it with a length, and the C clients expect one.
  return (info ? putString(out, info) : out).done();
}

export function errorPacket({ code, state, message }: Failure): Buffer {
  return new ByteWriter()
    .u8(0xff)
    .little(code, 2)
    .bytes(`#${state}${message.slice(0, MAX_MESSAGE_LENGTH)}`)
    .done();
}

export function framed(payload: Buffer, sequence: number): Buffer {
  return new ByteWriter().little(payload.length, 3).u8(sequence).bytes(payload).done();
}

/** One connection's packets, numbered in turn. */
export class Packets {
  /** The capabilities that both sides have. */
  flags = 0;
  #stream: Connection;
  #sequence = 0;

  constructor(stream: Connection) {
    this.#stream = stream;
  }

  /** Undefined at a clean end of input. */
  async read(maxBytes: number = MAX_PACKET_BYTES): Promise<Buffer | undefined> {
    const parts: Buffer[] = [];
    for (let total = 0; ; ) {
      const header = await this.#stream.readExactly(4);
      if (!header && total === 0) return undefined;
      const length = header?.readUIntLE(0, 3) ?? 0;
      this.#sequence = ((header?.[3] ?? 0) + 1) & 0xff;
      total += length;
      if (total > maxBytes) {
        this.write(errorPacket(failure(1153, '08S01', "Got a packet bigger than 'max_allowed_packet' bytes")));
        throw new OverLimit(`a packet is over ${maxBytes} bytes`);
      }
      const part = header && (await this.#stream.readExactly(length));
      if (!part) throw new PeerFault('the input ends in the middle of a packet');
      parts.push(part);
      if (length < FULL_FRAME) return parts.length === 1 ? part : Buffer.concat(parts);
    }
  }

  write(...payloads: Buffer[]): void {
    for (const batch of this.#batches(payloads)) this.#stream.write(batch);
  }

  /** For a reply of any size. */
  send(payloads: Iterable<Buffer>): Promise<void> {
    return this.#stream.send(this.#batches(payloads));
  }

  /** What ends a list of rows. */
  end(status: number): Buffer {
    const out = new ByteWriter().u8(0xfe).u16(0).little(status, 2);
    return (this.flags & CAN.DEPRECATE_EOF ? out.u16(0) : out).done();
  }

  /** What ends a list of columns, if anything does. */
  endOfColumns(status: number): Buffer[] {
    return this.flags & CAN.DEPRECATE_EOF ? [] : [this.end(status)];
  }

  *#batches(payloads: Iterable<Buffer>): Generator<Buffer> {
    let out = new ByteWriter();
    for (const payload of payloads) {
      for (let at = 0; at <= payload.length; at += FULL_FRAME) {
        const part = payload.subarray(at, at + FULL_FRAME);
        out.little(part.length, 3).u8(this.#sequence).bytes(part);
        this.#sequence = (this.#sequence + 1) & 0xff;
      }
      if (out.length < BATCH_BYTES) continue;
      yield out.done();
      out = new ByteWriter();
    }
    if (out.length > 0) yield out.done();
  }
}
