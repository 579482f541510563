import type { Done } from '../contract.ts';
import { fail } from '../errors.ts';
import type { ColumnDefinition, ColumnName, Insert, SelectItem } from '../syntax/tree.ts';
import { type Field, sameName } from '../translate/context.ts';
import { resolve } from '../translate/expression.ts';
import type { Placing } from '../values/fit.ts';
import { INT, type Typed, type Value } from '../values/types.ts';
import { hasMode } from '../variables.ts';
import type { Table } from './catalog.ts';
import { fieldsOfRow, positionOf } from './layout.ts';
import {
  conflictOf,
  countPast,
  defaultOf,
  deleteRow,
  type Found,
  failConflict,
  finishRow,
  place,
  tryInsert,
} from './rows.ts';
import type { Run } from './run.ts';
import { assignable, changeRow, generatedMessage, skipping } from './update.ts';

/** Undefined stands for DEFAULT. */
type Given = (Typed | undefined)[];

/** Makes whole rows from the values that a statement or a data file gives. */
export class RowMaker {
  /** The number that the counter gave the last row, if it gave one. */
  counted: bigint | undefined;
  readonly placing: Placing;
  #run: Run;
  #table: Table;
  /** For each column, where its value is among those given. */
  #slots: number[];
  #countsAt: number;
  #zeroCounts: boolean;

  constructor(run: Run, table: Table, names: string[]) {
    this.#run = run;
    this.#table = table;
    this.#slots = table.columns.map(() => -1);
    for (const [slot, name] of names.entries()) {
      const at = positionOf(table, name);
      if (at < 0) fail(1054, `Unknown column '${name}' in 'field list'`);
      if (this.#slots[at] !== -1) fail(1110, `Column '${name}' specified twice`);
      this.#slots[at] = slot;
    }
    this.#countsAt = table.columns.findIndex(({ counts }) => counts);
    this.#zeroCounts = !hasMode(run.session.settings, /NO_AUTO_VALUE_ON_ZERO/);
    this.placing = { row: 0, complain: run.complain };
  }

  make(given: Given): Value[] {
    const [run, table, placing] = [this.#run, this.#table, this.placing];
    placing.row++;
    const row = table.columns.map((column, at) => {
      const typed = given[this.#slots[at] as number];
      if (typed && column.generated && typed.value !== null) run.complain(3105, generatedMessage(table, column));
      return !typed || column.generated || (column.counts && typed.value === null)
        ? null
        : place(column, typed, placing);
    });
    for (let at = 0; at < row.length; at++) {
      if (!given[this.#slots[at] as number] && at !== this.#countsAt)
        row[at] = defaultOf(run, table, table.columns[at] as ColumnDefinition, row, placing);
    }
    const counting = table.columns[this.#countsAt];
    const value = row[this.#countsAt];
    this.counted =
      counting && (value === null || (value === 0n && this.#zeroCounts)) ? run.catalog.counter(table) : undefined;
    if (counting && this.counted !== undefined)
      row[this.#countsAt] = place(counting, { value: this.counted, type: INT }, placing);
    finishRow(run, table, row, placing);
    if (this.counted !== undefined) countPast(run, table, row);
    return row;
  }
}

/** The columns of an INSERT's SELECT that its ON DUPLICATE KEY UPDATE reads. */
function borrowedColumns(table: Table, { source, onDuplicate = [] }: Insert): ColumnName[] {
  if (Array.isArray(source) || source.body.kind !== 'select' || source.body.distinct) return [];
  const nodes = new Set(onDuplicate.map(({ value }) => value));
  const found = new Map<string, ColumnName>();
  for (const node of nodes) {
    if (node.kind === 'call' && node.name !== 'VALUES') for (const arg of node.args) nodes.add(arg);
    if (node.kind === 'cast') nodes.add(node.value);
    if (node.kind === 'column' && (node.table ? !sameName(node.table, table.name) : positionOf(table, node.name) < 0)) {
      found.set(`${node.table}.${node.name}`.toLowerCase(), node);
    }
  }
  return [...found.values()];
}

/** The values of the `borrowed` columns follow the `width` that are inserted. */
function eachGiven(
  run: Run,
  { source }: Insert,
  width: number,
  borrowed: ColumnName[],
  visit: (given: Given) => void,
): number {
  const mismatch = (row: number): never => fail(1136, `Column count doesn't match value count at row ${row}`);
  if (Array.isArray(source)) {
    const wrong = source.findIndex(({ length }) => length !== width);
    if (wrong >= 0) mismatch(wrong + 1);
    const scope = run.scope();
    for (const trees of source)
      visit(trees.map((tree) => (tree.kind === 'default' ? undefined : run.evaluate(tree, scope))));
    return source.length;
  }
  const { body } = source;
  const extra = borrowed.map((value): SelectItem => ({ kind: 'item', value, name: '' }));
  const { sql, fields } = run.query(
    body.kind === 'select' ? { ...source, body: { ...body, items: [...body.items, ...extra] } } : source,
  );
  if (fields.length !== width + extra.length) mismatch(1);
  // The query may read the table that it fills, so it ends first.
  const rows: Value[][] = [];
  run.sqlite.each(sql, (row) => rows.push(row));
  for (const row of rows) visit(fields.map(({ term }, at) => ({ type: term.type, value: row[at] ?? null })));
  return rows.length;
}

function updateDuplicate(
  run: Run,
  table: Table,
  insert: Insert,
  old: Found,
  row: Value[],
  selected: Field[],
  placing: Placing,
): boolean {
  const inserted = fieldsOfRow(table, row, insert.rowAlias);
  const changed = old.slice(0, -1);
  const assigned = (insert.onDuplicate ?? []).map(({ column: name, value }) => {
    const own = fieldsOfRow(table, changed);
    const at = own.indexOf(resolve(run.scope(own), name));
    const column = assignable(table, table.columns[at] as ColumnDefinition);
    const aliased = insert.rowAlias ? inserted.map((field) => ({ ...field, hidden: true })) : [];
    const fields = [...own, ...aliased, ...selected];
    changed[at] =
      value.kind === 'default'
        ? defaultOf(run, table, column, changed, placing)
        : place(column, run.evaluate(value, { ...run.scope(fields), inserted }), placing);
    return at;
  });
  return changeRow(run, table, old, changed, assigned, placing);
}

export function runInsert(run: Run, insert: Insert): Done {
  const table = run.table(insert.table);
  run.writes(insert.ignore);
  const isEmpty = Array.isArray(insert.source) && insert.source[0]?.length === 0;
  const names = insert.columns ?? (isEmpty ? [] : table.columns.map(({ name }) => name));
  const borrowed = borrowedColumns(table, insert);
  const maker = new RowMaker(run, table, names);
  const countsAt = table.columns.findIndex(({ counts }) => counts);
  let [affectedRows, duplicates] = [0, 0];
  let firstCounted: bigint | undefined;
  let lastId: Value = null;
  const write = (given: Given): void => {
    const row = maker.make(given);
    let replaced = 0;
    while (!tryInsert(run, table, row)) {
      duplicates++;
      const [, old] =
        ((insert.replace || insert.onDuplicate) && conflictOf(run, table, row)) || failConflict(run, table, row);
      if (insert.onDuplicate) {
        const selected = borrowed.map(({ name, table }, at) => ({
          name,
          table,
          hidden: Boolean(table),
          term: given[names.length + at] as Typed,
        }));
        const isChanged = updateDuplicate(run, table, insert, old, row, selected, maker.placing);
        affectedRows += isChanged ? 2 : Number(run.session.countsMatches);
        if (isChanged) lastId = old[countsAt] ?? null;
        return;
      }
      deleteRow(run, table, old);
      replaced++;
    }
    countPast(run, table, row);
    affectedRows += 1 + replaced;
    firstCounted ??= maker.counted;
    lastId = row[countsAt] ?? null;
  };
  const records = eachGiven(
    run,
    insert,
    names.length,
    borrowed,
    insert.ignore ? (given) => skipping(run, () => write(given)) : write,
  );
  run.context.chosenId = firstCounted ?? run.context.chosenId;
  const info = `Records: ${records}  Duplicates: ${duplicates}  Warnings: ${run.warnings.length}`;
  const lastInsertId = BigInt.asUintN(64, run.context.chosenId ?? (typeof lastId === 'bigint' ? lastId : 0n));
  return { kind: 'done', affectedRows, lastInsertId, ...((records > 1 || !Array.isArray(insert.source)) && { info }) };
}
