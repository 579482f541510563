// A bare column holds any text. Drivers get it as the type that its name implies, where every cell of a result fits.
import { typeImpliedBy } from '../../data/columns.ts';
import { readDate } from '../../data/dates.ts';
import type { ColumnType } from '../../data/seed.ts';
import { type Cell, type Column, TYPE } from '../contract.ts';

const isDate = (text: string): boolean => readDate(text, 'day first') === text;
const FORMS: Partial<Record<ColumnType, [type: number, length: number, fits: (text: string) => boolean]>> = {
  boolean: [TYPE.TINY, 1, (text) => text === '0' || text === '1'],
  // Past 15 digits, a JavaScript driver would round it.
  integer: [TYPE.LONGLONG, 20, (text) => /^(?:0|-?[1-9]\d{0,14})$/.test(text)],
  decimal: [TYPE.NEWDECIMAL, 67, (text) => /^-?(?:0|[1-9]\d{0,34})(?:\.\d{1,30})?$/.test(text)],
  date: [TYPE.DATE, 10, (text) => text.length === 10 && isDate(text)],
  datetime: [TYPE.DATETIME, 26, (text) => text.length > 10 && isDate(text)],
};

export function impliedColumn(column: Column, rows: readonly Cell[][], at: number): Column {
  const implied = typeImpliedBy(column.origin?.column ?? column.name);
  const form = implied && FORMS[implied];
  if (!form) return column;
  const [type, length, fits] = form;
  let decimals = 0;
  for (const { [at]: cell } of rows) {
    if (typeof cell !== 'string') continue;
    if (!fits(cell)) return column;
    decimals = Math.max(decimals, cell.split('.')[1]?.length ?? 0);
  }
  return { ...column, type, length, decimals };
}
