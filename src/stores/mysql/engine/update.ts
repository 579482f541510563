// UPDATE and DELETE find their rows with one query, and then write them one at a time.
import type { Done } from '../contract.ts';
import { fail, SqlError } from '../errors.ts';
import { done } from '../messages.ts';
import type { ColumnDefinition, Delete, Update } from '../syntax/tree.ts';
import { order } from '../translate/comparison.ts';
import { type Field, type Scope, sameName, type Term } from '../translate/context.ts';
import { resolve, translate } from '../translate/expression.ts';
import { currentMoment } from '../translate/functions/clock.ts';
import { searchSql } from '../translate/query.ts';
import { type Participant, translateSource, withCommon } from '../translate/sources.ts';
import { apply, sqlOf } from '../translate/terms.ts';
import type { Placing } from '../values/fit.ts';
import { typeOf, type Value } from '../values/types.ts';
import { settingOf } from '../variables.ts';
import type { Table } from './catalog.ts';
import { positionOf } from './layout.ts';
import { defaultOf, deleteRow, type Found, finishRow, isSame, place, rowAt, updateRow } from './rows.ts';
import type { Run } from './run.ts';

const IGNORABLE = [1062, 1451, 1452, 3819];

/** What IGNORE does with a row that breaks a constraint. */
export function skipping(run: Run, write: () => void): void {
  try {
    run.sqlite.atomically(write);
  } catch (error) {
    if (!(error instanceof SqlError && IGNORABLE.includes(error.code))) throw error;
    run.context.warn('Warning', error.code, error.message);
  }
}

export function generatedMessage(table: Table, column: ColumnDefinition): string {
  return `The value specified for generated column '${column.name}' in table '${table.name}' is not allowed.`;
}

export function assignable(table: Table, column: ColumnDefinition): ColumnDefinition {
  if (column.generated) fail(3105, generatedMessage(table, column));
  return column;
}

/** Writes the row unless it is as it was, and says which. */
export function changeRow(
  run: Run,
  table: Table,
  old: Found,
  row: Value[],
  assigned: number[],
  placing: Placing,
): boolean {
  if (assigned.every((at) => isSame(row[at], old[at]))) return false;
  for (const [at, { updatesToNow, type }] of table.columns.entries()) {
    if (updatesToNow && !assigned.includes(at)) row[at] = currentMoment(run.context, type.size ?? 0);
  }
  finishRow(run, table, row, placing);
  updateRow(run, table, old, row);
  return true;
}

function search(
  run: Run,
  statement: Update | Delete,
): { scope: Scope; participants: Participant[]; find(columns: string[]): Value[][] } {
  run.writes(statement.ignore);
  if (!statement.where && !statement.limit && settingOf(run.session.settings, 'sql_safe_updates')) {
    fail(1175, 'You are using safe update mode and you tried to update a table without a WHERE');
  }
  const outer = withCommon(run.scope(), statement.with);
  const participants: Participant[] = [];
  const { sql, fields } = translateSource(outer, statement.from, participants);
  const scope = { ...outer, fields };
  const rest = searchSql(scope, statement);
  const find = (columns: string[]): Value[][] => {
    const rows: Value[][] = [];
    run.sqlite.each(`SELECT ${columns.join(', ')} FROM ${sql}${rest}`, (row) => rows.push(row));
    // The last column is the rowid. InnoDB goes by primary key, and the order settles which rows collide.
    return statement.order.length > 0 ? rows : rows.sort((a, b) => order(a.at(-1) ?? 0, b.at(-1) ?? 0));
  };
  return { scope, participants, find };
}

interface Target {
  table: Table;
  alias: string;
  /** A column's position, and that of its value in the query's rows. It has none for DEFAULT. */
  sets: { at: number; slot?: number }[];
  seen: Set<Value>;
}

export function runUpdate(run: Run, update: Update): Done {
  const { scope, participants, find } = search(run, update);
  const placing: Placing = { row: 1, complain: run.complain };
  const targets = new Map<Participant, Target>();
  const terms: Term[] = [];
  let { fields } = scope;
  for (const { column: name, value } of update.assignments) {
    const field = resolve({ ...scope, fields }, name);
    const participant =
      participants.find(({ alias }) => scope.fields[fields.indexOf(field)]?.term.sql?.startsWith(`${alias}.`)) ??
      fail(1288, `The target table ${field.table} of the UPDATE is not updatable`);
    const target: Target = targets.get(participant) ?? {
      table: run.table(participant.table),
      alias: participant.alias,
      sets: [],
      seen: new Set(),
    };
    targets.set(participant, target);
    const at = positionOf(target.table, field.name);
    const column = target.table.columns[at] as ColumnDefinition;
    if (value.kind === 'default') {
      target.sets.push({ at });
      continue;
    }
    assignable(target.table, column);
    const term = translate({ ...scope, fields }, value);
    target.sets.push({ at, slot: terms.push(term) - 1 });
    if (update.from.kind !== 'table') continue;
    // With one table, later assignments see the values of earlier ones.
    const stored = (given: Value): Value =>
      place(column, { value: given, type: term.type }, { row: 1, complain: () => {} });
    const assigned: Field = { ...field, term: apply(run.context, { type: typeOf(column.type), run: stored }, [term]) };
    fields = fields.map((each) => (each === field ? assigned : each));
  }
  const list = [...targets.values()];
  let [matched, changed] = [0, 0];
  for (const found of find([...terms.map(sqlOf), ...list.map(({ alias }) => `${alias}.rowid`)])) {
    for (const [index, { table, sets, seen }] of list.entries()) {
      const rowid = found[terms.length + index] ?? null;
      const old = seen.has(rowid) ? undefined : rowAt(run, table, rowid);
      if (!old) continue;
      if (update.from.kind !== 'table') seen.add(rowid);
      placing.row = ++matched;
      const row = old.slice(0, -1);
      for (const { at, slot } of sets) {
        const column = table.columns[at] as ColumnDefinition;
        row[at] =
          slot === undefined
            ? defaultOf(run, table, column, row, placing)
            : place(column, { value: found[slot] ?? null, type: (terms[slot] as Term).type }, placing);
      }
      const write = (): void => {
        if (
          changeRow(
            run,
            table,
            old,
            row,
            sets.map(({ at }) => at),
            placing,
          )
        )
          changed++;
      };
      if (update.ignore) skipping(run, write);
      else write();
    }
  }
  const info = `Rows matched: ${matched}  Changed: ${changed}  Warnings: ${run.warnings.length}`;
  return { ...done(run.session.countsMatches ? matched : changed), lastInsertId: run.context.chosenId ?? 0n, info };
}

export function runDelete(run: Run, statement: Delete): Done {
  const { participants, find } = search(run, statement);
  const named = statement.targets?.map(
    ({ name }) =>
      participants.find((participant) => sameName(participant.name, name)) ??
      fail(1109, `Unknown table '${name}' in MULTI DELETE`),
  );
  const targets = named ?? participants;
  const tables = targets.map(({ table }) => run.table(table));
  let deleted = 0;
  for (const rowids of find(targets.map(({ alias }) => `${alias}.rowid`))) {
    for (const [at, table] of tables.entries()) {
      const old = rowAt(run, table, rowids[at] ?? null);
      const write = (): void => {
        if (!old) return;
        deleteRow(run, table, old);
        deleted++;
      };
      if (statement.ignore) skipping(run, write);
      else write();
    }
  }
  return done(deleted);
}
