import { type ChildProcess, fork } from 'node:child_process';
import { createRequire } from 'node:module';
import { SqlError } from './frames.ts';
import type { FromPostgres, ProcessSetup } from './messages.ts';

const START_MS = 180_000;
/** A statement that ends this soon after a cancel is left to end, which spares a restart. */
const CANCEL_GRACE_MS = 200;

export interface Patience {
  /** Absent for no limit. */
  timeoutMs?: number;
  signal?: AbortSignal;
}

export const cancelled = (): SqlError => new SqlError('57014', 'canceling statement due to user request');

/** PGlite in a process of its own, because nothing short of a kill stops a query. One request at a time. */
export class PostgresChild {
  alive = true;
  readonly ready: Promise<unknown>;
  readonly exited: Promise<void>;
  #child: ChildProcess;
  #settle: ((reply: FromPostgres) => void) | undefined;

  constructor(setup: ProcessSetup) {
    const entry = createRequire(import.meta.url).resolve('#postgres-process');
    this.#child = fork(entry, [JSON.stringify(setup)], {
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      execArgv: [],
      serialization: 'advanced',
    });
    this.#child.on('message', (reply: FromPostgres) => {
      if (this.#settle) this.#settle(reply);
      else void this.kill();
    });
    this.exited = new Promise((resolve) => {
      const gone = (cause: unknown): void => {
        this.alive = false;
        this.#settle?.({ code: 'XX000', failure: `PGlite stopped (${cause})` });
        resolve();
      };
      this.#child.on('error', gone).on('exit', (status, signal) => gone(signal ?? `status ${status}`));
    });
    this.ready = this.#reply({ timeoutMs: START_MS });
    this.ready.catch(() => {});
  }

  /** Rejects with an SqlError only once the process is gone. */
  ask(request: Buffer, patience: Patience): Promise<Buffer> {
    if (!this.alive) return Promise.reject(new SqlError('XX000', 'PGlite has stopped'));
    // A dead process is reported by its exit event.
    this.#child.send(request, () => {});
    return this.#reply(patience);
  }

  kill(): Promise<void> {
    this.alive = false;
    this.#child.kill('SIGKILL');
    return this.exited;
  }

  async #reply({ timeoutMs, signal }: Patience): Promise<Buffer> {
    const timers: NodeJS.Timeout[] = [];
    let cancel = (): void => {};
    const reply = await new Promise<FromPostgres>((resolve) => {
      this.#settle = resolve;
      // Timers run before input is read, and a reply that arrived while netget was busy is not late.
      const giveUp = (milliseconds: number, failure: string): void =>
        void timers.push(setTimeout(() => setImmediate(resolve, { code: '57014', failure }), milliseconds));
      if (timeoutMs) giveUp(timeoutMs, 'canceling statement due to statement timeout');
      cancel = () => giveUp(CANCEL_GRACE_MS, cancelled().message);
      if (signal?.aborted) cancel();
      signal?.addEventListener('abort', cancel);
    });
    this.#settle = undefined;
    timers.forEach(clearTimeout);
    signal?.removeEventListener('abort', cancel);
    if ('bytes' in reply) return Buffer.from(reply.bytes.buffer, reply.bytes.byteOffset, reply.bytes.length);
    await this.kill();
    throw new SqlError(reply.code, reply.failure);
  }
}
