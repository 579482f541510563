import { OverLimit, PeerFault } from './fault.ts';

const LF = 0x0a;
const CR = 0x0d;

/**
 * The one place where parsing waits for more bytes, so that no protocol cares how its input was split.
 * Each read gives undefined at a clean end of input.
 */
export class StreamReader {
  #pull: () => Promise<Buffer | undefined>;
  #rest: Buffer | undefined;

  /** `pull` gives the next bytes, or undefined at the end. Wrap another reader's `read` to stack a filter. */
  constructor(pull: () => Promise<Buffer | undefined>) {
    this.#pull = pull;
  }

  /** Whatever has arrived, at least one byte. */
  async read(): Promise<Buffer | undefined> {
    let chunk = this.#rest;
    this.#rest = undefined;
    while (!chunk?.length) {
      chunk = await this.#pull();
      if (!chunk) return undefined;
    }
    return chunk;
  }

  /** What has been pulled and not yet read. */
  protected takeRest(): Buffer {
    const rest = this.#rest ?? Buffer.alloc(0);
    this.#rest = undefined;
    return rest;
  }

  async readExactly(length: number): Promise<Buffer | undefined> {
    const parts: Buffer[] = [];
    for (let missing = length; missing > 0; ) {
      const chunk = await this.read();
      if (!chunk && missing === length) return undefined;
      if (!chunk) throw new PeerFault('the input ends in the middle of a message');
      parts.push(chunk.subarray(0, missing));
      this.#rest = chunk.subarray(missing);
      missing -= chunk.length;
    }
    return Buffer.concat(parts);
  }

  /** A message behind its big-endian length. The length is checked before anything is kept. */
  async readFrame(options: { lengthBytes: 1 | 2 | 4; maxBytes: number }): Promise<Buffer | undefined> {
    const length = (await this.readExactly(options.lengthBytes))?.readUIntBE(0, options.lengthBytes);
    if (length === undefined) return undefined;
    if (length > options.maxBytes) throw new OverLimit(`a message is over ${options.maxBytes} bytes`);
    const frame = await this.readExactly(length);
    if (!frame) throw new PeerFault('the input ends in the middle of a message');
    return frame;
  }

  /** A line without its LF or CRLF. An unterminated last line counts, and bad UTF-8 becomes U+FFFD. */
  async readLine(options: { maxBytes: number }): Promise<string | undefined> {
    const parts: Buffer[] = [];
    let length = 0;
    for (let end = -1; end < 0; ) {
      const chunk = await this.read();
      if (!chunk && length === 0) return undefined;
      if (!chunk) break;
      end = chunk.indexOf(LF);
      const part = end < 0 ? chunk : chunk.subarray(0, end);
      if (end >= 0) this.#rest = chunk.subarray(end + 1);
      if (part.length === 0) continue;
      parts.push(part);
      length += part.length;
      if (length - (part.at(-1) === CR ? 1 : 0) > options.maxBytes) {
        throw new OverLimit(`a line is over ${options.maxBytes} bytes`);
      }
    }
    const line = Buffer.concat(parts);
    return line.toString('utf8', 0, line.at(-1) === CR ? length - 1 : length);
  }
}
