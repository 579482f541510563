// NFS has no open and no close. This makes a connection's reads of a file one download, and its writes one upload.
import { randomBytes } from 'node:crypto';
import type { Files } from '../../../kit/files/files.ts';
import type { Content, Reader } from '../../../stores/tree/content.ts';
import type { Draft } from '../../../stores/tree/draft.ts';
import { FileError } from '../../../stores/tree/file-error.ts';
import { isInside, nameOf, parentOf } from '../../../stores/tree/paths.ts';
import type { Entry } from '../../../stores/tree/store.ts';
import type { Handles } from './handles.ts';

export const QUIET_MS = 2000;
const MAX_TRANSFERS = 30;
const MAX_FAILURES = 1000;
const PAGE_BYTES = 4096;
const SMALL_BYTES = 1024 * 1024;

export type Described = Pick<Entry, 'name' | 'isFolder' | 'size' | 'modifiedMs' | 'mode'>;
type Traits = { modifiedMs?: number; mode?: number };

interface Download {
  reader: Reader;
  /** What the store held when it began. */
  stored: Content | undefined;
  usedAt: number;
}

interface Upload {
  draft: Draft;
  traits: Traits;
  /** It began by making or emptying the file. */
  isFresh: boolean;
  /** It has writes that the client has still to COMMIT. */
  isUnstable: boolean;
  usedAt: number;
}

export class Transfers {
  /** It differs on the next connection, which tells a client to send again what it has not committed. */
  readonly verifier = randomBytes(8);
  #files: Files;
  #handles: Handles;
  #downloads = new Map<string, Download>();
  #uploads = new Map<string, Upload>();
  /** Uploads that were dropped. The writes that follow must fail too, or they would land in the earlier file. */
  #failures = new Map<string, FileError>();
  #keeping = 0;

  constructor(files: Files, handles: Handles) {
    this.#files = files;
    this.#handles = handles;
  }

  get isBusy(): boolean {
    return this.#downloads.size + this.#uploads.size > 0;
  }

  /** Uploads that the client takes for kept, since they wait for no COMMIT. */
  get hasStableUploads(): boolean {
    return this.#keeping > 0 || [...this.#uploads.values()].some(({ isUnstable }) => !isUnstable);
  }

  /** The file that is being uploaded at `path`, which only this connection sees. */
  pending(path: string): Described | undefined {
    const upload = this.#uploads.get(path);
    if (!upload) return undefined;
    const { modifiedMs = upload.usedAt, mode = this.#files.store.find(path)?.mode ?? 0o644 } = upload.traits;
    return { name: nameOf(path), isFolder: false, size: upload.draft.size, modifiedMs, mode };
  }

  pendingIn(folder: string): Described[] {
    return [...this.#uploads.keys()].flatMap((path) => (parentOf(path) === folder && this.pending(path)) || []);
  }

  /** Reading from the start begins a download, and so does a change of the stored file. */
  async read(path: string, offset: number, count: number): Promise<{ data: Buffer; isEnd: boolean }> {
    const source = this.#uploads.get(path)?.draft ?? (await this.#download(path, offset === 0));
    const data = source.read(offset, count);
    return { data, isEnd: offset + data.length >= source.size };
  }

  async write(path: string, data: Buffer, offset: number, isStable: boolean): Promise<void> {
    const upload = await this.#edit(path, (draft) => draft.write(data, offset));
    upload.isUnstable ||= !isStable;
    upload.traits.modifiedMs = undefined;
    // Linux writes a small file in one stable piece and sends no COMMIT. Kept now, its refusal can still be told.
    const looksLast = upload.draft.size <= SMALL_BYTES && (offset + data.length) % PAGE_BYTES !== 0;
    if (!upload.isUnstable && looksLast) await this.commit(path);
  }

  async resize(path: string, size: number): Promise<void> {
    if (size === 0) {
      this.drop(path);
      await this.#begin(path, true);
    } else await this.#edit(path, (draft) => draft.truncate(size));
  }

  change(path: string, { modifiedMs, mode }: Traits): void {
    const traits = this.#uploads.get(path)?.traits;
    if (traits) Object.assign(traits, { modifiedMs: modifiedMs ?? traits.modifiedMs, mode: mode ?? traits.mode });
    else this.#files.change(path, { modifiedMs, mode });
  }

  async commit(path: string): Promise<void> {
    await this.#keep(path);
    const failure = this.#failures.get(path);
    this.#failures.delete(path);
    if (failure) throw failure;
  }

  /** Before a rename, for the file or for all that a folder holds. */
  async commitUnder(top: string): Promise<void> {
    for (const path of [top, ...[...this.#uploads.keys()].filter((one) => isInside(one, top))]) await this.commit(path);
  }

  drop(path: string): void {
    this.#uploads.get(path)?.draft.discard();
    this.#uploads.delete(path);
    this.#failures.delete(path);
    this.#endDownload(path);
  }

  /** Ends what has not been used since `time`, but for uploads that wait for a COMMIT. */
  async settle(time = Number.POSITIVE_INFINITY): Promise<void> {
    for (const [path, { usedAt }] of this.#downloads) if (usedAt <= time) this.#endDownload(path);
    for (const [path, { usedAt, isUnstable }] of this.#uploads)
      if (usedAt <= time && !isUnstable) await this.#keep(path);
  }

  /** A client that came back and wrote on would take the earlier file for the one that it emptied, so that handle goes stale. */
  abandon(): void {
    for (const [path, { isFresh }] of this.#uploads) {
      if (isFresh) this.#handles.forget(path);
      this.drop(path);
    }
  }

  async #download(path: string, isNew: boolean): Promise<Reader> {
    const stored = (): Content | undefined => this.#files.store.find(path)?.content;
    let download = this.#downloads.get(path);
    if (!download || isNew || download.stored !== stored()) {
      this.#endDownload(path);
      const [oldest = ''] = this.#downloads.keys();
      if (this.#downloads.size >= MAX_TRANSFERS) this.#endDownload(oldest);
      download = { reader: await this.#files.read(path), stored: stored(), usedAt: 0 };
      this.#downloads.set(path, download);
    }
    download.usedAt = Date.now();
    return download.reader;
  }

  #endDownload(path: string): void {
    this.#downloads.get(path)?.reader.close();
    this.#downloads.delete(path);
  }

  async #begin(path: string, isFresh: boolean): Promise<Upload> {
    const [oldest = ''] = this.#uploads.keys();
    if (this.#uploads.size >= MAX_TRANSFERS) await this.#keep(oldest);
    const draft = await this.#files.upload(path, { keep: !isFresh });
    const upload = { draft, traits: {}, isFresh, isUnstable: false, usedAt: Date.now() };
    this.#uploads.set(path, upload);
    return upload;
  }

  async #edit(path: string, change: (draft: Draft) => void): Promise<Upload> {
    const failure = this.#failures.get(path);
    if (failure) throw failure;
    try {
      const upload = this.#uploads.get(path) ?? (await this.#begin(path, false));
      change(upload.draft);
      upload.usedAt = Date.now();
      return upload;
    } catch (error) {
      this.#fail(path, error);
      throw error;
    }
  }

  /** A refusal waits for the file's next WRITE or COMMIT. */
  async #keep(path: string): Promise<void> {
    const upload = this.#uploads.get(path);
    this.#uploads.delete(path);
    if (!upload) return;
    this.#keeping++;
    try {
      await this.#files.write(path, upload.draft, upload.traits);
    } catch (error) {
      this.#fail(path, error);
    } finally {
      this.#keeping--;
    }
  }

  #fail(path: string, error: unknown): void {
    this.drop(path);
    if (!(error instanceof FileError)) throw error;
    const [oldest = ''] = this.#failures.keys();
    if (this.#failures.size >= MAX_FAILURES) this.#failures.delete(oldest);
    this.#failures.set(path, error);
  }
}
