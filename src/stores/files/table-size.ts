import { RunError } from '../../base/errors.ts';

export interface TableLimits {
  rows: number;
  cells: number;
}

/** For a file that is read again for each request. */
export const REQUEST_LIMITS: TableLimits = { rows: 200_000, cells: 2_000_000 };
/** For a file that fills a store, once. */
export const STORE_LIMITS: TableLimits = { rows: 2_000_000, cells: 20_000_000 };

/** Short rows are padded, so a small file can stand for a vast table. */
export function checkTableSize(rows: number, columns: number, name: string, limits: TableLimits): void {
  if (rows * columns > limits.cells) throw new RunError(`${name} has over ${limits.cells} cells. Split it up.`);
}
