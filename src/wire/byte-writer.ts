/** Builds a message as one chain of big-endian fields. A value that does not fit throws a RangeError. */
export class ByteWriter {
  #parts: Uint8Array[] = [];

  bytes(value: Uint8Array): this {
    this.#parts.push(value);
    return this;
  }

  /** Writes `body` behind its length, which takes `width` bytes. */
  sized(width: 1 | 2 | 4, body: Uint8Array): this {
    return this.#uint(body.length, width).bytes(body);
  }

  done(): Buffer {
    return Buffer.concat(this.#parts);
  }

  #uint(value: number, width: number): this {
    const field = Buffer.allocUnsafe(width);
    field.writeUIntBE(value, 0, width);
    return this.bytes(field);
  }
}
