import { fail } from '../errors.ts';
import type { Change, ColumnDefinition, ForeignKey, Index, TableName } from '../syntax/tree.ts';
import { sameName } from '../translate/context.ts';
import { translate } from '../translate/expression.ts';
import { fit } from '../values/fit.ts';
import { typeOf } from '../values/types.ts';
import type { Named, Table } from './catalog.ts';
import { fieldsOf, positionOf } from './layout.ts';
import type { Run } from './run.ts';

const MAX_COLUMNS = 900;
const MAX_INDEXES = 64;
const MAX_NAME = 64;
const INDEX_ORDER = ['PRIMARY', 'UNIQUE', 'KEY', 'FULLTEXT'];

export function checkName(name: string): void {
  if (name.length > MAX_NAME) fail(1059, `Identifier name '${name}' is too long`);
  if (!name || name.includes('\0')) fail(1166, `Incorrect name '${name}'`);
}

const leadsWith = ({ parts, type }: Index, columns: string[]): boolean =>
  type !== 'FULLTEXT' && columns.every((name, at) => sameName(parts[at]?.column, name));

/** A table's definition while changes are made to it. Nothing is written. */
export class TableDraft {
  readonly table: Table;
  /** For each column, its position before the changes, or -1 if it is new. */
  readonly origins: number[];
  counter: bigint | undefined;
  renameTo: TableName | undefined;
  #run: Run;

  constructor(run: Run, table: Table, changes: Change[]) {
    this.#run = run;
    this.table = structuredClone(table);
    this.origins = table.columns.map((_, at) => at);
    // A constraint may name a column that is defined after it.
    const isLate = ({ kind }: Change): boolean => kind === 'index' || kind === 'foreign' || kind === 'check';
    for (const change of [...changes.filter((each) => !isLate(each)), ...changes.filter(isLate)]) this.#apply(change);
    this.#settleKeys(changes);
    this.#validate();
  }

  #apply(change: Change): void {
    const { table } = this;
    if (change.kind === 'column') this.#putColumn(change);
    else if (change.kind === 'index') this.#addIndex(change);
    else if (change.kind === 'drop') this.#drop(change);
    else if (change.kind === 'rename') this.renameTo = change.to;
    else if (change.kind === 'default') this.#column(change.column).default = change.value;
    else if (change.kind === 'foreign') {
      const name = this.#constraintName(change.name, 'ibfk', table.foreignKeys, 1826);
      const parent = this.#run.locate({ database: change.parent.database ?? table.database, name: change.parent.name });
      table.foreignKeys.push({
        ...change,
        name,
        parent,
        columns: change.columns.map((column) => this.#keyColumn(column)),
      });
    } else if (change.kind === 'check')
      table.checks.push({ ...change, name: this.#constraintName(change.name, 'chk', table.checks, 3822) });
    else if (change.kind === 'options') {
      const { autoIncrement, ...options } = change.options;
      Object.assign(table, options);
      if (autoIncrement !== undefined) this.counter = BigInt(Math.max(1, autoIncrement));
      if (change.converts)
        for (const column of table.columns) column.type = { ...column.type, collation: options.collation };
    } else if (change.kind === 'renameColumn') {
      this.#putColumn({
        kind: 'column',
        replaces: change.from,
        column: { ...this.#column(change.from), name: change.to },
      });
    } else {
      const index =
        table.indexes.find(({ name }) => sameName(name, change.from)) ??
        fail(1176, `Key '${change.from}' doesn't exist in table '${table.name}'`);
      if (table.indexes.some((other) => other !== index && sameName(other.name, change.to)))
        fail(1061, `Duplicate key name '${change.to}'`);
      index.name = change.to;
    }
  }

  #column(name: string): ColumnDefinition {
    return (
      this.table.columns[positionOf(this.table, name)] ?? fail(1054, `Unknown column '${name}' in '${this.table.name}'`)
    );
  }

  #keyColumn(name: string): string {
    return (
      this.table.columns[positionOf(this.table, name)]?.name ??
      fail(1072, `Key column '${name}' doesn't exist in table`)
    );
  }

  #constraintName(given: string | undefined, infix: string, taken: { name: string }[], code: number): string {
    const isTaken = (name: string): boolean => taken.some((other) => sameName(other.name, name));
    if (given) return isTaken(given) ? fail(code, `Duplicate constraint name '${given}'`) : given;
    let number = 1;
    while (isTaken(`${this.table.name}_${infix}_${number}`)) number++;
    return `${this.table.name}_${infix}_${number}`;
  }

  #putColumn({ column: given, replaces, after }: Change & { kind: 'column' }): void {
    const { table, origins } = this;
    checkName(given.name);
    const column = { ...given, type: { ...given.type } };
    if (typeOf(given.type).kind === 'text') column.type.collation ??= table.collation;
    let [at, origin] = [table.columns.length, -1];
    if (replaces !== undefined) {
      const old = this.#column(replaces);
      at = table.columns.indexOf(old);
      table.columns.splice(at, 1);
      origin = origins.splice(at, 1)[0] as number;
      const rename = (name: string): string => (name === old.name ? column.name : name);
      for (const part of table.indexes.flatMap(({ parts }) => parts)) part.column = rename(part.column);
      for (const key of table.foreignKeys) key.columns = key.columns.map(rename);
    }
    if (positionOf(table, column.name) >= 0) fail(1060, `Duplicate column name '${column.name}'`);
    if (table.columns.length >= MAX_COLUMNS) fail(1117, 'Too many columns');
    if (after !== undefined) at = after === null ? 0 : table.columns.indexOf(this.#column(after)) + 1;
    table.columns.splice(at, 0, column);
    origins.splice(at, 0, origin);
  }

  #addIndex(index: Index, implied?: boolean): void {
    const { indexes } = this.table;
    const parts = index.parts.map((part) => ({ ...part, column: this.#keyColumn(part.column) }));
    const isTaken = (name: string): boolean => indexes.some((other) => sameName(other.name, name));
    if (index.type === 'PRIMARY' && isTaken('PRIMARY')) fail(1068, 'Multiple primary key defined');
    const base = parts[0]?.column as string;
    let name = index.type === 'PRIMARY' ? 'PRIMARY' : (index.name ?? base);
    if (index.name && !implied && isTaken(name)) fail(1061, `Duplicate key name '${name}'`);
    for (let number = 2; isTaken(name); number++) name = `${base}_${number}`;
    if (indexes.push({ ...index, name, parts, implied }) > MAX_INDEXES)
      fail(1069, `Too many keys specified; max ${MAX_INDEXES} keys allowed`);
  }

  #drop({ what, name, ifExists }: Change & { kind: 'drop' }): void {
    const { table } = this;
    const lists = {
      COLUMN: [table.columns],
      INDEX: [table.indexes],
      'FOREIGN KEY': [table.foreignKeys],
      CHECK: [table.checks],
      CONSTRAINT: [table.foreignKeys, table.checks, table.indexes],
    }[what];
    const list = lists.find((items) => items.some((item) => sameName(item.name, name)));
    if (!list) {
      if (!ifExists) fail(1091, `Can't DROP '${name}'; check that column/key exists`);
      return;
    }
    const at = list.findIndex((item) => sameName(item.name, name));
    list.splice(at, 1);
    if (what !== 'COLUMN') return;
    this.origins.splice(at, 1);
    for (const index of table.indexes) index.parts = index.parts.filter(({ column }) => !sameName(column, name));
    table.indexes = table.indexes.filter(({ parts }) => parts.length > 0);
    // A check on that column alone goes with it.
    table.checks = table.checks.filter(({ condition }) => {
      const used = [...JSON.stringify(condition.tree).matchAll(/"kind":"column","name":("(?:[^"\\]|\\.)*")/g)];
      return used.length === 0 || !used.every(([, quoted]) => sameName(JSON.parse(quoted as string), name));
    });
  }

  /** Every foreign key has an index, and one that was implied gives way to a real one. */
  #settleKeys(changes: Change[]): void {
    const { table } = this;
    for (const key of table.foreignKeys) {
      const gone = key.columns.find((name) => positionOf(table, name) < 0);
      if (gone) fail(1828, `Cannot drop column '${gone}': needed in a foreign key constraint '${key.name}'`);
      if (table.indexes.some((index) => leadsWith(index, key.columns))) continue;
      const added = changes.find(
        (change): change is ForeignKey => change.kind === 'foreign' && change.parentColumns === key.parentColumns,
      );
      if (!added) fail(1553, `Cannot drop an index that is needed in the foreign key constraint '${key.name}'`);
      this.#addIndex(
        { kind: 'index', type: 'KEY', name: added.name, parts: key.columns.map((column) => ({ column })) },
        true,
      );
    }
    const isCovered = (index: Named<Index>): boolean =>
      table.indexes.some(
        (other) =>
          !other.implied &&
          leadsWith(
            other,
            index.parts.map(({ column }) => column),
          ),
      );
    table.indexes = table.indexes
      .filter((index) => !(index.implied && isCovered(index)))
      .sort((a, b) => INDEX_ORDER.indexOf(a.type) - INDEX_ORDER.indexOf(b.type));
  }

  #validate(): void {
    const { table } = this;
    if (table.columns.length === 0)
      fail(1090, 'A table must have at least 1 column. Use DROP TABLE to delete all of them');
    for (const { column } of table.indexes.find(({ type }) => type === 'PRIMARY')?.parts ?? [])
      this.#column(column).notNull = true;
    const [counting, second] = table.columns.filter(({ counts }) => counts);
    if (counting) {
      if (!counting.type.name.endsWith('int')) fail(1063, `Incorrect column specifier for column '${counting.name}'`);
      if (second || !table.indexes.some((index) => leadsWith(index, [counting.name]))) {
        fail(1075, 'Incorrect table definition; there can be only one auto column and it must be defined as a key');
      }
      counting.notNull = true;
    }
    const scope = this.#run.scope(
      fieldsOf(table, 't', table.database).map((field) => ({ ...field, table: table.name })),
    );
    for (const { condition } of table.checks) translate({ ...scope, clause: 'check constraint' }, condition.tree);
    for (const column of table.columns) {
      if (column.generated) translate({ ...scope, clause: 'generated column function' }, column.generated.tree);
      if (!column.default) continue;
      const { value, type } = translate(scope, column.default.tree);
      const complain = (): never => fail(1067, `Invalid default value for '${column.name}'`);
      if (column.counts || (value === null && column.notNull)) complain();
      if (value !== null && value !== undefined) fit(value, type, column, { row: 1, complain });
    }
  }
}
