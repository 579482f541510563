import { closeSync, constants, openSync } from 'node:fs';
import { access, stat } from 'node:fs/promises';
import { FieldError } from '../../../base/errors.ts';
import { fileProblem } from '../../../base/files.ts';
import { readAt } from '../../../stores/tree/content.ts';
import { onDisk } from '../../../stores/tree/spool.ts';
import { type Base, SECTOR } from './disk.ts';

const MAX_SECTORS = 2 ** 32 - 1;

export interface Image extends Base {
  /** Differs for another file, or another version of this one. */
  identity: string;
}

function readImage(path: string, first: number, count: number): Buffer {
  // Without O_NONBLOCK, a FIFO that has taken the file's place would stop the process.
  const descriptor = onDisk(() => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK));
  try {
    return Buffer.concat([readAt(descriptor, first * SECTOR, count * SECTOR)], count * SECTOR);
  } finally {
    closeSync(descriptor);
  }
}

/** The file is only ever opened for reading. Zeros complete a last sector that is short. */
export async function findImage(path: string): Promise<Image> {
  try {
    const stats = await stat(path);
    const sectors = Math.ceil(stats.size / SECTOR);
    await access(path, constants.R_OK);
    if (!stats.isFile()) throw new Error('it is not a plain file');
    if (sectors === 0 || sectors > MAX_SECTORS) throw new Error('it is empty, or has 2 TiB or more');
    const identity = [stats.dev, stats.ino, stats.size, stats.mtimeMs].join();
    return { sectors, identity, read: (first, count) => readImage(path, first, count) };
  } catch (error) {
    throw new FieldError(['image_path'], `cannot use ${path}: ${fileProblem(error)}`);
  }
}
