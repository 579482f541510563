import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from '@photostructure/sqlite';
import { messageOf } from '../../../base/errors.ts';
import { formatSize } from '../../../base/text.ts';
import { SqlError } from '../errors.ts';
import type { Context } from '../translate/context.ts';
import { fold, loose } from '../values/convert.ts';
import { fromStored, toStored } from '../values/stored.ts';
import type { Value } from '../values/types.ts';

const MAX_TEXT_BYTES = 256_000_000;
const MAX_KEPT_STATEMENTS = 500;
const CACHE_KIB = 64_000;
const PAGE_BYTES = 4096;
const [FULL, TOO_BIG, CONSTRAINT, MISMATCH] = [13, 18, 19, 20];

/** One connection. It runs only SQL that we wrote, in which a peer's names are numbers and its values are literals. */
export class Sqlite {
  callbacks: Context['callbacks'] = [];
  #database: DatabaseSyncInstance;
  #maxBytes: number;
  #kept = new Map<string, StatementSyncInstance>();
  /** The binding keeps only the message of what a callback throws. */
  #thrown: unknown;

  constructor(path: string, maxBytes: number) {
    this.#maxBytes = maxBytes;
    this.#database = new DatabaseSync(path);
    this.#database.limits.length = MAX_TEXT_BYTES;
    this.#database.limits.attach = 0;
    // Without syncing, commits outlive a killed process, and the file does not outlive netget.
    this.#database.exec(`PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; PRAGMA temp_store = MEMORY;
      PRAGMA cache_size = -${CACHE_KIB}; PRAGMA max_page_count = ${Math.max(8, Math.ceil(maxBytes / PAGE_BYTES))}`);
    const options = { deterministic: true, useBigIntArguments: true };
    const callBack = (index: bigint, ...values: Value[]): Value => {
      try {
        return toStored(this.callbacks[Number(index)]?.(...values.map(fromStored)) ?? null);
      } catch (error) {
        this.#thrown = error;
        throw error;
      }
    };
    this.#database.function('pure', { ...options, varargs: true }, callBack);
    this.#database.function('volatile', { useBigIntArguments: true, varargs: true }, callBack);
    this.#database.function('double', options, (text: string) => Number(text));
    this.#database.function('fold', options, (text: string | null) => text && fold(text));
    this.#database.function('loose', options, (text: string | null) => text && loose(text));
  }

  get inTransaction(): boolean {
    return this.#database.isTransaction;
  }

  exec(sql: string): void {
    this.#guarded(() => this.#database.exec(sql));
  }

  /** Runs a statement that is used often. It gives false where a unique key stands in the way. */
  run(sql: string, values: Value[] = []): boolean {
    try {
      this.#reuse(sql).run(...values.map(toStored));
      return true;
    } catch (error) {
      if (isDuplicate(error)) return false;
      throw this.#explain(error);
    }
  }

  /** The rows of a query that is used often. */
  all(sql: string, values: Value[] = []): Value[][] {
    const rows: Value[][] = this.#guarded(() => this.#reuse(sql).all(...values.map(toStored)));
    return rows.map((row) => row.map(fromStored));
  }

  each(sql: string, visit: (row: Value[]) => void): void {
    this.#guarded(() => {
      for (const row of this.#prepare(sql).iterate() as Iterable<Value[]>) visit(row.map(fromStored));
    });
  }

  /** Undoes what `work` wrote if it throws. Outside a transaction, it is one. */
  atomically<T>(work: () => T): T {
    const isOutermost = !this.inTransaction;
    this.run('SAVEPOINT step');
    try {
      const result = work();
      this.run('RELEASE step');
      return result;
    } catch (error) {
      if (this.inTransaction) this.exec(isOutermost ? 'ROLLBACK' : 'ROLLBACK TO step; RELEASE step');
      throw error;
    }
  }

  #guarded<T>(work: () => T): T {
    this.#thrown = undefined;
    try {
      return work();
    } catch (error) {
      throw this.#thrown ?? this.#explain(error);
    }
  }

  #explain(error: unknown): unknown {
    if (error instanceof SqlError || isDuplicate(error)) return error;
    const message = messageOf(error);
    const code = primaryCode(error);
    if (code === FULL || /disk is full/.test(message))
      return new SqlError(1114, `The table is full: the store holds at most ${formatSize(this.#maxBytes)}`);
    if (code === MISMATCH)
      return new SqlError(1235, "This version of MySQL doesn't yet support a primary key over 2^63");
    if (code === TOO_BIG) return new SqlError(1301, `A value or a group is over ${formatSize(MAX_TEXT_BYTES)}`);
    if (/misuse of (aggregate|window)|aggregate functions are not allowed/.test(message))
      return new SqlError(1111, 'Invalid use of group function');
    return new SqlError(1235, `This version of MySQL doesn't yet support this statement (${message})`);
  }

  #reuse(sql: string): StatementSyncInstance {
    const kept = this.#kept.get(sql);
    if (kept) return kept;
    if (this.#kept.size >= MAX_KEPT_STATEMENTS) this.#kept.clear();
    const prepared = this.#prepare(sql);
    this.#kept.set(sql, prepared);
    return prepared;
  }

  #prepare(sql: string): StatementSyncInstance {
    const prepared = this.#database.prepare(sql);
    prepared.setReturnArrays(true);
    prepared.setReadBigInts(true);
    return prepared;
  }
}

const primaryCode = (error: unknown): number => Number((error as { errcode?: number }).errcode) & 0xff;

export function isDuplicate(error: unknown): boolean {
  return primaryCode(error) === CONSTRAINT || messageOf(error).includes('UNIQUE constraint failed');
}
