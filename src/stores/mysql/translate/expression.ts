import { fail, unsupported } from '../errors.ts';
import type { Call, ColumnName, Expression, Query, Variable } from '../syntax/tree.ts';
import { HEX_LITERAL, numberLiteral, parameterValue } from '../values/results.ts';
import { NULL, TEXT, TRUTH, type Value } from '../values/types.ts';
import { settingOf, settingValue } from '../variables.ts';
import { translateAggregate } from './aggregates.ts';
import { arithmetic, isArithmetic } from './arithmetic.ts';
import { comparable, compare, compareKeys, condition, connect, isAmong, isComparison } from './comparison.ts';
import { type Context, type Field, type Scope, sameName, type Term } from './context.ts';
import { cast } from './functions/cast.ts';
import { FUNCTIONS } from './functions/index.ts';
import { addInterval } from './functions/intervals.ts';
import { relationOf, translateQuery } from './query.ts';
import { apply, sqlOf } from './terms.ts';

const MAX_DEPTH = 500;
const MAX_MADE = 2_000_000;
const MAX_LIST = 70_000;

/** Bounds a translation, which views and repeated operands could otherwise blow up. */
export function descend<T>(context: Context, inner: () => T): T {
  if (++context.made > MAX_MADE) fail(1473, 'The statement is too complex');
  if (++context.depth > MAX_DEPTH) fail(1473, `The statement nests over ${MAX_DEPTH} levels deep`);
  const result = inner();
  context.depth--;
  return result;
}

export function translate(scope: Scope, tree: Expression): Term {
  const { context } = scope;
  switch (tree.kind) {
    case 'string':
      return { value: tree.text, type: TEXT };
    case 'number':
      return numberLiteral(tree.text);
    case 'hex':
      return { value: Buffer.from(tree.text, 'hex'), type: HEX_LITERAL };
    case 'null':
      return { value: null, type: NULL };
    case 'parameter':
      return parameterValue(context.params[tree.index] ?? null);
    case 'column':
      return resolve(scope, tree).term;
    case 'variable':
      return readVariable(context, tree);
    case 'call':
      return descend(context, () => translateCall(scope, tree));
    case 'cast':
      return cast(context, translate(scope, tree.value), tree.to);
    case 'exists':
      return { type: TRUTH, sql: `EXISTS (${translateQuery(scope, tree.query).sql})` };
    case 'subquery':
      return scalar(scope, tree.query);
    case 'quantified':
      return quantified(scope, tree);
    case 'row':
      return fail(1241, 'Operand should contain 1 column(s)');
    default:
      return fail(1064, `You have an error in your SQL syntax: ${tree.kind.toUpperCase()} cannot stand here`);
  }
}

function readVariable({ session }: Context, { scope, name }: Variable): Term {
  if (scope === 'user') return session.userVariables.get(name) ?? { value: null, type: TEXT };
  if (name === 'last_insert_id' || name === 'identity') return { value: session.lastInsertId, type: { kind: 'int' } };
  return settingValue(settingOf(scope === 'global' ? session.globals : session.settings, name));
}

export function resolve(scope: Scope, { database, table, name }: ColumnName): Field {
  const written = [database, table, name].filter(Boolean).join('.');
  for (let level: Scope | undefined = scope; level; level = level.outer) {
    const output = table === undefined ? level.outputs?.find((field) => sameName(field.name, name)) : undefined;
    if (output && level.outputsFirst) return output;
    const found = level.fields.filter(
      (field) => sameName(field.name, name) && (table === undefined ? !field.hidden : sameName(field.table, table)),
    );
    const [field, other] =
      found.length > 1 && database ? found.filter((each) => sameName(each.database, database)) : found;
    if (field && !other) return field;
    if (output) return output;
    if (other) fail(1052, `Column '${written}' in ${scope.clause} is ambiguous`);
  }
  return fail(1054, `Unknown column '${written}' in '${scope.clause}'`);
}

function row(scope: Scope, tree: Expression): Term[] {
  return tree.kind === 'row' ? tree.items.map((item) => translate(scope, item)) : [translate(scope, tree)];
}

function scalar(scope: Scope, query: Query): Term {
  const { sql, fields } = translateQuery(scope, query);
  if (fields.length !== 1) fail(1241, 'Operand should contain 1 column(s)');
  const { type } = (fields[0] as Field).term;
  const run = (count: Value, value: Value): Value =>
    Number(count) > 1 ? fail(1242, 'Subquery returns more than 1 row') : value;
  const only = apply(scope.context, { type, run }, [
    { type, sql: 'count(*)' },
    { type, sql: 'min(c0)' },
  ]);
  return { type, sql: `(SELECT ${only.sql} FROM (SELECT c0 FROM (${sql}) LIMIT 2))` };
}

function quantified(scope: Scope, { value, operator, all, query }: Expression & { kind: 'quantified' }): Term {
  const { context } = scope;
  const left = row(scope, value);
  const { sql, fields } = relationOf(translateQuery(scope, query, true), `q${++context.made}`);
  if (fields.length !== left.length) fail(1241, `Operand should contain ${left.length} column(s)`);
  const pairs = left.map((term, at) => comparable(context, [term, (fields[at] as Field).term]));
  const side = (at: number): string => pairs.map((pair) => sqlOf(pair[at] as Term)).join(', ');
  if (operator === (all ? '<>' : '='))
    return { type: TRUTH, sql: `((${side(0)}) ${all ? 'NOT ' : ''}IN (SELECT ${side(1)} FROM ${sql}))` };
  if (pairs.length > 1) fail(1241, 'Operand should contain 1 column(s)');
  const tests = `(SELECT ${sqlOf(compareKeys(context, operator, pairs[0] as Term[]))} FROM ${sql})`;
  return { type: TRUTH, sql: `(${all ? '0 NOT' : '1'} IN ${tests})` };
}

function translateCall(scope: Scope, call: Call): Term {
  const { context } = scope;
  const { name, args } = call;
  const [first, second] = args as [Expression, Expression];
  if (isComparison(name)) return compare(context, name, row(scope, first), row(scope, second));
  if (name === 'IN' && args.length > MAX_LIST) fail(1473, `A list has over ${MAX_LIST} items`);
  if (name === 'IN' && first.kind === 'row') {
    return connect(
      context,
      'OR',
      args.slice(1).map((item) => compare(context, '=', row(scope, first), row(scope, item))),
    );
  }
  if (name === 'VALUES' || name === 'VALUE') {
    if (first?.kind !== 'column' || !scope.inserted) unsupported('VALUES() outside ON DUPLICATE KEY UPDATE');
    return resolve({ context, clause: scope.clause, fields: scope.inserted }, { kind: 'column', name: first.name })
      .term;
  }
  const sign = /^(\+|DATE_ADD|ADDDATE)$/.test(name) ? 1n : /^(-|DATE_SUB|SUBDATE)$/.test(name) ? -1n : 0n;
  if (sign && args.length === 2) {
    const [subject, given] = name === '+' && first.kind === 'interval' ? [second, first] : [first, second];
    const interval = given.kind === 'interval' ? given : name.endsWith('DATE') && { amount: given, unit: 'DAY' };
    if (interval)
      return addInterval(context, translate(scope, subject), translate(scope, interval.amount), interval.unit, sign);
  }
  const aggregate = translateAggregate(scope, call);
  if (aggregate) return aggregate;
  if (call.over || call.distinct) fail(1064, `You have an error in your SQL syntax: ${name} is not an aggregate`);
  const terms = args.map((arg) => translate(scope, arg));
  if (name === 'AND' || name === 'OR') return connect(context, name, terms);
  if (name === 'IN') return isAmong(context, terms);
  if (isArithmetic(name) && terms.length === 2) return arithmetic(context, name, terms[0] as Term, terms[1] as Term);
  const definition = FUNCTIONS.get(name) ?? unsupported(`the function ${name}()`);
  const [least, most, build] = definition;
  if (terms.length < least || terms.length > most)
    fail(1582, `Incorrect parameter count in the call to native function '${name}'`);
  const built = build(terms, context);
  return 'run' in built ? apply(context, built, terms) : built;
}

export function conditionSql(scope: Scope, tree: Expression, clause: string): string {
  return sqlOf(condition(scope.context, translate({ ...scope, clause }, tree)));
}
