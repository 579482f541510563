import { RunError } from '../../base/errors.ts';
import { Turns, unlessAborted } from '../../base/maybe-async.ts';
import { formatSize } from '../../base/text.ts';
import { SqliteChild } from './child.ts';
import type { DatabaseFile, ProcessSetup, SqlResult } from './messages.ts';

const OPEN_TIMEOUT_MS = 30_000;
const CLOSE_TIMEOUT_MS = 5_000;
const MAX_WAITING = 256;
const MAX_WAITING_BYTES = 64_000_000;
const MAX_REQUEST_BYTES = 4_000_000;

/** One database file: its queue of queries, and a process that is started again whenever it has been stopped. */
export class Database {
  #file: DatabaseFile;
  #setup: ProcessSetup;
  #child: SqliteChild | undefined;
  #isOpen = false;
  #isClosed = false;
  #turns = new Turns();
  #waitingBytes = 0;

  constructor(file: DatabaseFile, setup: ProcessSetup) {
    this.#file = file;
    this.#setup = setup;
  }

  /** An abort frees the caller at once. A query that has begun runs on, to its end or its limit. */
  async query(sql: string, params: unknown, signal?: AbortSignal): Promise<SqlResult> {
    signal?.throwIfAborted();
    const bytes = Buffer.byteLength(sql) + Buffer.byteLength(JSON.stringify(params) ?? '');
    if (bytes > MAX_REQUEST_BYTES)
      throw new RunError(`the SQL and its params are over ${formatSize(MAX_REQUEST_BYTES)}`);
    if (this.#turns.waiting >= MAX_WAITING || this.#waitingBytes + bytes > MAX_WAITING_BYTES) {
      throw new RunError('too many queries are waiting for this database. Try again later');
    }
    this.#waitingBytes += bytes;
    const done = Promise.resolve(this.#turns.take(() => this.#run(sql, params, signal))).finally(() => {
      this.#waitingBytes -= bytes;
    });
    return signal ? unlessAborted(done, signal) : done;
  }

  /** Closes the file while `move` runs, and carries on with `file`. No query may be under way. */
  async moveTo(file: DatabaseFile, move: () => Promise<void>): Promise<void> {
    await this.#closeFile();
    await move();
    this.#file = file;
  }

  /** Waiting queries fail. One that has begun gets its time. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#turns.idle();
    await this.#closeFile().catch(() => {});
    await this.#child?.kill();
  }

  async #run(sql: string, params: unknown, signal: AbortSignal | undefined): Promise<SqlResult> {
    signal?.throwIfAborted();
    if (this.#isClosed) throw new RunError('the database is closed');
    if (!this.#child?.alive) {
      this.#child = new SqliteChild(this.#setup);
      this.#isOpen = false;
    }
    if (!this.#isOpen) {
      await this.#child.ask({ open: this.#file }, OPEN_TIMEOUT_MS, `it did not open in ${OPEN_TIMEOUT_MS / 1000} s`);
      this.#isOpen = true;
    }
    const { queryMs } = this.#setup.limits;
    const late = `the query ran for over ${queryMs / 1000} s, and was stopped`;
    return (await this.#child.ask({ sql, params }, queryMs, late)).result as SqlResult;
  }

  async #closeFile(): Promise<void> {
    this.#isOpen = false;
    if (this.#child?.alive) await this.#child.ask({ close: true }, CLOSE_TIMEOUT_MS, 'it did not close');
  }
}
