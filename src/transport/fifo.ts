import { closeSync, constants, fstatSync, openSync, statSync } from 'node:fs';
import { Socket } from 'node:net';
import { resolve } from 'node:path';
import { RunError } from '../base/errors.ts';
import { fileProblem } from '../base/files.ts';
import { joinStreams, type LocalStream } from './joined-stream.ts';
import { type Libc, loadLibc } from './libc.ts';
import { makeFile } from './made-file.ts';

interface Fifo {
  socket: Socket;
  inode: string;
  close(): void;
}

function isFifo(path: string): boolean {
  try {
    return statSync(path).isFIFO();
  } catch {
    return false;
  }
}

/** Holding both ends lets writers and readers come and go, with no end of input and no broken pipe. */
function openBothEnds(path: string): number {
  try {
    return openSync(path, constants.O_RDWR | constants.O_NONBLOCK | constants.O_NOCTTY);
  } catch (error) {
    throw new RunError(`Cannot open ${path}: ${fileProblem(error)}.`);
  }
}

/** A FIFO that is there already is used, and left in place. */
function openFifo(libc: Libc, path: string, readable: boolean): Fifo {
  const create = (): number => libc.call('int mkfifo(const char *, unsigned int)', path, 0o600);
  const remove = isFifo(path) ? undefined : makeFile(path, create);
  try {
    const fd = openBothEnds(path);
    const found = fstatSync(fd, { bigint: true });
    if (!found.isFIFO()) {
      closeSync(fd);
      throw new RunError(`${path} is no longer a FIFO. Choose another path.`);
    }
    const socket = new Socket({ fd, readable, writable: !readable });
    const close = (): void => {
      remove?.();
      socket.destroy();
    };
    return { socket, inode: `${found.dev} ${found.ino}`, close };
  } catch (error) {
    remove?.();
    throw error;
  }
}

/** Reads one FIFO, and writes another if there is one. */
export async function openFifos(inputPath: string, outputPath: string | undefined): Promise<LocalStream> {
  const libc = await loadLibc('FIFO');
  const name = resolve(inputPath);
  const input = openFifo(libc, name, true);
  let output: Fifo | undefined;
  const close = (): void => {
    input.close();
    output?.close();
  };
  try {
    if (outputPath !== undefined) output = openFifo(libc, resolve(outputPath), false);
    if (output?.inode === input.inode) {
      throw new RunError(`${name} cannot carry the replies too, as they would come back as input. Name a second FIFO.`);
    }
  } catch (error) {
    close();
    throw error;
  }
  return { name, stream: joinStreams(input.socket, output?.socket, close) };
}
