import { fail, unsupported } from '../errors.ts';
import type { Bounds, Compound, Expression, Query, Select } from '../syntax/tree.ts';
import { toDecimal, toDouble } from '../values/convert.ts';
import { decimalValue, rescale } from '../values/decimal.ts';
import { isNumeric, type Type, unify } from '../values/types.ts';
import { orderSql, sortSql } from './aggregates.ts';
import { keyOf } from './comparison.ts';
import { type Context, type Field, type Relation, type Scope, sameName, type Term } from './context.ts';
import { conditionSql, descend, translate } from './expression.ts';
import { translateSource, withCommon } from './sources.ts';
import { apply, coerce, sqlOf, strict } from './terms.ts';

const MAX_COLUMNS = 900;

/** A SELECT whose columns are c0, c1 and so on. A field with a `key` has a column such as k0 too. */
export interface Projection {
  sql: string;
  fields: Field[];
}

/** A query up to its select list, which is written last. */
interface Core {
  outputs: Field[];
  /** From FROM to HAVING. */
  rest: string;
  scope: Scope;
  distinct: boolean;
  /** For a query with no ORDER BY. */
  usualOrder?: string;
}

export function relationOf({ sql, fields }: Projection, alias: string): Relation {
  const named = ({ name, term: { type, key, column } }: Field, at: number): Field => ({
    name,
    term: { type, column, sql: `${alias}.c${at}`, key: key && `${alias}.k${at}` },
  });
  return { sql: `(${sql}) AS ${alias}`, fields: fields.map(named) };
}

/** `keyed` adds the key columns, so that a join on text can use an index. `types` are what the columns must be. */
export function translateQuery(outer: Scope, query: Query, keyed = false, types?: Type[]): Projection {
  const { context } = outer;
  return descend(context, () => {
    const scope = withCommon(outer, query.with);
    const { body } = query;
    const core =
      body.kind === 'select'
        ? selectCore(scope, body)
        : body.kind === 'compound'
          ? compoundCore(scope, body)
          : coreOf(scope, translateQuery(scope, body), false);
    let { outputs, rest } = core;
    const ordering: Scope = { ...core.scope, clause: 'order clause', outputs, outputsFirst: false };
    let sorts = query.order.map(({ by }) =>
      sortSql(context, selected({ ...ordering, outputsFirst: by.kind === 'column' }, by)),
    );
    outputs = outputs.map((field, at) => {
      const term = settled(context, field.term);
      // SQLite takes a query for an aggregate only if its select list has one.
      const needsAggregate = at === 0 && body.kind === 'select' && body.group.length === 0 && core.scope.gathers?.seen;
      return {
        ...field,
        term: needsAggregate ? { type: term.type, sql: `iif(count(*) < 0, NULL, ${sqlOf(term)})` } : term,
      };
    });
    if (core.distinct) {
      const inner = [
        ...outputs.map(({ term }, at) => `${sqlOf(term)} AS c${at}`),
        ...sorts.map((sql, at) => `${sql} AS o${at}`),
      ];
      const alias = `d${++context.made}`;
      const rows = relationOf({ sql: `SELECT ${inner.join(', ')}${rest}`, fields: outputs.map(withoutKey) }, alias);
      outputs = rows.fields;
      sorts = sorts.map((_, at) => `${alias}.o${at}`);
      rest = ` FROM ${rows.sql} GROUP BY ${keysSql(context, outputs)}`;
    }
    if (types && types.length !== outputs.length)
      fail(1222, 'The used SELECT statements have a different number of columns');
    const fields = outputs.map(({ name, term: given }, at): Field => {
      const term = types ? coerce(context, given, types[at] as Type) : given;
      return {
        name,
        term: { ...term, key: keyed && /text|any/.test(term.type.kind) ? keyOf(context, term).sql : undefined },
      };
    });
    const columns = fields.flatMap(({ term }, at) => [
      `${sqlOf(term)} AS c${at}`,
      ...(term.key ? [`${term.key} AS k${at}`] : []),
    ]);
    const order =
      sorts.map((sql, at) => `${sql}${query.order[at]?.descending ? ' DESC' : ''}`).join(', ') ||
      (context.depth === 1 && core.usualOrder) ||
      '';
    return {
      fields,
      sql: `SELECT ${columns.join(', ')}${rest}${order && ` ORDER BY ${order}`}${limitSql(scope, query)}`,
    };
  });
}

/** A quotient's hidden digits end at the select list. */
function settled(context: Context, term: Term): Term {
  const { type } = term;
  if (type.kind !== 'decimal' || type.scale === undefined || type.narrow || term.column) return term;
  return apply(
    context,
    strict(type, (value) => decimalValue(rescale(toDecimal(value, type), type.scale ?? 0))),
    [term],
  );
}

const withoutKey = (field: Field): Field => ({ ...field, term: { ...field.term, key: undefined } });
const keysSql = (context: Context, fields: Field[]): string =>
  fields.map(({ term }) => sqlOf(keyOf(context, term))).join(', ');

/** An expression, or the item of the select list at that position. */
function selected(scope: Scope, tree: Expression): Term {
  if (tree.kind !== 'number' || !/^\d+$/.test(tree.text)) return translate(scope, tree);
  return (
    scope.outputs?.[Number(tree.text) - 1]?.term ?? fail(1054, `Unknown column '${tree.text}' in '${scope.clause}'`)
  );
}

function limitSql(scope: Scope, { limit, offset }: Bounds): string {
  const count = (tree: Expression): number => {
    const { value = null, type } = translate(scope, tree);
    if (scope.context.params.length === 0 && value === null) return 0;
    const number =
      value === null ? -1 : isNumeric(type) ? toDouble(value, type) : /^\d+$/.test(String(value)) ? Number(value) : -1;
    return Number.isInteger(number) && number >= 0
      ? Math.min(number, Number.MAX_SAFE_INTEGER)
      : fail(1210, 'Incorrect arguments to LIMIT');
  };
  return limit ? ` LIMIT ${count(limit)}${offset ? ` OFFSET ${count(offset)}` : ''}` : '';
}

/** WHERE, ORDER BY and LIMIT of an UPDATE or a DELETE. */
export function searchSql(scope: Scope, search: Bounds & { where?: Expression }): string {
  const where = search.where ? ` WHERE ${conditionSql(scope, search.where, 'where clause')}` : '';
  return `${where}${orderSql({ ...scope, clause: 'order clause' }, search.order)}${limitSql(scope, search)}`;
}

function selectCore(outer: Scope, select: Select): Core {
  const { context, common, database, inserted } = outer;
  const source = select.from && translateSource(outer, select.from);
  const windows = new Map(select.windows.map(([name, window]) => [name.toLowerCase(), window]));
  const gathers = { seen: false };
  const scope: Scope = {
    context,
    common,
    database,
    inserted,
    outer,
    windows,
    gathers,
    fields: source?.fields ?? [],
    clause: 'field list',
  };
  const outputs = select.items.flatMap((item): Field[] => {
    if (item.kind === 'item') return [{ name: item.name, term: translate(scope, item.value) }];
    const fields = scope.fields.filter((field) => (item.table ? sameName(field.table, item.table) : !field.hidden));
    if (fields.length === 0)
      return item.table ? fail(1051, `Unknown table '${item.table}'`) : fail(1096, 'No tables used');
    return fields.map(({ name, term }) => ({ name, term }));
  });
  if (outputs.length > MAX_COLUMNS) fail(1117, 'Too many columns');
  let rest = source ? ` FROM ${source.sql}` : '';
  const tests = select.where ? [conditionSql(scope, select.where, 'where clause')] : [];
  const keys = select.group.map(
    (by) => keyOf(context, selected({ ...scope, outputs, clause: 'group statement' }, by)).sql ?? 'NULL',
  );
  const isGrouped = (name: string): boolean =>
    select.group.some((by) => by.kind === 'column' && sameName(by.name, name));
  const named = outputs.filter(
    ({ name }) => !(isGrouped(name) && scope.fields.some((field) => sameName(field.name, name))),
  );
  let having =
    select.having && conditionSql({ ...scope, outputs: named, outputsFirst: true }, select.having, 'having clause');
  // MySQL lets HAVING filter a query that has no groups, and SQLite does not.
  if (having && keys.length === 0 && !gathers.seen) {
    tests.push(having);
    having = undefined;
  }
  if (tests.length > 0) rest += ` WHERE ${tests.join(' AND ')}`;
  if (keys.length > 0) rest += ` GROUP BY ${keys.join(', ')}`;
  if (having) rest += ` HAVING ${having}`;
  const isScan = !select.distinct && !gathers.seen && keys.length === 0;
  return { outputs, rest, scope, distinct: select.distinct, usualOrder: isScan ? source?.order : undefined };
}

function coreOf(outer: Scope, projection: Projection, distinct: boolean): Core {
  const { sql, fields } = relationOf(projection, `u${++outer.context.made}`);
  return { outputs: fields, rest: ` FROM ${sql}`, scope: { ...outer, outer, fields }, distinct };
}

function compoundCore(scope: Scope, compound: Compound): Core {
  const { context } = scope;
  const { operator, all } = compound;
  if (all && operator !== 'UNION') unsupported(`${operator} ALL`);
  const bodies = [compound.right];
  let first = compound.left;
  for (
    ;
    first.kind === 'compound' && operator === 'UNION' && first.operator === operator && (first.all || !all);
    first = first.left
  ) {
    bodies.unshift(first.right);
  }
  const parts = [first, ...bodies].map((body) =>
    relationOf(translateQuery(scope, { kind: 'query', with: [], body, order: [] }), `p${++context.made}`),
  );
  const [left, right] = parts as [Relation, Relation];
  if (parts.some(({ fields }) => fields.length !== left.fields.length))
    fail(1222, 'The used SELECT statements have a different number of columns');
  const fields = left.fields.map(({ name }, at) => ({
    name,
    term: { type: unify(parts.map((part) => (part.fields[at] as Field).term.type)) },
  }));
  const converted = (part: Relation): Field[] =>
    part.fields.map(({ name, term }, at) => ({ name, term: coerce(context, term, (fields[at] as Field).term.type) }));
  const rows = (part: Relation): string =>
    `SELECT ${converted(part)
      .map(({ term }, at) => `${sqlOf(term)} AS c${at}`)
      .join(', ')} FROM ${part.sql}`;
  if (operator === 'UNION') return coreOf(scope, { fields, sql: parts.map(rows).join(' UNION ALL ') }, !all);
  const quoted = (part: Relation): string =>
    converted(part)
      .map(({ term }) => `quote(${sqlOf(keyOf(context, term))})`)
      .join(', ');
  const test = `(${quoted(left)}) ${operator === 'EXCEPT' ? 'NOT ' : ''}IN (SELECT ${quoted(right)} FROM ${right.sql})`;
  return coreOf(scope, { fields, sql: `${rows(left)} WHERE ${test}` }, true);
}
