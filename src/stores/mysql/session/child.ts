import { type ChildProcess, fork } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Turns } from '../../../base/maybe-async.ts';
import { formatSize } from '../../../base/text.ts';
import type { Failure } from '../contract.ts';
import { failure, failureOf } from '../errors.ts';
import { MAX_MEMORY_BYTES, type ProcessSetup, type Reply, type Request } from '../messages.ts';

const START_MS = 30_000;
const MAX_WAITING = 10_000;
/** A query that ends this soon after it is cancelled is not worth a restart. */
const GRACE_MS = 200;

export const INTERRUPTED: Failure = failure(1317, 'Query execution was interrupted');
const CLOSED = failure(1053, 'Server shutdown in progress');
const DIED = failure(
  1037,
  `The query was stopped: it needs over ${formatSize(MAX_MEMORY_BYTES)} of memory, or the store failed`,
);
const NO_START = failure(1105, "The store's process did not start");

interface Patience {
  /** Undefined for no limit. */
  milliseconds: number | undefined;
  signal?: AbortSignal;
  /** Whether a cancelled query may be stopped, which costs any open transaction. */
  mayKill?(): boolean;
}

interface Running {
  child: ChildProcess;
  ready: Promise<unknown>;
  exited: Promise<void>;
}

/** The store's process, which is killed to stop a query. It takes one request at a time, and starts at the first. */
export class MysqlChild {
  #maxBytes: number;
  #folder: string | undefined;
  #running: Running | undefined;
  #turns = new Turns();
  #settle: ((reply: Reply | 'ready' | undefined) => void) | undefined;
  #isClosed = false;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  async ask(request: Request, patience: Patience): Promise<Reply> {
    if (this.#turns.waiting >= MAX_WAITING)
      return { result: failure(1040, 'Too many queries are waiting'), written: request.transaction?.written };
    return this.#turns.take(() => this.#exchange(request, patience).catch((error) => ({ result: failureOf(error) })));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#kill();
    if (this.#folder) await rm(this.#folder, { recursive: true, force: true });
  }

  async #exchange(request: Request, { milliseconds, signal, mayKill }: Patience): Promise<Reply> {
    if (this.#isClosed) return { result: CLOSED };
    const { child, ready } = this.#running ?? this.#start();
    if ((await ready) !== 'ready') return { result: this.#isClosed ? CLOSED : NO_START };
    if (signal?.aborted) return { result: INTERRUPTED, written: request.transaction?.written };
    const timers: NodeJS.Timeout[] = [];
    let cancel = (): void => {};
    const outcome = await new Promise<Reply | Failure | 'ready' | undefined>((resolve) => {
      this.#settle = resolve;
      // Timers run before input is read, and a reply that arrived while netget was busy is not late.
      const stopAfter = (delay: number, cause: Failure, may = (): boolean => true): void => {
        timers.push(setTimeout(() => may() && setImmediate(resolve, cause), delay));
      };
      if (milliseconds !== undefined) {
        stopAfter(
          milliseconds,
          failure(
            3024,
            `Query execution was interrupted, maximum statement execution time exceeded (${milliseconds / 1000} s)`,
          ),
        );
      }
      cancel = () => stopAfter(GRACE_MS, INTERRUPTED, mayKill);
      signal?.addEventListener('abort', cancel);
      child.send(request, (error) => error && resolve(undefined));
    });
    for (const timer of timers) clearTimeout(timer);
    signal?.removeEventListener('abort', cancel);
    if (typeof outcome === 'object' && 'result' in outcome) return outcome;
    await this.#kill();
    if (this.#isClosed) return { result: CLOSED };
    // Only a live process removes the files if netget dies.
    this.#start();
    return { result: typeof outcome === 'object' ? outcome : DIED };
  }

  #start(): Running {
    this.#folder ??= mkdtempSync(join(tmpdir(), 'netget-mysql-'));
    const setup: ProcessSetup = { folder: this.#folder, maxBytes: this.#maxBytes, parent: process.pid };
    const entry = createRequire(import.meta.url).resolve('#mysql-process');
    const child = fork(entry, [JSON.stringify(setup)], {
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      execArgv: [],
      serialization: 'advanced',
    });
    const late = setTimeout(() => child.kill('SIGKILL'), START_MS);
    const ready = new Promise((resolve) => {
      this.#settle = resolve;
    }).finally(() => clearTimeout(late));
    const isCurrent = (): boolean => this.#running?.child === child;
    child.on('message', (reply: Reply | 'ready') => isCurrent() && this.#settle?.(reply));
    const exited = new Promise<void>((resolve) => {
      const gone = (): void => {
        if (isCurrent()) {
          this.#running = undefined;
          this.#settle?.(undefined);
        }
        resolve();
      };
      child.on('error', gone).on('exit', gone);
    });
    this.#running = { child, ready, exited };
    return this.#running;
  }

  async #kill(): Promise<void> {
    this.#running?.child.kill('SIGKILL');
    await this.#running?.exited;
  }
}
