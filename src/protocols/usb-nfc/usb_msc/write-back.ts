// Turns what a host has done to a volume's sectors into changes of files, which handlers and the store then get.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Turns } from '../../../base/maybe-async.ts';
import { Files } from '../../../kit/files/files.ts';
import { FileError, orMissing } from '../../../stores/tree/file-error.ts';
import { isInside } from '../../../stores/tree/paths.ts';
import { type Disk, SECTOR } from './disk.ts';
import { type Found, readTree } from './fat-read.ts';
import { firstOf, type VolumePeer } from './gather.ts';

const CHUNK_SECTORS = 512;

/** An entry as it was at a version of the disk. If it was refused, what the store has at its path is not the host's. */
type Known = Found & { path: string; version: number; isRefused?: boolean };

export class WriteBack {
  #peer: VolumePeer;
  #files: Files;
  #disk: Disk;
  #known = new Map<string, Known>();
  #version = 0;
  #turns = new Turns();
  #refusals: string[] = [];
  #hasLost = false;
  #damage: string | undefined;

  constructor(peer: VolumePeer, disk: Disk) {
    this.#peer = peer;
    this.#files = new Files(peer);
    this.#disk = disk;
    for (const [path, found] of readTree(disk).entries) this.#known.set(path, { ...found, path, version: 0 });
  }

  get isBehind(): boolean {
    return this.#version !== this.#disk.version;
  }

  /** The host may go on writing meanwhile. What it touches is left for the next time. */
  async run(): Promise<void> {
    await this.#turns.take(() => (this.isBehind ? this.#compare() : undefined));
  }

  /** Whether a change has been refused since this was last asked. */
  takeLoss(): boolean {
    const hasLost = this.#hasLost;
    this.#hasLost = false;
    return hasLost;
  }

  /** What was passed over the last time. A volume in use is often half written, so this matters only at the end. */
  get damage(): string | undefined {
    return this.#damage;
  }

  async #compare(): Promise<void> {
    const { version } = this.#disk;
    const { entries, damage } = readTree(this.#disk);
    const missing = (): [string, Known][] =>
      [...this.#known].filter(([path, { isFolder }]) => entries.get(path)?.isFolder !== isFolder);
    // What cannot be seen on a damaged volume may still be there, so nothing counts as deleted.
    const moved = new Map(damage ? [] : missing().map(([, known]) => [known.runs[0]?.[0], known]));
    for (const [path, found] of entries) {
      const known = this.#known.get(path);
      if (known && (damage || (known.isFolder && found.isFolder))) continue;
      if (known && known.isFolder !== found.isFolder) await this.#remove(await this.#within(known));
      if (await this.#rename(moved.get(found.runs[0]?.[0] ?? -1), path, found, entries)) continue;
      if (found.isFolder) await this.#keep(path, { ...found, path, version }, () => this.#makeFolder(path));
    }
    if (!damage) await this.#remove(missing());
    for (const [path, found] of entries) {
      const known = this.#known.get(path);
      if (found.isFolder || known?.isFolder || (known && this.#isSame(known, found))) continue;
      await this.#write(path, { ...found, path, version });
    }
    this.#version = version;
    this.#damage = damage;
    if (this.#refusals.length > 0) this.#peer.warn(`the store did not take ${firstOf(this.#refusals.splice(0))}`);
  }

  async #within(top: Known): Promise<[string, Known][]> {
    if (!top.isFolder) return [[top.path, top]];
    // This goes through every entry, and a host may move thousands of folders at once.
    await nextTurn();
    return [...this.#known].filter(([path]) => path === top.path || isInside(path, top.path));
  }

  #isTouched({ runs, version }: Known): boolean {
    return runs.some(([first, count]) => this.#disk.hasChanged(first, count, version));
  }

  #isSame(known: Known, found: Found): boolean {
    return known.size === found.size && String(known.runs) === String(found.runs) && !this.#isTouched(known);
  }

  async #attempt(path: string, change: () => Promise<unknown>): Promise<boolean> {
    try {
      await change();
      return true;
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      this.#refusals.push(`the change to ${path}: ${error.message}`);
      this.#hasLost = true;
      return false;
    }
  }

  /** A refused change is not asked about again until the host makes another. */
  async #keep(path: string, known: Known, change: () => Promise<unknown>): Promise<void> {
    const before = this.#known.get(path);
    const isMade = await this.#attempt(path, change);
    this.#known.set(path, { ...known, isRefused: !isMade && (before?.isRefused ?? !before) });
  }

  async #makeFolder(path: string): Promise<void> {
    if (!this.#peer.store.find(path)?.isFolder) await this.#files.makeFolder(path);
  }

  async #remove(gone: [string, Known][]): Promise<void> {
    for (const [path, { isRefused }] of gone.sort(([a], [b]) => b.length - a.length)) {
      this.#known.delete(path);
      if (!isRefused) await this.#attempt(path, () => this.#files.remove(path).catch(orMissing));
    }
  }

  /** An entry that has left one path, and whose clusters are now at another, was renamed. */
  async #rename(known: Known | undefined, to: string, found: Found, now: Map<string, Found>): Promise<boolean> {
    if (!known || known.isRefused || known.isFolder !== found.isFolder) return false;
    if (!found.isFolder && !this.#isSame(known, found)) return false;
    const from = known.path;
    if (this.#known.get(from) !== known || now.has(from) || isInside(to, from) || !this.#peer.store.find(from))
      return false;
    const isMade = await this.#attempt(from, () => this.#files.rename(from, to));
    for (const [path, one] of await this.#within(known)) {
      this.#known.delete(path);
      if (!isMade) one.isRefused = true;
      one.path = to + path.slice(from.length);
      this.#known.set(one.path, one);
    }
    return true;
  }

  async #write(path: string, file: Known): Promise<void> {
    await this.#keep(path, file, async () => {
      const draft = await this.#files.upload(path);
      try {
        for (const [first, count] of file.runs) {
          for (let done = 0; done < count && draft.size < file.size; done += CHUNK_SECTORS) {
            const bytes = this.#disk.read(first + done, Math.min(CHUNK_SECTORS, count - done));
            draft.write(bytes.subarray(0, file.size - draft.size));
            if (bytes.length === CHUNK_SECTORS * SECTOR) await nextTurn();
          }
        }
        if (!this.#isTouched(file)) await this.#files.write(path, draft, { modifiedMs: file.modifiedMs });
      } finally {
        draft.discard();
      }
    });
  }
}
