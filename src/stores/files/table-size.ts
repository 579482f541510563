import { RunError } from '../../base/errors.ts';

const MAX_CELLS = 2_000_000;

/** Short rows are padded, so a small file can stand for a vast table. */
export function checkTableSize(rows: number, columns: number, name: string): void {
  if (rows * columns > MAX_CELLS) throw new RunError(`${name} has over ${MAX_CELLS} cells. Split it up.`);
}
