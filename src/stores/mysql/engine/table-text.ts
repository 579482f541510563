// Definitions as MySQL 8 spells them, since ORMs parse SHOW CREATE TABLE.
import { quoteName } from '../syntax/tokens.ts';
import type { ColumnDefinition, DataType, ForeignKey, Index } from '../syntax/tree.ts';
import { toText } from '../values/convert.ts';
import { fit } from '../values/fit.ts';
import { typeOf } from '../values/types.ts';
import { COLLATION } from '../variables.ts';
import type { Named, Table } from './catalog.ts';
import type { Run } from './run.ts';

const NOW = /^(NOW|CURRENT_TIMESTAMP|LOCALTIME(STAMP)?)$/;

const quoteText = (text: string): string =>
  `'${text.replaceAll('\\', '\\\\').replaceAll("'", "''").replaceAll('\n', '\\n').replaceAll('\0', '\\0')}'`;
const nameList = (names: string[]): string => `(${names.map(quoteName).join(', ')})`;
const now = ({ size }: DataType): string => `CURRENT_TIMESTAMP${size ? `(${size})` : ''}`;

/** All text is utf8mb4, whatever a collation says. */
export const collationOf = (name: string = COLLATION): string =>
  name
    .replace(/^(?!utf8mb4)[^_]+_(.*_)?(?=[^_]+$)/, (_, middle) => (middle ? 'utf8mb4_general_' : 'utf8mb4_'))
    .replace('general_cs', 'bin');

export function typeText({ name, size, scale, unsigned, zerofill, choices }: DataType): string {
  if (name === 'any') return 'text';
  if (choices) return `${name}(${choices.map(quoteText).join(',')})`;
  let sizes = /char|binary|bit/.test(name) ? [size ?? 1] : /time/.test(name) && size ? [size] : [];
  if (name === 'decimal' || scale !== undefined) sizes = [size ?? 10, scale ?? 0];
  if (size && (zerofill || (name === 'tinyint' && size === 1))) sizes = [size];
  return `${name}${sizes.length > 0 ? `(${sizes})` : ''}${unsigned ? ' unsigned' : ''}${zerofill ? ' zerofill' : ''}`;
}

/** A default as DESCRIBE shows it, and as a definition does. */
export function defaultText(
  run: Run,
  column: ColumnDefinition,
): { shown: string; sql: string; computed?: boolean } | undefined {
  if (!column.default || column.default.tree.kind === 'null') return undefined;
  const { tree, text } = column.default;
  if (tree.kind === 'call' && NOW.test(tree.name) && /time/.test(column.type.name))
    return { shown: now(column.type), sql: now(column.type), computed: true };
  const isLiteral = ['string', 'number', 'hex'].includes(tree.kind) || /^(true|false|(_\w+|n)\s*'.*')$/is.test(text);
  if (!isLiteral)
    return { shown: text.replace(/^\((.*)\)$/s, '$1'), sql: text[0] === '(' ? text : `(${text})`, computed: true };
  const { value, type } = run.evaluate(tree);
  const stored = fit(value ?? '', type, column, { row: 1, complain: () => {} });
  if (column.type.name === 'bit') return { shown: `b'${stored.toString(2)}'`, sql: `b'${stored.toString(2)}'` };
  const shown = toText(stored, typeOf(column.type));
  return { shown, sql: tree.kind === 'hex' ? `0x${tree.text}` : quoteText(shown) };
}

export function extraText(run: Run, column: ColumnDefinition): string {
  const extras = [
    column.counts && 'auto_increment',
    column.generated && 'STORED GENERATED',
    defaultText(run, column)?.computed && 'DEFAULT_GENERATED',
    column.updatesToNow && `on update ${now(column.type)}`,
  ];
  return extras.filter(Boolean).join(' ');
}

function columnText(run: Run, table: Table, column: ColumnDefinition): string {
  const { type, notNull, generated, counts, comment } = column;
  const isNullable = !notNull && !generated && !/text|blob|any/.test(type.name);
  const usual = defaultText(run, column)?.sql ?? (isNullable && 'NULL');
  const parts = [
    quoteName(column.name),
    typeText(type),
    typeOf(type).kind === 'text' &&
      collationOf(type.collation) !== collationOf(table.collation) &&
      `COLLATE ${collationOf(type.collation)}`,
    generated && `GENERATED ALWAYS AS (${generated.text}) STORED`,
    notNull ? 'NOT NULL' : type.name === 'timestamp' && 'NULL',
    usual && `DEFAULT ${usual}`,
    column.updatesToNow && `ON UPDATE ${now(type)}`,
    counts && 'AUTO_INCREMENT',
    comment && `COMMENT ${quoteText(comment)}`,
  ];
  return parts.filter(Boolean).join(' ');
}

function indexText({ type, name, parts }: Named<Index>): string {
  const list = parts.map(
    ({ column, length, descending }) =>
      `${quoteName(column)}${length ? `(${length})` : ''}${descending ? ' DESC' : ''}`,
  );
  return `${type === 'KEY' ? '' : `${type} `}KEY ${type === 'PRIMARY' ? '' : `${quoteName(name)} `}(${list})`;
}

export function foreignKeyText(
  table: Table,
  { name, columns, parent, parentColumns, onDelete, onUpdate }: Named<ForeignKey>,
): string {
  const target = `${parent.database === table.database ? '' : `${quoteName(parent.database ?? '')}.`}${quoteName(parent.name)}`;
  const action = (event: string, what?: string): string => (what && what !== 'NO ACTION' ? ` ON ${event} ${what}` : '');
  return `CONSTRAINT ${quoteName(name)} FOREIGN KEY ${nameList(columns)} REFERENCES ${target} ${nameList(parentColumns)}${action('DELETE', onDelete)}${action('UPDATE', onUpdate)}`;
}

export function tableText(run: Run, table: Table): string {
  const lines = [
    ...table.columns.map((column) => columnText(run, table, column)),
    ...table.indexes.map(indexText),
    ...table.foreignKeys.map((key) => foreignKeyText(table, key)),
    ...table.checks.map(
      ({ name, condition }) =>
        `CONSTRAINT ${quoteName(name)} CHECK ((${condition.text.replace(/^\(([^()]*)\)$/, '$1')}))`,
    ),
  ];
  const counter = run.catalog.counter(table);
  const options = [
    'ENGINE=InnoDB',
    counter > 1n && table.columns.some(({ counts }) => counts) && `AUTO_INCREMENT=${counter}`,
    `DEFAULT CHARSET=utf8mb4 COLLATE=${collationOf(table.collation)}`,
    table.comment && `COMMENT=${quoteText(table.comment)}`,
  ];
  return `CREATE TABLE ${quoteName(table.name)} (\n  ${lines.join(',\n  ')}\n) ${options.filter(Boolean).join(' ')}`;
}
