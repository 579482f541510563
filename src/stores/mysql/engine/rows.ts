// Rows are written one at a time, as InnoDB does, so that keys and cascades behave and fail as they do there.
import { fail } from '../errors.ts';
import type { ColumnDefinition, ForeignKey, Index } from '../syntax/tree.ts';
import { order } from '../translate/comparison.ts';
import { toDouble, toText } from '../values/convert.ts';
import { fit, type Placing, zeroOf } from '../values/fit.ts';
import { type Typed, typeOf, type Value } from '../values/types.ts';
import type { Named, Table } from './catalog.ts';
import { fieldsOfRow, keyValue, orderSql, partSql, positionOf } from './layout.ts';
import type { Run } from './run.ts';
import { foreignKeyText } from './table-text.ts';

const MAX_CASCADE = 15;

/** A table's values, and then the rowid. */
export type Found = Value[];

export const isSame = (left: Value = null, right: Value = null): boolean =>
  left === right || (left !== null && right !== null && order(left, right) === 0);

const statements = new WeakMap<
  Table,
  { select: string; selectOne: string; insert: string; update: string; isPlain: boolean; countsAt: number }
>();

function statementsOf(table: Table): NonNullable<ReturnType<typeof statements.get>> {
  const known = statements.get(table);
  if (known) return known;
  const names = table.columns.map((_, at) => `c${at}`);
  const made = {
    select: `SELECT ${names}, rowid FROM t${table.id}`,
    selectOne: `SELECT ${names}, rowid FROM t${table.id} WHERE rowid = ?`,
    insert: `INSERT INTO t${table.id} (${names}) VALUES (${names.map(() => '?')})`,
    update: `UPDATE t${table.id} SET ${names.map((name) => `${name} = ?`)} WHERE rowid = ?`,
    countsAt: table.columns.findIndex(({ counts }) => counts),
    isPlain: table.checks.length === 0 && !table.columns.some(({ generated }) => generated),
  };
  statements.set(table, made);
  return made;
}

export function rowAt(run: Run, table: Table, rowid: Value): Found | undefined {
  return run.sqlite.all(statementsOf(table).selectOne, [rowid])[0];
}

export function eachRow(run: Run, table: Table, visit: (row: Found) => void): void {
  run.sqlite.each(`${statementsOf(table).select} AS t ORDER BY ${orderSql(table, 't') ?? 'rowid'}`, visit);
}

function matching(run: Run, table: Table, parts: Index['parts'], values: Value[], limit = -1): Found[] {
  const tests = parts.map((part) => `${partSql(table, part)} = ${partSql(table, part, '?')}`);
  const keys = parts.map(({ column }, at) => keyValue(table.columns[positionOf(table, column)], values[at] ?? null));
  return run.sqlite.all(`${statementsOf(table).select} WHERE ${tests.join(' AND ')} LIMIT ${limit}`, keys);
}

const partsOf = (columns: string[]): Index['parts'] => columns.map((column) => ({ column }));
const pick = (table: Table, row: Value[], columns: string[]): Value[] =>
  columns.map((name) => row[positionOf(table, name)] ?? null);
const keyIn = (table: Table, row: Value[], { parts }: Index): Value[] =>
  pick(
    table,
    row,
    parts.map(({ column }) => column),
  );

/** The first other row that has one of this row's unique keys. */
export function conflictOf(run: Run, table: Table, row: Value[], rowid?: Value): [Named<Index>, Found] | undefined {
  for (const index of table.indexes) {
    if (index.type !== 'PRIMARY' && index.type !== 'UNIQUE') continue;
    const other = matching(run, table, index.parts, keyIn(table, row, index)).find((found) => found.at(-1) !== rowid);
    if (other) return [index, other];
  }
  return undefined;
}

export function failDuplicate(table: Table, index: Named<Index>, row: Value[]): never {
  const texts = index.parts.map(({ column }) => {
    const at = positionOf(table, column);
    return toText(row[at] ?? 'NULL', typeOf((table.columns[at] as ColumnDefinition).type));
  });
  return fail(1062, `Duplicate entry '${texts.join('-').slice(0, 192)}' for key '${table.name}.${index.name}'`);
}

export function place(column: ColumnDefinition, { value, type }: Typed, placing: Placing): Value {
  if (value !== null) return fit(value, type, column, placing);
  if (!column.notNull) return null;
  placing.complain(1048, `Column '${column.name}' cannot be null`);
  return zeroOf(column.type);
}

export function defaultOf(run: Run, table: Table, column: ColumnDefinition, row: Value[], placing: Placing): Value {
  if (column.default) {
    const { tree } = column.default;
    const isLiteral = tree.kind === 'string' || tree.kind === 'number' || tree.kind === 'null';
    return place(column, run.evaluate(tree, run.scope(isLiteral ? [] : fieldsOfRow(table, row))), placing);
  }
  if (!column.notNull || column.generated) return null;
  if (column.type.name !== 'enum') placing.complain(1364, `Field '${column.name}' doesn't have a default value`);
  return zeroOf(column.type);
}

/** Fills the generated columns, and applies the checks. */
export function finishRow(run: Run, table: Table, row: Value[], placing: Placing): void {
  if (statementsOf(table).isPlain) return;
  for (const [at, column] of table.columns.entries()) {
    if (column.generated)
      row[at] = place(column, run.evaluate(column.generated.tree, run.scope(fieldsOfRow(table, row))), placing);
  }
  for (const { name, condition } of table.checks) {
    const { value, type } = run.evaluate(condition.tree, run.scope(fieldsOfRow(table, row)));
    if (value !== null && toDouble(value, type) === 0) fail(3819, `Check constraint '${name}' is violated.`);
  }
}

function describeKey(run: Run, table: Table, key: Named<ForeignKey>): string {
  return `a foreign key constraint fails (\`${run.shown(table.database)}\`.\`${table.name}\`, ${foreignKeyText(table, key)})`;
}

export function checkParent(run: Run, table: Table, key: Named<ForeignKey>, row: Value[]): void {
  const values = pick(table, row, key.columns);
  if (values.includes(null)) return;
  const parent = run.catalog.find(run.locate(key.parent));
  const isSound = parent?.kind === 'table' && key.parentColumns.every((name) => positionOf(parent, name) >= 0);
  if (isSound && matching(run, parent, partsOf(key.parentColumns), values, 1).length > 0) return;
  fail(1452, `Cannot add or update a child row: ${describeKey(run, table, key)}`);
}

function cascade(run: Run, table: Table, old: Found, row: Value[] | undefined, depth: number): void {
  for (const [child, key] of run.catalog.childrenOf(table)) {
    const [before, after] = [pick(table, old, key.parentColumns), row && pick(table, row, key.parentColumns)];
    if (before.includes(null) || after?.every((value, at) => isSame(value, before[at]))) continue;
    const action = row ? key.onUpdate : key.onDelete;
    const follows = action === 'CASCADE' || action === 'SET NULL';
    for (const stale of matching(run, child, partsOf(key.columns), before, follows ? -1 : 1)) {
      if (!follows) fail(1451, `Cannot delete or update a parent row: ${describeKey(run, child, key)}`);
      if (depth >= MAX_CASCADE) fail(3008, `Foreign key cascade delete/update exceeds max depth of ${MAX_CASCADE}.`);
      const found = rowAt(run, child, stale.at(-1) ?? null);
      if (!found) continue;
      const changed = found.slice(0, -1);
      for (const [at, name] of key.columns.entries())
        changed[positionOf(child, name)] = action === 'CASCADE' ? (after?.[at] ?? null) : null;
      if (action === 'CASCADE' && !row) deleteRow(run, child, found, depth + 1);
      else updateRow(run, child, found, changed, depth + 1);
    }
  }
}

/** Gives false, and writes nothing, where a unique key is taken. */
export function tryInsert(run: Run, table: Table, row: Value[]): boolean {
  if (!run.sqlite.run(statementsOf(table).insert, row)) return false;
  if (run.checksKeys) for (const key of table.foreignKeys) checkParent(run, table, key, row);
  return true;
}

export function failConflict(run: Run, table: Table, row: Value[], rowid?: Value): never {
  const [index] = conflictOf(run, table, row, rowid) ?? fail(1062, `Duplicate entry in '${table.name}'`);
  return failDuplicate(table, index, row);
}

/** The counter moves past a value that was given. */
export function countPast(run: Run, table: Table, row: Value[]): void {
  const value = row[statementsOf(table).countsAt];
  if (typeof value === 'bigint' && value >= run.catalog.counter(table)) run.catalog.setCounter(table, value + 1n);
}

export function updateRow(run: Run, table: Table, old: Found, row: Value[], depth = 0): void {
  const rowid = old.at(-1) ?? null;
  if (!run.sqlite.run(statementsOf(table).update, [...row, rowid])) failConflict(run, table, row, rowid);
  countPast(run, table, row);
  if (!run.checksKeys) return;
  for (const key of table.foreignKeys) {
    const before = pick(table, old, key.columns);
    if (pick(table, row, key.columns).some((value, at) => !isSame(value, before[at])))
      checkParent(run, table, key, row);
  }
  cascade(run, table, old, row, depth);
}

export function deleteRow(run: Run, table: Table, old: Found, depth = 0): void {
  run.sqlite.run(`DELETE FROM t${table.id} WHERE rowid = ?`, [old.at(-1) ?? null]);
  if (run.checksKeys) cascade(run, table, old, undefined, depth);
}
