import { randomUUID } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { link, lstat, mkdir, readFile, rename, rm, truncate, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { codeOf, messageOf, RunError } from './errors.ts';

const CAUSES: Record<string, string> = {
  ENOENT: 'no such file or folder',
  EACCES: 'permission denied',
  EISDIR: 'it is a folder',
  ERR_FS_EISDIR: 'it is a folder',
  ENOTDIR: 'part of the path is not a folder',
  ENOSPC: 'the disk is full',
  EROFS: 'the disk is read-only',
};

export function fileProblem(error: unknown): string {
  return CAUSES[codeOf(error) ?? ''] ?? messageOf(error);
}

async function viaDraft(
  path: string,
  content: string | Buffer,
  mode: number,
  publish: (draft: string) => Promise<void>,
): Promise<void> {
  const draft = `${path}.${randomUUID()}.tmp`;
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(draft, content, { mode });
    await publish(draft);
  } catch (error) {
    throw new RunError(`Cannot write ${path}: ${fileProblem(error)}.`, { cause: error });
  } finally {
    await rm(draft, { force: true }).catch(() => {});
  }
}

/** A link, a pipe or a device, such as /dev/stdout, which must never be replaced or removed. */
async function leadsElsewhere(path: string): Promise<boolean> {
  const found = await lstat(path).catch(() => undefined);
  return found !== undefined && !found.isFile() && !found.isDirectory();
}

/** A plain file's reader sees the old content or the new, never a part. Anything else is written through. */
export async function writeAtomically(path: string, content: string | Buffer, mode = 0o666): Promise<void> {
  if (!(await leadsElsewhere(path))) return viaDraft(path, content, mode, (draft) => rename(draft, path));
  await writeFile(path, content, { mode }).catch((error: unknown) => {
    throw new RunError(`Cannot write ${path}: ${fileProblem(error)}.`, { cause: error });
  });
}

/** Removes what an earlier run wrote. A file behind a link is emptied. */
export async function removeStale(path: string): Promise<void> {
  try {
    if (!(await leadsElsewhere(path))) await rm(path, { force: true });
    else if (isFile(path)) await truncate(path);
  } catch (error) {
    throw new RunError(`Cannot replace ${path}: ${fileProblem(error)}.`);
  }
}

export function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

/** Writes a whole file unless it exists. Of several processes that try, exactly one gets true. */
export async function writeIfAbsent(path: string, content: string, mode = 0o666): Promise<boolean> {
  try {
    await viaDraft(path, content, mode, (draft) => link(draft, path));
    return true;
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return false;
    throw error;
  }
}

function isRunning(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

/** Keeps two processes from installing the same thing. A dead holder's lock is taken over. */
export async function withLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  const holder = Number(await readFile(path, 'utf8').catch(() => Number.NaN));
  // A container gives each run the same pid, so a lock in our own name is a dead run's too.
  if (!Number.isNaN(holder) && (holder === process.pid || !isRunning(holder))) await rm(path, { force: true });
  if (!(await writeIfAbsent(path, String(process.pid)))) {
    throw new RunError(`Another netget is installing the same thing. Wait for it, or delete ${path} if none runs.`);
  }
  try {
    return await work();
  } finally {
    await rm(path, { force: true });
  }
}
