import { constants } from 'node:fs';
import { copyFile, link, lstat, open, rm } from 'node:fs/promises';
import { codeOf, RunError } from '../../base/errors.ts';

const HEADER = Buffer.from('SQLite format 3\0');
const JOURNALS = ['-journal', '-wal', '-shm'];

/** Whether a database is at `path`. Anything else there is an error, found before SQLite could write to it. */
export async function databaseExists(path: string): Promise<boolean> {
  const found = await lstat(path).catch((error: unknown) => {
    if (codeOf(error) !== 'ENOENT') throw error;
  });
  if (!found) return false;
  const refuse = (what: string): RunError => new RunError(`${path} is ${what}. Move it, or choose another name`);
  if (!found.isFile()) throw refuse(found.isSymbolicLink() ? 'a symbolic link' : 'not a regular file');
  const file = await open(path, 'r');
  const { buffer } = await file.read(Buffer.alloc(HEADER.length), 0, HEADER.length, 0).finally(() => file.close());
  if (!buffer.equals(HEADER)) throw refuse('not a SQLite database');
  return true;
}

async function removeJournals(path: string): Promise<void> {
  await Promise.all(JOURNALS.map((suffix) => rm(path + suffix, { force: true })));
}

/** Gives a finished draft its name. A file that has appeared there meanwhile is left alone. */
export async function publishDatabase(draft: string, path: string): Promise<void> {
  if (await databaseExists(path)) throw new RunError(`another process has just made ${path}. Try again`);
  // SQLite would play a deleted database's journal into the new one.
  await removeJournals(path);
  // Some file systems have no hard links.
  await link(draft, path).catch(() => copyFile(draft, path, constants.COPYFILE_EXCL));
}

export async function removeDatabase(path: string): Promise<void> {
  await rm(path, { force: true });
  await removeJournals(path);
}
