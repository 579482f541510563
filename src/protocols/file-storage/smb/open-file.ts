import { globMatches } from '../../../base/glob.ts';
import type { Files } from '../../../kit/files/files.ts';
import type { Reader } from '../../../stores/tree/content.ts';
import type { Draft } from '../../../stores/tree/draft.ts';
import { FileError } from '../../../stores/tree/file-error.ts';
import { childOf, cleanPath } from '../../../stores/tree/paths.ts';
import { type Described, listedEntry } from './information.ts';
import { ACCESS, DISPOSITION, OPTION } from './messages.ts';
import { Refusal } from './status.ts';

/** The plain right, with the generic ones and MAXIMUM_ALLOWED that include it (MS-SMB2 2.2.13.1). */
const MAY = { READ: 0xb200_0021, WRITE: 0x5200_0006, DELETE: 0x1200_0000 | ACCESS.DELETE } as const;
const ACTION = { SUPERSEDED: 0, OPENED: 1, CREATED: 2, OVERWRITTEN: 3 } as const;
const MAX_PATTERN_LENGTH = 255;

export function toPath(name: string): string {
  const plain = name.replace(/::\$DATA$/i, '');
  if (/[/*?]/.test(plain)) throw new FileError('bad_name');
  // A colon names a stream, and there are none.
  if (plain.includes(':')) throw new FileError('not_found');
  return cleanPath(plain.replaceAll('\\', '/'));
}

/** Whatever the case. `<`, `>` and `"` are how Windows writes the `*`, `?` and `.` of DOS. */
function matchesPattern(name: string, pattern: string): boolean {
  const plain = pattern.replaceAll('<', '*').replaceAll('>', '?').replaceAll('"', '.');
  return globMatches(plain === '*.*' ? '*' : plain.toLowerCase(), name.toLowerCase());
}

/** A handle on a file or a folder. What is written through it is one upload, which closing it ends. */
export class OpenFile {
  path: string;
  readonly access: number;
  isDoomed = false;
  #files: Files;
  #entry: Described = { isFolder: false, size: 0, modifiedMs: Date.now() };
  #reader: Reader | undefined;
  #draft: Draft | undefined;
  /** A write has failed, so the upload has a hole and must never be kept. */
  #failure: unknown;
  #modifiedMs: number | undefined;
  /** Last first. */
  #unlisted: (Described & { name: string })[] | undefined;

  constructor(files: Files, path: string, access: number) {
    this.#files = files;
    this.path = path;
    this.access = access;
  }

  get entry(): Described {
    const { isFolder, size, modifiedMs } = this.#entry;
    return { isFolder, size: (this.#draft ?? this.#reader)?.size ?? size, modifiedMs: this.#modifiedMs ?? modifiedMs };
  }

  get isUploading(): boolean {
    return this.#draft !== undefined;
  }

  /** Gives the CreateAction. `uploading` is what another handle of this connection is writing there. */
  async open(disposition: number, options: number, uploading: Described | undefined): Promise<number> {
    const wantsFolder = Boolean(options & OPTION.DIRECTORY);
    const keeps = disposition === DISPOSITION.OPEN || disposition === DISPOSITION.OPEN_IF;
    const isMuddled = wantsFolder && (options & OPTION.NON_DIRECTORY || !(keeps || disposition === DISPOSITION.CREATE));
    if (disposition > DISPOSITION.OVERWRITE_IF || isMuddled) throw new Refusal('INVALID_PARAMETER');
    if (options & OPTION.DELETE_ON_CLOSE) this.#need(MAY.DELETE);
    const isDownload =
      options & OPTION.NON_DIRECTORY && this.access & MAY.READ && !(this.access & (MAY.WRITE | MAY.DELETE));
    const found = uploading ?? (await this.#find(disposition, Boolean(isDownload)));
    if (!found && (disposition === DISPOSITION.OPEN || disposition === DISPOSITION.OVERWRITE))
      throw new FileError('not_found');
    if (found && disposition === DISPOSITION.CREATE) throw new FileError('exists');
    if (found && wantsFolder && !found.isFolder) throw new FileError('not_folder');
    if (found?.isFolder && options & OPTION.NON_DIRECTORY) throw new FileError('is_folder');
    if (found && keeps) this.#entry = found;
    else if (wantsFolder) {
      await this.#files.makeFolder(this.path);
      this.#entry.isFolder = true;
    } else this.#draft = await this.#files.upload(this.path);
    if (options & OPTION.DELETE_ON_CLOSE) this.doom(true);
    if (!found) return ACTION.CREATED;
    return keeps ? ACTION.OPENED : disposition === DISPOSITION.SUPERSEDE ? ACTION.SUPERSEDED : ACTION.OVERWRITTEN;
  }

  async read(offset: number, length: number): Promise<Buffer> {
    this.#need(MAY.READ);
    if (this.#entry.isFolder) throw new Refusal('INVALID_DEVICE_REQUEST');
    if (this.#draft) return this.#draft.read(offset, length);
    this.#reader ??= await this.#files.read(this.path);
    return this.#reader.read(offset, length);
  }

  async edit(change: (draft: Draft) => void): Promise<void> {
    this.#need(MAY.WRITE);
    if (this.#entry.isFolder) throw new Refusal('INVALID_DEVICE_REQUEST');
    if (this.#failure) throw this.#failure;
    try {
      this.#draft ??= await this.#files.upload(this.path, { keep: true });
      change(this.#draft);
    } catch (error) {
      this.#failure = error;
      this.abandon();
      throw error;
    }
  }

  setTime(modifiedMs: number): void {
    this.#modifiedMs = modifiedMs;
    if (!this.#draft && !this.#failure) this.#files.change(this.path, { modifiedMs });
  }

  doom(isDoomed: boolean): void {
    this.#need(MAY.DELETE);
    const { store } = this.#files;
    if (isDoomed && store.find(this.path)?.isFolder && store.list(this.path).length > 0)
      throw new FileError('not_empty');
    this.isDoomed = isDoomed;
  }

  async rename(to: string, replace: boolean): Promise<void> {
    this.#need(MAY.DELETE);
    await this.#keep();
    await this.#files.rename(this.path, to, { replace });
    this.path = to;
  }

  /** The next entries that fit in `room`. The folder is asked for once, when a search starts. */
  async list(search: {
    pattern: string;
    level: number;
    room: number;
    restarts: boolean;
    one: boolean;
  }): Promise<Buffer> {
    const { pattern, level, room } = search;
    if (!this.#entry.isFolder || pattern.length > MAX_PATTERN_LENGTH) throw new Refusal('INVALID_PARAMETER');
    if (search.restarts || !this.#unlisted) {
      const all = [...['.', '..'].map((name) => ({ ...this.entry, name })), ...(await this.#files.list(this.path))];
      this.#unlisted = all.filter(({ name }) => matchesPattern(name, pattern || '*')).reverse();
      if (this.#unlisted.length === 0) throw new Refusal('NO_SUCH_FILE');
    }
    const parts: Buffer[] = [];
    for (let used = 0, entry = this.#unlisted.at(-1); entry; entry = this.#unlisted.at(-1)) {
      const bytes = listedEntry(level, childOf(this.path, entry.name), entry);
      if (!bytes) throw new Refusal('INVALID_INFO_CLASS');
      used += bytes.length;
      if (used > room || (search.one && parts.length > 0)) break;
      parts.push(bytes);
      this.#unlisted.pop();
    }
    if (parts.length === 0) throw new Refusal(this.#unlisted.length > 0 ? 'INFO_LENGTH_MISMATCH' : 'NO_MORE_FILES');
    parts.at(-1)?.writeUInt32LE(0);
    return Buffer.concat(parts);
  }

  async close(): Promise<void> {
    try {
      if (!this.isDoomed) await this.#keep();
      // A file that was made and doomed through this handle has never been anywhere.
      else if (!(this.#draft || this.#failure) || this.#files.store.find(this.path))
        await this.#files.remove(this.path);
    } finally {
      this.abandon();
    }
  }

  abandon(): void {
    this.#reader?.close();
    this.#draft?.discard();
    this.#reader = this.#draft = undefined;
  }

  #need(rights: number): void {
    if (!(this.access & rights)) throw new FileError('denied');
  }

  /** What is about to be made is looked for in the store alone, or the model would invent it first. */
  async #find(disposition: number, isDownload: boolean): Promise<Described | undefined> {
    const { store } = this.#files;
    if (disposition === DISPOSITION.OPEN && isDownload) {
      this.#reader = await this.#files.read(this.path);
      return {
        isFolder: false,
        size: this.#reader.size,
        modifiedMs: store.find(this.path)?.modifiedMs ?? store.startedAt,
      };
    }
    const mayExist = [DISPOSITION.OPEN, DISPOSITION.OPEN_IF, DISPOSITION.OVERWRITE].some((one) => one === disposition);
    return mayExist && this.path !== '/' ? this.#files.find(this.path) : store.find(this.path);
  }

  async #keep(): Promise<void> {
    const draft = this.#draft;
    if (this.#failure) throw this.#failure;
    if (!draft) return;
    this.#entry = this.entry;
    this.#draft = undefined;
    this.abandon();
    await this.#files.write(this.path, draft, { modifiedMs: this.#modifiedMs }).catch((error: unknown) => {
      this.#failure = error;
      throw error;
    });
  }
}
