// What a new volume holds: the store's files, and those that handlers or the model supply.
import { Files } from '../../../kit/files/files.ts';
import { type FilePeer, RuledFiles } from '../../../kit/files/ruled-files.ts';
import type { Content } from '../../../stores/tree/content.ts';
import { FileError } from '../../../stores/tree/file-error.ts';
import { childOf } from '../../../stores/tree/paths.ts';
import type { Entry } from '../../../stores/tree/store.ts';
import type { Base } from './disk.ts';
import { buildVolume, type Item } from './fat-build.ts';
import { fitsFat, MAX_SLOTS, slotsFor } from './fat-folder.ts';
import { MAX_ENTRIES } from './fat-read.ts';

/** A handler or the model could go on making up folders for ever. */
const MAX_MADE_UP_FOLDERS = 32;
/** Half of what can be read back, so that the host has room for more. */
const MAX_ITEMS = MAX_ENTRIES / 2;
const MAX_FILE_BYTES = 2 ** 32 - 1;

export type VolumePeer = FilePeer & { warn(message: string): void };

/** It rejects with a FileError if the top folder cannot be listed. Anything else that fails is left off. */
export async function gatherVolume(peer: VolumePeer, label: string, freeBytes: number): Promise<Base> {
  const files = new Files(peer);
  const ruled = new RuledFiles(peer, () => '');
  const held: Content[] = [];
  const leftOff: string[] = [];
  let [count, madeUp] = [0, 0];

  async function contentOf(path: string): Promise<Content> {
    const isRuled = peer.foresee('file_read', { path, username: '' }) !== undefined;
    const stored = isRuled ? undefined : peer.store.find(path)?.content;
    if (stored) return stored.hold();
    const reader = await files.read(path);
    reader.content.hold();
    reader.close();
    return reader.content;
  }

  async function itemOf(path: string, { name, modifiedMs, isFolder }: Entry): Promise<Item> {
    if (isFolder) {
      const isKnown = peer.store.find(path)?.isFolder && peer.store.standingOf(path) !== 'imagined';
      if (!isKnown && !ruled.isFolder(path) && ++madeUp > MAX_MADE_UP_FOLDERS)
        throw new FileError('no_space', `over ${MAX_MADE_UP_FOLDERS} folders are not in the store`);
      return { name, modifiedMs, children: await itemsIn(path) };
    }
    const content = await contentOf(path);
    held.push(content);
    if (content.size > MAX_FILE_BYTES) throw new FileError('no_space', 'FAT holds no file of 4 GiB');
    return { name, modifiedMs, content };
  }

  async function itemsIn(folder: string): Promise<Item[]> {
    const items = new Map<string, Item>();
    let slots = 2;
    for (const entry of await files.list(folder)) {
      const [path, key] = [childOf(folder, entry.name), entry.name.toUpperCase()];
      try {
        if (!fitsFat(entry.name)) throw new FileError('bad_name', 'FAT does not allow the name');
        if (items.has(key)) throw new FileError('exists', 'another name differs from it only in case');
        slots += slotsFor(entry.name);
        if (++count > MAX_ITEMS || slots > MAX_SLOTS) throw new FileError('no_space', 'there are too many files');
        items.set(key, await itemOf(path, entry));
      } catch (error) {
        if (!(error instanceof FileError)) throw error;
        leftOff.push(`${path}: ${error.message}`);
      }
    }
    return [...items.values()];
  }

  try {
    const items = await itemsIn('/');
    if (leftOff.length > 0) peer.warn(`the volume lacks ${firstOf(leftOff)}`);
    return buildVolume(items, label, freeBytes);
  } finally {
    for (const content of held) content.release();
  }
}

export function firstOf(problems: string[]): string {
  return `${problems[0]}${problems.length > 1 ? ` (and ${problems.length - 1} more)` : ''}`;
}
