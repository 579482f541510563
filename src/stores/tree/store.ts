import type { Seed } from '../data/seed.ts';
import type { Store, StoreKind } from '../store.ts';
import { type Content, Reader } from './content.ts';
import { Draft } from './draft.ts';
import { FileError } from './file-error.ts';
import { childOf, cleanPath, isInside, nameOf, namesOf, parentOf } from './paths.ts';
import { Spool } from './spool.ts';

/** What a name costs beside its letters. */
const NAME_BYTES = 512;
const MAX_EXTRAS_BYTES = 64 * 1024;
const MAX_GONE = 1000;
const NO_EXTRAS: Extras = new Map();

/** What a protocol keeps beside a file, such as WebDAV's properties. Each key starts with the protocol's name. */
export type Extras = ReadonlyMap<string, string>;

export interface Traits {
  modifiedMs: number;
  /** Permission bits. They are kept and shown, and nothing is refused because of them. */
  mode: number;
  extras: Extras;
}

export interface Entry extends Traits {
  name: string;
  isFolder: boolean;
  size: number;
  /** Absent for a folder, and for a file that only a handler knows. */
  content?: Content;
}

/** A `given` folder is from the operator. What an `imagined` one holds is not known yet. A `settled` one holds no more. */
type Standing = 'given' | 'imagined' | 'settled';

interface Folder extends Traits {
  children: Map<string, Node>;
  standing: Standing;
  /** Names that were deleted, and so are never invented. */
  gone: Set<string>;
}
type Node = Folder | (Traits & { content: Content });

function newFolder(standing: Standing): Folder {
  return { children: new Map(), gone: new Set(), standing, modifiedMs: Date.now(), mode: 0o755, extras: NO_EXTRAS };
}

function entryOf(name: string, node: Node): Entry {
  const { modifiedMs, mode, extras } = node;
  const content = 'content' in node ? node.content : undefined;
  return { name, isFolder: !content, size: content?.size ?? 0, modifiedMs, mode, extras, content };
}

function bytesOf(extras: Extras): number {
  return [...extras].reduce((sum, [key, value]) => sum + 64 + key.length + value.length, 0);
}

function costOf(name: string): number {
  return NAME_BYTES + name.length;
}

/** Files and folders, with no links. Every path must have been through `cleanPath`. It throws only FileErrors. */
export class FileStore implements Store {
  readonly spool: Spool;
  readonly startedAt = Date.now();
  #root = newFolder('given');

  constructor(maxBytes: number) {
    this.spool = new Spool(maxBytes);
  }

  get isBlank(): boolean {
    return this.isEmpty('/');
  }

  find(path: string): Entry | undefined {
    const node = this.#find(path);
    return node && entryOf(nameOf(path), node);
  }

  stat(path: string): Entry {
    return entryOf(nameOf(path), this.#node(path));
  }

  /** In order of name. */
  list(path: string): Entry[] {
    const entries = [...this.#folder(path).children].map(([name, node]) => entryOf(name, node));
    return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  isEmpty(folder: string): boolean {
    return this.#folder(folder).children.size === 0;
  }

  open(path: string): Reader {
    const { content } = this.stat(path);
    if (!content) throw new FileError('is_folder');
    return new Reader(content);
  }

  /** An empty upload that is meant for `path`, whose present file does not count against it. */
  draft(path?: string): Draft {
    return new Draft(this.spool, path ? this.find(path)?.size : 0);
  }

  /** Makes or replaces a file, and takes its own hold on `content`. Missing folders are made with the standing `parents`. */
  put(path: string, content: Content, { parents, ...traits }: Partial<Traits> & { parents?: Standing } = {}): Entry {
    const earlier = this.#find(path);
    if (earlier && 'children' in earlier) throw new FileError('is_folder');
    if (parents) this.makeFolders(parentOf(path), parents);
    const folder = this.#folder(parentOf(path));
    const { modifiedMs = Date.now(), mode = earlier?.mode ?? 0o644, extras = NO_EXTRAS } = traits;
    if (bytesOf(extras) > MAX_EXTRAS_BYTES) throw new FileError('no_space');
    const node = { content, modifiedMs, mode, extras };
    this.spool.charge(
      bytesOf(extras) + (earlier ? -bytesOf(earlier.extras) : costOf(nameOf(path))),
      earlier?.content.size,
    );
    content.hold();
    earlier?.content.release();
    this.#link(folder, nameOf(path), node);
    return entryOf(nameOf(path), node);
  }

  putBytes(path: string, bytes: Buffer, options?: Parameters<FileStore['put']>[2]): Entry {
    const draft = this.draft(path);
    try {
      draft.write(bytes);
    } catch (error) {
      draft.discard();
      throw error;
    }
    const content = draft.finish();
    try {
      return this.put(path, content, options);
    } finally {
      content.release();
    }
  }

  makeFolder(path: string, standing: Standing = 'settled'): void {
    if (this.#find(path)) throw new FileError('exists');
    const folder = this.#folder(parentOf(path));
    this.spool.charge(costOf(nameOf(path)));
    this.#link(folder, nameOf(path), newFolder(standing));
  }

  /** With those above it. One that exists is no error. */
  makeFolders(path: string, standing: Standing = 'settled'): void {
    let at = '/';
    for (const name of namesOf(path)) {
      at = childOf(at, name);
      if (!this.#find(at)) this.makeFolder(at, standing);
    }
    this.#folder(path);
  }

  remove(path: string, { only, recursive }: { only?: 'file' | 'folder'; recursive?: boolean } = {}): void {
    const node = this.#node(path);
    const isFolder = 'children' in node;
    if (path === '/') throw new FileError('denied');
    if (only && isFolder !== (only === 'folder')) throw new FileError(isFolder ? 'is_folder' : 'not_folder');
    if (isFolder && node.children.size > 0 && !recursive) throw new FileError('not_empty');
    this.#unlink(path);
    this.#free(nameOf(path), node);
  }

  /** As POSIX has it: a file replaces a file, and a folder an empty folder. */
  rename(from: string, to: string, { replace = true } = {}): void {
    const node = this.#node(from);
    const folder = this.#folder(parentOf(to));
    if (from === to) return;
    if (from === '/' || isInside(to, from)) throw new FileError('denied');
    this.#checkPaths(to, node);
    if (this.#find(to) && !replace) throw new FileError('exists');
    if (this.#find(to)) this.remove(to, { only: 'children' in node ? 'folder' : 'file' });
    this.#unlink(from);
    this.spool.usedBytes += costOf(nameOf(to)) - costOf(nameOf(from));
    this.#link(folder, nameOf(to), node);
  }

  change(path: string, traits: Partial<Traits>): void {
    const node = this.#node(path);
    const { modifiedMs = node.modifiedMs, mode = node.mode, extras = node.extras } = traits;
    if (bytesOf(extras) > MAX_EXTRAS_BYTES) throw new FileError('no_space');
    this.spool.charge(bytesOf(extras) - bytesOf(node.extras));
    // Every protocol must be able to write the time: 1970 to 2106 fits in 32 bits.
    Object.assign(node, {
      modifiedMs: Math.min(Math.max(modifiedMs || 0, 0), 2 ** 32 * 1000 - 1000),
      mode: mode & 0o7777,
      extras,
    });
  }

  standingOf(folder: string): Standing {
    return this.#folder(folder).standing;
  }

  settle(folder: string): void {
    this.#folder(folder).standing = 'settled';
  }

  /** Whether the store has nothing at `path`, and knows of no reason why there could not be something. */
  isOpen(path: string): boolean {
    let node: Node = this.#root;
    for (const name of namesOf(path)) {
      if (!('children' in node)) return false;
      const next: Node | undefined = node.children.get(name);
      if (!next) return node.standing !== 'settled' && !node.gone.has(name);
      node = next;
    }
    return false;
  }

  async fill(seed: Seed): Promise<void> {
    if (seed.length > 0) await (await import('./fill.ts')).fillFiles(this, seed);
  }

  close(): Promise<void> {
    this.#root = newFolder('given');
    return this.spool.close();
  }

  #find(path: string): Node | undefined {
    let node: Node | undefined = this.#root;
    for (const name of namesOf(path)) node = node && 'children' in node ? node.children.get(name) : undefined;
    return node;
  }

  #node(path: string): Node {
    const node = this.#find(path);
    if (node) return node;
    this.#folder(parentOf(path));
    throw new FileError('not_found');
  }

  #folder(path: string): Folder {
    const node = this.#node(path);
    if ('children' in node) return node;
    throw new FileError('not_folder');
  }

  /** A move must not take anything past the longest path. */
  #checkPaths(path: string, node: Node): void {
    cleanPath(path);
    if ('children' in node) for (const [name, child] of node.children) this.#checkPaths(childOf(path, name), child);
  }

  #link(folder: Folder, name: string, node: Node): void {
    if (folder.gone.delete(name)) this.spool.usedBytes -= name.length + 64;
    if (!folder.children.has(name)) folder.modifiedMs = Math.max(Date.now(), folder.modifiedMs + 1);
    folder.children.set(name, node);
  }

  #unlink(path: string): void {
    const [folder, name] = [this.#folder(parentOf(path)), nameOf(path)];
    folder.children.delete(name);
    folder.modifiedMs = Math.max(Date.now(), folder.modifiedMs + 1);
    if (folder.standing === 'settled') return;
    // A folder that has lost this many names stops being open to invention, and so need not remember them.
    if (folder.gone.size >= MAX_GONE) folder.standing = 'settled';
    else {
      folder.gone.add(name);
      this.spool.usedBytes += name.length + 64;
    }
  }

  #free(name: string, node: Node): void {
    this.spool.usedBytes -= costOf(name) + bytesOf(node.extras);
    if ('content' in node) return void node.content.release();
    for (const gone of node.gone) this.spool.usedBytes -= gone.length + 64;
    for (const [childName, child] of node.children) this.#free(childName, child);
  }
}

export const filesKind: StoreKind<FileStore> = {
  name: 'files',
  holds: 'files',
  create: ({ maxBytes }) => new FileStore(maxBytes),
};
