import { fail } from '../errors.ts';
import { CHARACTER_SET_ROWS, COLLATION_ROWS, ENGINE_ROWS, type Entry, type Listing, listing } from '../listings.ts';
import type { Relation } from '../translate/context.ts';
import { relationOf } from '../translate/query.ts';
import { sqlLiteral } from '../values/stored.ts';
import { INT } from '../values/types.ts';
import type { StoredView, Table } from './catalog.ts';
import { columnRows, indexRows, statusRow } from './descriptions.ts';
import type { Run } from './run.ts';
import { collationOf } from './table-text.ts';

const OF_TABLE = 'TABLE_CATALOG, TABLE_SCHEMA, TABLE_NAME';
const OF_CONSTRAINT = 'CONSTRAINT_CATALOG, CONSTRAINT_SCHEMA, CONSTRAINT_NAME';

type Maker = (run: Run) => Listing;

/** Each row starts with the catalog and the database. */
function perRelation(
  heading: string,
  rowsOf: (relation: Table | StoredView, run: Run, database: string) => Entry[][],
): Maker {
  return (run) =>
    listing(
      heading,
      run.catalog.relations().flatMap((relation) => {
        const database = run.shown(relation.database);
        return rowsOf(relation, run, database).map((row) => ['def', database, ...row]);
      }),
    );
}

function perTable(heading: string, rowsOf: (table: Table, run: Run, database: string) => Entry[][]): Maker {
  return perRelation(heading, (relation, run, database) =>
    relation.kind === 'table' ? rowsOf(relation, run, database) : [],
  );
}

const uniqueIndexes = ({ indexes }: Table): Table['indexes'] =>
  indexes.filter(({ type }) => type === 'PRIMARY' || type === 'UNIQUE');
const fixed =
  (heading: string, rows?: Entry[][]): Maker =>
  () =>
    listing(heading, rows);

export const INFORMATION: Map<string, Maker> = new Map(
  Object.entries({
    SCHEMATA: (run: Run) =>
      listing(
        'CATALOG_NAME, SCHEMA_NAME, DEFAULT_CHARACTER_SET_NAME, DEFAULT_COLLATION_NAME, SQL_PATH, DEFAULT_ENCRYPTION',
        [{ name: 'information_schema', collation: undefined }, ...run.catalog.databases()].map(
          ({ name, collation }) => ['def', run.shown(name), 'utf8mb4', collationOf(collation), null, 'NO'],
        ),
      ),
    TABLES: perRelation(
      `${OF_TABLE}, TABLE_TYPE, ENGINE, #VERSION, ROW_FORMAT, #TABLE_ROWS, #AVG_ROW_LENGTH, #DATA_LENGTH, #MAX_DATA_LENGTH,
    #INDEX_LENGTH, #DATA_FREE, #AUTO_INCREMENT, CREATE_TIME, UPDATE_TIME, CHECK_TIME, TABLE_COLLATION, #CHECKSUM,
    CREATE_OPTIONS, TABLE_COMMENT`,
      (relation, run) => [statusRow(run, relation).toSpliced(1, 0, relation.kind === 'view' ? 'VIEW' : 'BASE TABLE')],
    ),
    COLUMNS: perRelation(
      `${OF_TABLE}, COLUMN_NAME, #ORDINAL_POSITION, COLUMN_DEFAULT, IS_NULLABLE, DATA_TYPE, #CHARACTER_MAXIMUM_LENGTH,
    #CHARACTER_OCTET_LENGTH, #NUMERIC_PRECISION, #NUMERIC_SCALE, #DATETIME_PRECISION, CHARACTER_SET_NAME, COLLATION_NAME,
    COLUMN_TYPE, COLUMN_KEY, EXTRA, PRIVILEGES, COLUMN_COMMENT, GENERATION_EXPRESSION, #SRS_ID`,
      (relation, run) => columnRows(run, relation),
    ),
    STATISTICS: perTable(
      `${OF_TABLE}, #NON_UNIQUE, INDEX_SCHEMA, INDEX_NAME, #SEQ_IN_INDEX, COLUMN_NAME, COLLATION, #CARDINALITY, #SUB_PART,
    PACKED, NULLABLE, INDEX_TYPE, COMMENT, INDEX_COMMENT, IS_VISIBLE, EXPRESSION`,
      (table, _, database) => indexRows(table).map((row) => row.toSpliced(2, 0, database)),
    ),
    TABLE_CONSTRAINTS: perTable(
      `${OF_CONSTRAINT}, TABLE_SCHEMA, TABLE_NAME, CONSTRAINT_TYPE, ENFORCED`,
      (table, _, database) =>
        [...uniqueIndexes(table), ...table.foreignKeys, ...table.checks].map((item) => {
          const type = (item.kind === 'index' ? item.type : item.kind.toUpperCase()).replace(
            /PRIMARY|FOREIGN/,
            '$& KEY',
          );
          return [item.name, database, table.name, type, 'YES'];
        }),
    ),
    KEY_COLUMN_USAGE: perTable(
      `${OF_CONSTRAINT}, ${OF_TABLE}, COLUMN_NAME, #ORDINAL_POSITION, #POSITION_IN_UNIQUE_CONSTRAINT, REFERENCED_TABLE_SCHEMA,
    REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME`,
      (table, run, database) => [
        ...uniqueIndexes(table).flatMap(({ name, parts }) =>
          parts.map(({ column }, at) => [name, 'def', database, table.name, column, at + 1]),
        ),
        ...table.foreignKeys.flatMap(({ name, columns, parent, parentColumns }) =>
          columns.map((column, at) => [
            name,
            'def',
            database,
            table.name,
            column,
            at + 1,
            at + 1,
            run.shown(parent.database ?? ''),
            parent.name,
            parentColumns[at],
          ]),
        ),
      ],
    ),
    REFERENTIAL_CONSTRAINTS: perTable(
      `${OF_CONSTRAINT}, UNIQUE_CONSTRAINT_CATALOG, UNIQUE_CONSTRAINT_SCHEMA, UNIQUE_CONSTRAINT_NAME, MATCH_OPTION, UPDATE_RULE,
    DELETE_RULE, TABLE_NAME, REFERENCED_TABLE_NAME`,
      (table, run) =>
        table.foreignKeys.map(({ name, parent, parentColumns, onUpdate = 'NO ACTION', onDelete = 'NO ACTION' }) => {
          const target = run.catalog.find(run.locate(parent));
          const index =
            target?.kind === 'table'
              ? target.indexes.find(({ parts }) => parts[0]?.column === parentColumns[0])
              : undefined;
          return [
            name,
            'def',
            run.shown(parent.database ?? ''),
            index?.name,
            'NONE',
            onUpdate,
            onDelete,
            table.name,
            parent.name,
          ];
        }),
    ),
    CHECK_CONSTRAINTS: perTable(`${OF_CONSTRAINT}, CHECK_CLAUSE`, ({ checks }) =>
      checks.map(({ name, condition }) => [name, `(${condition.text})`]),
    ),
    VIEWS: perRelation(
      `${OF_TABLE}, VIEW_DEFINITION, CHECK_OPTION, IS_UPDATABLE, DEFINER, SECURITY_TYPE, CHARACTER_SET_CLIENT, COLLATION_CONNECTION`,
      (view, run) =>
        view.kind === 'view'
          ? [[view.name, view.query.text, 'NONE', 'NO', `${run.session.user}@%`, 'INVOKER', 'utf8mb4', collationOf()]]
          : [],
    ),
    ENGINES: fixed('ENGINE, SUPPORT, COMMENT, TRANSACTIONS, XA, SAVEPOINTS', ENGINE_ROWS),
    COLLATIONS: fixed(
      'COLLATION_NAME, CHARACTER_SET_NAME, #ID, IS_DEFAULT, IS_COMPILED, #SORTLEN, PAD_ATTRIBUTE',
      COLLATION_ROWS,
    ),
    COLLATION_CHARACTER_SET_APPLICABILITY: fixed('COLLATION_NAME, CHARACTER_SET_NAME', COLLATION_ROWS),
    CHARACTER_SETS: fixed('CHARACTER_SET_NAME, DESCRIPTION, DEFAULT_COLLATE_NAME, #MAXLEN', CHARACTER_SET_ROWS),
    COLUMN_STATISTICS: fixed('SCHEMA_NAME, TABLE_NAME, COLUMN_NAME, HISTOGRAM'),
    EVENTS: fixed('EVENT_CATALOG, EVENT_SCHEMA, EVENT_NAME, DEFINER, EVENT_DEFINITION, STATUS'),
    FILES: fixed(
      `FILE_NAME, FILE_TYPE, TABLESPACE_NAME, ${OF_TABLE}, LOGFILE_GROUP_NAME, ENGINE, #TOTAL_EXTENTS, #EXTENT_SIZE, #INITIAL_SIZE, EXTRA`,
    ),
    PARTITIONS: fixed(
      `${OF_TABLE}, PARTITION_NAME, SUBPARTITION_NAME, PARTITION_METHOD, PARTITION_EXPRESSION, TABLESPACE_NAME`,
    ),
    ROUTINES: fixed(
      'SPECIFIC_NAME, ROUTINE_CATALOG, ROUTINE_SCHEMA, ROUTINE_NAME, ROUTINE_TYPE, DATA_TYPE, ROUTINE_DEFINITION, ROUTINE_COMMENT',
    ),
    TRIGGERS:
      fixed(`TRIGGER_CATALOG, TRIGGER_SCHEMA, TRIGGER_NAME, EVENT_MANIPULATION, EVENT_OBJECT_SCHEMA, EVENT_OBJECT_TABLE,
    ACTION_STATEMENT, ACTION_TIMING, DEFINER`),
  }),
);

export function openInformation(run: Run, name: string, alias: string): Relation {
  const { columns, rows } =
    INFORMATION.get(name.toUpperCase())?.(run) ?? fail(1109, `Unknown table '${name}' in information_schema`);
  const literals = (row: Entry[]): string =>
    columns
      .map(({ type }, at) => {
        const entry = row[at] ?? null;
        return sqlLiteral(entry === null ? null : type === INT ? BigInt(entry) : String(entry));
      })
      .join(', ');
  const names = columns.map((_, at) => `column${at + 1} AS c${at}`);
  const values = (rows.length > 0 ? rows : [[]]).map((row) => `(${literals(row)})`);
  const sql = `SELECT ${names.join(', ')} FROM (VALUES ${values.join(', ')}) LIMIT ${rows.length}`;
  return relationOf({ sql, fields: columns.map(({ name, type }) => ({ name, term: { type } })) }, alias);
}
