import { PeerFault } from './fault.ts';

/** Reads fields from one message, and never past its end. Numbers are big-endian unless the name says otherwise. */
export class ByteReader {
  #bytes: Buffer;
  #at = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  get remaining(): number {
    return this.#bytes.length - this.#at;
  }

  u8(): number {
    return this.#bytes.readUInt8(this.#advance(1));
  }

  u16(): number {
    return this.#bytes.readUInt16BE(this.#advance(2));
  }

  i16(): number {
    return this.#bytes.readInt16BE(this.#advance(2));
  }

  i32(): number {
    return this.#bytes.readInt32BE(this.#advance(4));
  }

  /** An unsigned little-endian number of up to six bytes. */
  little(width: number): number {
    return this.#bytes.readUIntLE(this.#advance(width), width);
  }

  bytes(length: number = this.remaining): Buffer {
    return this.#bytes.subarray(this.#advance(length), this.#at);
  }

  /** Seven bits to a byte, the lowest first, in up to ten bytes. Past 2^53 it is rounded. */
  varint(): number {
    let value = 0;
    for (let scale = 1; scale < 2 ** 70; scale *= 128) {
      const byte = this.u8();
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    throw new PeerFault('a number takes over ten bytes');
  }

  /** What is left, without taking it. */
  ahead(): Buffer {
    return this.#bytes.subarray(this.#at);
  }

  /** UTF-8 text up to a NUL. */
  terminated(): string {
    const text = this.bytes(this.#bytes.indexOf(0, this.#at) - this.#at).toString();
    this.#at++;
    return text;
  }

  #advance(length: number): number {
    if (length < 0 || length > this.remaining) throw new PeerFault('the message ends in the middle of a field');
    this.#at += length;
    return this.#at - length;
  }
}
