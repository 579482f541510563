// The information classes of MS-FSCC 2.4 and 2.5, by level.
import { createHash } from 'node:crypto';
import type { Spool } from '../../../stores/tree/spool.ts';
import type { Entry } from '../../../stores/tree/store.ts';
import { layout, padded, textAt, utf16, type Values, WORD, words } from './layout.ts';
import { ATTRIBUTE, FACTS, TIMES } from './messages.ts';

const UNIT_BYTES = 4096;
const SECTOR_BYTES = 512;

export const LEVEL = { DIRECTORY: 1, BASIC: 4, RENAME: 10, DISPOSITION: 13, ALLOCATION: 19, END_OF_FILE: 20 } as const;
export const BASIC = layout({ ...TIMES, attributes: 4, _: 4 });
export const RENAME = layout({ replace: 1, _: 1, reserved: 2, unused: 4, root: 8, length: 4 });
export const NUMBER = layout({ value: 8 });
const STANDARD = layout({ allocated: 8, size: 8, links: 4, isDoomed: 1, isFolder: 1, _: 2 });
const NETWORK_OPEN = layout({ ...FACTS, _: 4 });
const STREAM = layout({ next: 4, length: 4, size: 8, allocated: 8 });
const LISTED = layout({ next: 4, index: 4, ...TIMES, size: 8, allocated: 8, attributes: 4, length: 4 });
const LISTED_NAME = layout({ next: 4, index: 4, length: 4 });
const VOLUME = layout({ created: 8, serial: 4, length: 4, _: 2 });
const NAMES_LEVEL = 12;
/** For each level of a listing: the zeros before the name, and whether the file's id follows them. */
const LISTING_GAPS: Record<number, [zeros: number, hasId?: true]> = {
  1: [0],
  2: [4],
  3: [30],
  37: [32, true],
  38: [8, true],
};

export type Described = Pick<Entry, 'isFolder' | 'size' | 'modifiedMs'>;

const numbers = (...values: number[]): Buffer => Buffer.concat(values.map((value) => NUMBER.write({ value })));
const idOf = (path: string): Buffer => createHash('sha256').update(path).digest().subarray(0, 8);
const counted = (text: string): Buffer => WORD.write({ value: 2 * text.length }, utf16(text));

export function factsOf({ isFolder, size, modifiedMs }: Described): Values<typeof FACTS> {
  const times = { created: modifiedMs, accessed: modifiedMs, modified: modifiedMs, changed: modifiedMs };
  const allocated = Math.ceil(size / UNIT_BYTES) * UNIT_BYTES;
  return { ...times, allocated, size, attributes: isFolder ? ATTRIBUTE.DIRECTORY : ATTRIBUTE.ARCHIVE };
}

export function fileInformation(
  level: number,
  { path, entry, access, isDoomed }: { path: string; entry: Described; access: number; isDoomed: boolean },
): Buffer | undefined {
  const facts = factsOf(entry);
  const name = (): Buffer => counted(path.replaceAll('/', '\\'));
  const data = utf16('::$DATA');
  const levels: Record<number, () => Buffer> = {
    4: () => BASIC.write(facts),
    5: () => STANDARD.write({ ...facts, links: 1, isDoomed: Number(isDoomed), isFolder: Number(entry.isFolder) }),
    6: () => idOf(path),
    7: () => words(0),
    8: () => words(access),
    9: name,
    14: () => numbers(0),
    16: () => words(0),
    17: () => words(0),
    18: () => Buffer.concat([4, 5, 6, 7, 8, 14, 16, 17, 9].flatMap((part) => levels[part]?.() ?? [])),
    22: () => (entry.isFolder ? Buffer.alloc(0) : STREAM.write({ ...facts, length: data.length }, data)),
    34: () => NETWORK_OPEN.write(facts),
    35: () => words(facts.attributes, 0),
  };
  return levels[level]?.();
}

export function volumeInformation(level: number, label: string, { maxBytes, usedBytes }: Spool): Buffer | undefined {
  const total = Math.ceil(maxBytes / UNIT_BYTES);
  const free = Math.max(0, Math.floor((maxBytes - usedBytes) / UNIT_BYTES));
  const unit = words(UNIT_BYTES / SECTOR_BYTES, SECTOR_BYTES);
  const levels: Record<number, Buffer[]> = {
    1: [padded(VOLUME.write({ serial: idOf(label).readUInt32LE(), length: 2 * label.length }, utf16(label)), 24)],
    3: [numbers(total, free), unit],
    // A disk that is mounted.
    4: [words(7, 0x20)],
    // Names are Unicode, keep their case and differ by it.
    5: [words(7, 255), counted('NTFS')],
    7: [numbers(total, free, free), unit],
    11: [words(SECTOR_BYTES, SECTOR_BYTES, SECTOR_BYTES, SECTOR_BYTES, 3, 0, 0)],
  };
  return levels[level] && Buffer.concat(levels[level]);
}

/** One entry of a listing, which says that another follows it. Undefined for a level that is not known. */
export function listedEntry(level: number, path: string, entry: Described & { name: string }): Buffer | undefined {
  const name = utf16(entry.name);
  const gap = LISTING_GAPS[level];
  if (!gap && level !== NAMES_LEVEL) return undefined;
  const between = gap ? [Buffer.alloc(gap[0]), ...(gap[1] ? [idOf(path)] : [])] : [];
  const bytes = padded(
    (gap ? LISTED : LISTED_NAME).write({ ...factsOf(entry), length: name.length }, ...between, name),
    8,
  );
  bytes.writeUInt32LE(bytes.length);
  return bytes;
}

export function describedBy(facts: { attributes: number; size: number; modified: number }): Described {
  return { isFolder: Boolean(facts.attributes & ATTRIBUTE.DIRECTORY), size: facts.size, modifiedMs: facts.modified };
}

/** Reads a listing of the level DIRECTORY. */
export function* entriesIn(bytes: Buffer): Generator<Described & { name: string }> {
  for (let at = 0; ; ) {
    const listed = LISTED.read(bytes, at);
    yield { ...describedBy(listed), name: textAt(bytes, at + LISTED.size, listed.length) };
    if (listed.next === 0) return;
    at += Math.max(listed.next, LISTED.size);
  }
}
