// RFC 6455's frames, for both roles. No extension is ever agreed, so nothing is compressed.
import { isUtf8 } from 'node:buffer';
import { createHash, randomBytes } from 'node:crypto';
import type { Connection } from '../../../transport/connection.ts';
import { ByteWriter } from '../../../wire/byte-writer.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';

const OPCODES = { text: 1, binary: 2, close: 8, ping: 9, pong: 10 } as const;
const KINDS = new Map(Object.entries(OPCODES).map(([kind, opcode]) => [opcode as number, kind as Kind]));
const FINAL = 0x80;
const MASKED = 0x80;
export const MAX_CONTROL_BYTES = 125;
export const CLOSE = {
  normal: 1000,
  leaving: 1001,
  protocol: 1002,
  none: 1005,
  abnormal: 1006,
  data: 1007,
  tooBig: 1009,
  failed: 1011,
  later: 1013,
};

type Kind = keyof typeof OPCODES;

export interface Message {
  kind: Kind;
  payload: Buffer;
}

interface SizeLimits {
  max_message_size: number;
  max_frame_size?: number;
}

class BadText extends PeerFault {}

export function acceptKey(key: string): string {
  return createHash('sha1').update(`${key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`).digest('base64');
}

/** The codes that may be on the wire (7.4). */
export function isCloseCode(code: number): boolean {
  return (code >= 1000 && code <= 1014 && (code < 1004 || code > 1006)) || (code >= 3000 && code <= 4999);
}

export function closeOf(payload: Buffer): { code: number; reason: string } {
  if (payload.length === 0) return { code: CLOSE.none, reason: '' };
  if (payload.length === 1 || !isCloseCode(payload.readUInt16BE())) throw new PeerFault('a close frame has a bad code');
  if (!isUtf8(payload.subarray(2))) throw new BadText("a close frame's reason is not UTF-8");
  return { code: payload.readUInt16BE(), reason: payload.toString('utf8', 2) };
}

function masked(payload: Buffer, mask: Buffer): Buffer {
  const result = Buffer.allocUnsafe(payload.length);
  for (let at = 0; at < payload.length; at++) result[at] = (payload[at] as number) ^ (mask[at & 3] as number);
  return result;
}

/** One end of a WebSocket. It answers pings, and closes with the code that fits a peer's fault. */
export class Channel {
  #stream: Connection;
  #isClient: boolean;
  #limits: SizeLimits;
  #hasSentClose = false;
  /** The message whose frames are still coming. */
  #partial: { kind: Kind; parts: Buffer[]; bytes: number } | undefined;

  constructor(stream: Connection, role: 'server' | 'client', limits: SizeLimits) {
    this.#stream = stream;
    this.#isClient = role === 'client';
    this.#limits = limits;
  }

  get isClosing(): boolean {
    return this.#hasSentClose || this.#stream.closed;
  }

  send(kind: Kind, payload: Buffer): void {
    if (this.#hasSentClose) return;
    this.#hasSentClose = kind === 'close';
    const { length } = payload;
    const flag = this.#isClient ? MASKED : 0;
    const frame = new ByteWriter().u8(FINAL | OPCODES[kind]);
    if (length < 126) frame.u8(flag | length);
    else if (length < 0x10000) frame.u8(flag | 126).u16(length);
    else
      frame
        .u8(flag | 127)
        .i32(0)
        .i32(length);
    const mask = this.#isClient && randomBytes(4);
    this.#stream.write((mask ? frame.bytes(mask).bytes(masked(payload, mask)) : frame.bytes(payload)).done());
  }

  close(code: number, reason = ''): void {
    this.send('close', code === CLOSE.none ? Buffer.alloc(0) : new ByteWriter().u16(code).bytes(reason).done());
  }

  /** The next whole message or control frame, or undefined when the peer has hung up. */
  async receive(): Promise<Message | undefined> {
    try {
      const message = await this.#next();
      if (message?.kind === 'text' && !isUtf8(message.payload)) throw new BadText('a text message is not UTF-8');
      if (message?.kind === 'ping') this.send('pong', message.payload);
      if (message?.kind === 'close') this.close(closeOf(message.payload).code);
      return message;
    } catch (error) {
      this.close(error instanceof OverLimit ? CLOSE.tooBig : error instanceof BadText ? CLOSE.data : CLOSE.protocol);
      throw error;
    }
  }

  async #next(): Promise<Message | undefined> {
    for (;;) {
      const [first, second = 0] = (await this.#stream.readExactly(2)) ?? [];
      if (first === undefined) return undefined;
      const opcode = first & 0x0f;
      const kind = opcode === 0 ? this.#partial?.kind : KINDS.get(opcode);
      if (!kind || first & 0x70) throw new PeerFault('a frame has a bad opcode or a reserved bit');
      if (Boolean(second & MASKED) === this.#isClient)
        throw new PeerFault('only a client masks its frames, and it must');
      if (opcode >= OPCODES.close) {
        if (!(first & FINAL) || (second & 0x7f) > MAX_CONTROL_BYTES)
          throw new PeerFault('a control frame is split or too long');
        return { kind, payload: await this.#payload(second & 0x7f) };
      }
      if (opcode !== 0 && this.#partial) throw new PeerFault('a message starts inside another');
      this.#partial ??= { kind, parts: [], bytes: 0 };
      const { parts } = this.#partial;
      const length = await this.#length(second & 0x7f);
      const { max_message_size, max_frame_size = Infinity } = this.#limits;
      this.#partial.bytes += length;
      if (this.#partial.bytes > max_message_size)
        throw new OverLimit(`a message is over ${max_message_size} bytes, which is max_message_size`);
      if (length > max_frame_size)
        throw new OverLimit(`a frame is over ${max_frame_size} bytes, which is max_frame_size`);
      if (parts.push(await this.#payload(length)) === 4096) parts.push(Buffer.concat(parts.splice(0)));
      if (!(first & FINAL)) continue;
      this.#partial = undefined;
      return { kind, payload: Buffer.concat(parts) };
    }
  }

  async #length(short: number): Promise<number> {
    if (short < 126) return short;
    return short === 126 ? (await this.#read(2)).readUInt16BE() : Number((await this.#read(8)).readBigUInt64BE());
  }

  async #payload(length: number): Promise<Buffer> {
    if (this.#isClient) return this.#read(length);
    const bytes = await this.#read(4 + length);
    return masked(bytes.subarray(4), bytes);
  }

  async #read(length: number): Promise<Buffer> {
    const bytes = await this.#stream.readExactly(length);
    if (!bytes) throw new PeerFault('the input ends in the middle of a message');
    return bytes;
  }
}
