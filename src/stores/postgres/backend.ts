import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../../base/errors.ts';
import { dataFolder } from '../../base/folders.ts';
import { unlessAborted } from '../../base/maybe-async.ts';
import type { StoreOptions } from '../store.ts';
import { cancelled, type Patience, PostgresChild } from './child.ts';
import { bodyOf, query, SqlError } from './frames.ts';
import { type Reply, readReply, textsOf } from './result.ts';
import type { SessionState } from './session-state.ts';
import { Turn } from './turn.ts';

const OWN_QUERY_MS = 120_000;
const MAX_PAST_TABLES = 100_000;
const TABLES = `SELECT relname FROM pg_catalog.pg_class WHERE oid >= 16384 AND relkind IN ('r', 'p', 'v', 'm')`;

/** PostgreSQL's one connection, which is started when it is first needed and again after each kill. */
export class Backend {
  readonly turn = new Turn();
  /** The sessions that LISTEN. */
  readonly listeners = new Set<SessionState>();
  /** Whose settings, prepared statements and temporary tables the connection has. */
  occupant: SessionState | undefined;
  /** Temporary tables of sessions that have ended, for the next occupant to drop. */
  leftovers: string[] = [];
  /** Counts the starts, since temporary tables do not outlive a process. */
  starts = 0;
  #pastTables = new Set<string>();
  #options: StoreOptions;
  #folder: string | undefined;
  #child: PostgresChild | undefined;
  #closed = false;

  constructor(options: StoreOptions) {
    this.#options = options;
  }

  get running(): boolean {
    return this.#child?.alive ?? false;
  }

  /** Resolves once PGlite is up. Waiting for that counts towards no timeout. */
  async start(signal?: AbortSignal): Promise<void> {
    if (!this.running) await this.#child?.exited;
    if (this.#closed) throw new SqlError('57P01', 'the database is shutting down');
    if (!this.#child?.alive) this.#child = this.#fork();
    try {
      await (signal ? unlessAborted(this.#child.ready, signal) : this.#child.ready);
    } catch (error) {
      if (signal?.aborted) throw cancelled();
      if (!this.#closed) this.#options.warn(`the PostgreSQL store cannot start: ${messageOf(error)}`);
      throw new SqlError('57P03', 'unavailable');
    }
  }

  /** For the holder of the turn. An SQL error is part of the reply, and a rejection means that the process is gone. */
  async send(messages: readonly Buffer[], patience: Patience = { timeoutMs: OWN_QUERY_MS }): Promise<Reply> {
    const reply = readReply(await (this.#child as PostgresChild).ask(Buffer.concat(messages), patience));
    for (const notification of reply.notifications) {
      const body = bodyOf(notification);
      body.i32();
      const channel = body.terminated();
      for (const listener of this.listeners) if (listener.channels.has(channel)) listener.notify(notification);
    }
    return reply;
  }

  /** The rows of a query of our own. It rejects with any error. */
  async select(sql: string): Promise<string[][]> {
    const reply = await this.send([query(sql)]);
    if (reply.error) throw reply.error;
    return textsOf(reply);
  }

  /** Notes the tables that exist, before a statement that may drop or rename one. */
  async rememberTables(): Promise<void> {
    for (const [name] of await this.select(TABLES))
      if (this.#pastTables.size < MAX_PAST_TABLES) this.#pastTables.add(String(name));
  }

  mayHaveHad(table: string): boolean {
    return this.#pastTables.has(table) || this.#pastTables.size >= MAX_PAST_TABLES;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#child?.kill();
    if (this.#folder) await rm(this.#folder, { recursive: true, force: true, maxRetries: 3 });
  }

  #fork(): PostgresChild {
    this.#folder ??= mkdtempSync(join(tmpdir(), 'netget-postgres-'));
    this.occupant = undefined;
    this.leftovers = [];
    this.starts++;
    const cacheFolder = join(dataFolder(), 'postgres');
    return new PostgresChild({ folder: this.#folder, cacheFolder, maxBytes: this.#options.maxBytes });
  }
}
