import { getSystemErrorName } from 'node:util';
import { messageOf, RunError } from '../base/errors.ts';

export interface Libc {
  /** Calls the function that a C `prototype` declares. A result of -1 or null throws, with errno as the code. */
  call<T = number>(prototype: string, ...args: unknown[]): T;
  /** Calls `ready` while `fd` can be read or written, as far as `want` asks. */
  watch(fd: number, ready: () => void): { want(readable: boolean, writable: boolean): void; close(): void };
}

/** The POSIX calls that Node lacks. The native addon loads only here. `feature` is what needs them. */
export async function loadLibc(feature: string): Promise<Libc> {
  if (process.platform === 'win32') {
    throw new RunError(`Windows has no ${feature}. Use socket_file with a path like \\\\.\\pipe\\name, or run in WSL.`);
  }
  const { default: koffi } = await import('koffi').catch((error: unknown) => {
    const platform = `${process.platform} ${process.arch}`;
    throw new RunError(`A ${feature} needs the koffi package, which does not load on ${platform}: ${messageOf(error)}`);
  });
  const library = koffi.load(null);
  const declared = new Map<string, (...args: unknown[]) => unknown>();
  return {
    call<T>(prototype: string, ...args: unknown[]): T {
      if (!declared.has(prototype)) declared.set(prototype, library.func(prototype));
      const result = declared.get(prototype)?.(...args);
      if (result !== -1 && result !== null) return result as T;
      const code = getSystemErrorName(-koffi.errno());
      throw Object.assign(new Error(`${/(\w+)\(/.exec(prototype)?.[1]} failed with ${code}`), { code });
    },
    watch(fd, ready) {
      const poll = koffi.node.poll(fd, { readable: true }, ready);
      return {
        want: (readable, writable) => (readable || writable ? poll.start({ readable, writable }, ready) : poll.stop()),
        close: () => poll.close(),
      };
    },
  };
}
