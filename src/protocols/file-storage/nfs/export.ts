// The procedures of NFS and MOUNT, for one connection.
import type { Files } from '../../../kit/files/files.ts';
import { FileError } from '../../../stores/tree/file-error.ts';
import { childOf, cleanPath, isName, parentOf } from '../../../stores/tree/paths.ts';
import { decode, encode, hyper, type ValueOf } from '../../../wire/xdr.ts';
import type { Handles } from './handles.ts';
import {
  type Answers,
  type Attributes,
  type Changes,
  CREATION,
  KIND,
  type MOUNT,
  type NFS,
  Refusal,
  STABILITY,
} from './procedures.ts';
import { FLAVOR, MAX_DATA_BYTES } from './rpc.ts';
import type { Described, Transfers } from './transfers.ts';

const PAGE_BYTES = 4096;
const MAX_LISTINGS = 8;
/** What a listing takes on the wire beside its entries, and what an entry takes beside its name. */
const LISTING_BYTES = { frame: 104, plain: 28, plus: 140 } as const;
/** FSF3_HOMOGENEOUS and FSF3_CANSETTIME: there are no links. */
const PROPERTIES = 0x18;
const NO_VERIFIER = Buffer.alloc(8);

type Page = ValueOf<typeof NFS.READDIRPLUS.result>;
type Where = { folder: Buffer; name: string };

function unsupported(): never {
  throw new Refusal('NOTSUPP');
}

export class Export {
  #files: Files;
  #handles: Handles;
  #transfers: Transfers;
  /** A folder is asked for once, and its later pages come from here. */
  #listings = new Map<string, Described[]>();

  constructor(files: Files, handles: Handles, transfers: Transfers) {
    this.#files = files;
    this.#handles = handles;
    this.#transfers = transfers;
  }

  readonly mount: Answers<typeof MOUNT> = {
    MNT: async (given) => {
      const path = cleanPath(given);
      if (!(await this.#stat(path)).isFolder) throw new FileError('not_folder');
      return { handle: this.#handles.handleOf(path), flavors: [FLAVOR.UNIX, FLAVOR.NONE] };
    },
    DUMP: () => [],
    UMNT: () => undefined,
    UMNTALL: () => undefined,
    EXPORT: () => [{ path: '/', groups: [] }],
  };

  readonly nfs: Answers<typeof NFS> = {
    GETATTR: async ({ handle }) => ({ attributes: await this.#attributesOf(handle) }),
    SETATTR: async ({ handle, changes, guardMs }) => {
      const { changedMs, kind, size } = await this.#attributesOf(handle);
      const path = this.#handles.pathOf(handle);
      if (guardMs !== undefined && guardMs !== Math.floor(changedMs)) throw new Refusal('NOT_SYNC');
      if (changes.size !== undefined && kind === KIND.FOLDER) throw new Refusal('INVAL');
      await this.#change(path, { ...changes, size: changes.size === size && size > 0 ? undefined : changes.size });
      return { attributes: this.#known(path) };
    },
    LOOKUP: async (where) => {
      const path = /^\.\.?$/.test(where.name)
        ? cleanPath(where.name, this.#handles.pathOf(where.folder))
        : this.#child(where);
      return { attributes: this.#attributes(path, await this.#stat(path)), handle: this.#handles.handleOf(path) };
    },
    ACCESS: ({ handle, access }) => ({ attributes: this.#known(this.#handles.pathOf(handle)), access: access & 0x3f }),
    READ: async ({ handle, offset, count }) => {
      const read = await this.#transfers.read(this.#handles.pathOf(handle), offset, Math.min(count, MAX_DATA_BYTES));
      return { ...read, count: read.data.length };
    },
    WRITE: async ({ handle, offset, count, stability, data }) => {
      if (count > data.length || stability > STABILITY.FILE_SYNC) throw new Refusal('INVAL');
      const path = this.#handles.pathOf(handle);
      await this.#transfers.write(path, data.subarray(0, count), offset, stability !== STABILITY.UNSTABLE);
      return { attributes: this.#known(path), count, stability, verifier: this.#transfers.verifier };
    },
    COMMIT: async ({ handle }) => {
      const path = this.#handles.pathOf(handle);
      await this.#transfers.commit(path);
      return { attributes: this.#known(path), verifier: this.#transfers.verifier };
    },
    CREATE: async ({ creation: { how, changes }, ...where }) => {
      const path = this.#child(where);
      const earlier = this.#transfers.pending(path) ?? this.#files.store.find(path);
      if (earlier && (earlier.isFolder || how !== CREATION.UNCHECKED)) throw new FileError('exists');
      if (!earlier && changes.size !== 0) await this.#transfers.resize(path, 0);
      await this.#change(path, earlier ? { size: changes.size } : changes);
      return { handle: this.#handles.handleOf(path), attributes: this.#known(path) };
    },
    MKDIR: async ({ changes, ...where }) => {
      const path = this.#child(where);
      if (this.#transfers.pending(path)) throw new FileError('exists');
      await this.#files.makeFolder(path);
      this.#files.change(path, { mode: changes.mode });
      return { handle: this.#handles.handleOf(path), attributes: this.#known(path) };
    },
    REMOVE: async (where) => {
      const path = this.#child(where);
      if (!this.#transfers.pending(path) || this.#files.store.find(path))
        await this.#files.remove(path, { only: 'file' });
      this.#transfers.drop(path);
      this.#handles.forget(path);
      return {};
    },
    RMDIR: async (where) => {
      const path = this.#child(where);
      if (this.#transfers.pendingIn(path).length > 0) throw new FileError('not_empty');
      await this.#files.remove(path, { only: 'folder' });
      this.#handles.forget(path);
      return {};
    },
    RENAME: async (places) => {
      const [from, to] = [this.#child(places.from), this.#child(places.to)];
      await this.#transfers.commitUnder(from);
      await this.#files.rename(from, to);
      this.#transfers.drop(to);
      this.#handles.move(from, to, this.#files.store.find(to)?.isFolder ?? false);
      return {};
    },
    READDIR: (cursor) => this.#page(cursor, LISTING_BYTES.plain),
    READDIRPLUS: (cursor) => this.#page(cursor, LISTING_BYTES.plus),
    FSSTAT: () => {
      const { maxBytes, usedBytes } = this.#files.store.spool;
      const [bytes, freeBytes] = [Math.floor(maxBytes), Math.max(0, Math.floor(maxBytes - usedBytes))];
      const [files, freeFiles] = [Math.floor(bytes / PAGE_BYTES), Math.floor(freeBytes / PAGE_BYTES)];
      return { bytes, freeBytes, ourBytes: freeBytes, files, freeFiles, ourFiles: freeFiles, steadySecs: 0 };
    },
    FSINFO: ({ handle }) => ({
      attributes: this.#known(this.#handles.pathOf(handle)),
      ...{ readMax: MAX_DATA_BYTES, readBest: MAX_DATA_BYTES, readUnit: PAGE_BYTES },
      ...{ writeMax: MAX_DATA_BYTES, writeBest: MAX_DATA_BYTES, writeUnit: PAGE_BYTES },
      ...{ listBest: 16 * PAGE_BYTES, fileMax: Number.MAX_SAFE_INTEGER, tickMs: 1, properties: PROPERTIES },
    }),
    PATHCONF: () => ({
      linkMax: 1,
      nameMax: 255,
      neverCuts: true,
      restrictsChown: true,
      ignoresCase: false,
      keepsCase: true,
    }),
    READLINK: unsupported,
    SYMLINK: unsupported,
    MKNOD: unsupported,
    LINK: unsupported,
  };

  #child({ folder, name }: Where): string {
    const parent = this.#handles.pathOf(folder);
    if (!isName(name)) throw new FileError('bad_name');
    return cleanPath(name, parent);
  }

  async #stat(path: string): Promise<Described> {
    return this.#transfers.pending(path) ?? (path === '/' ? this.#files.store.stat(path) : this.#files.stat(path));
  }

  async #attributesOf(handle: Buffer): Promise<Attributes> {
    const path = this.#handles.pathOf(handle);
    const entry = await this.#stat(path).catch((error: unknown) => {
      throw error instanceof FileError && error.problem === 'not_found' ? new Refusal('STALE') : error;
    });
    return this.#attributes(path, entry);
  }

  /** The attributes that can be had with no event. A reply may go without. */
  #known(path: string): Attributes | undefined {
    const entry = this.#transfers.pending(path) ?? this.#files.store.find(path);
    return entry && this.#attributes(path, entry);
  }

  #attributes(path: string, { isFolder, size, mode, modifiedMs }: Described): Attributes {
    const times = { accessedMs: modifiedMs, modifiedMs, changedMs: modifiedMs };
    const ids = { uid: 0, gid: 0, device: 0, fsid: 1, fileId: this.#handles.handleOf(path).subarray(0, 8) };
    // A folder with one link tells `find` not to count its subfolders by them.
    return {
      kind: isFolder ? KIND.FOLDER : KIND.FILE,
      mode: mode & 0o7777,
      links: 1,
      size,
      used: size,
      ...ids,
      ...times,
    };
  }

  async #change(path: string, { size, mode, modifiedMs }: Changes): Promise<void> {
    if (size !== undefined) await this.#transfers.resize(path, size);
    this.#transfers.change(path, { mode, modifiedMs });
  }

  async #listing(folder: string): Promise<Described[]> {
    const all = [...(await this.#files.list(folder)), ...this.#transfers.pendingIn(folder)];
    const { modifiedMs = this.#files.store.startedAt, mode = 0o755 } = this.#files.store.find(folder) ?? {};
    const dots = ['.', '..'].map((name) => ({ name, isFolder: true, size: 0, modifiedMs, mode }));
    return [...dots, ...new Map(all.map((entry) => [entry.name, entry])).values()];
  }

  /** A cookie is a place in the listing. */
  async #page(cursor: { handle: Buffer; cookie: Buffer; room: number }, entryBytes: number): Promise<Page> {
    const { handle, room } = cursor;
    const cookie = decode(hyper, cursor.cookie);
    const folder = this.#handles.pathOf(handle);
    const listing = (cookie > 0 && this.#listings.get(folder)) || (await this.#listing(folder));
    const entries: Page['entries'] = [];
    let left = Math.min(room, MAX_DATA_BYTES) - LISTING_BYTES.frame;
    for (let entry = listing[cookie]; entry; entry = listing[cookie + entries.length]) {
      const { name } = entry;
      left -= entryBytes + Buffer.byteLength(name);
      if (left < 0) break;
      const path = name === '.' ? folder : name === '..' ? parentOf(folder) : childOf(folder, name);
      const attributes = (name === '..' && this.#known(path)) || this.#attributes(path, entry);
      const next = encode(hyper, cookie + entries.length + 1);
      entries.push({ name, cookie: next, fileId: attributes.fileId, attributes, handle: this.#handles.handleOf(path) });
    }
    const isEnd = cookie + entries.length >= listing.length;
    if (!isEnd && entries.length === 0) throw new Refusal('TOOSMALL');
    this.#listings.delete(folder);
    const [oldest = ''] = this.#listings.keys();
    if (!isEnd && this.#listings.set(folder, listing).size > MAX_LISTINGS) this.#listings.delete(oldest);
    return { attributes: this.#known(folder), verifier: NO_VERIFIER, entries, isEnd };
  }
}
