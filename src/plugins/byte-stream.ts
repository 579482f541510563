import type { Connection } from '../transport/connection.ts';
import { OverLimit } from '../wire/fault.ts';
import type { ByteStream } from './define.ts';

const DEFAULT_MAX_BYTES = 64 * 1024;
const MAX_READ_BYTES = 16 * 1024 * 1024;

export function bufferOf(data: Uint8Array | string): Buffer {
  if (typeof data === 'string' || data instanceof Uint8Array) return Buffer.from(data);
  throw new TypeError(`only text or bytes can be sent, not ${typeof data}`);
}

/** The part of a connection that plugins may rely on, with a bound on every read. */
export function byteStream(stream: Connection): ByteStream {
  return {
    read: () => stream.read(),
    readLine: ({ maxBytes = DEFAULT_MAX_BYTES } = {}) => stream.readLine({ maxBytes }),
    readFrame: ({ lengthBytes, maxBytes = DEFAULT_MAX_BYTES }) => stream.readFrame({ lengthBytes, maxBytes }),
    async readExactly(length) {
      if (length > MAX_READ_BYTES) throw new OverLimit(`a message is over ${MAX_READ_BYTES} bytes`);
      return stream.readExactly(length);
    },
    write: (data) => stream.write(bufferOf(data)),
    close: () => stream.close(),
  };
}
