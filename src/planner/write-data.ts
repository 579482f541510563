// Has the model write a store's data, once.
import { z } from 'zod';
import { RunError } from '../base/errors.ts';
import type { Fields } from '../base/json.ts';
import { parse } from '../kit/parse.ts';
import { ModelError } from '../model/backend.ts';
import type { Model } from '../model/model.ts';
import { objectShape, type Shape, STRING, unionShape } from '../model/shape.ts';
import { readDate } from '../stores/data/dates.ts';
import { type TableOutline, tablesInScript } from '../stores/data/script-tables.ts';
import type { ColumnType, Seed, SeedColumn } from '../stores/data/seed.ts';
import { countOf } from './data-hints.ts';
import { draft, type PlannerOptions } from './drafting.ts';
import { isMentioned, listed, lostLiterals } from './grounding.ts';
import type { Lesson } from './lesson.ts';

const DEFAULT_ROWS = 5;
const MAX_ROWS = 100;
const MAX_TABLES = 12;
const MAX_KEYS = 32;
/** The cells in one reply, which has to fit the model's output limit. */
const CELLS_A_CALL = 60;
const NUMBER: Shape = { kind: 'number' };
const SHAPES: Partial<Record<ColumnType, Shape>> = {
  integer: { kind: 'integer' },
  bigint: { kind: 'integer' },
  decimal: NUMBER,
  double: NUMBER,
  boolean: { kind: 'boolean' },
};
const FORMS: Partial<Record<ColumnType, [hint: string, fits: (text: string) => boolean]>> = {
  date: ['YYYY-MM-DD', (text) => text.length === 10 && readDate(text, 'day first') === text],
  datetime: ['YYYY-MM-DD HH:MM:SS', (text) => readDate(text, 'day first') === text],
  time: ['HH:MM:SS', (text) => readDate(`2000-01-01 ${text}`, 'day first')?.endsWith(` ${text}`) === true],
};

const identifier = z.string().regex(/^[\p{L}_][\p{L}\p{N}_]{0,62}$/u, 'must be a plain name');
const tablesSchema = z.object({
  tables: z.array(z.object({ name: identifier, columns: z.array(identifier).min(1) })).min(1),
});
const rowsSchema = z.object({
  rows: z.array(z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.null()]))).min(1),
});
const keysSchema = z.object({ keys: z.array(z.object({ key: z.string().min(1), value: z.string() })).min(1) });

const TABLES_LESSON: Lesson = {
  system: ['List the database tables that the request needs, with their column names, as JSON. Write no rows.'],
  shape: objectShape({
    tables: {
      kind: 'array',
      min: 1,
      max: MAX_TABLES,
      items: objectShape({ name: STRING, columns: { kind: 'array', items: STRING, min: 1, max: 16 } }),
    },
  }),
  examples: [
    {
      sentence: 'a database with three wands',
      plan: { tables: [{ name: 'wands', columns: ['id', 'name', 'length_cm'] }] },
    },
    {
      sentence: 'it has a table alpha (beta, gamma)',
      plan: { tables: [{ name: 'alpha', columns: ['beta', 'gamma'] }] },
    },
  ],
};

function outlinesOf(seed: Seed): TableOutline[] {
  const outlines = new Map<string, TableOutline>();
  for (const item of seed) {
    const found = item.kind === 'script' ? tablesInScript(item.text) : [];
    if (item.kind === 'table') found.push({ name: item.name, columns: item.columns, hasRows: item.rows.length > 0 });
    for (const table of found) {
      const earlier = outlines.get(table.name.toLowerCase());
      outlines.set(table.name.toLowerCase(), {
        ...(earlier ?? table),
        hasRows: table.hasRows || Boolean(earlier?.hasRows),
      });
    }
  }
  return [...outlines.values()];
}

/** A table's name as a sentence may have it: singular or plural, and with spaces. */
function nounOf({ name }: TableOutline): string {
  return `${name.replace(/(?:ies|e?s|y|e)$/i, '').replace(/[^\p{L}\p{N}]/gu, '.')}(?:ies|e?s|y|e)?`;
}

function shapeFor({ type, choices }: SeedColumn): Shape {
  if (choices) return { kind: 'enum', values: choices };
  return type ? (SHAPES[type] ?? STRING) : unionShape([STRING, NUMBER]);
}

function checkRows(rows: readonly Fields[], columns: readonly SeedColumn[]): void {
  for (const { name, type, size, unique, primaryKey } of columns) {
    const values = rows.map((row) => String(row[name]));
    const [hint, fits] = (type && FORMS[type]) || [];
    if (fits && !values.every(fits)) throw new Error(`${name} must be written as ${hint}`);
    if (type === 'text' && size && values.some((text) => text.length > size))
      throw new Error(`${name} is over ${size} characters`);
    if ((unique || primaryKey) && new Set(values).size < values.length)
      throw new Error(`two rows have the same ${name}`);
  }
}

/** Code fills in what a model gets wrong: keys, and references to the other tables' first rows. */
function filledByCode(
  { name, type }: SeedColumn,
  hasRows: boolean,
  parents: number,
): ((row: number) => unknown) | undefined {
  if (type === 'uuid') return () => crypto.randomUUID();
  if (type === 'json') return () => ({});
  if (type && type !== 'integer' && type !== 'bigint') return undefined;
  if (/^id$/i.test(name) && !hasRows) return (row) => row + 1;
  return /_id$/i.test(name) && parents > 0 ? (row) => (row % parents) + 1 : undefined;
}

async function writeRows(
  model: Model,
  table: TableOutline,
  sentence: string,
  { count, parents }: { count: number | undefined; parents: number },
  options: PlannerOptions,
): Promise<Fields[]> {
  const given = table.columns.filter(({ counts }) => !counts);
  const makers = given.map((column) =>
    column.unique && /_id$/i.test(column.name) ? undefined : filledByCode(column, table.hasRows, parents),
  );
  const asked = given.filter((_, at) => !makers[at]);
  const total = count ?? DEFAULT_ROWS;
  const described = asked.map(({ name, type }) => `${name}${type && FORMS[type] ? ` (${FORMS[type][0]})` : ''}`);
  const rows: Fields[] = asked.length === 0 ? Array.from({ length: total }, () => ({})) : [];
  while (rows.length < total) {
    const size = Math.min(total - rows.length, Math.max(1, Math.floor(CELLS_A_CALL / asked.length)));
    const items = objectShape(Object.fromEntries(asked.map((column) => [column.name, shapeFor(column)])));
    const lesson = {
      system: [
        'Write realistic rows for a database table, as JSON. Each row is different. Where the request gives values, use exactly those.',
      ],
      shape: objectShape({ rows: { kind: 'array', items, min: count ? size : 1, max: size } }),
      examples: [],
    };
    const used =
      rows.length > 0
        ? `\nAlready there: ${rows
            .slice(-20)
            .map((row) => Object.values(row)[0])
            .join(', ')}`
        : '';
    const request = `Request: ${sentence}\nWrite ${count ? size : 'the'} rows of the table ${table.name}: ${described.join(', ')}${used}`;
    const accept = (reply: unknown): Fields[] => {
      const written = parse(rowsSchema, reply).rows.slice(0, size);
      const kept = written.map((row) => Object.fromEntries(asked.map(({ name }) => [name, row[name] ?? null])));
      checkRows([...rows, ...kept], asked);
      return kept;
    };
    rows.push(...(await draft(model, lesson, request, accept, options)));
    if (!count) break;
  }
  return rows.map((row, at) =>
    Object.fromEntries(given.map(({ name }, column) => [name, makers[column]?.(at) ?? row[name]])),
  );
}

async function designTables(model: Model, sentence: string, options: PlannerOptions): Promise<TableOutline[]> {
  const accept = (reply: unknown): z.output<typeof tablesSchema>['tables'] => {
    const own = parse(tablesSchema, reply).tables.filter(
      ({ name }) => !/^(?:alpha|wands)$/.test(name) || isMentioned(sentence, name.slice(0, -1)),
    );
    if (own.length === 0) throw new Error('its tables are from the examples, and not from the request');
    return own;
  };
  const tables = await draft(model, TABLES_LESSON, sentence, accept, options);
  return [...new Map(tables.map((table) => [table.name.toLowerCase(), table])).values()].map(({ name, columns }) => ({
    name,
    columns: [...new Set(columns.map((column) => column.toLowerCase()))].map((column) => ({
      name: column,
      counts: column === 'id',
    })),
    hasRows: false,
  }));
}

async function writeTables(
  model: Model,
  seed: Seed,
  sentence: string,
  options: PlannerOptions,
): Promise<Fields | undefined> {
  const known = outlinesOf(seed);
  const named = known.filter((table) => new RegExp(String.raw`\b${nounOf(table)}\b`, 'iu').test(sentence));
  const asksForOther =
    named.length === 0 &&
    (/\btable\b/i.test(sentence) || countOf(sentence, '(?!rows|records)[a-z]+s(?![\\w\\s]*\\b(?:rows|records))'));
  const isNew = known.length === 0 || asksForOther;
  const all = isNew
    ? await designTables(model, sentence, options)
    : named.length > 0
      ? named
      : known.filter(({ hasRows }) => !hasRows);
  if (all.length > MAX_TABLES) options.log.warn(`Rows are written for the first ${MAX_TABLES} tables only.`);
  const wanted = all.slice(0, MAX_TABLES).map((table) => ({
    table,
    count: countOf(sentence, nounOf(table)) ?? countOf(sentence, all.length > 1 ? 'rows|records' : '[a-z]+'),
  }));
  const tables: Fields[] = [];
  for (const { table, count } of wanted) {
    if (count && count > MAX_ROWS)
      options.log.warn(`The model writes ${MAX_ROWS} rows of ${table.name} at most. Use a file for more.`);
    const isEmpty = /\b(?:empty|no rows)\b/i.test(sentence);
    if (!isEmpty) options.log.info(`Writing rows for ${table.name}…`);
    const parents = Math.min(DEFAULT_ROWS, ...tables.map(({ rows }) => (rows as Fields[]).length));
    const amount = { count: count && Math.min(count, MAX_ROWS), parents: tables.length > 0 ? parents : 0 };
    const rows = isEmpty ? [] : await writeRows(model, table, sentence, amount, options);
    tables.push({ name: table.name, ...(isNew && { columns: table.columns.map(({ name }) => name) }), rows });
  }
  return tables.length > 0 ? { tables } : undefined;
}

async function writeKeys(model: Model, sentence: string, options: PlannerOptions): Promise<Fields> {
  const count = countOf(sentence, '[a-z]+s');
  if (count && count > MAX_KEYS) options.log.warn(`The model writes ${MAX_KEYS} keys at most. Use a file for more.`);
  const exact = count && Math.min(count, MAX_KEYS);
  const lesson = {
    system: ['Write the keys and values that the request asks for, as JSON. Where it gives values, use exactly those.'],
    shape: objectShape({
      keys: {
        kind: 'array',
        items: objectShape({ key: STRING, value: STRING }),
        min: exact ?? 1,
        max: exact ?? MAX_KEYS,
      },
    }),
    examples: [{ sentence: 'the key alpha holds beta', plan: { keys: [{ key: 'alpha', value: 'beta' }] } }],
  };
  const accept = (reply: unknown): Fields => {
    const keys = Object.fromEntries(parse(keysSchema, reply).keys.map(({ key, value }) => [key, value]));
    if ('alpha' in keys && !isMentioned(sentence, 'alpha')) throw new Error('"alpha" is from an example');
    const lost = lostLiterals(sentence, keys).filter((literal) => literal !== String(count));
    if (lost.length > 0) throw new Error(`it leaves out ${listed(lost)}`);
    return keys;
  };
  return draft(model, lesson, sentence, accept, options);
}

/** Inline `data` for what `sentence` asks, or undefined when every table of `seed` has its rows. */
export async function writeData(
  useModel: () => Promise<Model>,
  holds: 'tables' | 'keys',
  seed: Seed,
  sentence: string,
  options: PlannerOptions,
): Promise<Fields | undefined> {
  const known = outlinesOf(seed);
  const asksForMore = /\b(?:invent|make up|generate|add|more)\b/i.test(sentence);
  if (seed.length > 0 && !asksForMore && known.every(({ hasRows }) => hasRows)) return undefined;
  try {
    const model = await useModel();
    return await (holds === 'keys' ? writeKeys(model, sentence, options) : writeTables(model, seed, sentence, options));
  } catch (error) {
    if (!(error instanceof ModelError) || error.failure !== 'bad_action') throw error;
    throw new RunError(`The model wrote no usable data. ${error.message}. Use a stronger model, or a data file.`);
  }
}
