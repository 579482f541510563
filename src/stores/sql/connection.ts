import { constants, DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from '@photostructure/sqlite';
import { messageOf } from '../../base/errors.ts';
import { formatSize } from '../../base/text.ts';
import type { DatabaseFile, SqlLimits, SqlResult } from './messages.ts';
import { refusalOf } from './policy.ts';
import { type Statement, splitStatements } from './statements.ts';
import { bind, toJson } from './values.ts';

const BUSY_TIMEOUT_MS = 2_000;
const MAX_VALUE_BYTES = 16_000_000;
const MAX_KEPT_STATEMENTS = 200;
const MAX_KEPT_LENGTH = 4_000;
const OUTSIDE_TRANSACTIONS = new Set(['BEGIN', 'COMMIT', 'END', 'ROLLBACK', 'VACUUM', 'PRAGMA']);
const WRITES = new Set(['INSERT', 'REPLACE', 'UPDATE', 'DELETE', 'WITH']);

/** An open database that runs untrusted SQL. Its calls block, so it lives on a thread of the database's process. */
export class Connection {
  #database: DatabaseSyncInstance;
  #limits: SqlLimits;
  #prepared = new Map<string, StatementSyncInstance>();
  /** The caller's statement, while one runs. Anything else is our own SQL. */
  #untrusted: string | undefined;
  #refusal: string | undefined;

  constructor({ path, durable }: DatabaseFile, limits: SqlLimits) {
    this.#limits = limits;
    this.#database = new DatabaseSync(path, { timeout: BUSY_TIMEOUT_MS });
    try {
      this.#database.enableDefensive(true);
      this.#database.limits.length = MAX_VALUE_BYTES;
      const pages = Math.ceil(limits.databaseBytes / Number(this.#row('PRAGMA page_size')[0]));
      // Sorts and temporary tables stay in memory, which is capped, and off the disk, which is not.
      this.#database.exec(`PRAGMA max_page_count = ${pages}; PRAGMA temp_store = MEMORY;
        PRAGMA synchronous = ${durable ? 'FULL' : 'OFF'}; SELECT count(*) FROM sqlite_schema`);
      // An untouched database is a file of no bytes, which could not be told from any other.
      if (this.#row('PRAGMA page_count')[0] === 0n) this.#database.exec('PRAGMA user_version = 0');
    } catch (error) {
      this.#database.close();
      throw error;
    }
    this.#database.setAuthorizer((step, first, second) => {
      const refusal = this.#untrusted === undefined ? undefined : refusalOf(this.#untrusted, step, first, second);
      this.#refusal ??= refusal;
      return refusal ? constants.SQLITE_DENY : constants.SQLITE_OK;
    });
  }

  /** One call is one transaction, unless it manages its own. None outlasts the call, as callers share the connection. */
  run(sql: string, params: unknown): SqlResult {
    if (sql.includes('\0')) throw new Error('the SQL holds a NUL character');
    const statements = splitStatements(sql);
    const values = bind(statements, params);
    const wrapped = !statements.some(({ verb }) => OUTSIDE_TRANSACTIONS.has(verb));
    const result: SqlResult = { columns: [], rows: [], changes: 0, last_insert_id: 0 };
    this.#refusal = undefined;
    try {
      if (wrapped) this.#database.exec('BEGIN');
      for (const [index, statement] of statements.entries()) this.#step(statement, values[index] ?? [], result);
      if (wrapped) this.#database.exec('COMMIT');
      if (!this.#database.isTransaction) return result;
      throw new Error('the transaction was left open, and is rolled back. Send BEGIN and COMMIT in one call');
    } catch (error) {
      const cause = this.#refusal ?? messageOf(error);
      const isFull = cause.includes('disk is full');
      throw new Error(isFull ? `${cause} (a database holds at most ${formatSize(this.#limits.databaseBytes)})` : cause);
    } finally {
      if (this.#database.isTransaction) this.#database.exec('ROLLBACK');
      if (!wrapped) this.#database.exec('PRAGMA foreign_keys = ON');
    }
  }

  close(): void {
    this.#database.close();
  }

  #step({ text, verb }: Statement, values: unknown[], result: SqlResult): void {
    const before = WRITES.has(verb) ? this.#counters() : undefined;
    this.#untrusted = text;
    try {
      // A pragma takes effect as it is prepared, so it is never reused.
      const prepared = verb === 'PRAGMA' ? this.#prepare(text) : this.#reuse(text);
      const rows = this.#collect(prepared.iterate(...values));
      const columns = prepared.columns().map(({ name }) => name);
      if (columns.length > 0) Object.assign(result, { columns, rows });
    } finally {
      this.#untrusted = undefined;
    }
    if (!before) return;
    const [total, changes, rowId] = this.#counters();
    if (total === before[0]) return;
    result.changes += Number(changes);
    if (verb === 'INSERT' || verb === 'REPLACE' || rowId !== before[2]) {
      result.last_insert_id = Number.isSafeInteger(Number(rowId)) ? Number(rowId) : 0;
    }
  }

  #collect(source: Iterable<unknown[]>): unknown[][] {
    const { rows: maxRows, resultBytes } = this.#limits;
    const rows: unknown[][] = [];
    let bytes = 0;
    for (const cells of source) {
      const row = cells.map(toJson);
      bytes += Buffer.byteLength(JSON.stringify(row));
      if (rows.push(row) > maxRows) throw new Error(`the result has over ${maxRows} rows. Add a LIMIT`);
      if (bytes > resultBytes) throw new Error(`the result is over ${formatSize(resultBytes)}. Select less`);
    }
    return rows;
  }

  #counters(): unknown[] {
    return this.#row('SELECT total_changes(), changes(), last_insert_rowid()');
  }

  #row(sql: string): unknown[] {
    return (sql.startsWith('PRAGMA') ? this.#prepare(sql) : this.#reuse(sql)).all()[0];
  }

  #reuse(sql: string): StatementSyncInstance {
    const prepared = this.#prepared.get(sql) ?? this.#prepare(sql);
    if (this.#prepared.size >= MAX_KEPT_STATEMENTS) this.#prepared.clear();
    if (sql.length <= MAX_KEPT_LENGTH) this.#prepared.set(sql, prepared);
    return prepared;
  }

  #prepare(sql: string): StatementSyncInstance {
    const prepared = this.#database.prepare(sql);
    prepared.setReturnArrays(true);
    prepared.setReadBigInts(true);
    return prepared;
  }
}
