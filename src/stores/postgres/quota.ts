import { fstatSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DATABASE_OID, FIRST_USER_OID, type Internals } from './cluster.ts';
import type { ProcessSetup } from './messages.ts';

/** Emscripten's number for it. */
const ENOSPC = 51;
/** Room past the cap for catalogs and first pages, without which a full store could not DROP or TRUNCATE. */
const RESERVE_BYTES = 8 * 1024 * 1024;
const FIRST_PAGES_BYTES = 16 * 1024;
const CHECKPOINT_BYTES = 64 * 1024 * 1024;
/** The catalogs of an empty database, which the cap does not count. */
const EMPTY_BYTES = 8 * 1024 * 1024;
const RELATION = /\/base\/\d+\/(?:t\d+_)?(\d+)(_\w+)?(?:\.\d+)?$/;

/** Makes the disk seem full at the store's cap, so that PostgreSQL itself refuses the write, with 53100. */
export class Quota {
  #folder: string;
  /** Never less than the truth, since it does not see files go. */
  #used: number;
  #logged = 0;
  #refused = false;

  constructor({ NODEFS: { stream_ops: files }, FS }: Internals, { folder, maxBytes }: ProcessSetup) {
    this.#folder = join(folder, 'data', 'base', DATABASE_OID);
    this.#used = this.#measure();
    const write = files.write;
    files.write = (file, bytes, at, length, to) => {
      const relation = RELATION.exec(file.path);
      const growth = relation ? to + length - fstatSync(file.nfd).size : 0;
      if (relation && growth > 0) {
        const ordinary = Number(relation[1]) >= FIRST_USER_OID && !relation[2] && to >= FIRST_PAGES_BYTES;
        const room = maxBytes + (ordinary ? 0 : RESERVE_BYTES) - growth;
        if (this.#used > room) this.#used = this.#measure();
        this.#refused ||= this.#used > room;
        if (this.#used > room) throw new FS.ErrnoError(ENOSPC);
        this.#used += growth;
      } else if (file.path.includes('/pg_wal/')) {
        this.#logged += length;
      }
      return write(file, bytes, at, length, to);
    };
  }

  /** The statement that is due between transactions, since PGlite has no autovacuum and no checkpointer. */
  takeUpkeep(): string | undefined {
    if (this.#refused) {
      this.#refused = false;
      return 'VACUUM';
    }
    if (this.#logged < CHECKPOINT_BYTES) return undefined;
    this.#logged = 0;
    return 'CHECKPOINT';
  }

  #measure(): number {
    return readdirSync(this.#folder).reduce((sum, name) => sum + statSync(join(this.#folder, name)).size, -EMPTY_BYTES);
  }
}
