// Reads a FAT12, FAT16 or FAT32 volume that a host has written. No cluster is followed twice, so the disk's size
// bounds the work and the files' total size, whatever the tables say.
import { unlessRefused } from '../../../stores/tree/file-error.ts';
import { childOf, cleanPath, isName } from '../../../stores/tree/paths.ts';
import { type Disk, SECTOR } from './disk.ts';
import { type FolderEntry, MAX_SLOTS, readFolder, SLOT } from './fat-folder.ts';

export const MAX_ENTRIES = 20_000;

/** Sectors that follow each other. */
type Run = [first: number, count: number];

export interface Found extends FolderEntry {
  runs: Run[];
}

interface Tree {
  /** By path, each folder before what it holds. */
  entries: Map<string, Found>;
  /** The first thing that was passed over, if any was. */
  damage?: string;
}

interface Geometry {
  bits: 12 | 16 | 32;
  clusters: number;
  clusterSectors: number;
  tableStart: number;
  dataStart: number;
  /** FAT32 has a chain for it, and the others a fixed place. */
  root: number | Run;
}

function readGeometry(disk: Disk): Geometry | undefined {
  const boot = disk.read(0, 1);
  const [clusterSectors, tableStart, tables] = [boot.readUInt8(13), boot.readUInt16LE(14), boot.readUInt8(16)];
  const sectors = boot.readUInt16LE(19) || boot.readUInt32LE(32);
  const tableSectors = boot.readUInt16LE(22) || boot.readUInt32LE(36);
  const rootStart = tableStart + tables * tableSectors;
  const dataStart = rootStart + Math.ceil((boot.readUInt16LE(17) * SLOT) / SECTOR);
  const clusters = Math.floor((sectors - dataStart) / clusterSectors);
  const bits = boot.readUInt16LE(22) === 0 ? 32 : clusters < 4085 ? 12 : 16;
  const isMarked = boot.readUInt16LE(510) === 0xaa55 && boot.readUInt16LE(11) === SECTOR;
  const hasParts = clusterSectors > 0 && tableStart > 0 && tables > 0 && clusters > 0;
  if (!isMarked || !hasParts || sectors > disk.sectors || ((clusters + 2) * bits) / 8 > tableSectors * SECTOR)
    return undefined;
  const root: Geometry['root'] = bits === 32 ? boot.readUInt32LE(44) : [rootStart, dataStart - rootStart];
  return { bits, clusters, clusterSectors, tableStart, dataStart, root };
}

/** Gives the sectors of a chain, or undefined for one that is broken, too long, or shares a cluster with any other. */
function chainsOf(disk: Disk, geometry: Geometry): (start: number, maxBytes: number) => Run[] | undefined {
  const { bits, clusters, clusterSectors, tableStart, dataStart } = geometry;
  const mask = 2 ** Math.min(bits, 28) - 1;
  const isTaken = new Uint8Array(clusters + 2);
  let loaded: { sector: number; bytes: Buffer } | undefined;
  function following(cluster: number): number {
    const at = Math.floor((cluster * bits) / 8);
    const sector = tableStart + Math.floor(at / SECTOR);
    // Two sectors, since a FAT12 entry may lie across the end of one.
    if (loaded?.sector !== sector) loaded = { sector, bytes: disk.read(sector, 2) };
    return (loaded.bytes.readUInt32LE(at % SECTOR) >>> (bits === 12 && cluster % 2 ? 4 : 0)) & mask;
  }
  return (start, maxBytes) => {
    const runs: Run[] = [];
    let bytes = 0;
    for (let cluster = start; cluster < mask - 7; cluster = following(cluster)) {
      if (cluster < 2 || isTaken[cluster] !== 0 || bytes >= maxBytes) return undefined;
      isTaken[cluster] = 1;
      bytes += clusterSectors * SECTOR;
      const [first, last] = [dataStart + (cluster - 2) * clusterSectors, runs.at(-1)];
      if (last && last[0] + last[1] === first) last[1] += clusterSectors;
      else runs.push([first, clusterSectors]);
    }
    return runs.length > 0 ? runs : undefined;
  };
}

export function readTree(disk: Disk): Tree {
  const tree: Tree = { entries: new Map() };
  const geometry = readGeometry(disk);
  if (!geometry) return { ...tree, damage: 'the disk no longer starts with a FAT volume' };
  const chain = chainsOf(disk, geometry);

  function runsOf({ isFolder, cluster, size }: FolderEntry): Run[] | undefined {
    if (!isFolder && size === 0) return [];
    // Only FAT32 has the upper half of a cluster's number. A file's chain may be longer than its size needs.
    const runs = chain(geometry?.bits === 32 ? cluster : cluster % 0x10000, isFolder ? MAX_SLOTS * SLOT : Infinity);
    return runs && (isFolder || runs.reduce((sum, [, count]) => sum + count * SECTOR, 0) >= size) ? runs : undefined;
  }

  function visit(folder: string, runs: Run[]): void {
    for (const entry of readFolder(Buffer.concat(runs.map(([first, count]) => disk.read(first, count))))) {
      if (tree.entries.size >= MAX_ENTRIES) {
        tree.damage ??= `the volume has over ${MAX_ENTRIES} files and folders`;
        return;
      }
      const path = isName(entry.name) && unlessRefused(() => cleanPath(childOf(folder, entry.name)));
      const own = path && !tree.entries.has(path) && runsOf(entry);
      if (!path) tree.damage ??= `${folder} has a name that the store cannot take`;
      else if (!own) tree.damage ??= `${path} is there twice, or has a broken chain of clusters`;
      else {
        tree.entries.set(path, { ...entry, runs: own });
        if (entry.isFolder) visit(path, own);
      }
    }
  }

  const root = typeof geometry.root === 'number' ? chain(geometry.root, MAX_SLOTS * SLOT) : [geometry.root];
  if (root) visit('/', root);
  else tree.damage = 'the top folder has a broken chain of clusters';
  return tree;
}
