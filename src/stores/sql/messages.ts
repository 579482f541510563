export interface SqlResult {
  columns: string[];
  rows: unknown[][];
  changes: number;
  last_insert_id: number;
}

export interface SqlLimits {
  queryMs: number;
  rows: number;
  resultBytes: number;
  databaseBytes: number;
  /** Of one database's process. */
  memoryBytes: number;
}

export interface DatabaseFile {
  path: string;
  /** Commits wait for the disk. Without that they outlive a killed process, but not a power cut. */
  durable: boolean;
}

/** What the process is given as its one argument. */
export interface ProcessSetup {
  limits: SqlLimits;
  /** A folder that the process removes if netget dies. */
  scratch?: string;
}

export type ToSqlite = { open: DatabaseFile } | { sql: string; params: unknown } | { close: true };

export interface FromSqlite {
  result?: SqlResult;
  error?: string;
  /** The process is about to end. */
  fatal?: boolean;
}
