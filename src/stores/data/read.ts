// Turns an instance's `data` into a seed. The files are only ever read.
import { readdir, stat } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { FieldError, RunError } from '../../base/errors.ts';
import { isFields, nestsDeeperThan } from '../../base/json.ts';
import type { StoreKind } from '../store.ts';
import { sameName } from './columns.ts';
import { type DataFile, readDataFile } from './data-file.ts';
import { keysOfText, keysOfValue } from './keys.ts';
import { tablesInScript } from './script-tables.ts';
import type { Note, Seed, SeedColumn, SeedTable } from './seed.ts';
import { tableOfText } from './text-table.ts';
import { type Origin, tablesOfValue } from './value-tables.ts';

const MAX_FILES = 1000;
const MAX_DEPTH = 64;
const MAX_COLUMNS = 1000;
const DATA_FILE = /\.(?:sql|json[cl]?|ndjson|ya?ml|[ct]sv|redis)(?:\.gz)?$/i;

type Item = Seed[number];
type Content = DataFile & { origin: Origin };

/** `staff list.csv` is the table staff_list, which needs no quotes. */
function stemOf(name: string): string {
  const stem = basename(name).replace(/(?<=.)\.\w+(?:\.gz)?$/i, '');
  return stem
    .normalize()
    .replace(/[^\p{L}\p{N}_]+/gu, '_')
    .replace(/(?<=.)_$/, '');
}

async function filesAt(name: string, root: string, note: Note): Promise<string[]> {
  const path = resolve(root, name);
  if (!(await stat(path).catch(() => undefined))?.isDirectory()) return [name];
  // Office keeps a lock file beside an open one.
  const all = (await readdir(path)).filter((file) => !/^(?:\.|~\$)/.test(file));
  const files = all.filter((file) => DATA_FILE.test(file)).sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  if (files.length === 0) throw new RunError(`${name} holds no SQL, CSV, TSV, JSON or YAML file.`);
  if (files.length > MAX_FILES) throw new RunError(`${name} holds over ${MAX_FILES} data files.`);
  const others = all.filter((file) => !DATA_FILE.test(file));
  if (others.length > 0) note(`${name}: not read: ${others.slice(0, 5).join(', ')}${others.length > 5 ? ', …' : ''}.`);
  const rank = (file: string): number => (/schema/i.test(file) ? 0 : /\.sql/i.test(file) ? 1 : 2);
  return files.sort((a, b) => rank(a) - rank(b)).map((file) => join(name, file));
}

async function contentsOf(entry: unknown, holds: StoreKind['holds'], root: string, note: Note): Promise<Content[]> {
  if (isFields(entry)) {
    const origin = { source: 'data', note };
    const isSql = holds === 'tables' && typeof entry.sql === 'string' && Object.keys(entry).length === 1;
    return [isSql ? { script: String(entry.sql), isSql, origin } : { value: entry, origin }];
  }
  if (typeof entry !== 'string' || entry === '') throw new RunError('must be a path, an object, or a list of these');
  const contents: Content[] = [];
  for (const source of await filesAt(entry, root, note)) {
    const file = await readDataFile(resolve(root, source), source, holds === 'keys');
    contents.push({ ...file, origin: { source, stem: stemOf(source), note } });
  }
  return contents;
}

function checkColumns({ source, name, columns }: SeedTable): void {
  if (columns.length > MAX_COLUMNS) throw new RunError(`${source}: ${name} has over ${MAX_COLUMNS} columns.`);
  const twice = columns.find((column, at) => columns.slice(0, at).some((other) => sameName(other.name, column.name)));
  if (twice) throw new RunError(`${source}: ${name} has two columns named ${twice.name}. Rename one.`);
}

/** Rows for a table that an earlier schema declared go to its database, and give types to its bare columns. */
function joined(table: SeedTable, earlier: SeedTable | undefined): SeedTable {
  checkColumns(table);
  if (!earlier || (table.database && table.database !== earlier.database)) return table;
  const columns = table.columns.map((column) => {
    const declared = earlier.columns.find(({ name }) => sameName(name, column.name));
    if (!declared)
      throw new RunError(`${table.source}: ${earlier.source} gives ${table.name} no column ${column.name}.`);
    if (!declared.type) Object.assign(declared, { type: column.type, size: column.size, scale: column.scale });
    return { ...column, name: declared.name };
  });
  return { ...table, name: earlier.name, database: earlier.database, columns };
}

function itemsOf(content: Content, holds: StoreKind['holds'], before: readonly Item[]): Item[] {
  const { origin } = content;
  const { source, note, stem = '' } = origin;
  if ('script' in content) {
    if (content.isSql && holds === 'keys') throw new RunError(`${source} is SQL, and this server holds keys.`);
    return [{ kind: 'script', source, text: content.script }];
  }
  if ('value' in content && nestsDeeperThan(content.value, MAX_DEPTH)) {
    throw new RunError(`${source} nests more than ${MAX_DEPTH} deep.`);
  }
  if (holds === 'keys')
    return 'table' in content ? keysOfText(content.table, origin) : keysOfValue(content.value, origin);
  const earlier = (name: string): SeedTable | undefined =>
    before.find((item): item is SeedTable => item.kind === 'table' && sameName(item.name, name));
  const declared = (): SeedColumn[] | undefined =>
    before
      .flatMap((item) => (item.kind === 'script' ? tablesInScript(item.text) : []))
      .find(({ name }) => sameName(name, stem))?.columns ?? earlier(stem)?.columns;
  const tables: SeedTable[] =
    'table' in content
      ? [{ kind: 'table', source, name: stem, ...tableOfText(content.table, source, note, declared()) }]
      : tablesOfValue(content.value, origin);
  return tables.map((table) => joined(table, earlier(table.name)));
}

/** Rejects with a FieldError that names the file, and the line where there is one. */
export async function readData(data: unknown, holds: StoreKind['holds'], root: string, note: Note): Promise<Seed> {
  if (typeof holds !== 'string') return (await import('./records.ts')).readRecords(data, holds, root, note);
  let seed: Item[] = [];
  try {
    for (const entry of [data].flat()) {
      if (holds === 'files') seed = seed.concat(await (await import('./file-tree.ts')).readFiles(entry, root, note));
      else if (holds === 'mail') seed = seed.concat(await (await import('./mail.ts')).readMail(entry, root, note));
      else {
        for (const content of await contentsOf(entry, holds, root, note))
          seed = seed.concat(itemsOf(content, holds, seed));
      }
    }
  } catch (error) {
    throw error instanceof RunError ? new FieldError([], error.message) : error;
  }
  return seed;
}
