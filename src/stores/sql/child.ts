import { type ChildProcess, fork } from 'node:child_process';
import { createRequire } from 'node:module';
import { RunError } from '../../base/errors.ts';
import type { FromSqlite, ProcessSetup, ToSqlite } from './messages.ts';

/** SQLite in a process of its own, because nothing short of a kill stops a runaway query. One request at a time. */
export class SqliteChild {
  alive = true;
  #child: ChildProcess;
  #exited: Promise<void>;
  #settle: ((reply: FromSqlite) => void) | undefined;

  constructor(setup: ProcessSetup) {
    const entry = createRequire(import.meta.url).resolve('#sqlite-process');
    this.#child = fork(entry, [JSON.stringify(setup)], { stdio: ['ignore', 'ignore', 'ignore', 'ipc'], execArgv: [] });
    this.#child.on('message', (reply: FromSqlite) => this.#settle?.(reply));
    this.#exited = new Promise((resolve) => {
      const gone = (cause: unknown): void => {
        this.alive = false;
        this.#settle?.({ error: `SQLite stopped (${cause})` });
        resolve();
      };
      this.#child.on('error', gone).on('exit', (status, signal) => gone(signal ?? `status ${status}`));
    });
  }

  /** Kills the process, and fails with `late`, when no reply comes in time. */
  async ask(request: ToSqlite, milliseconds: number, late: string): Promise<FromSqlite> {
    if (!this.alive) throw new RunError('SQLite has stopped');
    let timer: NodeJS.Timeout | undefined;
    const reply = await new Promise<FromSqlite>((resolve) => {
      this.#settle = resolve;
      // A dead process is reported by its exit event.
      this.#child.send(request, () => {});
      // Timers run before input is read, and a reply that arrived while netget was busy is not late.
      timer = setTimeout(() => setImmediate(resolve, { error: late, fatal: true }), milliseconds);
    });
    clearTimeout(timer);
    if (reply.fatal) await this.kill();
    if (reply.error !== undefined) throw new RunError(reply.error);
    return reply;
  }

  /** Resolves once the process is gone, and its locks with it. */
  kill(): Promise<void> {
    this.alive = false;
    this.#child.kill('SIGKILL');
    return this.#exited;
  }
}
