import { RunError } from '../../base/errors.ts';
import type { Seed } from '../data/seed.ts';
import type { Store, StoreKind, StoreOptions } from '../store.ts';
import { Backend } from './backend.ts';
import { execution, query, SqlError, UNBOUND } from './frames.ts';
import { loadScript } from './load-script.ts';
import { loadTable, type Run } from './load-table.ts';
import { type Status, textsOf } from './result.ts';
import { Session } from './session.ts';
import { SessionState } from './session-state.ts';
import { nextStatement } from './statements.ts';

const FILL_WAIT_MS = 60_000;

/** Real PostgreSQL, as PGlite. */
export class PostgresStore implements Store {
  #backend: Backend;

  constructor(options: StoreOptions) {
    this.#backend = new Backend(options);
  }

  /** `settings` are those of the login. `notify` takes each NotificationResponse for the session. */
  open(settings: ReadonlyMap<string, string>, notify: (notification: Buffer) => void): Session {
    return new Session(this.#backend, settings, notify);
  }

  mayHaveHad(table: string): boolean {
    return this.#backend.mayHaveHad(table);
  }

  async fill(seed: Seed): Promise<void> {
    for (const item of seed) {
      if (item.kind !== 'table' && item.kind !== 'script')
        throw new RunError(`${item.source} holds ${item.kind}s, and PostgreSQL needs tables`);
      await this.#alone(async (run) => {
        if (item.kind === 'script') return loadScript(item, run);
        await run('BEGIN');
        await loadTable(item, run, (name) => this.mayHaveHad(name));
      }).catch((error: unknown) => {
        if (!(error instanceof SqlError)) throw error;
        const advice = error.code === '53100' ? 'Raise max_store_mb.' : (error.fields.D ?? error.fields.H ?? '');
        throw new RunError(`${item.source}: ${error.message}. ${advice}`.trim());
      });
    }
  }

  close(): Promise<void> {
    return this.#backend.close();
  }

  /** Runs `work` in a session of its own with no timeout, and commits what it leaves open. */
  async #alone(work: (run: Run) => Promise<void>): Promise<void> {
    const backend = this.#backend;
    const state = new SessionState(backend, new Map(), () => {});
    const loader = { nudge(): void {} };
    let status = 'I' as Status;
    const run: Run = async (sql, copyData) => {
      const statement = nextStatement(sql);
      if (statement) state.watch(statement, UNBOUND);
      const reply = await backend.send(execution(sql, UNBOUND, copyData), {});
      status = reply.status;
      if (reply.error) throw reply.error;
      return textsOf(reply);
    };
    await backend.turn.take(loader, { timeoutMs: FILL_WAIT_MS });
    try {
      await backend.start();
      await state.moveIn();
      await work(run);
      if (status !== 'I') await run('COMMIT');
    } finally {
      if (backend.running)
        await backend
          .send([query('ROLLBACK')])
          .then(() => state.save())
          .catch(() => {});
      state.reset();
      backend.turn.release(loader);
    }
  }
}

export const postgresStore: StoreKind<PostgresStore> = {
  name: 'postgresql',
  holds: 'tables',
  create: (options) => new PostgresStore(options),
};
