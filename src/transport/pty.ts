import { closeSync, constants, openSync, readSync, symlinkSync, writeSync } from 'node:fs';
import { resolve } from 'node:path';
import { Duplex } from 'node:stream';
import { codeOf, messageOf, RunError } from '../base/errors.ts';
import type { LocalStream } from './joined-stream.ts';
import { type Libc, loadLibc } from './libc.ts';
import { makeFile } from './made-file.ts';

const OPEN_FLAGS = constants.O_RDWR | constants.O_NOCTTY | constants.O_NONBLOCK;
const READ_BYTES = 16 * 1024;
/** Room for any platform's struct termios, whose layout only libc needs to know. */
const TERMIOS_BYTES = 256;
const TCSANOW = 0;

function unlessBlocked(transfer: () => number): number | undefined {
  try {
    return transfer();
  } catch (error) {
    if (codeOf(error) === 'EAGAIN' || codeOf(error) === 'EINTR') return undefined;
    throw error;
  }
}

/** Node's own tty streams write to a master with blocking calls, so a peer that does not read would stop the process. */
function masterStream(libc: Libc, fd: number, release: () => void): Duplex {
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

function makeRaw(libc: Libc, fd: number): void {
  const termios = Buffer.alloc(TERMIOS_BYTES);
  libc.call('int tcgetattr(int, void *)', fd, termios);
  libc.call('void cfmakeraw(void *)', termios);
  libc.call('int tcsetattr(int, int, void *)', fd, TCSANOW, termios);
}

/** The master of a new pseudo-terminal, whose raw slave is linked at `linkPath`. */
export async function openPty(linkPath: string | undefined): Promise<LocalStream & { slavePath: string }> {
  const libc = await loadLibc('pseudo-terminal');
  const link = linkPath === undefined ? undefined : resolve(linkPath);
  const opened: number[] = [];
  let removeLink: (() => void) | undefined;
  const open = (path: string): number => {
    const fd = openSync(path, OPEN_FLAGS);
    opened.push(fd);
    return fd;
  };
  const release = (): void => {
    removeLink?.();
    for (const fd of opened.splice(0)) closeSync(fd);
  };
  try {
    const master = open('/dev/ptmx');
    libc.call('int grantpt(int)', master);
    libc.call('int unlockpt(int)', master);
    const slavePath = libc.call<string>('const char *ptsname(int)', master);
    // The slave stays open here too, so that the master does not hang up between one program and the next.
    makeRaw(libc, open(slavePath));
    if (link) removeLink = makeFile(link, () => symlinkSync(slavePath, link));
    return { name: link ?? slavePath, slavePath, stream: masterStream(libc, master, release) };
  } catch (error) {
    release();
    throw error instanceof RunError ? error : new RunError(`Cannot open a pseudo-terminal: ${messageOf(error)}.`);
  }
}
