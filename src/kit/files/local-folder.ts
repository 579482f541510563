// The one folder of the host that a file client may read and write. Its actions may come from a model that has read a
// server's bytes, so they name files inside it and nothing else.
import { randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { lstat, mkdir, open, realpath, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { fileProblem } from '../../base/files.ts';
import { isName } from '../../stores/tree/paths.ts';

/** Bytes to upload. `chunks` starts from the first byte each time that it is called. */
export interface Source {
  size: number;
  chunks(): AsyncIterable<Buffer> | Iterable<Buffer>;
}

async function inside(folder: string | undefined, name: string, exists: boolean): Promise<string> {
  if (folder === undefined) throw new Error('local_file needs the startup parameter local_path');
  const failed = (error: unknown): never => {
    throw new Error(`cannot use ${name}: ${fileProblem(error)}`);
  };
  const top = await realpath(folder).catch(failed);
  const named = resolve(top, name);
  const path = exists
    ? await realpath(named).catch(failed)
    : join(await realpath(dirname(named)).catch(failed), basename(named));
  if (!path.startsWith(top.endsWith(sep) ? top : top + sep)) throw new Error(`${name} is outside local_path`);
  return path;
}

export async function localSource(folder: string | undefined, name: string): Promise<Source> {
  const path = await inside(folder, name, true);
  const found = await stat(path);
  if (!found.isFile()) throw new Error(`${name} is not a regular file`);
  const { size } = found;
  return { size, chunks: () => (size ? createReadStream(path, { end: size - 1, highWaterMark: 256 * 1024 }) : []) };
}

/** A download that breaks off leaves the earlier file whole. */
export async function saveLocally(
  folder: string | undefined,
  name: string,
  chunks: AsyncIterable<Buffer>,
): Promise<void> {
  const path = await inside(folder, name, false);
  const draft = join(dirname(path), `.${randomUUID()}.tmp`);
  try {
    await pipeline(chunks, createWriteStream(draft, { flags: 'wx' }));
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}

/** A file of a tree. With no names, it is the whole of it. */
export interface NewFile {
  names: string[];
  chunks: AsyncIterable<Buffer>;
}

/**
 * For files whose names a stranger chose, so it replaces nothing. They are written in a new folder, where no link can
 * lead out, and take their place once all are whole.
 */
export async function saveTreeLocally(
  folder: string | undefined,
  name: string,
  files: AsyncIterable<NewFile>,
): Promise<void> {
  // If this fails, `inside` says why.
  if (folder !== undefined) await mkdir(folder, { recursive: true }).catch(() => {});
  const path = await inside(folder, name, false);
  const checkFree = async (): Promise<void> => {
    if (await lstat(path).catch(() => undefined))
      throw new Error(`${name} exists in local_path, and is never replaced`);
  };
  await checkFree();
  const draft = join(dirname(path), `.${randomUUID()}.tmp`);
  try {
    for await (const { names, chunks } of files) {
      if (!names.every(isName)) throw new Error(`a file of ${name} has an unsafe name`);
      const place = join(draft, ...names);
      const file = await mkdir(dirname(place), { recursive: true })
        .then(() => open(place, 'wx'))
        .catch((error: unknown) => {
          throw new Error(`cannot write ${[name, ...names].join('/')}: ${fileProblem(error)}`);
        });
      await pipeline(chunks, file.createWriteStream());
    }
    await checkFree();
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true, recursive: true });
  }
}
