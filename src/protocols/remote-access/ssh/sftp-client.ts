import type { FileEntryWithStats, SFTPWrapper, Stats } from 'ssh2';
import { clip, oneLine } from '../../../base/text.ts';
import { MAX_LISTED, type RemoteEntry, type RemoteFiles } from '../../../kit/files/client.ts';
import { FILE_PROBLEMS, FileError, type FileProblem } from '../../../stores/tree/file-error.ts';
import { STATUS } from './sftp-codec.ts';

/** What every server must take in one request. */
const BLOCK_BYTES = 32 * 1024 - 1024;
const IN_FLIGHT = 64;

/** Gives a request's result, or rejects when the connection ends or falls silent. */
export type Await = <T>(start: (done: (error?: Error | null, result?: T) => void) => unknown) => Promise<T>;

/** Version 3 has one code for most failures, so its words are all that tells them apart. */
function refusal(error: unknown): never {
  const { code, message } = error as { code?: unknown; message: string };
  if (typeof code !== 'number') throw error;
  const named = Object.entries(FILE_PROBLEMS).find(([, words]) => words === message)?.[0] as FileProblem | undefined;
  const coded = code === STATUS.noSuchFile ? 'not_found' : code === STATUS.denied ? 'denied' : undefined;
  throw new FileError(named ?? coded ?? 'unavailable', coded && !named ? undefined : oneLine(clip(message, 200)));
}

function entryOf(name: string, stats: Stats): RemoteEntry {
  return { name: oneLine(name), isFolder: stats.isDirectory(), size: stats.size, modifiedMs: stats.mtime * 1000 };
}

/** A request that is sent ahead may fail before it is awaited. */
function ahead<T>(request: Promise<T>): Promise<T> {
  request.catch(() => {});
  return request;
}

export function remoteFiles(sftp: SFTPWrapper, wait: Await): RemoteFiles {
  const call: Await = (start) => wait(start).catch(refusal);
  const close = (handle: Buffer): Promise<unknown> => call((done) => sftp.close(handle, done));

  /** Short only at the end of the file. */
  async function block(handle: Buffer, position: number): Promise<Buffer> {
    const bytes = Buffer.allocUnsafe(BLOCK_BYTES);
    let length = 0;
    for (let count = 1; count > 0 && length < BLOCK_BYTES; length += count)
      count =
        (await call<number>((done) =>
          sftp.read(handle, bytes, length, BLOCK_BYTES - length, position + length, done),
        )) ?? 0;
    return bytes.subarray(0, length);
  }

  return {
    stat: async (path) => entryOf(path.replace(/.*\/(?=.)/, ''), await call<Stats>((done) => sftp.stat(path, done))),
    rename: (from, to) =>
      call((done) => {
        try {
          sftp.ext_openssh_rename(from, to, done);
        } catch {
          // The server lacks that extension, and the standard rename replaces no file.
          sftp.rename(from, to, done);
        }
      }),
    makeFolder: (path) => call((done) => sftp.mkdir(path, done)),
    async remove(path) {
      const isFolder = (await call<Stats>((done) => sftp.lstat(path, done))).isDirectory();
      await call((done) => (isFolder ? sftp.rmdir(path, done) : sftp.unlink(path, done)));
    },
    async list(path) {
      const handle = await call<Buffer>((done) => sftp.opendir(path, done));
      const entries: RemoteEntry[] = [];
      const next = (): Promise<FileEntryWithStats[] | undefined> =>
        call((done) =>
          sftp.readdir(handle, (error, list) =>
            (error as { code?: number })?.code === STATUS.eof ? done() : done(error, list),
          ),
        );
      try {
        for (let batch = await next(), replies = 0; batch; batch = await next()) {
          for (const { filename, attrs } of batch) entries.push(entryOf(filename, attrs));
          if (entries.length > MAX_LISTED || ++replies > MAX_LISTED)
            throw new Error(`${path} lists over ${MAX_LISTED} names`);
        }
        return entries;
      } finally {
        void ahead(close(handle));
      }
    },
    async *read(path) {
      const handle = await call<Buffer>((done) => sftp.open(path, 'r', done));
      const coming: Promise<Buffer>[] = [];
      try {
        for (let asked = 0, got = 0; ; got++) {
          while (coming.length < Math.min(got + 1, IN_FLIGHT)) coming.push(ahead(block(handle, asked++ * BLOCK_BYTES)));
          const bytes = (await coming.shift()) as Buffer;
          yield bytes;
          if (bytes.length < BLOCK_BYTES) return;
        }
      } finally {
        void ahead(close(handle));
      }
    },
    async write(path, source) {
      const handle = await call<Buffer>((done) => sftp.open(path, 'w', 0o644, done));
      const going: Promise<unknown>[] = [];
      let position = 0;
      try {
        for await (const chunk of source.chunks()) {
          for (let at = 0; at < chunk.length; at += BLOCK_BYTES) {
            const length = Math.min(BLOCK_BYTES, chunk.length - at);
            going.push(ahead(call((done) => sftp.write(handle, chunk, at, length, position, done))));
            position += length;
            if (going.length >= IN_FLIGHT) await going.shift();
          }
        }
        await Promise.all(going);
      } catch (error) {
        // After a failure of our own the connection ends, and a close would make a part look whole.
        if (error instanceof FileError) void ahead(close(handle));
        throw error;
      }
      await close(handle);
    },
  };
}
