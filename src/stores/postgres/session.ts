import { Turns } from '../../base/maybe-async.ts';
import type { Backend } from './backend.ts';
import type { Patience } from './child.ts';
import { type Binding, DESCRIBE_STATEMENT, execution, parse, query, SqlError, SYNC, UNBOUND } from './frames.ts';
import type { Reply, Result, Status } from './result.ts';
import { SessionState } from './session-state.ts';
import type { Statement } from './statements.ts';

const MAX_PENDING_LISTENS = 4096;
const READS = /^(?:select|with|values|table|show|\()$/;
const MAY_DROP = /^(?:drop|alter|do|call)$/;
const NEEDS_NO_BLOCK = /^(?:vacuum|cluster|reindex|call|do)\b|^(?:create|drop) (?:unique )?index concurrently\b/;
/** A function of the peer's may have opened a cursor, changed a setting or sent a notification. */
const NOTHING_TO_LOSE = `SELECT 1 WHERE pg_catalog.pg_current_xact_id_if_assigned() IS NULL
  AND pg_catalog.current_setting('transaction_isolation') = 'read committed'
  AND NOT EXISTS (SELECT FROM pg_catalog.pg_cursors WHERE name <> '')
  AND NOT EXISTS (SELECT FROM pg_catalog.pg_proc WHERE oid >= 16384 AND prosrc ~* 'set_config|set +local|notify')`;

export interface Limits {
  signal?: AbortSignal;
  /** Each is absent for no limit. */
  queryMs?: number;
  lockMs?: number;
}

interface Request {
  statement: Statement;
  binding?: Binding;
  copyData?: Buffer;
  /** More statements may follow in the same implicit transaction, which `sync` ends. */
  more?: boolean;
}

export interface Attempt extends Result {
  /** It failed, and the session is as it was before, so it can be tried again. */
  undone?: boolean;
}

/**
 * One connection's use of the store. BEGIN costs nothing: the turn is taken by the first statement that reaches
 * PostgreSQL, and kept until the transaction ends.
 */
export class Session {
  readonly state: SessionState;
  /** As the peer sees it. Only `fail` makes it 'E', since a statement can also fail before it gets here. */
  status: Status = 'I';
  #backend: Backend;
  #steps = new Turns();
  #begin = 'BEGIN';
  /** PostgreSQL has a transaction open for this session. */
  #open = false;
  /** That transaction has left nothing behind so far. */
  #onlyReads = true;
  #hasSavepoints = false;
  #atCommit: (() => void)[] = [];

  constructor(backend: Backend, settings: ReadonlyMap<string, string>, notify: (notification: Buffer) => void) {
    this.#backend = backend;
    this.state = new SessionState(backend, settings, notify);
  }

  begin(sql: string): void {
    this.status = 'T';
    this.#begin = sql;
  }

  /** Ends the transaction, implicit or not. With `chain`, another like it begins. */
  async end(commit: boolean, limits: Limits, chain = false): Promise<Result> {
    return this.#steps.take(async () => {
      // First, so that a transaction hears its own NOTIFY.
      for (const effect of this.#atCommit.splice(0)) if (commit) effect();
      const result = this.#open
        ? await this.#guard(() => this.#send([query(commit ? 'COMMIT' : 'ROLLBACK')], limits))
        : {};
      this.status = chain && !result.error ? 'T' : 'I';
      await this.#rest();
      return result;
    });
  }

  /** Commits an implicit transaction. */
  async sync(limits: Limits): Promise<Result> {
    return this.status === 'I' && this.#open ? this.end(true, limits) : {};
  }

  /** A statement has failed. Unless a savepoint could bring the transaction back, others need not wait for it. */
  async fail(): Promise<void> {
    const inBlock = this.status !== 'I';
    if (!inBlock || !this.#hasSavepoints) await this.end(false, {});
    if (inBlock) this.status = 'E';
  }

  async run({ statement, binding = UNBOUND, copyData, more }: Request, limits: Limits): Promise<Attempt> {
    const block = this.status !== 'I' || (Boolean(more) && !NEEDS_NO_BLOCK.test(statement.outline));
    return this.#attempt(block, limits, async () => {
      const { verb, text } = statement;
      const lasting = this.state.watch(statement, binding);
      if (MAY_DROP.test(verb)) await this.#backend.rememberTables();
      if (this.#atCommit.length >= MAX_PENDING_LISTENS)
        throw new SqlError('54000', 'too many LISTENs in a transaction');
      const listening = this.state.listeningChange(statement);
      // PostgreSQL listens for every session, so one session's UNLISTEN is not for it to hear.
      const reply: Result =
        listening && verb === 'unlisten'
          ? { tag: 'UNLISTEN' }
          : await this.#send(execution(text, binding, copyData), limits);
      if (reply.error) return reply;
      if (listening && this.#open) this.#atCommit.push(listening);
      else listening?.();
      // What looks like a read may still write, through a function, a WITH or a row lock.
      if (this.#open && this.#onlyReads) {
        const reads = !lasting && READS.test(verb) && !/pg_notify/i.test(text);
        this.#onlyReads = reads && (await this.#backend.select(NOTHING_TO_LOSE)).length > 0;
      }
      if (verb === 'savepoint') this.#hasSavepoints = true;
      if (verb === 'rollback' && this.status === 'E') this.status = 'T';
      return reply;
    });
  }

  describe(sql: string, types: readonly number[], limits: Limits): Promise<Attempt> {
    return this.#attempt(false, limits, () => this.#send([parse(sql, types), DESCRIBE_STATEMENT, SYNC], limits));
  }

  /** Under READ COMMITTED, a transaction that has only read is no different from one that has yet to begin. */
  nudge(): void {
    void this.#steps.take(async () => {
      if (!this.#open || !this.#onlyReads || !this.#backend.turn.wanted) return;
      await this.#guard(() => this.#send([query('ROLLBACK')], {}));
      await this.#rest();
    });
  }

  /** DISCARD ALL. */
  async discard(): Promise<void> {
    await this.#steps.take(() => {
      this.state.reset();
      return this.#rest();
    });
  }

  async close(): Promise<void> {
    await this.end(false, {});
    await this.discard();
  }

  async #attempt(block: boolean, limits: Limits, work: () => Promise<Result>): Promise<Attempt> {
    return this.#steps.take(async () => {
      const result: Attempt = await this.#guard(async () => {
        if (!this.#open) await this.#enter(block, limits);
        return work();
      });
      if (result.error?.code === '42P01' && this.#onlyReads) {
        result.undone = true;
        if (this.#open) await this.#guard(() => this.#send([query('ROLLBACK')], {}));
      }
      await this.#rest();
      if (this.#open && this.#onlyReads && this.#backend.turn.wanted) this.nudge();
      return result;
    });
  }

  async #enter(block: boolean, { signal, lockMs }: Limits): Promise<void> {
    const backend = this.#backend;
    // A holder has to find out for itself that the process has gone, and its transaction with it.
    if (backend.running || backend.turn.free) await backend.start(signal);
    await backend.turn.take(this, { signal, timeoutMs: this.#shorter(lockMs, 'lock_timeout') });
    await backend.start(signal);
    await this.state.moveIn();
    if (!block) return;
    const { error } = await this.#send([query(this.status === 'I' ? 'BEGIN' : this.#begin)], {});
    if (error) throw error;
  }

  async #send(messages: Buffer[], { signal, queryMs }: Limits): Promise<Reply> {
    const patience: Patience = { signal, timeoutMs: queryMs && this.#shorter(queryMs, 'statement_timeout') };
    const reply = await this.#backend.send(messages, patience);
    this.#open = reply.status !== 'I';
    return reply;
  }

  /** A peer's own timeout counts when it is the shorter. PostgreSQL gives it in milliseconds. */
  #shorter(limit: number | undefined, setting: string): number | undefined {
    return limit && Math.min(limit, Number(this.state.settings.get(setting)) || limit);
  }

  /** Turns a failure into a result. A transaction does not outlive the process. */
  async #guard(work: () => Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
      if (!this.#backend.running) this.#open = this.#hasSavepoints = this.state.holdsCursor = false;
      return { error };
    }
  }

  /** Gives up the turn, unless something is still open. */
  async #rest(): Promise<void> {
    if (this.#open) return;
    this.#onlyReads = true;
    this.#hasSavepoints = false;
    const backend = this.#backend;
    if (!backend.turn.isHeldBy(this)) return;
    if (backend.running && backend.occupant === this.state) await this.#guard(() => this.state.save().then(() => ({})));
    if (!this.state.holdsCursor) backend.turn.release(this);
  }
}
