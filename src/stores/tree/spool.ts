import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { codeOf } from '../../base/errors.ts';
import { FileError } from './file-error.ts';

const MAX_MEMORY_BYTES = 32 * 1024 * 1024;
const MAX_SMALL_BYTES = 64 * 1024;

/** A store's space: its quota, and the private folder for what does not stay in memory. */
export class Spool {
  readonly maxBytes: number;
  usedBytes = 0;
  memoryBytes = 0;
  #folder: string | undefined;
  #files = 0;
  #isClosed = false;

  constructor(maxBytes: number) {
    this.maxBytes = maxBytes;
  }

  /** `credit` is what will be freed once these bytes are kept. */
  charge(bytes: number, credit = 0): void {
    if (bytes > 0 && this.usedBytes + bytes > this.maxBytes + credit) throw new FileError('no_space');
    this.usedBytes += bytes;
  }

  fitsInMemory(bytes: number): boolean {
    return bytes <= MAX_SMALL_BYTES && this.memoryBytes + bytes <= MAX_MEMORY_BYTES;
  }

  newPath(): string {
    if (this.#isClosed) throw new FileError('unavailable');
    this.#folder ??= mkdtempSync(join(tmpdir(), 'netget-files-'));
    return join(this.#folder, String(this.#files++));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    if (this.#folder) await rm(this.#folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** The host's own errors name its paths, so a peer never gets one. */
function diskError(error: unknown): FileError {
  if (error instanceof FileError) return error;
  return new FileError(['ENOSPC', 'EDQUOT', 'EFBIG'].includes(codeOf(error) ?? '') ? 'no_space' : 'unavailable');
}

export function onDisk<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw diskError(error);
  }
}
