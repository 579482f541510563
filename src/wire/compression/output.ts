import { OverLimit, PeerFault } from '../fault.ts';

export function corrupt(): never {
  throw new PeerFault('compressed data is corrupt');
}

export function tooLarge(maxBytes: number): never {
  throw new OverLimit(`compressed data grows past ${maxBytes} bytes`);
}

/** What a decompressor has made so far. It grows as it is written, and never by what the input claims. */
export class Output {
  length = 0;
  #bytes = Buffer.allocUnsafe(1024);
  #maxBytes: number;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  literal(bytes: Buffer): void {
    const at = this.#claim(bytes.length);
    this.#bytes.set(bytes, at);
  }

  /** Repeats earlier output. The copy may overlap itself. */
  repeat(distance: number, length: number): void {
    if (distance < 1 || distance > this.length) corrupt();
    const start = this.#claim(length);
    const bytes = this.#bytes;
    for (let at = start; at < this.length; at++) bytes[at] = bytes[at - distance] as number;
  }

  done(): Buffer {
    return this.#bytes.subarray(0, this.length);
  }

  #claim(length: number): number {
    const at = this.length;
    if (at + length > this.#maxBytes) tooLarge(this.#maxBytes);
    this.length += length;
    if (this.length > this.#bytes.length)
      this.#bytes = Buffer.concat([this.#bytes], Math.min(this.#maxBytes, this.length * 2));
    return at;
  }
}
