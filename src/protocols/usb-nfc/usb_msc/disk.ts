export const SECTOR = 512;

/** Sectors that never change. */
export interface Base {
  sectors: number;
  /** The caller keeps within `sectors`, and may change what it is given. */
  read(first: number, count: number): Buffer;
  close?(): void;
}

/** A base, with what the host has written laid over it in memory. */
export class Disk {
  readonly sectors: number;
  /** Counts the writes that changed something. */
  version = 0;
  #base: Base;
  #maxWritten: number;
  #usage: { sectors: number };
  #written = new Map<number, { bytes: Buffer; version: number }>();

  /** Disks that share `usage` count against each other's limit. */
  constructor(base: Base, maxWrittenBytes: number, usage = { sectors: 0 }) {
    this.sectors = base.sectors;
    this.#base = base;
    this.#maxWritten = maxWrittenBytes / SECTOR;
    this.#usage = usage;
  }

  read(first: number, count: number): Buffer {
    const bytes = this.#base.read(first, count);
    for (let index = 0; index < count; index++) this.#written.get(first + index)?.bytes.copy(bytes, index * SECTOR);
    return bytes;
  }

  /** Takes whole sectors. If there is no room for all of them, it takes none and gives false. */
  write(first: number, bytes: Buffer): boolean {
    const before = this.read(first, bytes.length / SECTOR);
    const changed = new Map<number, Buffer>();
    for (let at = 0; at < bytes.length; at += SECTOR) {
      const sector = bytes.subarray(at, at + SECTOR);
      if (!sector.equals(before.subarray(at, at + SECTOR))) changed.set(first + at / SECTOR, sector);
    }
    const added = [...changed.keys()].filter((number) => !this.#written.has(number));
    if (added.length > 0 && this.#usage.sectors + added.length > this.#maxWritten) return false;
    this.#usage.sectors += added.length;
    if (changed.size > 0) this.version++;
    for (const [number, sector] of changed) {
      const kept = this.#written.get(number)?.bytes ?? Buffer.allocUnsafe(SECTOR);
      sector.copy(kept);
      this.#written.set(number, { bytes: kept, version: this.version });
    }
    return true;
  }

  hasChanged(first: number, count: number, sinceVersion: number): boolean {
    for (let number = first; number < first + count; number++)
      if ((this.#written.get(number)?.version ?? 0) > sinceVersion) return true;
    return false;
  }

  close(): void {
    this.#usage.sectors -= this.#written.size;
    this.#written.clear();
    this.#base.close?.();
  }
}
