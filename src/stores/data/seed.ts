// What `data` comes to, in a form that favours no one store.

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

export type Seed = readonly (SeedTable | SeedScript | SeedKey)[];

/** Tells the operator of a reading that they might not expect. */
export type Note = (message: string) => void;
