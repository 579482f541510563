import { closeSync, constants, fstatSync, openSync } from 'node:fs';
import { FieldError } from '../../../base/errors.ts';
import { fileProblem } from '../../../base/files.ts';
import { readAt } from '../../../stores/tree/content.ts';
import { type Base, SECTOR } from './disk.ts';

const MAX_SECTORS = 2 ** 32 - 1;

/** The file is opened for reading only. Zeros complete a last sector that is short. */
export function openImage(path: string): Base {
  let descriptor: number | undefined;
  try {
    // Without O_NONBLOCK, opening a FIFO would wait for its writer.
    const opened = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    descriptor = opened;
    const stats = fstatSync(opened);
    const sectors = Math.ceil(stats.size / SECTOR);
    if (!stats.isFile()) throw new Error('it is not a plain file');
    if (sectors === 0 || sectors > MAX_SECTORS) throw new Error('it is empty, or has 2 TiB or more');
    return {
      sectors,
      read: (first, count) => Buffer.concat([readAt(opened, first * SECTOR, count * SECTOR)], count * SECTOR),
      close: () => closeSync(opened),
    };
  } catch (error) {
    if (descriptor !== undefined) closeSync(descriptor);
    throw new FieldError(['image_path'], `cannot use ${path}: ${fileProblem(error)}`);
  }
}
