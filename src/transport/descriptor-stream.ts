import { readSync, writeSync } from 'node:fs';
import { Duplex } from 'node:stream';
import { codeOf } from '../base/errors.ts';
import type { Libc } from './libc.ts';

const READ_BYTES = 16 * 1024;

function unlessBlocked(transfer: () => number): number | undefined {
  try {
    return transfer();
  } catch (error) {
    if (codeOf(error) === 'EAGAIN' || codeOf(error) === 'EINTR') return undefined;
    throw error;
  }
}

/**
 * A stream on a non-blocking descriptor, with one system call for each write. Node's own tty streams write with
 * blocking calls, so a peer that does not read would stop the process.
 */
export function descriptorStream(libc: Libc, fd: number, release: () => void): Duplex {
  const buffer = Buffer.alloc(READ_BYTES);
  let reading = false;
  let pending: { bytes: Buffer; done(): void } | undefined;

  function transfer(): void {
    const count = reading ? unlessBlocked(() => readSync(fd, buffer)) : undefined;
    if (count !== undefined) reading = stream.push(count > 0 ? Buffer.from(buffer.subarray(0, count)) : null);
    const write = pending;
    if (!write || stream.destroyed) return;
    write.bytes = write.bytes.subarray(unlessBlocked(() => writeSync(fd, write.bytes)) ?? 0);
    if (write.bytes.length > 0) return;
    pending = undefined;
    write.done();
  }

  const watcher = libc.watch(fd, () => {
    try {
      transfer();
      rewatch();
    } catch (error) {
      stream.destroy(error as Error);
    }
  });
  const rewatch = (): void => void (stream.destroyed || watcher.want(reading, pending !== undefined));
  const stream: Duplex = new Duplex({
    read() {
      reading = true;
      rewatch();
    },
    write(bytes: Buffer, _encoding, done) {
      if (bytes.length === 0) return done();
      pending = { bytes, done };
      rewatch();
    },
    destroy(error, done) {
      watcher.close();
      release();
      done(error);
    },
  });
  return stream.on('finish', () => stream.destroy());
}
