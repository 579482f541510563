// What handlers imply about a tree. A rule for /docs/a.txt makes /docs a folder that lists a.txt at its true size.
import { childOf, isInside, isName, nameOf, namesOf, parentOf } from '../../stores/tree/paths.ts';
import type { Entry, FileStore } from '../../stores/tree/store.ts';
import { toBytes } from '../bytes.ts';
import type { Peer } from '../peer.ts';
import type { fileEvents, ListedEntry } from './vocabulary.ts';

export type FilePeer = Pick<
  Peer<typeof fileEvents, unknown, FileStore>,
  'ask' | 'isHandled' | 'foresee' | 'namedInRules' | 'store' | 'storeIsOn' | 'inventsMisses' | 'signal'
>;

export function ruledEntry(name: string, size: number | 'folder', modifiedMs: number): Entry {
  const isFolder = size === 'folder';
  return { name, isFolder, size: isFolder ? 0 : size, modifiedMs, mode: isFolder ? 0o755 : 0o644, extras: new Map() };
}

export function nameIn({ name }: ListedEntry): string {
  return name.replace(/^\/|\/$/g, '');
}

export function listedEntry(listed: ListedEntry, modifiedMs: number): Entry {
  const size = listed.content === undefined ? (listed.size ?? 0) : Buffer.byteLength(listed.content);
  return ruledEntry(nameIn(listed), listed.name.endsWith('/') ? 'folder' : size, modifiedMs);
}

export class RuledFiles {
  #peer: FilePeer;
  #user: () => string;

  constructor(peer: FilePeer, user: () => string) {
    this.#peer = peer;
    this.#user = user;
  }

  isFolder(path: string): boolean {
    const named = this.#peer.namedInRules('file_list', 'path').includes(path) && this.#listing(path) !== 'refused';
    return named || this.#paths().some((one) => isInside(one, path) && !this.#isRefused(one));
  }

  /** The content that a fixed rule gives, or `live` where only asking can tell. */
  content(path: string): Buffer | 'live' | undefined {
    const foreseen = this.#peer.foresee('file_read', { path, username: this.#user() });
    if (foreseen === 'live') return foreseen;
    const [fixed] = foreseen ?? [];
    if (fixed?.type === 'send_file') return toBytes(fixed.content, fixed.encoding, 'content');
    const siblings = !fixed && path !== '/' && this.#listing(parentOf(path));
    const listed = Array.isArray(siblings) ? siblings.find((one) => nameIn(one) === nameOf(path)) : undefined;
    return listed?.content === undefined || listed.name.endsWith('/') ? undefined : Buffer.from(listed.content);
  }

  /** `entries` with what rules add to the folder, and with the sizes that reading would give. */
  completed(folder: string, entries: readonly Entry[], addsNames: boolean): Entry[] {
    const { startedAt } = this.#peer.store;
    const byName = new Map(entries.map((entry) => [entry.name, entry]));
    for (const path of addsNames ? this.#paths() : []) {
      const name = isInside(path, folder) && namesOf(path)[namesOf(folder).length];
      if (!name || !isName(name) || byName.has(name) || this.#isRefused(path)) continue;
      byName.set(name, ruledEntry(name, this.isFolder(childOf(folder, name)) ? 'folder' : 0, startedAt));
    }
    for (const entry of byName.values()) {
      const content = !entry.isFolder && this.content(childOf(folder, entry.name));
      if (Buffer.isBuffer(content)) byName.set(entry.name, { ...entry, size: content.length, content: undefined });
    }
    return [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  #paths(): string[] {
    return [...this.#peer.namedInRules('file_read', 'path'), ...this.#peer.namedInRules('file_list', 'path')];
  }

  #isRefused(path: string): boolean {
    const foreseen = this.#peer.foresee('file_read', { path, username: this.#user() });
    return (
      (foreseen !== 'live' && foreseen?.[0]?.type === 'file_error' && !this.#listing(path)) ||
      this.#listing(path) === 'refused'
    );
  }

  #listing(path: string): readonly ListedEntry[] | 'live' | 'refused' | undefined {
    const foreseen = this.#peer.foresee('file_list', { path, username: this.#user() });
    if (foreseen === 'live') return foreseen;
    const [fixed] = foreseen ?? [];
    return fixed?.type === 'send_listing' ? fixed.entries : fixed?.type === 'file_error' ? 'refused' : undefined;
  }
}
