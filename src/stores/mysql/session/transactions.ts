import type { SessionOptions } from '../contract.ts';
import { fail, failure } from '../errors.ts';
import type { Reply, Work } from '../messages.ts';
import type { SessionState } from '../translate/context.ts';
import { type Setting, type Settings, settingOf } from '../variables.ts';
import { INTERRUPTED } from './child.ts';
import type { Shared } from './shared.ts';

const MAX_SAVEPOINTS = 1000;
const LOST = failure(
  1213,
  'The transaction was rolled back after an error. Send ROLLBACK, and try restarting transaction',
);

interface Open {
  readOnly: boolean;
  /** It takes the write lock to read too. */
  serial: boolean;
  /** SQLite has it open. */
  written: boolean;
  /** SQLite rolled it back. Everything fails until the peer ends it, so that no later part is committed alone. */
  lost: boolean;
  /** SQLite knows each by its position. */
  savepoints: string[];
}

/** A session's transaction and its hold on the write lock. All its requests to the process pass through here. */
export class Transactions {
  /** What SET TRANSACTION has asked of the next one alone. */
  next: Settings = {};
  /** It aborts as the current statement is cancelled. */
  signal: AbortSignal = new AbortController().signal;
  #shared: Shared;
  #state: SessionState;
  #options: Pick<SessionOptions, 'lockMs'> & { queryMs: number | undefined };
  #open: Open | undefined;
  #tablesLocked = false;

  constructor(
    shared: Shared,
    state: SessionState,
    options: Pick<SessionOptions, 'lockMs'> & { queryMs: number | undefined },
  ) {
    this.#shared = shared;
    this.#state = state;
    this.#options = options;
  }

  get isOpen(): boolean {
    return this.#open !== undefined;
  }

  get autocommit(): boolean {
    return settingOf(this.#state.settings, 'autocommit') === true;
  }

  get #isReadOnly(): boolean {
    return this.#open?.readOnly ?? this.#setting('transaction_read_only') === true;
  }

  #setting(name: string): Setting {
    return this.next[name] ?? settingOf(this.#state.settings, name);
  }

  async begin(readOnly?: boolean): Promise<void> {
    await this.end('COMMIT');
    this.#tablesLocked = false;
    this.#releaseIfFree();
    this.#start(readOnly);
  }

  async end(how: 'COMMIT' | 'ROLLBACK'): Promise<void> {
    const open = this.#open;
    const reply = open?.written && !open.lost ? await this.#ask({ kind: 'control', sql: how }, false) : undefined;
    this.#open = undefined;
    this.#releaseIfFree();
    const result = open?.lost && !reply ? LOST : reply?.result;
    if (how === 'COMMIT' && result?.kind === 'error') fail(result.code, result.message);
  }

  async savepoint(action: 'savepoint' | 'release' | 'rollbackTo', written: string): Promise<void> {
    if (!this.#open && !this.autocommit) this.#start();
    const open = this.#open;
    if (open?.lost) fail(LOST.code, LOST.message);
    const name = written.toLowerCase();
    const names = open?.savepoints ?? [];
    let at = names.indexOf(name);
    if (action === 'savepoint') {
      if (names.length >= MAX_SAVEPOINTS) fail(1105, `A transaction has at most ${MAX_SAVEPOINTS} savepoints`);
      if (at >= 0) names[at] = '';
      at = names.push(name) - 1;
    } else if (at < 0) fail(1305, `SAVEPOINT ${written} does not exist`);
    else names.length = action === 'release' ? at : at + 1;
    if (!open?.written) return;
    const sql = `${{ savepoint: 'SAVEPOINT', release: 'RELEASE', rollbackTo: 'ROLLBACK TO' }[action]} s${at}`;
    const { result } = await this.#ask({ kind: 'control', sql }, false);
    if (result.kind === 'error') fail(result.code, result.message);
  }

  async lockTables(): Promise<void> {
    await this.end('COMMIT');
    await this.#lock();
    this.#tablesLocked = true;
  }

  async unlockTables(): Promise<void> {
    if (!this.#tablesLocked) return;
    this.#tablesLocked = false;
    await this.end('COMMIT');
  }

  async close(): Promise<void> {
    this.#tablesLocked = false;
    await this.end('ROLLBACK');
  }

  /** `writes` saves a round trip where that is plain from the first word. */
  async perform(work: Work, writes: boolean): Promise<Reply> {
    if (this.#open?.lost) return { result: LOST };
    if (!this.#open && !this.autocommit && !('describes' in work)) this.#start();
    try {
      if (this.#open?.serial) await this.#lock();
      const reply = writes ? undefined : await this.#ask(work);
      if (reply && !reply.needs) return reply;
      if (this.#isReadOnly) fail(1792, 'Cannot execute statement in a READ ONLY transaction.');
      if (reply?.needs === 'commit') await this.end('COMMIT');
      await this.#lock();
      return await this.#ask(work);
    } finally {
      this.next = {};
      this.#releaseIfFree();
    }
  }

  #start(readOnly = this.#isReadOnly): void {
    const serial = this.#setting('transaction_isolation') === 'SERIALIZABLE';
    this.#open = { readOnly, serial, written: false, lost: false, savepoints: [] };
    this.next = {};
  }

  async #lock(): Promise<void> {
    const chosen = this.#state.settings.innodb_lock_wait_timeout;
    const milliseconds = Math.min(
      this.#options.lockMs,
      chosen === undefined ? Number.POSITIVE_INFINITY : Number(chosen) * 1000,
    );
    if (await this.#shared.writeLock.acquire(this, milliseconds, this.signal)) return;
    if (this.signal.aborted) fail(INTERRUPTED.code, INTERRUPTED.message);
    fail(1205, 'Lock wait timeout exceeded; try restarting transaction');
  }

  #releaseIfFree(): void {
    if (!this.#tablesLocked && (!this.#open || this.#open.lost)) this.#shared.writeLock.release(this);
  }

  async #ask(work: Work, isCancellable = true): Promise<Reply> {
    const { child, writeLock, databases } = this.#shared;
    const open = this.#open;
    const transaction = open && { written: open.written, savepoints: open.savepoints.map((_, at) => `s${at}`) };
    const { signal } = this;
    const reply = await child.ask(
      { work, session: this.#state, holdsLock: writeLock.holder === this, transaction },
      {
        milliseconds: isCancellable ? this.#options.queryMs : undefined,
        signal: isCancellable ? signal : undefined,
        mayKill: () => signal.reason === 'kill' || writeLock.isIdle || writeLock.holder === this,
      },
    );
    if (reply.databases) databases.names = reply.databases;
    if (open) {
      open.lost = open.written && !reply.written;
      open.written = reply.written === true;
    }
    return reply;
  }
}
