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
