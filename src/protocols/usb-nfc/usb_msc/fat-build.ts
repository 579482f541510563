// A FAT32 volume with no partition table. Only its tables and folders are made: files are read from where they are.

import { randomBytes } from 'node:crypto';
import { countWhile } from '../../../base/sorted.ts';
import { Content, Reader } from '../../../stores/tree/content.ts';
import { type Base, SECTOR } from './disk.ts';
import { ATTRIBUTE, SLOT, shortSlot, slotsFor, writeFolder } from './fat-folder.ts';

const RESERVED_SECTORS = 32;
const BACKUP_SECTOR = 6;
const ROOT_CLUSTER = 2;
/** A volume with under 65,525 clusters is taken for FAT16. */
const MIN_CLUSTERS = 65_600;
const LARGE_BYTES = 512 * 1024 * 1024;
const END_OF_CHAIN = 0x0fffffff;
const FIXED_MEDIA = 0xf8;

/** A file, or with `children` a folder. */
export interface Item {
  name: string;
  modifiedMs: number;
  content?: Content;
  children?: Item[];
}

interface Geometry {
  clusterSectors: number;
  tableSectors: number;
  sectors: number;
}

/** Bytes that lie on the disk from a sector on. */
type Extent = [first: number, content: Content];

function bootSector({ clusterSectors, tableSectors, sectors }: Geometry, label: string): Buffer {
  const boot = Buffer.alloc(SECTOR);
  boot.write('\xeb\x58\x90MSWIN4.1', 'latin1');
  boot.writeUInt16LE(SECTOR, 11);
  boot[13] = clusterSectors;
  boot.writeUInt16LE(RESERVED_SECTORS, 14);
  boot[16] = 2; // Copies of the table.
  boot[21] = FIXED_MEDIA;
  boot.writeUInt16LE(32, 24); // Sectors to a track, and heads.
  boot.writeUInt16LE(64, 26);
  boot.writeUInt32LE(sectors, 32);
  boot.writeUInt32LE(tableSectors, 36);
  boot.writeUInt32LE(ROOT_CLUSTER, 44);
  boot.writeUInt16LE(1, 48); // Where FSInfo is.
  boot.writeUInt16LE(BACKUP_SECTOR, 50);
  boot.set([0x80, 0, 0x29, ...randomBytes(4)], 64); // The drive, and the volume's serial number.
  // The boot code is INT 18h, which has a BIOS try its next device.
  boot.write(`${label.padEnd(11)}FAT32   \xcd\x18`, 71, 'latin1');
  boot.writeUInt16LE(0xaa55, 510);
  return boot;
}

function infoSector(freeClusters: number, lastUsed: number): Buffer {
  const info = Buffer.alloc(SECTOR);
  info.write('RRaA');
  info.write('rrAa', 484);
  info.writeUInt32LE(freeClusters, 488);
  info.writeUInt32LE(lastUsed, 492);
  info.writeUInt16LE(0xaa55, 510);
  return info;
}

function bytesOf({ content, children = [] }: Item): number {
  return content?.size ?? SLOT * children.reduce((slots, { name }) => slots + slotsFor(name), 2);
}

function flatten(item: Item): Item[] {
  return [item, ...(item.children ?? []).flatMap(flatten)];
}

function readExtents(extents: Extent[], first: number, count: number): Buffer {
  const bytes = Buffer.alloc(count * SECTOR);
  let low = countWhile(extents, ([start]) => start <= first) - 1;
  for (let extent = extents[low]; extent && extent[0] < first + count; extent = extents[++low]) {
    const [reader, from] = [new Reader(extent[1]), Math.max(first, extent[0])];
    try {
      reader.read((from - extent[0]) * SECTOR, (first + count - from) * SECTOR).copy(bytes, (from - first) * SECTOR);
    } finally {
      reader.close();
    }
  }
  return bytes;
}

/** It holds each file's content until it is closed. */
export function buildVolume(children: Item[], label: string, freeBytes: number): Base {
  const root: Item = { name: '', modifiedMs: Date.now(), children };
  const items = flatten(root);
  const clusterSectors = items.reduce((sum, item) => sum + bytesOf(item), freeBytes) < LARGE_BYTES ? 1 : 8;
  const clustersOf = (bytes: number): number => Math.ceil(bytes / SECTOR / clusterSectors);
  const used = items.reduce((sum, item) => sum + clustersOf(bytesOf(item)), 0);
  const clusters = Math.max(MIN_CLUSTERS, used + clustersOf(freeBytes));
  const tableSectors = Math.ceil(((ROOT_CLUSTER + clusters) * 4) / SECTOR);
  const dataStart = RESERVED_SECTORS + 2 * tableSectors;
  const sectors = dataStart + clusters * clusterSectors;

  const table = Buffer.alloc((ROOT_CLUSTER + used) * 4);
  table.writeUInt32LE(0x0fffff00 | FIXED_MEDIA, 0);
  table.writeUInt32LE(END_OF_CHAIN, 4);
  const starts = new Map<Item, number>();
  let next = ROOT_CLUSTER;
  for (const item of items) {
    const end = next + clustersOf(bytesOf(item));
    if (end > next) starts.set(item, next);
    for (; next < end; next++) table.writeUInt32LE(next + 1 < end ? next + 1 : END_OF_CHAIN, next * 4);
  }

  const extents: Extent[] = [];
  const place = (first: number, bytes: Buffer): void => void extents.push([first, new Content(bytes, bytes.length)]);
  const entryOf = (item: Item) => ({
    ...item,
    isFolder: !item.content,
    cluster: starts.get(item) ?? 0,
    size: item.content?.size ?? 0,
  });
  function lay(item: Item, parent?: Item): void {
    const own = entryOf(item);
    const first = dataStart + (own.cluster - ROOT_CLUSTER) * clusterSectors;
    if (item.content && own.size > 0) extents.push([first, item.content.hold()]);
    if (!item.children) return;
    const above = { ...own, cluster: parent && parent !== root ? entryOf(parent).cluster : 0 };
    const head = parent
      ? [shortSlot('.', ATTRIBUTE.folder, own), shortSlot('..', ATTRIBUTE.folder, above)]
      : [shortSlot(label, ATTRIBUTE.label, above)];
    place(first, Buffer.concat([...head, writeFolder(item.children.map(entryOf))]));
    for (const child of item.children) lay(child, item);
  }
  const start = [bootSector({ clusterSectors, tableSectors, sectors }, label), infoSector(clusters - used, next - 1)];
  for (const first of [0, BACKUP_SECTOR]) place(first, Buffer.concat(start));
  for (const first of [RESERVED_SECTORS, RESERVED_SECTORS + tableSectors]) place(first, table);
  lay(root);
  return {
    sectors,
    read: (first, count) => readExtents(extents, first, count),
    close() {
      for (const [, content] of extents.splice(0)) content.release();
    },
  };
}
