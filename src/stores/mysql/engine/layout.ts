// How a table lies in SQLite. A column that compares by something other than its value has a virtual key column.
import { FLAG } from '../contract.ts';
import type { ColumnDefinition, Index } from '../syntax/tree.ts';
import { type Field, sameName, type Term } from '../translate/context.ts';
import { fold, loose } from '../values/convert.ts';
import { typeOf, type Value } from '../values/types.ts';
import type { Table } from './catalog.ts';

export function positionOf({ columns }: Pick<Table, 'columns'>, name: string): number {
  return columns.findIndex((column) => sameName(column.name, name));
}

function keyFunction(column: ColumnDefinition | undefined): 'fold' | 'loose' | undefined {
  const type = column && typeOf(column.type);
  return type?.kind === 'any' ? 'loose' : type?.kind === 'text' && !type.exact ? 'fold' : undefined;
}

/** The column that is SQLite's rowid, or -1. */
function rowidPosition(table: Table): number {
  const [part, other] = table.indexes.find(({ type }) => type === 'PRIMARY')?.parts ?? [];
  const at = part && !other ? positionOf(table, part.column) : -1;
  return table.columns[at]?.type.name.endsWith('int') ? at : -1;
}

export function columnsSql(table: Table): string {
  const rowid = rowidPosition(table);
  const keys = table.columns.flatMap((column, at) =>
    keyFunction(column) ? [`k${at} AS (${keyFunction(column)}(c${at}))`] : [],
  );
  return [...table.columns.map((_, at) => (at === rowid ? `c${at} INTEGER PRIMARY KEY` : `c${at}`)), ...keys].join(
    ', ',
  );
}

export function partSql(table: Table, { column, length }: Index['parts'][number], operand?: string): string {
  const at = positionOf(table, column);
  const definition = table.columns[at] as ColumnDefinition;
  const key = operand ?? `${keyFunction(definition) ? 'k' : 'c'}${at}`;
  return length ? `substr(${key}, 1, ${length + (typeOf(definition.type).kind === 'blob' ? 1 : 0)})` : key;
}

/** The primary key's columns, unless rows lie in that order anyway. */
export function orderSql(table: Table, alias: string): string | undefined {
  const primary = rowidPosition(table) < 0 ? table.indexes.find(({ type }) => type === 'PRIMARY') : undefined;
  return primary?.parts.map(({ column }) => `${alias}.${partSql(table, { column })}`).join(', ');
}

export function keyValue(column: ColumnDefinition | undefined, value: Value): Value {
  const name = typeof value === 'string' && keyFunction(column);
  return name ? { fold, loose }[name](value as string) : value;
}

/** Each index that SQLite needs, by a name that changes whenever its definition does. */
export function indexesOf(table: Table): Map<string, { index: Table['indexes'][number]; keys: string; sql: string }> {
  const needed = table.indexes.filter(
    ({ type }) => type !== 'FULLTEXT' && !(type === 'PRIMARY' && rowidPosition(table) >= 0),
  );
  return new Map(
    needed.map((index) => {
      const unique = index.type === 'KEY' ? '' : 'UNIQUE';
      const keys = index.parts.map((part) => partSql(table, unique ? part : { column: part.column })).join(', ');
      const name = `"t${table.id} ${unique} ${keys}"`;
      return [name, { index, keys, sql: `CREATE ${unique} INDEX ${name} ON t${table.id} (${keys})` }];
    }),
  );
}

/** PRI, UNI, MUL or nothing, as DESCRIBE shows. */
export function keyRole(table: Table, { name }: ColumnDefinition): string {
  if (table.indexes.some(({ type, parts }) => type === 'PRIMARY' && parts.some(({ column }) => column === name)))
    return 'PRI';
  const led = table.indexes.filter(({ parts }) => parts[0]?.column === name);
  return led.some(({ type, parts }) => type === 'UNIQUE' && parts.length === 1) ? 'UNI' : led.length > 0 ? 'MUL' : '';
}

export function fieldsOf(table: Table, alias: string, database: string): Field[] {
  return table.columns.map((column, at) => {
    const role = keyRole(table, column);
    const flags =
      (column.notNull ? FLAG.NOT_NULL : 0) |
      (column.counts ? FLAG.AUTO_INCREMENT : 0) |
      (role === 'PRI' ? FLAG.PRIMARY_KEY : role === 'UNI' ? FLAG.UNIQUE_KEY : 0);
    const term: Term = {
      type: typeOf(column.type),
      sql: `${alias}.c${at}`,
      key: keyFunction(column) && `${alias}.k${at}`,
      column: { flags, origin: { database, table: table.name, column: column.name } },
    };
    return { name: column.name, database, term };
  });
}

/** A row's values as the fields of an expression. */
export function fieldsOfRow(table: Table, row: Value[], name: string = table.name): Field[] {
  return table.columns.map((column, at) => ({
    name: column.name,
    table: name,
    term: { type: typeOf(column.type), value: row[at] ?? null },
  }));
}
