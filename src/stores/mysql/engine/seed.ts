// Tables from data files.
import type { Cell, SeedColumn } from '../../data/seed.ts';
import { call, text } from '../syntax/expressions.ts';
import type { Change, ColumnDefinition, DataType, Index } from '../syntax/tree.ts';
import { TEXT, typeOf } from '../values/types.ts';
import { RowMaker } from './insert.ts';
import { positionOf } from './layout.ts';
import { countPast, failConflict, tryInsert } from './rows.ts';
import type { Run } from './run.ts';
import { createTable } from './tables.ts';

const MAX_VARCHAR = 16_383;
const bitOf = (cell: Cell): Cell => (cell === 'true' ? '1' : cell === 'false' ? '0' : cell);
/** PostgreSQL's other spellings of a boolean, so that one file loads into both. */
const flagOf = (cell: Cell): Cell =>
  cell?.replace(/^(?:t|true|y|yes|on)$/i, '1').replace(/^(?:f|false|n|no|off)$/i, '0') ?? null;

function dataTypeOf({ type, size, scale, choices, counts }: SeedColumn): DataType {
  if (choices) return { name: 'enum', choices };
  if (type === undefined) return { name: counts ? 'int' : 'any' };
  if (type === 'text')
    return size === undefined
      ? { name: 'text' }
      : size <= MAX_VARCHAR
        ? { name: 'varchar', size }
        : { name: 'longtext' };
  if (type === 'decimal') return { name: type, size: Math.min(65, size ?? 65), scale: Math.min(30, scale ?? 0) };
  if (type === 'datetime' || type === 'time') return { name: type, size: scale };
  const others: Record<string, DataType> = {
    integer: { name: 'int' },
    boolean: { name: 'tinyint', size: 1 },
    uuid: { name: 'char', size: 36 },
    blob: { name: 'longblob' },
  };
  return others[type] ?? { name: type };
}

function definitionOf(seed: SeedColumn): ColumnDefinition {
  const { name, notNull, counts } = seed;
  const column: ColumnDefinition = { name, notNull, counts, type: dataTypeOf(seed) };
  const usual = seed.type === 'boolean' ? bitOf(seed.default ?? null) : (seed.default ?? null);
  if (seed.defaultsToNow) column.default = { tree: call('NOW'), text: 'now()' };
  else if (usual !== null && !counts) column.default = { tree: text(usual), text: '' };
  return column;
}

/** Makes the table unless it exists, and says whether its rows are wanted. */
export function seedTable(run: Run, name: string, columns: SeedColumn[], onlyIfAbsent: boolean): boolean {
  const place = run.locate({ name });
  if (onlyIfAbsent && run.catalog.everHad(place)) return false;
  if (!run.catalog.database(place.database)) run.catalog.put({ kind: 'database', name: place.database });
  if (run.catalog.find(place)) return true;
  const index = (type: Index['type'], of: SeedColumn[]): Index => ({
    kind: 'index',
    type,
    parts: of.map((column) => ({ column: column.name })),
  });
  const primary = columns.filter(({ primaryKey }) => primaryKey);
  const changes: Change[] = columns.map((column) => ({ kind: 'column', column: definitionOf(column) }));
  if (primary.length > 0) changes.push(index('PRIMARY', primary));
  for (const column of columns) {
    if (column.unique && !column.primaryKey) changes.push(index('UNIQUE', [column]));
    else if (column.counts && column !== primary[0]) changes.push(index('KEY', [column]));
  }
  createTable(run, place, changes);
  return true;
}

export function seedRows(run: Run, name: string, columns: SeedColumn[], rows: Cell[][], firstRow: number): void {
  const table = run.table({ name });
  run.writes(false);
  const maker = new RowMaker(
    run,
    table,
    columns.map((column) => column.name),
  );
  maker.placing.row = firstRow;
  const targets = columns.map((column) => table.columns[positionOf(table, column.name)] as ColumnDefinition);
  const readers = targets.map(({ type }) =>
    type.name === 'tinyint' ? flagOf : typeOf(type).kind === 'int' ? bitOf : undefined,
  );
  const takesDefault = targets.map((column) => column.notNull && column.default);
  for (const cells of rows) {
    const row = maker.make(
      cells.map((cell, at) =>
        cell === null && takesDefault[at] ? undefined : { value: readers[at]?.(cell) ?? cell, type: TEXT },
      ),
    );
    if (!tryInsert(run, table, row)) failConflict(run, table, row);
    countPast(run, table, row);
  }
}
