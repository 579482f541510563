const FIRST_SIZE = 128;

/**
 * Builds a message as one chain of fields. Numbers are big-endian unless the name says otherwise.
 * A value that does not fit throws a RangeError.
 */
export class ByteWriter {
  #bytes = Buffer.allocUnsafe(FIRST_SIZE);
  #length = 0;

  get length(): number {
    return this.#length;
  }

  u8(value: number): this {
    return this.#uint(value, 1);
  }

  u16(value: number): this {
    return this.#uint(value, 2);
  }

  i16(value: number): this {
    const at = this.#claim(2);
    this.#bytes.writeInt16BE(value, at);
    return this;
  }

  i32(value: number): this {
    const at = this.#claim(4);
    this.#bytes.writeInt32BE(value, at);
    return this;
  }

  /** An unsigned little-endian number of up to six bytes. */
  little(value: number, width: number): this {
    const at = this.#claim(width);
    this.#bytes.writeUIntLE(value, at, width);
    return this;
  }

  /** Seven bits to a byte, the lowest first. */
  varint(value: number): this {
    let rest = value;
    for (; rest >= 0x80; rest = Math.floor(rest / 0x80)) this.u8((rest % 0x80) + 0x80);
    return this.u8(rest);
  }

  /** Text goes as UTF-8. */
  bytes(value: Uint8Array | string): this {
    const at = this.#claim(Buffer.byteLength(value));
    if (typeof value === 'string') this.#bytes.write(value, at);
    else this.#bytes.set(value, at);
    return this;
  }

  /** Text and a NUL. A NUL inside would end the field early, so it becomes U+FFFD. */
  terminated(text: string): this {
    return this.bytes(text.replaceAll('\0', '\ufffd')).u8(0);
  }

  /** Writes `body` behind its length, which takes `width` bytes. */
  sized(width: 1 | 2 | 4, body: Uint8Array): this {
    return this.#uint(body.length, width).bytes(body);
  }

  done(): Buffer {
    return this.#bytes.subarray(0, this.#length);
  }

  #uint(value: number, width: number): this {
    const at = this.#claim(width);
    this.#bytes.writeUIntBE(value, at, width);
    return this;
  }

  #claim(length: number): number {
    const at = this.#length;
    this.#length += length;
    if (this.#length > this.#bytes.length) {
      const larger = Buffer.allocUnsafe(Math.max(this.#length, this.#bytes.length * 2));
      this.#bytes.copy(larger, 0, 0, at);
      this.#bytes = larger;
    }
    return at;
  }
}
