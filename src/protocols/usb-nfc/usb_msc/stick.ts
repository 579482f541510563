// The medium of one attachment: an image, or a volume that is made when the host first looks at it.
import { messageOf } from '../../../base/errors.ts';
import { ifSoon } from '../../../base/maybe-async.ts';
import { keptWithStore } from '../../../kit/kept-with-store.ts';
import type { Peer } from '../../../kit/peer.ts';
import { later, type Timer } from '../../../kit/station.ts';
import { FileError } from '../../../stores/tree/file-error.ts';
import type { FileStore } from '../../../stores/tree/store.ts';
import { Disk, SECTOR } from './disk.ts';
import { gatherVolume } from './gather.ts';
import type { Image } from './image.ts';
import { CheckCondition, type Medium } from './scsi.ts';
import type { events, Params } from './vocabulary.ts';
import { WriteBack } from './write-back.ts';

const QUIET_MS = 1000;
/** Hosts give up on a command after some 30 s, so none waits longer than this for a handler or the model. */
const PATIENCE_MS = 10_000;
const MIB = 1024 * 1024;
/** How much of a volume's own files may be written over, beside its free space. */
const MAX_REWRITTEN_BYTES = 256 * MIB;

type StickPeer = Peer<typeof events, Params, FileStore>;

const sharedBy = keptWithStore(() => ({
  usage: { sectors: 0 },
  volumes: new Set<WriteBack>(),
  images: new Map<string, Disk>(),
}));

export class Stick implements Medium {
  #peer: StickPeer;
  #loading: Promise<Disk | 'failed'> | undefined;
  #volume: { disk: Disk; writeBack: WriteBack } | undefined;
  #quiet: Timer | undefined;
  #reported: string | undefined;

  constructor(peer: StickPeer, image: Image | undefined) {
    this.#peer = peer;
    if (!image) return;
    const { images } = sharedBy(peer);
    const disk = images.get(image.identity) ?? new Disk(image, peer.params.free_mb * MIB);
    images.set(image.identity, disk);
    this.#loading = Promise.resolve(disk);
  }

  /** Whether the host has written something that the store may not have yet. */
  get owesWork(): boolean {
    return this.#volume?.writeBack.isBehind ?? false;
  }

  isReadOnly(): boolean {
    return this.#peer.params.read_only;
  }

  async disk(): Promise<Disk> {
    this.#loading ??= this.#load();
    const disk = this.#volume?.disk ?? (await ifSoon(this.#loading, PATIENCE_MS));
    if (disk instanceof Disk) return disk;
    throw new CheckCondition(disk ? 'noMedium' : 'becomingReady');
  }

  written(): void {
    if (!this.#volume) return;
    this.#quiet ??= later(this.#peer, QUIET_MS, () => this.#volume?.writeBack.run());
    this.#quiet.restart();
  }

  async flush(): Promise<boolean> {
    await this.#settle();
    return !this.#volume?.writeBack.takeLoss();
  }

  async released(how: 'unlocked' | 'ejected'): Promise<void> {
    await this.#settle();
    this.#reportDamage();
    if (how === 'ejected') await ifSoon(Promise.resolve(this.#peer.ask('usb_msc_ejected', {})), PATIENCE_MS);
  }

  async close(): Promise<void> {
    this.#quiet?.stop();
    await this.#loading;
    if (!this.#volume) return;
    const { disk, writeBack } = this.#volume;
    try {
      await writeBack.run();
      this.#reportDamage();
    } finally {
      sharedBy(this.#peer).volumes.delete(writeBack);
      disk.close();
    }
  }

  async #settle(): Promise<void> {
    if (this.#volume) await ifSoon(this.#volume.writeBack.run(), PATIENCE_MS);
  }

  #reportDamage(): void {
    const damage = this.#volume?.writeBack.damage;
    if (damage && damage !== this.#reported) this.#peer.warn(`${damage}, so the store has only some of the changes`);
    this.#reported = damage;
  }

  async #load(): Promise<Disk | 'failed'> {
    const peer = this.#peer;
    const { usage, volumes } = sharedBy(peer);
    try {
      // A host that attaches again at once must find what it wrote.
      await Promise.allSettled([...volumes].map((other) => other.run()));
      const freeBytes = peer.params.free_mb * MIB;
      const base = await gatherVolume(peer, peer.params.label.toUpperCase(), freeBytes);
      const disk = new Disk(base, Math.min(base.sectors * SECTOR, freeBytes + MAX_REWRITTEN_BYTES), usage);
      this.#volume = { disk, writeBack: new WriteBack(peer, disk) };
      volumes.add(this.#volume.writeBack);
      return disk;
    } catch (error) {
      const what = error instanceof FileError ? 'the files cannot be listed' : 'the connection failed';
      if (!peer.signal.aborted) peer.warn(`${what}, so the drive is empty: ${messageOf(error)}`);
      return 'failed';
    }
  }
}
