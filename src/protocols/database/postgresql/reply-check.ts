// pg reads the fields of an error or a notice until it meets a NUL, and loops for ever if there is none.
import { HEADER_BYTES, SqlError } from '../../../stores/postgres/frames.ts';
import { ByteReader } from '../../../wire/byte-reader.ts';
import { PeerFault } from '../../../wire/fault.ts';

const HAS_FIELDS = Buffer.from('EN');

/** Sees a server's bytes before pg does. It keeps one message at most, and the client's limit on a reply bounds that. */
export class ReplyCheck {
  #header = Buffer.alloc(HEADER_BYTES);
  #headerBytes = 0;
  #missing = 0;
  #parts: Buffer[] = [];

  /** Throws a PeerFault if `chunk` completes a message that pg must not read. */
  add(chunk: Buffer): void {
    for (let at = 0; at < chunk.length; ) {
      if (this.#headerBytes < HEADER_BYTES) {
        const copied = chunk.copy(this.#header, this.#headerBytes, at);
        at += copied;
        this.#headerBytes += copied;
        if (this.#headerBytes < HEADER_BYTES) return;
        this.#missing = this.#header.readUInt32BE(1) - 4;
        if (this.#missing < 0) throw new PeerFault('a message is shorter than its own length field');
      }
      const isKept = HAS_FIELDS.includes(this.#header.readUInt8());
      const part = chunk.subarray(at, at + this.#missing);
      if (isKept) this.#parts.push(part);
      at += part.length;
      this.#missing -= part.length;
      if (this.#missing > 0) return;
      this.#headerBytes = 0;
      if (isKept) SqlError.read(new ByteReader(Buffer.concat(this.#parts.splice(0))));
    }
  }
}
