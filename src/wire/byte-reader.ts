import { PeerFault } from './fault.ts';

/** Reads big-endian fields from one message, and never past its end. */
export class ByteReader {
  #bytes: Buffer;
  #at = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  get remaining(): number {
    return this.#bytes.length - this.#at;
  }

  u16(): number {
    return this.#bytes.readUInt16BE(this.#advance(2));
  }

  #advance(length: number): number {
    if (length < 0 || length > this.remaining) throw new PeerFault('the message ends in the middle of a field');
    this.#at += length;
    return this.#at - length;
  }
}
