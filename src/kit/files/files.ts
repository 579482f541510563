import { isUtf8 } from 'node:buffer';
import { Content, Reader } from '../../stores/tree/content.ts';
import type { Draft } from '../../stores/tree/draft.ts';
import { FileError, type FileProblem, orMissing } from '../../stores/tree/file-error.ts';
import { childOf, cleanPath, nameOf, parentOf } from '../../stores/tree/paths.ts';
import type { Entry, FileStore, Traits } from '../../stores/tree/store.ts';
import { type Encoding, toBytes } from '../bytes.ts';
import { type Answer, isInvented } from '../peer.ts';
import { type Append, addedBytes, inTurn } from './appends.ts';
import { type FilePeer, listedEntry, nameIn, RuledFiles, ruledEntry } from './ruled-files.ts';
import type { ListedEntry } from './vocabulary.ts';

const MAX_OPEN = 64;
const MAX_SHOWN_BYTES = 64 * 1024;
/** How long the content that answered a stat is kept for the read that follows it. */
const PROBE_MS = 10_000;
const STORED = [{ type: 'send_stored' }] as const;
const ACCEPTED = [{ type: 'accept_change' }] as const;

type Refused = readonly [{ type: 'file_error'; error: FileProblem }];
type WriteOptions = Partial<Traits> & { parents?: boolean };
type Change = 'file_write' | 'file_remove' | 'file_rename' | 'file_make_folder';

function refusal(error: unknown): Refused {
  if (error instanceof FileError) return [{ type: 'file_error', error: error.problem }];
  throw error;
}

/** The one action of an answer that is no refusal. */
function granted<A extends { type: string }>(answer: Answer<A>): Exclude<A, { type: 'file_error' }> {
  const [action] = answer.ok ? answer.actions : [];
  if (!action) throw new FileError('unavailable');
  if ('error' in action) throw new FileError(action.error as FileProblem);
  return action as Exclude<A, { type: 'file_error' }>;
}

function shown(content: Content): { content?: string; encoding?: 'utf8' | 'base64' } {
  if (content.size > MAX_SHOWN_BYTES) return {};
  const reader = new Reader(content);
  try {
    const bytes = reader.read(0, content.size);
    const encoding = isUtf8(bytes) && !bytes.includes(0) ? 'utf8' : 'base64';
    return { content: bytes.toString(encoding), encoding };
  } finally {
    reader.close();
  }
}

/**
 * One peer's view of a server's files: handlers, then the store, then the model, whose inventions the store keeps.
 * Paths are absolute, and are cleaned here. A refusal is a FileError. What is left open goes with the connection.
 */
export class Files {
  username = '';
  readonly store: FileStore;
  #peer: FilePeer;
  #ruled: RuledFiles;
  #open = new Set<Reader | Draft>();
  #appends = new WeakMap<Draft | Reader, Append>();
  #probe: { path: string; content: Content; until: number } | undefined;

  constructor(peer: FilePeer) {
    this.store = peer.store;
    this.#peer = peer;
    this.#ruled = new RuledFiles(peer, () => this.username);
    peer.signal.addEventListener('abort', () => {
      for (const one of this.#open) one instanceof Reader ? one.close() : one.discard();
    });
  }

  /** Undefined where nothing is. */
  find(path: string): Promise<Entry | undefined> {
    return this.stat(path).catch(orMissing);
  }

  async stat(given: string): Promise<Entry> {
    const path = cleanPath(given);
    let found: Entry | undefined;
    const look = async (): Promise<typeof STORED | Refused | undefined> => {
      try {
        found = await this.#look(path);
        return found ? STORED : this.#miss(path);
      } catch (error) {
        return refusal(error);
      }
    };
    const answer = await this.#peer.ask('file_stat', this.#fields(path), { store: look, remembered: look });
    const action = granted(answer);
    if (action.type === 'send_stored') return found ?? this.store.stat(path);
    if (action.type === 'send_file_info') return this.#described(path, action.is_folder ? 'folder' : action.size);
    const size = action.type === 'send_file' ? this.#sent(path, action, answer).size : 'folder';
    if (action.type === 'send_listing' && isInvented(answer)) this.#keepListing(path, action.entries);
    return (isInvented(answer) && this.store.find(path)) || this.#described(path, size);
  }

  /** In order of name. */
  async list(given: string): Promise<Entry[]> {
    const path = cleanPath(given);
    const known = (isOn: boolean) => (): typeof STORED | Refused | undefined => {
      const held = this.store.find(path);
      if (!held) return isOn && this.#ruled.isFolder(path) ? STORED : this.#miss(path);
      if (!held.isFolder) return refusal(new FileError('not_folder'));
      const standing = this.store.standingOf(path);
      return standing === 'settled' || (isOn && (standing === 'given' || !this.#peer.inventsMisses))
        ? STORED
        : undefined;
    };
    const answer = await this.#peer.ask('file_list', this.#fields(path), {
      store: known(true),
      remembered: known(false),
    });
    const action = granted(answer);
    if (action.type === 'send_listing' && !isInvented(answer)) {
      const listed = action.entries.map((entry) => listedEntry(entry, this.store.startedAt));
      return this.#ruled.completed(path, listed, false);
    }
    if (action.type === 'send_listing') this.#keepListing(path, action.entries);
    const isRuledOnly = !this.store.find(path) && this.#ruled.isFolder(path);
    return this.#ruled.completed(path, isRuledOnly ? [] : this.store.list(path), true);
  }

  /** Ask once for a whole download, and read the pieces from what this gives. */
  async read(given: string): Promise<Reader> {
    const path = cleanPath(given);
    const probe = this.#probe;
    this.#probe = undefined;
    const isProbed = probe?.path === path && probe.until > performance.now();
    const content = isProbed ? probe.content : await this.#fetch(path);
    return this.#track(new Reader(content));
  }

  /**
   * Starts an upload, which `write` ends. With `keep` it starts as a copy of the file that is there, if there is one.
   * One that `appends` does too, and its bytes go after whatever the file holds when it ends.
   * Where the store alone will decide, what it is sure to refuse is refused now.
   */
  async upload(given: string, { keep = false, appends = false, parents = false } = {}): Promise<Draft> {
    const path = cleanPath(given);
    const copies = keep || appends;
    if (this.store.find(path)?.isFolder) throw new FileError('is_folder');
    const parent = this.store.find(parentOf(path));
    const isStrict = this.#peer.storeIsOn && !parents && !this.#peer.isHandled('file_write');
    if (isStrict && !parent?.isFolder && !this.#ruled.isFolder(parentOf(path)))
      throw new FileError(parent ? 'not_folder' : 'not_found');
    const draft = this.#track(this.store.draft(path));
    try {
      const held = copies ? this.store.find(path)?.content : undefined;
      const earlier = held
        ? new Reader(held)
        : copies && this.#ruled.content(path) && (await this.read(path).catch(orMissing));
      if (earlier) await draft.writeAll(earlier.stream());
      if (appends) this.#appends.set(draft, { base: held, start: draft.size });
      return draft;
    } catch (error) {
      draft.discard();
      throw error;
    }
  }

  /** Puts an upload in place, or a copy of a file that is open. `parents` makes missing folders. A draft is used up either way. */
  async write(given: string, from: Draft | Reader, options: WriteOptions = {}): Promise<void> {
    const append = this.#appends.get(from);
    if (!append || from instanceof Reader) return this.#put(given, from, options);
    const path = cleanPath(given);
    await inTurn(this.store, path, async () => {
      let fresh: Draft | undefined;
      try {
        if (this.store.find(path)?.content !== append.base) {
          fresh = await this.upload(path, { keep: true });
          await fresh.writeAll(addedBytes(from, append));
          from.discard();
        }
        await this.#put(path, fresh ?? from, options);
      } finally {
        fresh?.discard();
        from.discard();
      }
    });
  }

  async remove(given: string, options?: Parameters<FileStore['remove']>[1]): Promise<void> {
    const path = cleanPath(given);
    await this.#change('file_remove', path, {}, (isLenient) => {
      if (!isLenient) this.#refuseIfRuled(path);
      this.store.remove(path, options);
    });
  }

  async rename(from: string, to: string, options?: { replace?: boolean }): Promise<void> {
    const [path, new_path] = [cleanPath(from), cleanPath(to)];
    await this.#change('file_rename', path, { new_path }, (isLenient) => {
      if (isLenient) this.store.makeFolders(parentOf(new_path), 'imagined');
      else this.#refuseIfRuled(path);
      this.store.rename(path, new_path, options);
    });
  }

  async makeFolder(given: string, { parents = false } = {}): Promise<void> {
    const path = cleanPath(given);
    await this.#change('file_make_folder', path, {}, (isLenient) => {
      if (isLenient || this.#ruled.isFolder(parentOf(path))) this.store.makeFolders(parentOf(path), 'imagined');
      if (parents) this.store.makeFolders(path);
      else this.store.makeFolder(path);
    });
  }

  /** Times, modes and properties are housekeeping, and no event. A file that only a handler knows has none. */
  change(given: string, traits: Partial<Traits>): void {
    const path = cleanPath(given);
    if (this.store.find(path)) this.store.change(path, traits);
  }

  async #put(given: string, from: Draft | Reader, options: WriteOptions): Promise<void> {
    const content = from instanceof Reader ? this.#stored(from.content) : from.finish();
    try {
      const path = cleanPath(given);
      const fields = { size: content.size, sha256: await content.digest('sha256'), ...shown(content) };
      await this.#change('file_write', path, fields, (isLenient) => {
        const parents =
          isLenient || this.#ruled.isFolder(parentOf(path)) ? 'imagined' : options.parents ? 'settled' : undefined;
        this.store.put(path, content, { parents, extras: options.extras });
        this.store.change(path, { modifiedMs: options.modifiedMs, mode: options.mode });
      });
    } finally {
      content.release();
    }
  }

  /** What only a handler supplies is neither moved nor removed by the store. */
  #refuseIfRuled(path: string): void {
    if (!this.store.find(path) && (this.#ruled.content(path) || this.#ruled.isFolder(path)))
      throw new FileError('denied');
  }

  #described(path: string, size: number | 'folder'): Entry {
    return ruledEntry(nameOf(path), size, this.store.startedAt);
  }

  #fields(path: string): { path: string; username: string } {
    return { path, username: this.username };
  }

  #track<T extends Reader | Draft>(opened: T): T {
    if (this.#open.size >= MAX_OPEN || this.#peer.signal.aborted) {
      opened instanceof Reader ? opened.close() : opened.discard();
      throw new FileError('unavailable', 'Too many open files');
    }
    this.#open.add(opened);
    opened.onClose = () => this.#open.delete(opened);
    return opened;
  }

  /** A hold on the same bytes, with the quota charged for those that a handler gave. */
  #stored(content: Content): Content {
    if (content.isCharged || typeof content.place === 'string') return content.hold();
    const draft = this.store.draft();
    try {
      draft.write(content.place);
      return draft.finish();
    } finally {
      draft.discard();
    }
  }

  /** The store's word on a path that it lacks, or undefined where the model may still invent something. */
  #miss(path: string): Refused | undefined {
    const mayInvent = this.#peer.inventsMisses || !this.#peer.storeIsOn;
    return mayInvent && this.store.isOpen(path) ? undefined : refusal(new FileError('not_found'));
  }

  /** What is at a path, going by the store and by what reading and listing would say. */
  async #look(path: string): Promise<Entry | undefined> {
    const held = this.store.find(path);
    if (held?.isFolder) return held;
    if (!held && this.#ruled.isFolder(path)) return this.#described(path, 'folder');
    const isListed = !held && this.#peer.foresee('file_list', this.#fields(parentOf(path))) !== undefined;
    const siblings = isListed ? await this.list(parentOf(path)).catch(() => []) : [];
    const listed = siblings.find(({ name }) => name === nameOf(path));
    if (listed?.isFolder) return listed;
    const ruled = this.#ruled.content(path);
    if (ruled !== 'live') return ruled ? this.#described(path, ruled.length) : (held ?? listed);
    const probe = this.#probe?.path === path && this.#probe.until > performance.now() ? this.#probe : undefined;
    const content = probe?.content ?? (await this.#fetch(path));
    const kept = this.store.find(path);
    if (kept?.content === content) return kept;
    this.#probe = probe ?? { path, content, until: performance.now() + PROBE_MS };
    return ruledEntry(nameOf(path), content.size, Date.now());
  }

  async #fetch(path: string): Promise<Content> {
    const known = (): typeof STORED | Refused | undefined => {
      const held = this.store.find(path);
      if (held ? held.isFolder : this.#ruled.isFolder(path)) return refusal(new FileError('is_folder'));
      return held || Buffer.isBuffer(this.#ruled.content(path)) ? STORED : this.#miss(path);
    };
    const answer = await this.#peer.ask('file_read', this.#fields(path), { store: known, remembered: known });
    const action = granted(answer);
    if (action.type === 'send_file') return this.#sent(path, action, answer);
    const ruled = !this.store.find(path) && this.#ruled.content(path);
    const content = Buffer.isBuffer(ruled) ? new Content(ruled, ruled.length) : this.store.stat(path).content;
    if (!content) throw new FileError('is_folder');
    return content;
  }

  /** Of two inventions for one path, the first stands. */
  #sent(path: string, file: { content: string; encoding?: Encoding }, answer: Answer<unknown>): Content {
    const bytes = toBytes(file.content, file.encoding, 'content');
    if (!isInvented(answer)) return new Content(bytes, bytes.length);
    return (this.store.find(path)?.content ??
      this.store.putBytes(path, bytes, { parents: 'imagined' }).content) as Content;
  }

  #keepListing(path: string, entries: readonly ListedEntry[]): void {
    this.store.makeFolders(path, 'imagined');
    for (const entry of entries) {
      const child = cleanPath(childOf(path, nameIn(entry)));
      if (!this.store.isOpen(child)) continue;
      if (entry.name.endsWith('/')) this.store.makeFolder(child, 'imagined');
      else this.store.putBytes(child, Buffer.from(entry.content ?? ''));
    }
    this.store.settle(path);
  }

  /** A change that a handler or the model allows is made in the store too, as far as the store has what it concerns. */
  async #change(event: Change, path: string, more: object, make: (isLenient: boolean) => void): Promise<void> {
    let isMade = false;
    const store = (): typeof ACCEPTED | Refused => {
      try {
        make(false);
        isMade = true;
        return ACCEPTED;
      } catch (error) {
        return refusal(error);
      }
    };
    this.#probe = undefined;
    granted(await this.#peer.ask(event as 'file_remove', { ...this.#fields(path), ...more }, { store }));
    try {
      if (!isMade) make(true);
    } catch (error) {
      if (!(error instanceof FileError && error.problem === 'not_found')) throw error;
    }
  }
}
