import { constants } from 'node:fs';
import { type FileHandle, lstat, open, opendir, readlink, realpath, stat } from 'node:fs/promises';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { FieldError, RunError } from '../../base/errors.ts';
import { fileProblem } from '../../base/files.ts';
import { clip, formatSize, oneLine } from '../../base/text.ts';
import { decodeSaved } from './saved-text.ts';
import type { Table } from './table.ts';

const MAX_FILE_BYTES = 8_000_000;
const MAX_LISTED = 50;
/** Some editors move the old file away before they write the new one. */
const SAVE_PAUSES_MS = [20, 80];
// Opening a named pipe would otherwise wait for a writer.
const READ_FLAGS = constants.O_RDONLY | (constants.O_NOFOLLOW ?? 0) | (constants.O_NONBLOCK ?? 0);

interface Grant {
  /** Absolute, as the operator spelt it. */
  given: string;
  /** Where that led when it was granted. A link that changes later does not move it. */
  real: string;
  isFolder: boolean;
}

function covers(base: string, isFolder: boolean, path: string): boolean {
  const rest = relative(base, path);
  return rest === '' || (isFolder && rest.split(sep)[0] !== '..' && !isAbsolute(rest));
}

/** Whether an open file is the one at `real`. A folder on the way may have become a link since that was checked. */
async function isAt(file: FileHandle, real: string): Promise<boolean> {
  const opened = await readlink(`/proc/self/fd/${file.fd}`).catch(() => undefined);
  if (opened !== undefined) return opened === real || opened === `${real} (deleted)`;
  const [held, named] = [await file.stat(), await lstat(real)];
  return held.dev === named.dev && held.ino === named.ino && (await realpath(real)) === real;
}

async function namesIn(folder: string): Promise<string> {
  const names: string[] = [];
  for await (const entry of await opendir(folder)) {
    if (names.length === MAX_LISTED) return `${names.sort().join(', ')}, and more`;
    names.push(entry.isDirectory() ? `${entry.name}/` : entry.name);
  }
  return names.sort().join(', ') || 'nothing';
}

/** The files that the operator lets one instance read. */
export class GrantedFiles {
  readonly names: readonly string[];
  #root: string;
  #grants: readonly Grant[];

  private constructor(names: readonly string[], root: string, grants: readonly Grant[]) {
    this.names = names;
    this.#root = root;
    this.#grants = grants;
  }

  static async grant(paths: readonly string[], root: string): Promise<GrantedFiles> {
    const grants: Grant[] = [];
    for (const [index, path] of paths.entries()) {
      if (path === '') throw new FieldError([index], 'must not be empty');
      const given = resolve(root, path);
      try {
        const real = await realpath(given);
        const found = await stat(real);
        if (!found.isFile() && !found.isDirectory()) throw new Error('it is not a regular file or a folder');
        grants.push({ given, real, isFolder: found.isDirectory() });
      } catch (error) {
        throw new FieldError([index], `cannot read ${given}: ${fileProblem(error)}`);
      }
    }
    return new GrantedFiles([...paths], resolve(root), grants);
  }

  async readText(path: string): Promise<string> {
    const name = oneLine(clip(path, 200));
    const file = await this.#openPatiently(path);
    // One message for every cause, so that it tells nothing of what lies outside.
    if (!file) {
      throw new RunError(`${name} is not a file that can be read here. Granted: ${this.names.join(', ') || 'none'}.`);
    }
    let bytes: Buffer;
    try {
      bytes = await this.#contentOf(file);
    } catch (error) {
      throw new RunError(`Cannot read ${name}: ${fileProblem(error)}.`);
    } finally {
      await file.handle.close();
    }
    return decodeSaved(bytes, name);
  }

  async readTable(path: string): Promise<Table> {
    const [text, { parseTable }] = await Promise.all([this.readText(path), import('./table.ts')]);
    return parseTable(text, oneLine(clip(path, 200)));
  }

  async #contentOf({ handle, real }: { handle: FileHandle; real: string }): Promise<Buffer> {
    const found = await handle.stat();
    if (found.isDirectory()) throw new Error(`it is a folder, which holds ${await namesIn(real)}`);
    if (!found.isFile()) throw new Error('it is not a regular file');
    const chunks: Buffer[] = [];
    // The size is what is read, not what was reported, since a file can grow.
    for await (const chunk of handle.createReadStream({ end: MAX_FILE_BYTES, autoClose: false })) chunks.push(chunk);
    const bytes = Buffer.concat(chunks);
    if (bytes.length > MAX_FILE_BYTES) throw new Error(`it is over ${formatSize(MAX_FILE_BYTES)}`);
    return bytes;
  }

  async #openPatiently(path: string): Promise<{ handle: FileHandle; real: string } | undefined> {
    const wanted = resolve(this.#root, path);
    // Decided from the text alone, so that the disk is never asked about a path that was not granted.
    for (const { given, real, isFolder } of this.#grants) {
      const base = [given, real].find((spelling) => covers(spelling, isFolder, wanted));
      if (base === undefined) continue;
      for (const delay of isFolder ? [0] : [0, ...SAVE_PAUSES_MS]) {
        if (delay > 0) await pause(delay);
        const file = await this.#open(join(real, relative(base, wanted))).catch(() => undefined);
        if (file) return file;
      }
    }
    return undefined;
  }

  async #open(path: string): Promise<{ handle: FileHandle; real: string } | undefined> {
    const real = await realpath(path);
    if (!this.#grants.some((grant) => covers(grant.real, grant.isFolder, real))) return undefined;
    const handle = await open(real, READ_FLAGS);
    if (await isAt(handle, real).catch(() => false)) return { handle, real };
    await handle.close();
    return undefined;
  }

  /** Its readers as loose functions, for an instance's resources. */
  get readers(): Pick<GrantedFiles, 'readText' | 'readTable'> & { files: readonly string[] } {
    return { files: this.names, readText: (path) => this.readText(path), readTable: (path) => this.readTable(path) };
  }
}
