// Tables as JSON and YAML write them: schemas, rows, or both.
import { RunError } from '../../base/errors.ts';
import { type Fields, isFields, own } from '../../base/json.ts';
import { checkTableSize, STORE_LIMITS } from '../files/table-size.ts';
import { cellOf, readColumns, sameName, widened, withCountingId } from './columns.ts';
import { readDate } from './dates.ts';
import { numberType } from './numbers.ts';
import type { Note, SeedColumn, SeedTable } from './seed.ts';

/** What exports call the list that they wrap. */
const WRAPPERS = /^(?:data|rows|items|results|records)$/i;
const DEFINITION = new Set(['name', 'table', 'columns', 'fields', 'rows', 'data', 'primary_key', 'primaryKey']);
const REMARKS = new Set(['database', 'description', 'comment', 'version', '$schema']);

export interface Origin {
  source: string;
  /** The name for a table that has none: its file's. */
  stem?: string;
  note: Note;
}

function typeOfValues(name: string, values: readonly unknown[]): Omit<SeedColumn, 'name'> {
  const given = values.filter((value) => value !== null && value !== undefined);
  const all = (type: string): boolean => given.every((value) => typeof value === type);
  if (given.length === 0) return {};
  const areIds = (digits: RegExp): boolean =>
    sameName(name, 'id') && given.every((value) => digits.test(cellOf(value) ?? ''));
  if (areIds(/^[1-9]\d{0,8}$/)) return { type: 'integer' };
  if (areIds(/^(?:[1-9]\d{0,17}|[1-8]\d{18})$/)) return { type: 'bigint' };
  if (all('boolean')) return { type: 'boolean' };
  if (all('object')) return { type: 'json' };
  // JSON does not keep 2.50, so two places in every value tell nothing.
  if (all('number')) return (given.every(Number.isSafeInteger) && numberType(given.map(String))) || { type: 'double' };
  if (!given.every((value) => typeof value === 'string' && readDate(value, 'day first') === value))
    return { type: 'text' };
  const timed = given.filter((value) => String(value).includes(':')).length;
  return { type: timed === 0 ? 'date' : timed === given.length ? 'datetime' : 'text' };
}

function rowsOf(written: unknown, columns: SeedColumn[], isOpen: boolean, where: string): unknown[][] {
  if (!Array.isArray(written)) throw new RunError(`${where}: "rows" must be a list.`);
  const places = new Map(columns.map(({ name }, index) => [name.toLowerCase(), index]));
  const rows = written.map((row: unknown, index) => {
    const which = `${where}, row ${index + 1}`;
    if (Array.isArray(row) && row.length === columns.length) return row;
    if (Array.isArray(row)) throw new RunError(`${which}: it has ${row.length} values for ${columns.length} columns.`);
    if (!isFields(row)) throw new RunError(`${which}: it must be an object, such as {"name": "Ada"}.`);
    const cells: unknown[] = [];
    for (const [name, value] of Object.entries(row)) {
      const key = name.toLowerCase();
      if (!places.has(key) && !isOpen) throw new RunError(`${which}: there is no column ${name}.`);
      if (!places.has(key)) places.set(key, columns.push({ name }) - 1);
      const at = Number(places.get(key));
      if (at in cells) throw new RunError(`${which}: ${name} is given twice, in different cases.`);
      cells[at] = value;
    }
    checkTableSize(written.length, columns.length, where, STORE_LIMITS);
    return cells;
  });
  return rows;
}

function tableOf(name: string, written: Fields, { source, note }: Origin): SeedTable | undefined {
  const where = `${source}, table ${name}`;
  const declared = written.columns ?? written.fields;
  const columns = declared === undefined ? [] : readColumns(declared, where, note);
  const values = rowsOf(written.rows ?? written.data ?? [], columns, declared === undefined, where);
  for (const field of Object.keys(written)) {
    if (!DEFINITION.has(field) && !REMARKS.has(field)) note(`${where}: "${field}" is not used.`);
  }
  for (const key of [written.primary_key ?? written.primaryKey ?? []].flat().map(cellOf)) {
    const column = columns.find((one) => sameName(one.name, String(key)));
    if (!column) throw new RunError(`${where}: the primary key ${key} is not a column.`);
    column.primaryKey = true;
  }
  if (columns.length === 0) return void note(`${where} has neither columns nor rows, so it is left out.`);
  const typed = columns.map((column, at) =>
    column.type
      ? column
      : widened({
          ...column,
          ...typeOfValues(
            column.name,
            values.map((row) => row[at]),
          ),
        }),
  );
  const rows = values.map((row) =>
    typed.map((column, at) => (row[at] === undefined ? (column.default ?? null) : cellOf(row[at]))),
  );
  return { kind: 'table', source, name, columns: withCountingId(typed, rows), rows };
}

function isDefinition(value: unknown): boolean {
  const isList = (field: unknown): boolean => typeof field === 'object' && field !== null;
  return isFields(value) && (isList(value.columns) || Array.isArray(value.fields) || Array.isArray(value.rows));
}

function nameIn(definition: Fields): string | undefined {
  const name = definition.name ?? definition.table;
  return typeof name === 'string' ? name : undefined;
}

/** What may stand for a table where its name is known. */
function definitionOf(value: unknown): Fields {
  if (!Array.isArray(value)) return isDefinition(value) ? (value as Fields) : { columns: value };
  if (value.length > 0 && value.every((item) => typeof item === 'string')) return { columns: value };
  return Array.isArray(value[0]) ? { columns: value[0], rows: value.slice(1) } : { rows: value };
}

function areDefinitions(value: unknown): value is Fields[] {
  return Array.isArray(value) && value.some(isDefinition) && value.every(isFields);
}

function namedDefinitions(value: unknown, origin: Origin): [string | undefined, Fields][] {
  const { source, stem, note } = origin;
  if (areDefinitions(value)) return value.map((definition) => [nameIn(definition), definition]);
  if (Array.isArray(value)) return [[stem, definitionOf(value)]];
  if (!isFields(value)) throw new RunError(`${source} holds neither tables nor rows.`);
  if (isDefinition(value)) return [[nameIn(value) ?? stem, value]];
  const isSchema = areDefinitions(value.tables) || isFields(value.tables);
  const entries = Object.entries(value).filter(([key]) => !(REMARKS.has(key) && typeof value[key] !== 'object'));
  const lists = entries.filter(([, item]) => Array.isArray(item));
  const wrapper = stem && lists.length === 1 && lists.find(([key]) => WRAPPERS.test(key))?.[0];
  return entries.flatMap(([key, item]): [string | undefined, Fields][] => {
    if (isSchema && key === 'tables') return namedDefinitions(item, { ...origin, stem: undefined });
    if (key === wrapper) return [[stem, definitionOf(item)]];
    if (typeof item === 'object' && item !== null && !isSchema && !wrapper) return [[key, definitionOf(item)]];
    if (!(isSchema && key === 'name')) note(`${source}: "${key}" is not a table, so it is left out.`);
    return [];
  });
}

export function tablesOfValue(value: unknown, origin: Origin): SeedTable[] {
  const fields = isFields(value) ? value : {};
  if (Array.isArray(fields.databases)) return fields.databases.flatMap((one) => tablesOfValue(one, origin));
  const written = own(fields, 'database') ?? (fields.tables && fields.name);
  const database = typeof written === 'string' ? written : undefined;
  const tables = namedDefinitions(value, origin).flatMap(([name, definition]) => {
    if (!name) throw new RunError(`${origin.source}: a table has no name. Write {"name": ..., "columns": [...]}.`);
    return tableOf(name, definition, origin) ?? [];
  });
  if (tables.length === 0) throw new RunError(`${origin.source} holds no table.`);
  return tables.map((table) => ({ ...table, database }));
}
