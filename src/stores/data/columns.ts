// Columns as a schema writes them: a bare name, "cost decimal(8,2) not null", or an object.
import { RunError } from '../../base/errors.ts';
import { type Fields, isFields, own } from '../../base/json.ts';
import type { Cell, ColumnType, Note, SeedColumn } from './seed.ts';

const SPELLINGS: Record<ColumnType, string> = {
  integer: 'int|integer|smallint|tinyint|mediumint|int2|int4|serial|smallserial|year',
  bigint: 'bigint|int8|long|bigserial',
  decimal: 'decimal|numeric|money',
  double: 'double precision|double|float[48]?|real|number',
  boolean: 'bool|boolean',
  datetime: 'datetime|timestamp(?: with(?:out)? time zone|tz)?',
  date: 'date',
  time: 'time',
  text: '(?:tiny|medium|long)?text|string|str|n?varchar|character varying|character|char|enum',
  json: 'jsonb?|object|array',
  uuid: 'uuid',
  blob: '(?:tiny|medium|long)?blob|bytea|bytes|binary|varbinary',
};
const TYPES = Object.entries(SPELLINGS).map(
  ([type, words]) =>
    [type as ColumnType, new RegExp(String.raw`^(${words})\b(?:\s*\(((?:'[^']*'|[^)'])*)\))?`, 'i')] as const,
);
const NOW = /^(?:now\(\)|current_timestamp(?:\(\))?)$/i;
const TRAIT =
  /^[\s,]*(primary key|not null|null|unique|auto_?increment|unsigned|default\s+('(?:[^']|'')*'|\S+)|references\s+[\w.]+(?:\s*\(\w+\))?)/i;
/** An object's fields that set a trait, in lower case and without `_`. */
const SWITCHES: Record<string, 'primaryKey' | 'counts' | 'notNull' | 'unique'> = {
  primarykey: 'primaryKey',
  primary: 'primaryKey',
  pk: 'primaryKey',
  autoincrement: 'counts',
  notnull: 'notNull',
  required: 'notNull',
  unique: 'unique',
};
const MEASURE = /(?:^|_)(?:price|cost|amount|total|balance|salary|fee|rate|rating|score|weight)s?(?:_|$)/i;
const TYPES_BY_NAME: [RegExp, ColumnType][] = [
  [/^(?:is|has|can)_|^(?:active|enabled|verified|done|in_stock)$/, 'boolean'],
  [/(?:^|_)(?:id|age|year|count|quantity|qty|stock|pages|cents)$|^(?:num|number_of)_/, 'integer'],
  [/(?:^|_)(?:price|cost|amount|total|balance|salary|fee|rate|rating|score|weight|latitude|longitude)$/, 'decimal'],
  [/_at$|^timestamp$/, 'datetime'],
  [/(?:^|_)date$|^(?:date_of_birth|birthday|dob)$/, 'date'],
];
const REMARKS = new Set(['name', 'type', 'description', 'comment']);

type Traits = Omit<SeedColumn, 'name'>;

export function sameName(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

/** Whether a column with this name may come to hold fractions, though its first values have none. */
export function isMeasure(name: string): boolean {
  return MEASURE.test(name) && !/_(?:id|count|cents)$/i.test(name);
}

/** Whole numbers in a file do not show that a price will always be whole. */
export function widened(column: SeedColumn): SeedColumn {
  return column.type === 'integer' && isMeasure(column.name) ? { ...column, type: 'double' } : column;
}

/** For a column with neither a type nor rows. */
export function typeImpliedBy(name: string): ColumnType | undefined {
  const words = name.replace(/(?<=[a-z])(?=[A-Z])| /g, '_').toLowerCase();
  return TYPES_BY_NAME.find(([pattern]) => pattern.test(words))?.[1];
}

export function cellOf(value: unknown): Cell {
  if (value === null || value === undefined) return null;
  return typeof value === 'object' ? JSON.stringify(value) : String(value);
}

function defaultOf(value: Cell): Traits {
  return value !== null && NOW.test(value) ? { defaultsToNow: true } : { default: value };
}

function unquoted(text: string): string {
  return /^'(.*)'$/s.exec(text)?.[1]?.replaceAll("''", "'") ?? text;
}

function sizeOf(type: ColumnType, word: string, inBrackets = ''): Traits {
  if (/^enum$/i.test(word)) return inBrackets ? { choices: inBrackets.match(/'(?:[^']|'')*'/g)?.map(unquoted) } : {};
  const [size, scale = 0] = inBrackets.split(',').map(Number);
  if (!size) return /serial$/i.test(word) ? { counts: true } : {};
  if (type === 'decimal') return { size, scale };
  return type === 'text' ? { size } : {};
}

/** Undefined unless all of `written` is a type and its traits. */
export function readType(written: string, where: string, note: Note): Traits | undefined {
  const [type, pattern] = TYPES.find(([, candidate]) => candidate.test(written)) ?? [];
  const [whole = '', word = '', inBrackets] = pattern?.exec(written) ?? [];
  const traits: Traits = type ? { type, ...sizeOf(type, word, inBrackets) } : {};
  for (let rest = written.slice(whole.length); rest.trim(); ) {
    const [found, trait = '', value] = TRAIT.exec(rest) ?? [];
    if (!found) return undefined;
    rest = rest.slice(found.length);
    const name = own(SWITCHES, trait.toLowerCase().replace(/[ _]/g, ''));
    if (name) traits[name] = true;
    else if (value) Object.assign(traits, defaultOf(/^null$/i.test(value) ? null : unquoted(value)));
    else if (/^unsigned$/i.test(trait) && type === 'integer') traits.type = 'bigint';
    else if (/^references/i.test(trait)) note(`${where}: the reference is not enforced. Write SQL for a foreign key.`);
  }
  return traits;
}

function typeOrError(written: unknown, where: string, note: Note): Traits {
  if (written === undefined || written === null) return {};
  const traits = typeof written === 'string' && readType(written.trim(), where, note);
  if (traits) return traits;
  throw new RunError(
    `${where}: ${JSON.stringify(written)} is not a type. Use one of ${Object.keys(SPELLINGS).join(', ')}, or write SQL.`,
  );
}

function traitsOf(fields: Fields, where: string, note: Note): Traits {
  const traits = typeOrError(fields.type, where, note);
  for (const [field, value] of Object.entries(fields)) {
    const key = field.toLowerCase().replaceAll('_', '');
    const name = own(SWITCHES, key);
    if (name && typeof value === 'boolean') traits[name] = value;
    else if (key === 'nullable' && typeof value === 'boolean') traits.notNull = !value;
    else if (key === 'default') Object.assign(traits, defaultOf(cellOf(value)));
    else if (/^(?:length|maxlength|size|precision)$/.test(key) && Number.isInteger(value)) traits.size = Number(value);
    else if (key === 'scale' && Number.isInteger(value)) traits.scale = Number(value);
    else if (/^(?:enum|values|choices)$/.test(key) && Array.isArray(value)) {
      Object.assign(traits, { type: 'text', choices: value.map(String) });
    } else if (!REMARKS.has(key)) note(`${where}: "${field}" is not used.`);
  }
  return traits;
}

function named(name: string, traits: unknown, table: string, note: Note): SeedColumn {
  const where = `${table}, column ${name}`;
  return { name, ...(isFields(traits) ? traitsOf(traits, where, note) : typeOrError(traits, where, note)) };
}

function readColumn(written: unknown, table: string, note: Note): SeedColumn {
  if (typeof written === 'string' && written.trim()) {
    const [, name = '', joint, type = ''] = /^([^\s:]+)(\s*:\s*|\s+)(.+)$/s.exec(written.trim()) ?? [];
    if (joint?.includes(':') || /\w\(\d/.test(type)) return named(name, type, table, note);
    // "first name" and "due date" are names, and "born DATE" or "due_on date" a name and a type.
    const isPhrase = /^[a-z]+$/i.test(name) && /^(?:[Dd]ate|[Tt]ime|[Nn]umber|[Yy]ear)$/.test(type);
    const traits = joint && !isPhrase && readType(type, `${table}, column ${name}`, note);
    return traits ? { name, ...traits } : { name: written.trim() };
  }
  const [only, ...others] = isFields(written) ? Object.entries(written) : [];
  if (isFields(written) && typeof written.name === 'string') return named(written.name, written, table, note);
  if (only && others.length === 0) return named(...only, table, note);
  throw new RunError(
    `${table}: ${JSON.stringify(written)} is not a column. Write a name, or {"name": ..., "type": ...}.`,
  );
}

/** A list of columns, or a map from their names to their types. `table` is for messages. */
export function readColumns(written: unknown, table: string, note: Note): SeedColumn[] {
  if (isFields(written)) return Object.entries(written).map(([name, traits]) => named(name, traits, table, note));
  if (Array.isArray(written)) return written.map((column) => readColumn(column, table, note));
  throw new RunError(`${table}: "columns" must be a list.`);
}

/** Makes `id` the key that counts up, unless another column is the key or its values could not be one. */
export function withCountingId(columns: readonly SeedColumn[], rows: readonly (readonly Cell[])[]): SeedColumn[] {
  const at = columns.findIndex(({ name }) => sameName(name, 'id'));
  const id = columns[at];
  const isTaken = columns.some((column) => column !== id && (column.primaryKey || column.counts));
  if (!id || isTaken || id.counts === false || !/^(?:integer|bigint)$/.test(id.type ?? 'integer')) return [...columns];
  const ids = rows.map((row) => row[at]).filter((cell) => cell !== null);
  if (new Set(ids).size < ids.length) return [...columns];
  return columns.map((column) => (column === id ? { type: 'integer', ...id, primaryKey: true, counts: true } : column));
}
