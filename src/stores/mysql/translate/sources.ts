// The FROM clause.
import { FLAG } from '../contract.ts';
import { fail, unsupported } from '../errors.ts';
import type { CommonTable, Source, TableName } from '../syntax/tree.ts';
import { type Type, unify } from '../values/types.ts';
import { compare, connect } from './comparison.ts';
import { type Field, type Relation, type Scope, sameName } from './context.ts';
import { conditionSql, descend, resolve } from './expression.ts';
import { type Projection, relationOf, translateQuery } from './query.ts';
import { sqlOf } from './terms.ts';

/** A named table of the clause, for a statement that writes to it. */
export interface Participant {
  name: string;
  table: TableName;
  alias: string;
}

export function renamed(projection: Projection, columns: string[] | undefined): Projection {
  if (columns && columns.length !== projection.fields.length) {
    fail(
      1353,
      'In definition of view, derived table or common table expression, SELECT list and column names list have different column counts',
    );
  }
  const fields = projection.fields.map((field, at) => ({ ...field, name: columns?.[at] ?? field.name }));
  const seen = new Set<string>();
  const repeated = fields.find(({ name }) => seen.size === seen.add(name.toLowerCase()).size);
  return repeated ? fail(1060, `Duplicate column name '${repeated.name}'`) : { ...projection, fields };
}

/** The first part of the UNION settles the types, and SQLite wants the rest to name the table directly. */
function recursiveTable(scope: Scope, { name, columns, query }: CommonTable): Projection | undefined {
  const { body } = query;
  if (body.kind !== 'compound' || body.operator !== 'UNION' || query.with.length > 0) return undefined;
  const { context } = scope;
  const part = (tree: typeof body.left, within: Scope, types?: Type[]): Projection =>
    translateQuery(within, { kind: 'query', with: [], body: tree, order: [] }, false, types);
  const anchor = renamed(part(body.left, scope), columns);
  const types = anchor.fields.map(({ term }) => ({
    ...unify([term.type]),
    narrow: false,
    truth: false,
    declared: undefined,
  }));
  const fields = anchor.fields.map((field, at) => ({ name: field.name, term: { type: types[at] as Type } }));
  const table = `r${++context.made}`;
  let recurs = false;
  const itself = (alias: string): Relation => {
    recurs = true;
    return { ...relationOf({ sql: '', fields }, alias), sql: `${table} AS ${alias}` };
  };
  const step = part(body.right, { ...scope, common: new Map(scope.common).set(name.toLowerCase(), itself) }, types);
  if (!recurs) return undefined;
  if (query.order.length > 0 || query.limit) unsupported('ORDER BY or LIMIT in a recursive common table expression');
  const union = `SELECT * FROM (${anchor.sql}) UNION ${body.all ? 'ALL ' : ''}${step.sql}`;
  return { fields, sql: `WITH RECURSIVE ${table} AS (${union}) SELECT * FROM ${table}` };
}

/** Each use of a common table becomes a subquery. */
export function withCommon(outer: Scope, tables: CommonTable[]): Scope {
  let latest = outer;
  for (const table of tables) {
    const scope = latest;
    const open = (alias: string): Relation => {
      const recursive = table.recursive ? recursiveTable(scope, table) : undefined;
      return relationOf(recursive ?? renamed(translateQuery(scope, table.query, true), table.columns), alias);
    };
    latest = { ...scope, common: new Map(scope.common).set(table.name.toLowerCase(), open) };
  }
  return latest;
}

function openTable(scope: Scope, table: TableName, alias: string): Relation {
  const { context } = scope;
  const common = table.database === undefined && scope.common?.get(table.name.toLowerCase());
  if (common) return common(alias);
  const found = context.open({ name: table.name, database: table.database ?? scope.database }, alias);
  if ('sql' in found) return found;
  const inner: Scope = { context, fields: [], clause: scope.clause, database: found.database };
  return relationOf(renamed(translateQuery(inner, found.query, true), found.columns), alias);
}

/** `scope` is that of the enclosing query, and `participants` gains the named tables. */
export function translateSource(scope: Scope, source: Source, participants: Participant[] = []): Relation {
  const { context } = scope;
  if (source.kind === 'join') return descend(context, () => translateJoin(scope, source, participants));
  const alias = `s${++context.made}`;
  const name = source.kind === 'table' ? (source.alias ?? source.table.name) : source.alias;
  if (source.kind === 'table') participants.push({ name, table: source.table, alias });
  const relation =
    source.kind === 'table'
      ? openTable(scope, source.table, alias)
      : relationOf(renamed(translateQuery(scope, source.query, true), source.columns), alias);
  return { ...relation, fields: relation.fields.map((field) => ({ ...field, table: name })) };
}

function translateJoin(scope: Scope, join: Source & { kind: 'join' }, participants: Participant[]): Relation {
  const { context } = scope;
  const [left, right] = [
    translateSource(scope, join.left, participants),
    translateSource(scope, join.right, participants),
  ];
  const clash = right.fields.find(
    ({ table, database }) =>
      table && left.fields.some((field) => sameName(field.table, table) && field.database === database),
  );
  if (clash) fail(1066, `Not unique table/alias: '${clash.table}'`);
  const visible = ({ fields }: Relation): string[] => fields.filter(({ hidden }) => !hidden).map(({ name }) => name);
  const using =
    join.using === 'natural'
      ? visible(left).filter((name) => visible(right).some((other) => sameName(name, other)))
      : (join.using ?? []);
  const pairs = using.map(
    (name) =>
      [left, right].map(({ fields }) =>
        resolve({ context, fields, clause: 'from clause' }, { kind: 'column', name }),
      ) as [Field, Field],
  );
  const shared = pairs.map((pair) => ({ ...pair[join.type === 'RIGHT' ? 1 : 0], table: undefined }));
  const own = [...left.fields, ...right.fields].map((field) => {
    const { column } = field.term;
    const isOptional = (join.type === 'LEFT' ? right : join.type === 'RIGHT' ? left : undefined)?.fields.includes(
      field,
    );
    const term =
      isOptional && column
        ? { ...field.term, column: { ...column, flags: column.flags & ~FLAG.NOT_NULL } }
        : field.term;
    return { ...field, term, hidden: field.hidden || pairs.some((pair) => pair.includes(field)) };
  });
  const fields = [...shared, ...own];
  const equalities = pairs.map(([a, b]) => compare(context, '=', [a.term], [b.term]));
  const test = join.on
    ? conditionSql({ ...scope, outer: scope, fields, outputs: undefined }, join.on, 'on clause')
    : sqlOf(connect(context, 'AND', equalities));
  return {
    fields,
    sql: `${left.sql} ${join.type} JOIN ${join.right.kind === 'join' ? `(${right.sql})` : right.sql} ON ${test}`,
  };
}
