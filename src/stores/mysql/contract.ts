// What the MySQL wire code and the store agree on.
import type { Store } from '../store.ts';

/** MySQL's codes for column and parameter types. */
export const TYPE = {
  TINY: 1,
  SHORT: 2,
  LONG: 3,
  FLOAT: 4,
  DOUBLE: 5,
  NULL: 6,
  TIMESTAMP: 7,
  LONGLONG: 8,
  INT24: 9,
  DATE: 10,
  TIME: 11,
  DATETIME: 12,
  YEAR: 13,
  BIT: 16,
  JSON: 245,
  NEWDECIMAL: 246,
  BLOB: 252,
  VAR_STRING: 253,
  STRING: 254,
} as const;

export const FLAG = {
  NOT_NULL: 1,
  PRIMARY_KEY: 2,
  UNIQUE_KEY: 4,
  BLOB: 16,
  UNSIGNED: 32,
  ENUM: 256,
  AUTO_INCREMENT: 512,
  SET: 2048,
} as const;

export const SERVER_VERSION = '8.0.40';
export const MAX_PACKET_BYTES: number = 16 * 1024 * 1024;

export interface Column {
  name: string;
  /** One of TYPE. Every cell of the column is a valid value of it. */
  type: number;
  /** The most bytes that a value takes as text. */
  length: number;
  decimals: number;
  flags: number;
  /** A string or blob column that holds bytes and not text. */
  binary?: boolean;
  /** Where it comes from, if from a table. */
  origin?: { database: string; table: string; column: string };
}

/** As the text protocol sends it. */
export type Cell = string | Uint8Array | null;

/** Dates and times are spelled as MySQL does. */
export type Parameter =
  | null
  | { type: 'integer' | 'decimal' | 'double' | 'text' | 'date' | 'time' | 'datetime'; value: string }
  | { type: 'blob'; value: Uint8Array };

export interface Rows {
  kind: 'rows';
  columns: Column[];
  rows: Cell[][];
}

export interface Done {
  kind: 'done';
  affectedRows: number;
  lastInsertId: bigint;
  warnings?: number;
  /** Such as "Rows matched: 1  Changed: 1  Warnings: 0". */
  info?: string;
}

export interface Failure {
  kind: 'error';
  code: number;
  state: string;
  message: string;
  /** A table that the store has never had. The statement changed nothing. */
  missingTable?: { name: string; database?: string };
}

export type Result = Rows | Done | Failure;

export interface SessionOptions {
  connectionId: number;
  user: string;
  host: string;
  /** The client asked that an UPDATE count the rows it matches, and not those it changes. */
  foundRows: boolean;
  /** Without the store only housekeeping is asked, any database can be used, and no process starts. */
  storeIsOn(): boolean;
  queryMs: number;
  lockMs: number;
}

/** One connection's state. It is asked one thing at a time, and no method rejects. */
export interface MysqlSession {
  readonly database: string | undefined;
  readonly inTransaction: boolean;
  readonly autocommit: boolean;
  readonly backslashEscapes: boolean;
  /** Whether this is what drivers send unasked, such as SET, USE or a SELECT of variables. It reads no table. */
  isHousekeeping(sql: string): boolean;
  /** Runs one statement. */
  query(sql: string, params?: readonly Parameter[]): Promise<Result>;
  /** The columns that a statement would give, or none for a command. It runs nothing. */
  describe(sql: string): Promise<Column[] | Failure>;
  /** Settles the database as a connection opens. `name` is what the client asked for, if anything. */
  logIn(name: string | undefined): Promise<Done | Failure>;
  use(database: string): Promise<Done | Failure>;
  /** Stops its running statement, and rolls its transaction back. */
  close(): void;
}

export interface MysqlStore extends Store {
  session(options: SessionOptions): MysqlSession;
}
