import { createRequire } from 'node:module';
import { MessageChannel, Worker } from 'node:worker_threads';
import { refusal, ScriptClock, type ScriptServices } from '../script-services.ts';
import type { FromWorker, Job, Result, Setup, Source, ToWorker } from './messages.ts';

/** How long a script that ignores QuickJS's interrupt gets before its thread is ended. */
const GRACE_MS = 150;
const START_TIMEOUT_MS = 30_000;

/** One worker thread, which runs one job at a time and is ended if that job will not stop. */
export class SandboxThread {
  alive = true;
  #worker: Worker;
  #started: Promise<Result>;
  #settle: ((result: Result) => void) | undefined;
  #serve: ((request: string) => Promise<string>) | undefined;
  #known = new Set<number>();

  constructor(memoryMb: number) {
    const { port1, port2: replies } = new MessageChannel();
    const replied = new Int32Array(new SharedArrayBuffer(4));
    this.#worker = new Worker(createRequire(import.meta.url).resolve('#sandbox-worker'), {
      workerData: { memoryMb, replies, replied } satisfies Setup,
      transferList: [replies],
      env: {},
      execArgv: [],
      // The engine's own last words must not reach our terminal.
      stdout: true,
      stderr: true,
      resourceLimits: { stackSizeMb: 16 },
    });
    const broke = (error: string): void => {
      this.alive = false;
      this.#settle?.({ error, broken: true });
    };
    this.#worker.on('message', async (message: FromWorker) => {
      if (!('call' in message)) return this.#settle?.(message);
      port1.postMessage((await this.#serve?.(message.call)) ?? refusal('no event is being answered'));
      Atomics.store(replied, 0, 1);
      Atomics.notify(replied, 0);
    });
    this.#worker.on('error', (error) => broke(error.message)).on('exit', () => broke('its sandbox stopped'));
    this.#started = this.#await(START_TIMEOUT_MS);
  }

  async run(job: Job, source: Source, services?: ScriptServices): Promise<Result> {
    const started = await this.#started;
    if (!this.alive) return started.broken ? started : { error: 'its sandbox stopped' };
    this.#post({ job: this.#known.has(job.script) ? job : { ...job, source } });
    this.#known.add(job.script);
    return this.#await(job.timeoutMs + GRACE_MS, services);
  }

  forget(script: number, copy?: number): void {
    if (this.#known.has(script)) this.#post({ forget: { script, copy } });
    if (copy === undefined) this.#known.delete(script);
  }

  async close(): Promise<void> {
    this.alive = false;
    await this.#worker.terminate();
  }

  #post(message: ToWorker): void {
    this.#worker.postMessage(message);
  }

  #await(limitMs: number, services?: ScriptServices): Promise<Result> {
    return new Promise((resolve) => {
      const settle = (result: Result): void => {
        if (this.#settle !== settle) return;
        this.#settle = undefined;
        this.#serve = undefined;
        clock.stop();
        if (result.broken) void this.close();
        resolve(result);
      };
      const clock = new ScriptClock(limitMs, () => settle({ limit: 'time', broken: true }));
      this.#serve = services && ((request) => clock.call(services, request));
      this.#settle = settle;
    });
  }
}
