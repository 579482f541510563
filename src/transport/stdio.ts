import { isatty } from 'node:tty';
import { RunError } from '../base/errors.ts';
import { joinStreams, type LocalStream } from './joined-stream.ts';

const MAX_UNWRITTEN_BYTES = 16 * 1024 * 1024;

let taken = false;
let refusal: string | undefined;

/** Keeps every stdio server from starting, for this reason. */
export function refuseStdio(reason: string): void {
  refusal = reason;
}

/** This process's stdin and stdout, which one user holds at a time. */
export function openStdio(): LocalStream {
  if (refusal) throw new RunError(refusal);
  if (isatty(0)) {
    throw new RunError('stdio is a pipe filter, and stdin is a terminal. Pipe something in: echo text | netget ...');
  }
  if (taken) throw new RunError('Another stdio server has stdin and stdout. Close it first.');
  taken = true;
  const stream = joinStreams(process.stdin, process.stdout, () => {
    taken = false;
  });
  return { name: 'stdio', stream };
}

/** Drops the bytes while 16 MiB wait unread. */
export function writeStderr(bytes: Buffer | string): void {
  if (process.stderr.writableLength < MAX_UNWRITTEN_BYTES) process.stderr.write(bytes);
}
