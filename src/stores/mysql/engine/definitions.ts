import type { Done } from '../contract.ts';
import { fail } from '../errors.ts';
import { done } from '../messages.ts';
import type { Change, CreateTable, DataType, Definition } from '../syntax/tree.ts';
import { sameName } from '../translate/context.ts';
import { renamed } from '../translate/sources.ts';
import type { Type } from '../values/types.ts';
import { runInsert } from './insert.ts';
import { INFORMATION_SCHEMA, type Run } from './run.ts';
import { checkName } from './table-draft.ts';
import { alterTable, createTable, drop, freePlace, rename } from './tables.ts';

const MAX_DATABASES = 1000;

/** The type of a column that is made to hold an expression. */
export function declaredOf({ declared, kind, scale, unsigned, exact }: Type): DataType {
  if (declared && declared.name !== 'hex') return declared;
  if (kind === 'decimal') return { name: kind, size: 65, scale: scale ?? 10 };
  if (kind === 'datetime' || kind === 'time') return { name: kind, size: scale || undefined };
  const name = { null: 'longtext', text: 'longtext', blob: 'longblob', int: 'bigint' }[kind as string] ?? kind;
  return { name, unsigned, collation: exact ? 'utf8mb4_bin' : undefined };
}

function create(run: Run, { table, ifAbsent, changes, like, query }: CreateTable): Done {
  if (ifAbsent && run.catalog.find(run.locate(table))) {
    run.context.warn('Note', 1050, `Table '${table.name}' already exists`);
    return done();
  }
  const fields = query ? renamed(run.query(query), undefined).fields : [];
  const selected = fields
    .filter(({ name }) => !changes.some((change) => change.kind === 'column' && sameName(change.column.name, name)))
    .map(({ name, term }): Change => ({ kind: 'column', column: { name, type: declaredOf(term.type) } }));
  createTable(run, table, [...changes, ...selected], like && run.table(like));
  return query
    ? runInsert(run, {
        kind: 'insert',
        table,
        columns: fields.map(({ name }) => name),
        source: query,
        ignore: false,
        replace: false,
      })
    : done();
}

function createView(run: Run, { table, replace, columns, query }: Definition & { kind: 'createView' }): void {
  const old = run.catalog.find(run.locate(table));
  if (replace && old?.kind === 'view') run.catalog.remove(old);
  const place = freePlace(run, table);
  renamed(run.query(query.tree), columns);
  run.catalog.put({
    kind: 'view',
    ...place,
    columns,
    query,
    home: run.databaseOf(run.session.database ?? place.database),
  });
}

function dropTables(run: Run, { tables, ifExists, views }: Definition & { kind: 'dropTables' }): void {
  const found = tables.flatMap((name) => {
    const place = run.locate(name);
    const relation = run.catalog.find(place);
    if (relation && (relation.kind === 'view') === views) return [relation];
    const message = `Unknown table '${run.shown(place.database)}.${place.name}'`;
    if (!ifExists) fail(1051, message);
    run.context.warn('Note', 1051, message);
    return [];
  });
  drop(run, [...new Set(found)]);
}

function truncate(run: Run, statement: Definition & { kind: 'truncate' }): void {
  const table = run.table(statement.table);
  const [child] = (run.checksKeys && run.catalog.childrenOf(table).find(([other]) => other !== table)) || [];
  if (child) fail(1701, `Cannot truncate a table referenced in a foreign key constraint (\`${child.name}\`)`);
  run.sqlite.exec(`DELETE FROM t${table.id}`);
  run.catalog.setCounter(table, 1n);
}

function changeDatabase(run: Run, statement: Definition & { kind: `${string}Database` }): Done {
  const { catalog } = run;
  const name = run.databaseOf(statement.name);
  const database = catalog.database(name);
  const complain = (code: number, message: string): Done => {
    if (!('lenient' in statement && statement.lenient)) fail(code, message);
    run.context.warn('Note', code, message);
    return done();
  };
  if (statement.kind === 'createDatabase') {
    if (database || sameName(name, INFORMATION_SCHEMA))
      return complain(1007, `Can't create database '${statement.name}'; database exists`);
    checkName(name);
    if (catalog.databases().length >= MAX_DATABASES)
      fail(1006, `Can't create database '${name}': there are ${MAX_DATABASES} already`);
    catalog.put({ kind: 'database', name, collation: statement.collation });
    return done(1);
  }
  if (statement.kind === 'alterDatabase') {
    catalog.put({ kind: 'database', name: run.existingDatabase(name), collation: statement.collation });
    return done(1);
  }
  if (!database) return complain(1008, `Can't drop database '${statement.name}'; database doesn't exist`);
  const relations = catalog.relations(name);
  drop(run, relations);
  catalog.remove(database);
  return done(relations.length);
}

export function runDefinition(run: Run, statement: Definition): Done {
  run.writes(false);
  if (statement.kind === 'createTable') return create(run, statement);
  if (statement.kind === 'alterTable') alterTable(run, run.table(statement.table), statement.changes);
  else if (statement.kind === 'renameTables')
    for (const [from, to] of statement.pairs) rename(run, run.relation(from), to);
  else if (statement.kind === 'dropTables') dropTables(run, statement);
  else if (statement.kind === 'truncate') truncate(run, statement);
  else if (statement.kind === 'createView') createView(run, statement);
  else return changeDatabase(run, statement);
  return done();
}
