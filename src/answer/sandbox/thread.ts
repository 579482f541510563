import { createRequire } from 'node:module';
import { MessageChannel, Worker } from 'node:worker_threads';
import { refusal, ScriptClock, type ScriptServices } from '../script-services.ts';
import { Board } from './board.ts';
import type { Batch, FromWorker, Job, Result, Setup, Source } from './messages.ts';

/** How long a script that ignores QuickJS's interrupt gets before its thread is ended. */
const GRACE_MS = 150;
const START_TIMEOUT_MS = 30_000;
/** A job that is seen running twice in a row holds up no others after that. */
const WATCH_MS = 15;
const NOT_STARTED: Result = { isNotStarted: true };

interface Entry {
  job: Job;
  services: ScriptServices | undefined;
  settle(result: Result): void;
  /** Only a job that is slow or calls a service needs one. */
  clock?: ScriptClock;
}

/**
 * One worker thread. The jobs of a turn go to it as one batch, since a message costs more than most scripts.
 * It is ended if a job will not stop.
 */
export class SandboxThread {
  alive = true;
  /** A slow job has it, so it takes no others. */
  isStalled = false;
  #worker: Worker;
  #board = new Board();
  #known = new Set<number>();
  #next: Omit<Batch, 'jobs'> = { sources: [], forgotten: [] };
  #queued: Entry[] = [];
  /** The batch that the worker has. Until it has started, that is an empty one. */
  #running: Entry[] | undefined = [];
  #collected = 0;
  #lastSeen = 0;
  #sending: NodeJS.Immediate | undefined;
  #watch: NodeJS.Timeout;

  constructor(memoryMb: number) {
    const { port1, port2: replies } = new MessageChannel();
    const replied = new Int32Array(new SharedArrayBuffer(4));
    this.#worker = new Worker(createRequire(import.meta.url).resolve('#sandbox-worker'), {
      workerData: { memoryMb, replies, replied, board: this.#board.memory } satisfies Setup,
      transferList: [replies],
      env: {},
      execArgv: [],
      // The engine's own last words must not reach our terminal.
      stdout: true,
      stderr: true,
      resourceLimits: { stackSizeMb: 16 },
    });
    const late = setTimeout(() => this.#break({ error: 'its sandbox did not start' }), START_TIMEOUT_MS);
    this.#worker.once('message', () => clearTimeout(late)).once('exit', () => clearTimeout(late));
    this.#worker.on('message', async (message: FromWorker) => {
      if (message === 'idle') return this.#endBatch();
      const entry = this.#running?.[message.job];
      if ('result' in message)
        return message.result.broken
          ? this.#break(message.result, entry)
          : entry && this.#settle(entry, message.result);
      const reply = entry?.services && (await this.#clockOf(entry).call(entry.services, message.call));
      port1.postMessage(reply ?? refusal('no event is being answered'));
      Atomics.store(replied, 0, 1);
      Atomics.notify(replied, 0);
    });
    this.#worker.on('error', (error) => this.#break({ error: error.message }));
    this.#worker.on('exit', () => this.#break({ error: 'its sandbox stopped' }));
    this.#watch = setTimeout(() => this.#look(), WATCH_MS);
  }

  /** It may give the job back, not started. At most MAX_BATCH may be open at once. */
  run(job: Job, source: Source, services?: ScriptServices): Promise<Result> {
    if (!this.alive || this.isStalled) return Promise.resolve(NOT_STARTED);
    if (!this.#known.has(job.script)) this.#next.sources.push([job.script, source]);
    this.#known.add(job.script);
    return new Promise((settle) => {
      this.#queued.push({ job, services, settle });
      this.#sendSoon();
    });
  }

  forget(script: number, copy?: number): void {
    if (!this.alive || !this.#known.has(script)) return;
    if (copy === undefined) this.#known.delete(script);
    this.#next.forgotten.push({ script, copy });
    this.#sendSoon();
  }

  async close(): Promise<void> {
    this.#break({ error: 'its sandbox stopped' });
    await this.#worker.terminate();
  }

  #sendSoon(): void {
    if (!this.#running) this.#sending ??= setImmediate(() => this.#send());
  }

  #send(): void {
    this.#sending = undefined;
    if (this.#running || !this.alive || this.#queued.length + this.#next.forgotten.length === 0) return;
    this.#running = this.#queued;
    this.#queued = [];
    this.#collected = this.#lastSeen = 0;
    this.#board.clear();
    this.#worker.postMessage({ ...this.#next, jobs: this.#running.map(({ job }) => job) } satisfies Batch);
    this.#next = { sources: [], forgotten: [] };
    this.#watch.refresh();
  }

  #collect(): void {
    for (const finished = this.#board.finished; this.#collected < finished; this.#collected++) {
      const entry = this.#running?.[this.#collected];
      const output = this.#board.outputOf(this.#collected);
      if (entry && output) this.#settle(entry, { output });
    }
  }

  #endBatch(): void {
    this.#collect();
    this.#running = undefined;
    this.isStalled = false;
    this.#send();
  }

  #look(): void {
    if (!this.#running?.length || !this.alive || this.isStalled) return;
    this.#collect();
    const { started } = this.#board;
    if (started === 0 || started !== this.#lastSeen || started === this.#board.finished) {
      this.#lastSeen = started;
      this.#watch.refresh();
      return;
    }
    this.isStalled = true;
    const slow = this.#giveBack();
    if (slow) this.#clockOf(slow);
  }

  /** Gives back the jobs that have not started. Returns the one that runs, if any. */
  #giveBack(): Entry | undefined {
    const running = this.#running ?? [];
    const started = this.#board.withdraw();
    for (const entry of [...(started < 0 ? [] : running.splice(started)), ...this.#queued.splice(0)])
      entry.settle(NOT_STARTED);
    return this.#board.finished < running.length ? running.at(-1) : undefined;
  }

  #clockOf(entry: Entry): ScriptClock {
    entry.clock ??= new ScriptClock(entry.job.timeoutMs + GRACE_MS, () => this.#break({ limit: 'time' }, entry));
    return entry.clock;
  }

  #settle(entry: Entry, result: Result): void {
    entry.clock?.stop();
    entry.settle(result);
  }

  /** With no job to blame, those that wait fail too, so that a sandbox that cannot start is not tried for ever. */
  #break(result: Result, culprit?: Entry): void {
    if (!this.alive) return;
    this.alive = false;
    clearTimeout(this.#watch);
    this.#collect();
    if (culprit) this.#giveBack();
    const broken = { ...result, broken: true };
    for (const entry of [...(this.#running ?? []), ...this.#queued.splice(0)]) this.#settle(entry, broken);
    void this.#worker.terminate();
  }
}
