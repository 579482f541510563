// Makes, alters, renames and drops tables.
import { fail } from '../errors.ts';
import type { Change, ColumnDefinition, ForeignKey, TableName } from '../syntax/tree.ts';
import { sameName } from '../translate/context.ts';
import { currentMoment } from '../translate/functions/clock.ts';
import { type Placing, zeroOf } from '../values/fit.ts';
import { INT, typeOf, type Value } from '../values/types.ts';
import type { Named, StoredView, Table } from './catalog.ts';
import { columnsSql, indexesOf, positionOf } from './layout.ts';
import {
  checkParent,
  countPast,
  defaultOf,
  eachRow,
  failConflict,
  failDuplicate,
  finishRow,
  place,
  tryInsert,
} from './rows.ts';
import type { Run } from './run.ts';
import { isDuplicate } from './sqlite.ts';
import { checkName, TableDraft } from './table-draft.ts';

const MAX_TABLES = 10_000;

export function freePlace(run: Run, { database, name }: TableName): Required<TableName> {
  const place = { database: run.existingDatabase(database), name };
  checkName(name);
  if (run.catalog.relations().length >= MAX_TABLES)
    fail(1005, `Can't create table '${name}': there are ${MAX_TABLES} already`);
  return run.catalog.find(place) ? fail(1050, `Table '${name}' already exists`) : place;
}

function build(run: Run, table: Table): void {
  run.sqlite.exec(`CREATE TABLE t${table.id} (${columnsSql(table)})`);
  for (const { sql } of indexesOf(table).values()) run.sqlite.exec(sql);
}

function checkReference(run: Run, table: Table, key: Named<ForeignKey>): void {
  if (key.columns.length !== key.parentColumns.length) fail(1239, `Incorrect foreign key definition for '${key.name}'`);
  const columns = key.columns.map((name) => table.columns[positionOf(table, name)] as ColumnDefinition);
  const required = [key.onDelete, key.onUpdate].includes('SET NULL') && columns.find(({ notNull }) => notNull);
  if (required)
    fail(
      1830,
      `Column '${required.name}' cannot be NOT NULL: needed in a foreign key constraint '${key.name}' SET NULL`,
    );
  if (!run.checksKeys) return;
  const parent = run.catalog.find(run.locate(key.parent));
  if (parent?.kind !== 'table') fail(1824, `Failed to open the referenced table '${key.parent.name}'`);
  for (const [at, name] of key.parentColumns.entries()) {
    const column =
      parent.columns[positionOf(parent, name)] ??
      fail(
        3734,
        `Failed to add the foreign key constraint. Missing column '${name}' for constraint '${key.name}' in the referenced table '${parent.name}'`,
      );
    if (typeOf(column.type).kind !== typeOf((columns[at] as ColumnDefinition).type).kind) {
      fail(
        3780,
        `Referencing column '${key.columns[at]}' and referenced column '${name}' in foreign key constraint '${key.name}' are incompatible.`,
      );
    }
  }
}

export function createTable(run: Run, name: TableName, changes: Change[], model?: Table): Table {
  const { catalog } = run;
  const place = freePlace(run, name);
  const { collation } = catalog.database(place.database) ?? {};
  const blank = { kind: 'table' as const, columns: [], indexes: [], checks: [], collation, ...model, foreignKeys: [] };
  const { table, counter } = new TableDraft(
    run,
    { ...blank, ...place, id: catalog.newId(), created: currentMoment(run.context, 0) },
    changes,
  );
  build(run, table);
  catalog.put(table);
  catalog.setCounter(table, counter ?? 1n);
  for (const key of table.foreignKeys) checkReference(run, table, key);
  return table;
}

function copyRows(run: Run, old: Table, { table, origins }: TableDraft): void {
  const placing: Placing = {
    row: 0,
    complain: (code, message) =>
      code === 1048 ? fail(1138, 'Invalid use of NULL value') : run.complain(code, message),
  };
  const unlinked = { ...table, foreignKeys: [] };
  eachRow(run, old, (found) => {
    placing.row++;
    const row: Value[] = table.columns.map((column, at) => {
      const from = old.columns[origins[at] as number];
      const value = found[origins[at] as number] ?? null;
      if (column.counts && !from?.counts && !value)
        return place(column, { value: run.catalog.counter(table), type: INT }, placing);
      if (from) return place(column, { value, type: typeOf(from.type) }, placing);
      return column.notNull ? zeroOf(column.type) : null;
    });
    for (const [at, column] of table.columns.entries()) {
      if (origins[at] === -1 && column.default) row[at] = defaultOf(run, table, column, row, placing);
    }
    finishRow(run, table, row, placing);
    if (!tryInsert(run, unlinked, row)) failConflict(run, table, row);
    countPast(run, table, row);
  });
}

function changeIndexes(run: Run, old: Table, table: Table): void {
  const [before, after] = [indexesOf(old), indexesOf(table)];
  for (const name of before.keys()) if (!after.has(name)) run.sqlite.exec(`DROP INDEX ${name}`);
  for (const [name, { index, keys, sql }] of after) {
    try {
      if (!before.has(name)) run.sqlite.exec(sql);
    } catch (error) {
      if (!isDuplicate(error)) throw error;
      const present = index.parts.map(({ column }) => `c${positionOf(table, column)} IS NOT NULL`).join(' AND ');
      const [row = []] = run.sqlite.all(
        `SELECT * FROM t${table.id} WHERE ${present} GROUP BY ${keys} HAVING count(*) > 1 LIMIT 1`,
      );
      failDuplicate(table, index, row);
    }
  }
}

/** Rewrites the foreign keys that point at a table. */
function repoint(run: Run, parent: Table, change: (key: Named<ForeignKey>) => Named<ForeignKey>): void {
  const links = run.catalog.childrenOf(parent);
  for (const child of new Set(links.map(([table]) => table))) {
    run.catalog.put({
      ...child,
      foreignKeys: child.foreignKeys.map((key) => (links.some(([, link]) => link === key) ? change(key) : key)),
    });
  }
}

export function alterTable(run: Run, old: Table, changes: Change[]): void {
  const { catalog } = run;
  const draft = new TableDraft(run, old, changes);
  const { table, origins } = draft;
  const shape = (of: Table): string =>
    columnsSql(of) +
    JSON.stringify(of.columns.map(({ type, notNull, generated, counts }) => [type, notNull, generated, counts]));
  const counter = catalog.counter(old);
  if (shape(old) !== shape(table) || origins.some((origin, at) => origin !== at)) {
    table.id = catalog.newId();
    build(run, table);
    catalog.setCounter(table, counter);
    copyRows(run, old, draft);
    run.sqlite.exec(`DROP TABLE t${old.id}`);
  } else changeIndexes(run, old, table);
  catalog.put(table);
  const added = table.foreignKeys.filter((key) =>
    changes.some((change) => change.kind === 'foreign' && change.parentColumns === key.parentColumns),
  );
  for (const key of added) checkReference(run, table, key);
  if (added.length > 0 || changes.some(({ kind }) => kind === 'check')) {
    eachRow(run, table, (row) => {
      finishRow(run, table, row, { row: 1, complain: run.complain });
      if (run.checksKeys) for (const key of added) checkParent(run, table, key, row);
    });
  }
  const countsAt = table.columns.findIndex(({ counts }) => counts);
  if (draft.counter !== undefined && countsAt >= 0) {
    const highest = (run.sqlite.all(`SELECT max(c${countsAt}) FROM t${table.id}`)[0]?.[0] ?? 0n) as bigint;
    catalog.setCounter(table, draft.counter > highest ? draft.counter : highest + 1n);
  }
  repoint(run, table, (key) => {
    const follow = (name: string): string =>
      positionOf(old, name) < 0
        ? name
        : (table.columns[origins.indexOf(positionOf(old, name))]?.name ??
          fail(1829, `Cannot drop column '${name}': needed in a foreign key constraint '${key.name}'`));
    return { ...key, parentColumns: key.parentColumns.map(follow) };
  });
  const { renameTo } = draft;
  if (renameTo && catalog.find(run.locate(renameTo))?.name !== table.name) rename(run, run.table(table), renameTo);
}

export function rename(run: Run, relation: Table | StoredView, to: TableName): void {
  const { catalog } = run;
  const target = run.locate(to);
  const place =
    sameName(target.database, relation.database) && sameName(to.name, relation.name) ? target : freePlace(run, to);
  if (relation.kind === 'table') repoint(run, relation, (key) => ({ ...key, parent: place }));
  const current = run.relation(relation);
  catalog.remove(current);
  catalog.put({ ...current, ...place });
}

export function drop(run: Run, relations: (Table | StoredView)[]): void {
  for (const relation of relations) {
    if (relation.kind === 'table') {
      const [child, key] =
        (run.checksKeys && run.catalog.childrenOf(relation).find(([table]) => !relations.includes(table))) || [];
      if (child)
        fail(
          3730,
          `Cannot drop table '${relation.name}' referenced by a foreign key constraint '${key?.name}' on table '${child.name}'.`,
        );
      run.sqlite.exec(`DROP TABLE t${relation.id}; DELETE FROM counters WHERE id = ${relation.id}`);
    }
    run.catalog.remove(relation);
  }
}
