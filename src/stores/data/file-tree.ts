// `data` for a file store: a folder, a file, or paths with their text.

import type { Stats } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { basename, join, resolve, sep } from 'node:path';
import { RunError } from '../../base/errors.ts';
import { fileProblem } from '../../base/files.ts';
import { type Fields, isFields } from '../../base/json.ts';
import { clip } from '../../base/text.ts';
import { unlessRefused } from '../tree/file-error.ts';
import { childOf, cleanPath } from '../tree/paths.ts';
import type { Note, SeedFile } from './seed.ts';

const MAX_FILES = 100_000;
const DIGITS = { hex: /^(?:[\da-f]{2})*$/i, base64: /^[\w+/-]*={0,2}$/ };

function pathIn(folder: string, name: string): string | undefined {
  return unlessRefused(() => cleanPath(`${folder}/${name}`));
}

function bytesOf(path: string, value: unknown): Buffer {
  if (!isFields(value) || !('encoding' in value) || typeof value.content !== 'string')
    return Buffer.from(typeof value === 'string' ? value : value === null ? '' : JSON.stringify(value));
  const { content, encoding } = value;
  if (encoding === 'utf8') return Buffer.from(content);
  const digits = content.replace(/\s+/g, '');
  if ((encoding === 'hex' || encoding === 'base64') && DIGITS[encoding].test(digits))
    return Buffer.from(digits, encoding);
  throw new RunError(`${path} needs an encoding of utf8, hex or base64, and content that is written so.`);
}

function written(files: Fields, folder: string): SeedFile[] {
  return Object.entries(files).flatMap(([name, value]): SeedFile[] => {
    const path = name.split('/').includes('..') ? undefined : pathIn(folder, name);
    if (!path) throw new RunError(`${JSON.stringify(clip(name, 100))} is not a path that a store can hold.`);
    const item = { kind: 'file', source: 'data', path } as const;
    if (name.endsWith('/') && !value) return [item];
    const isFile = !isFields(value) || /\.json$/i.test(name) || ('encoding' in value && 'content' in value);
    return isFile ? [{ ...item, from: bytesOf(path, value) }] : [item, ...written(value, path)];
  });
}

function copyOf(source: string, path: string, from: string, found: Stats): SeedFile {
  return {
    kind: 'file',
    source,
    path,
    from: found.isFile() ? from : undefined,
    modifiedMs: found.mtimeMs,
    mode: found.mode,
  };
}

async function walk(source: string, top: string, note: Note): Promise<SeedFile[]> {
  const [items, skipped]: [SeedFile[], string[]] = [[], []];
  const folders = ['/'];
  for (const folder of folders) {
    for (const item of await readdir(join(top, folder), { withFileTypes: true })) {
      const [path, named] = [pathIn(folder, item.name), join(top, folder, item.name)];
      const real = item.isSymbolicLink() ? await realpath(named).catch(() => '') : named;
      const found = real.startsWith(top.endsWith(sep) ? top : top + sep) && (await stat(real).catch(() => undefined));
      // A repository's history often holds more than its owner means to serve.
      if (!path || !found || item.name === '.git' || !(found.isFile() || item.isDirectory())) {
        skipped.push(childOf(folder, item.name).slice(1));
        continue;
      }
      if (items.push(copyOf(source, path, real, found)) > MAX_FILES)
        throw new RunError(`${source} holds over ${MAX_FILES} files.`);
      if (found.isDirectory()) folders.push(path);
    }
  }
  if (skipped.length > 0)
    note(`${source}: left out: ${skipped.slice(0, 5).join(', ')}${skipped.length > 5 ? ', …' : ''}.`);
  return items;
}

export async function readFiles(entry: unknown, root: string, note: Note): Promise<SeedFile[]> {
  if (isFields(entry)) return written(entry, '/');
  if (typeof entry !== 'string' || entry === '') throw new RunError('must be a path, an object, or a list of these');
  try {
    const top = await realpath(resolve(root, entry));
    const found = await stat(top);
    if (found.isDirectory()) return await walk(entry, top, note);
    if (!found.isFile()) throw new Error('it is not a regular file');
    return [copyOf(entry, cleanPath(basename(entry)), top, found)];
  } catch (error) {
    throw error instanceof RunError ? error : new RunError(`Cannot read ${entry}: ${fileProblem(error)}.`);
  }
}
