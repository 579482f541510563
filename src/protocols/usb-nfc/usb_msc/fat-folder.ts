// The 32-byte slots that a FAT folder is made of, with long names (Microsoft's FAT specification, sections 6 and 7).
export const SLOT = 32;
export const MAX_SLOTS = 65_536;
export const ATTRIBUTE = { label: 0x08, folder: 0x10, archive: 0x20, longName: 0x0f } as const;

const DELETED = 0xe5;
const LAST_PIECE = 0x40;
const PIECE_LETTERS = 13;
/** Where a slot of a long name has its letters. */
const PIECE_SPANS = [
  [1, 11],
  [14, 26],
  [28, 32],
] as const;
const [LOWER_STEM, LOWER_ENDING] = [0x08, 0x10];
/** Code page 437 from 0x80, as far as its letters go. */
const HIGH_LETTERS = 'ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑ';

export interface FolderEntry {
  name: string;
  isFolder: boolean;
  cluster: number;
  size: number;
  modifiedMs: number;
}

export function fitsFat(name: string): boolean {
  return !/["*:<>?\\|]|[. ]$/.test(name);
}

/** The most slots that a name takes. */
export function slotsFor(name: string): number {
  return 1 + Math.ceil(name.length / PIECE_LETTERS);
}

function checksumOf(slot: Buffer): number {
  return slot.subarray(0, 11).reduce((sum, byte) => (((sum & 1) << 7) + (sum >> 1) + byte) & 0xff, 0);
}

/** FAT has local time, from 1980 to 2107, in steps of two seconds. */
function packTime(ms: number): number {
  const at = new Date(Math.max(ms, new Date(1980, 0).getTime()));
  const day = ((at.getFullYear() - 1980) << 9) | ((at.getMonth() + 1) << 5) | at.getDate();
  return day * 0x10000 + ((at.getHours() << 11) | (at.getMinutes() << 5) | (at.getSeconds() >> 1));
}

function unpackTime(packed: number): number {
  const part = (shift: number, width: number): number => (packed >>> shift) % 2 ** width;
  return new Date(1980 + part(25, 7), part(21, 4) - 1, part(16, 5), part(11, 5), part(5, 6), part(0, 5) * 2).getTime();
}

export function shortSlot(short: string, attributes: number, entry: Omit<FolderEntry, 'name' | 'isFolder'>): Buffer {
  const slot = Buffer.alloc(SLOT);
  slot.write(short.padEnd(11), 'latin1');
  slot[11] = attributes;
  for (const at of [14, 22]) slot.writeUInt32LE(packTime(entry.modifiedMs), at);
  slot.writeUInt16LE(entry.cluster >>> 16, 20);
  slot.writeUInt16LE(entry.cluster & 0xffff, 26);
  slot.writeUInt32LE(entry.size, 28);
  return slot;
}

function longSlots(name: string, checksum: number): Buffer[] {
  const count = slotsFor(name) - 1;
  const letters = Buffer.from(`${name}\0`.padEnd(count * PIECE_LETTERS, '\uffff'), 'utf16le');
  return Array.from({ length: count }, (_, index) => {
    const slot = Buffer.alloc(SLOT);
    slot[0] = (index + 1) | (index === count - 1 ? LAST_PIECE : 0);
    slot[11] = ATTRIBUTE.longName;
    slot[13] = checksum;
    let at = index * PIECE_LETTERS * 2;
    for (const [start, end] of PIECE_SPANS) at += letters.copy(slot, start, at, at + end - start);
    return slot;
  }).reverse();
}

/** The names must differ in more than case. */
export function writeFolder(entries: readonly FolderEntry[]): Buffer {
  const taken = new Set(entries.map(({ name }) => name.toUpperCase()));
  let tail = 0;
  function shortName(name: string): string {
    const dot = name.lastIndexOf('.');
    const [stem = '', ending = ''] = (dot > 0 ? [name.slice(0, dot), name.slice(dot + 1)] : [name]).map((part) =>
      part.replace(/[^\w!#$%&'()@^`{}~-]/g, '_').toUpperCase(),
    );
    const dotted = (start: string): string => (ending ? `${start}.${ending.slice(0, 3)}` : start);
    let short = stem.slice(0, 8);
    if (dotted(short) !== name.toUpperCase()) {
      do short = `${stem.slice(0, 7 - String(++tail).length)}~${tail}`;
      while (taken.has(dotted(short)));
      taken.add(dotted(short));
    }
    return short.padEnd(8) + ending.slice(0, 3);
  }
  return Buffer.concat(
    entries.flatMap((entry) => {
      const slot = shortSlot(shortName(entry.name), entry.isFolder ? ATTRIBUTE.folder : ATTRIBUTE.archive, entry);
      return [...longSlots(entry.name, checksumOf(slot)), slot];
    }),
  );
}

function readShortName(slot: Buffer): string {
  const part = (start: number, end: number, lower: number): string => {
    const letters = [...slot.subarray(start, end)].map((byte) =>
      byte < 0x80 ? String.fromCharCode(byte) : (HIGH_LETTERS[byte - 0x80] ?? `%${byte.toString(16)}`),
    );
    const text = letters.join('').trimEnd();
    return slot.readUInt8(12) & lower ? text.toLowerCase() : text;
  };
  const ending = part(8, 11, LOWER_ENDING);
  return part(0, 8, LOWER_STEM) + (ending && `.${ending}`);
}

/** `pieces` are the slots before `slot`. Unless they are whole and belong to it, its short name counts. */
function readLongName(pieces: Buffer[], slot: Buffer): string | undefined {
  const checksum = checksumOf(slot);
  const fits = (piece: Buffer, index: number): boolean =>
    piece[0] === ((pieces.length - index) | (index === 0 ? LAST_PIECE : 0)) && piece[13] === checksum;
  if (pieces.length === 0 || !pieces.every(fits)) return undefined;
  const spans = [...pieces].reverse().flatMap((piece) => PIECE_SPANS.map(([start, end]) => piece.subarray(start, end)));
  return Buffer.concat(spans).toString('utf16le').split('\0')[0];
}

/** Without the label and the two dot entries. The names are as the host wrote them, and may be anything. */
export function readFolder(bytes: Buffer): FolderEntry[] {
  const entries: FolderEntry[] = [];
  let pieces: Buffer[] = [];
  for (let at = 0; at + SLOT <= bytes.length && bytes[at] !== 0; at += SLOT) {
    const slot = bytes.subarray(at, at + SLOT);
    const [first, attributes] = [slot.readUInt8(0), slot.readUInt8(11)];
    if (first !== DELETED && (attributes & 0x3f) === ATTRIBUTE.longName) {
      if (first & LAST_PIECE) pieces = [];
      pieces.push(slot);
      continue;
    }
    if (first !== DELETED && !(attributes & ATTRIBUTE.label) && !/^\.\.? +$/.test(slot.toString('latin1', 0, 11))) {
      entries.push({
        name: readLongName(pieces, slot) ?? readShortName(slot),
        isFolder: Boolean(attributes & ATTRIBUTE.folder),
        cluster: slot.readUInt16LE(20) * 0x10000 + slot.readUInt16LE(26),
        size: slot.readUInt32LE(28),
        modifiedMs: unpackTime(slot.readUInt32LE(22)),
      });
    }
    pieces = [];
  }
  return entries;
}
