import { closeSync, constants, openSync, symlinkSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf, RunError } from '../base/errors.ts';
import { descriptorStream } from './descriptor-stream.ts';
import type { LocalStream } from './joined-stream.ts';
import { type Libc, loadLibc } from './libc.ts';
import { makeFile } from './made-file.ts';

const OPEN_FLAGS = constants.O_RDWR | constants.O_NOCTTY | constants.O_NONBLOCK;
/** Room for any platform's struct termios, whose layout only libc needs to know. */
const TERMIOS_BYTES = 256;
const TCSANOW = 0;

/** `adjust` may change the struct termios further. */
export function makeRaw(libc: Libc, fd: number, adjust?: (termios: Buffer) => void): void {
  const termios = Buffer.alloc(TERMIOS_BYTES);
  libc.call('int tcgetattr(int, void *)', fd, termios);
  libc.call('void cfmakeraw(void *)', termios);
  adjust?.(termios);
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
    return { name: link ?? slavePath, slavePath, stream: descriptorStream(libc, master, release) };
  } catch (error) {
    release();
    throw error instanceof RunError ? error : new RunError(`Cannot open a pseudo-terminal: ${messageOf(error)}.`);
  }
}
