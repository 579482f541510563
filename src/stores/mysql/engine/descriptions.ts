// Tables, columns and indexes as rows, for SHOW and information_schema.
import { SqlError } from '../errors.ts';
import type { Entry } from '../listings.ts';
import type { ColumnDefinition } from '../syntax/tree.ts';
import { translateSource } from '../translate/sources.ts';
import { capacityOf } from '../values/fit.ts';
import { typeOf } from '../values/types.ts';
import type { StoredView, Table } from './catalog.ts';
import { declaredOf } from './definitions.ts';
import { keyRole } from './layout.ts';
import type { Run } from './run.ts';
import { collationOf, defaultText, extraText, typeText } from './table-text.ts';

const PRECISIONS: Record<string, number> = {
  tinyint: 3,
  smallint: 5,
  mediumint: 7,
  int: 10,
  bigint: 19,
  float: 12,
  double: 22,
};

export function columnsOf(run: Run, relation: Table | StoredView): ColumnDefinition[] {
  if (relation.kind === 'table') return relation.columns;
  return translateSource(run.scope(), { kind: 'table', table: relation }).fields.map(({ name, term }) => ({
    name,
    type: declaredOf(term.type),
  }));
}

/** As SHOW FULL COLUMNS has them. */
export function columnRow(run: Run, relation: Table | StoredView, column: ColumnDefinition): Entry[] {
  const { name, type, notNull, comment = '' } = column;
  const collation = /text|any/.test(typeOf(type).kind) ? collationOf(type.collation) : null;
  const role = relation.kind === 'table' ? keyRole(relation, column) : '';
  return [
    name,
    typeText(type),
    collation,
    notNull ? 'NO' : 'YES',
    role,
    defaultText(run, column)?.shown,
    extraText(run, column),
    'select,insert,update,references',
    comment,
  ];
}

/** As SHOW TABLE STATUS has them. */
export function statusRow(run: Run, relation: Table | StoredView): Entry[] {
  if (relation.kind === 'view') return [relation.name, ...Array(16).fill(null), 'VIEW'];
  const { name, id, columns, created, collation, comment = '' } = relation;
  const rows = run.sqlite.all(`SELECT count(*) FROM t${id}`)[0]?.[0] as bigint;
  const counter = columns.some(({ counts }) => counts) ? run.catalog.counter(relation) : null;
  return [
    name,
    'InnoDB',
    10,
    'Dynamic',
    rows,
    0,
    0,
    0,
    0,
    0,
    counter,
    created,
    null,
    null,
    collationOf(collation),
    null,
    '',
    comment,
  ];
}

/** As SHOW INDEX has them. */
export function indexRows({ name: table, indexes, columns }: Table): Entry[][] {
  return indexes.flatMap(({ name, type, parts }) =>
    parts.map(({ column, length, descending }, at) => {
      const nullable = columns.find((each) => each.name === column)?.notNull ? '' : 'YES';
      const repeats = type === 'KEY' || type === 'FULLTEXT' ? 1 : 0;
      return [
        table,
        repeats,
        name,
        at + 1,
        column,
        descending ? 'D' : 'A',
        0,
        length,
        null,
        nullable,
        type === 'FULLTEXT' ? type : 'BTREE',
        '',
        '',
        'YES',
        null,
      ];
    }),
  );
}

/** As information_schema.COLUMNS has them. */
export function columnRows(run: Run, relation: Table | StoredView): Entry[][] {
  const { depth } = run.context;
  try {
    return columnsOf(run, relation).map((column, at) => {
      const [name, text, collation, nullable, role, usual, extra, privileges, comment] = columnRow(
        run,
        relation,
        column,
      );
      const { type } = column;
      const { kind, scale } = typeOf(type);
      const sized = /char|binary/.test(type.name)
        ? (type.size ?? 1)
        : type.choices?.reduce((most, { length }) => Math.max(most, length), 0);
      const length = sized ?? (/text|blob|any/.test(kind) ? capacityOf(type) : null);
      const precision = kind === 'decimal' ? (type.size ?? 10) : PRECISIONS[type.name];
      return [
        ...[
          relation.name,
          name,
          at + 1,
          usual,
          nullable,
          /^\w+/.exec(String(text))?.[0],
          length,
          sized && collation ? sized * 4 : length,
        ],
        ...[
          precision,
          precision && kind === 'int' ? 0 : precision && scale,
          /time/.test(kind) ? scale : null,
          collation && 'utf8mb4',
        ],
        ...[collation, text, role, extra, privileges, comment, column.generated?.text ?? '', null],
      ];
    });
  } catch (error) {
    // A view whose tables have gone lists no columns.
    if (!(error instanceof SqlError) || relation.kind === 'table') throw error;
    run.context.depth = depth;
    return [];
  }
}
