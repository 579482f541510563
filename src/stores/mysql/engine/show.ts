import { unsupported } from '../errors.ts';
import { type Listing, listing } from '../listings.ts';
import { quoteName } from '../syntax/tokens.ts';
import type { Show } from '../syntax/tree.ts';
import { sameName } from '../translate/context.ts';
import type { StoredView, Table } from './catalog.ts';
import { columnRow, columnsOf, indexRows, statusRow } from './descriptions.ts';
import { INFORMATION } from './information-schema.ts';
import { INFORMATION_SCHEMA, type Run } from './run.ts';
import { collationOf, tableText } from './table-text.ts';

const STATUS = `Name, Engine, #Version, Row_format, #Rows, #Avg_row_length, #Data_length, #Max_data_length, #Index_length,
  #Data_free, #Auto_increment, Create_time, Update_time, Check_time, Collation, #Checksum, Create_options, Comment`;
const INDEX = `Table, #Non_unique, Key_name, #Seq_in_index, Column_name, Collation, #Cardinality, #Sub_part, Packed, Null,
  Index_type, Comment, Index_comment, Visible, Expression`;
const BRIEF = [0, 1, 3, 4, 5, 6];

function showRelation(run: Run, { what, full }: Show, relation: Table | StoredView): Listing {
  if (what === 'INDEX') return listing(INDEX, relation.kind === 'table' ? indexRows(relation) : []);
  if (what === 'COLUMNS') {
    const rows = columnsOf(run, relation).map((column) => columnRow(run, relation, column));
    if (full) return listing('Field, Type, Collation, Null, Key, Default, Extra, Privileges, Comment', rows);
    return listing(
      'Field, Type, Null, Key, Default, Extra',
      rows.map((row) => BRIEF.map((at) => row[at])),
    );
  }
  if (relation.kind === 'table') return listing('Table, Create Table', [[relation.name, tableText(run, relation)]]);
  const columns = relation.columns ? ` (${relation.columns.map(quoteName)})` : '';
  const text = `CREATE ALGORITHM=UNDEFINED SQL SECURITY INVOKER VIEW ${quoteName(relation.name)}${columns} AS ${relation.query.text}`;
  return listing('View, Create View, character_set_client, collation_connection', [
    [relation.name, text, 'utf8mb4', collationOf()],
  ]);
}

export function catalogListing(run: Run, show: Show): Listing {
  const { what, table, like, full } = show;
  const { catalog } = run;
  const suffix = like === undefined ? '' : ` (${like})`;
  if (table)
    return showRelation(run, show, run.relation({ name: table.name, database: show.database ?? table.database }));
  if (what === 'DATABASES') {
    const names = [INFORMATION_SCHEMA, ...catalog.databases().map(({ name }) => run.shown(name))];
    return listing(
      [`Database${suffix}`],
      names.sort().map((name) => [name]),
    );
  }
  const tablesHeading = (database: string): string[] => [
    `Tables_in_${database}${suffix}`,
    ...(full ? ['Table_type'] : []),
  ];
  if (what === 'TABLES' && sameName(run.databaseOf(show.database), INFORMATION_SCHEMA)) {
    return listing(
      tablesHeading(INFORMATION_SCHEMA),
      [...INFORMATION.keys()].sort().map((name) => [name, 'SYSTEM VIEW']),
    );
  }
  const database = run.existingDatabase(show.database);
  const [shown, relations] = [run.shown(database), catalog.relations(database)];
  if (what === 'TABLES')
    return listing(
      tablesHeading(shown),
      relations.map(({ name, kind }) => [name, kind === 'view' ? 'VIEW' : 'BASE TABLE']),
    );
  if (what === 'TABLE STATUS')
    return listing(
      STATUS,
      relations.map((relation) => statusRow(run, relation)),
    );
  if (what !== 'CREATE DATABASE') unsupported(`this form of SHOW ${what}`);
  const options = `/*!40100 DEFAULT CHARACTER SET utf8mb4 COLLATE ${collationOf(catalog.database(database)?.collation)} */`;
  return listing('Database, Create Database', [
    [shown, `CREATE DATABASE ${full ? '/*!32312 IF NOT EXISTS*/ ' : ''}${quoteName(shown)} ${options}`],
  ]);
}
