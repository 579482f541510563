// What `data` comes to, in a form that favours no one store.
import { plural } from '../../base/text.ts';
import type { SeedMail } from './mail.ts';

export type ColumnType =
  | 'integer'
  | 'bigint'
  | 'decimal'
  | 'double'
  | 'boolean'
  | 'date'
  | 'time'
  | 'datetime'
  | 'text'
  | 'json'
  | 'uuid'
  | 'blob';

export interface SeedColumn {
  name: string;
  /** Absent for a bare name with no values to tell from. */
  type?: ColumnType;
  /** The most characters of a text, or digits of a decimal. */
  size?: number;
  /** A decimal's digits after the point. */
  scale?: number;
  /** The only values that a text may have. */
  choices?: string[];
  primaryKey?: boolean;
  /** It counts up by itself, past any value that was given. */
  counts?: boolean;
  notNull?: boolean;
  unique?: boolean;
  default?: Cell;
  defaultsToNow?: boolean;
}

/** Numbers have a point and no grouping, booleans are `true` and `false`, and dates and times are ISO 8601. */
export type Cell = string | null;

interface Sourced {
  /** For messages: a file's name, or `data`. */
  source: string;
  /** An invention, which is dropped if its table or key has come to exist meanwhile, or ever did. */
  onlyIfAbsent?: boolean;
}

/** Rows for a table, which is made unless it exists. Where it does, `columns` only say which cell goes where. */
export interface SeedTable extends Sourced {
  kind: 'table';
  /** Absent for the store's main database. */
  database?: string;
  name: string;
  columns: SeedColumn[];
  /** A null in a column that counts takes the next number. */
  rows: Cell[][];
}

/** Statements in the store's own language: an SQL dump, or Redis commands, one a line. */
export interface SeedScript extends Sourced {
  kind: 'script';
  text: string;
}

export type SeedValue =
  | { type: 'string'; value: string }
  | { type: 'list' | 'set'; value: string[] }
  | { type: 'hash'; value: [field: string, value: string][] }
  | { type: 'zset'; value: [member: string, score: number][] };

export type SeedKey = Sourced & SeedValue & { kind: 'key'; key: string; ttlSecs?: number };

export interface SeedFile extends Sourced {
  kind: 'file';
  path: string;
  /** Its bytes, or the host's file that has them. Absent for a folder. */
  from?: Buffer | string;
  modifiedMs?: number;
  mode?: number;
}

/** What a store's own format has read. */
export interface SeedRecords extends Sourced {
  kind: 'records';
  noun: string;
  records: readonly unknown[];
}

export type Seed = readonly (SeedTable | SeedScript | SeedKey | SeedFile | SeedMail | SeedRecords)[];

/** Tells the operator of a reading that they might not expect. */
export type Note = (message: string) => void;

const MAX_DESCRIBED = 8;

/** Such as "library.books (10 rows), dump.sql". */
export function describeSeed(seed: Seed): string {
  const counts = new Map<string, number>();
  const parts: string[] = [];
  const things = { key: 0, file: 0, message: 0 };
  for (const item of seed) {
    if (item.kind === 'key') things.key++;
    else if (item.kind === 'mail') things.message++;
    else if (item.kind === 'file') things.file += Number(item.from !== undefined);
    else if (item.kind === 'script') parts.push(item.source);
    else if (item.kind === 'records') parts.push(`${item.source} (${plural(item.records.length, item.noun)})`);
    else {
      const name = item.database ? `${item.database}.${item.name}` : item.name;
      counts.set(name, (counts.get(name) ?? 0) + item.rows.length);
    }
  }
  for (const [name, rows] of counts) parts.push(`${name} (${plural(rows, 'row')})`);
  for (const [noun, count] of Object.entries(things)) if (count > 0) parts.push(plural(count, noun));
  const more = parts.length > MAX_DESCRIBED ? `, and ${parts.length - MAX_DESCRIBED} more` : '';
  return parts.slice(0, MAX_DESCRIBED).join(', ') + more;
}
