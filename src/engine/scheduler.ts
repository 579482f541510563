import { RunError } from '../base/errors.ts';
import type { Fields } from '../base/json.ts';
import type { Task } from './task.ts';

const MAX_TASKS = 1000;

/** Whom a task belongs to. With neither id it is global. */
export interface TaskScope {
  instance?: number;
  connection?: number;
}

interface Entry {
  task: Task;
  scope: TaskScope;
  executions: number;
  ending: AbortController;
  timer?: NodeJS.Timeout;
  running?: Promise<void>;
}

/** `signal` aborts when the task ends. It must not reject. */
type Run = (task: Task, scope: TaskScope, execution: number, signal: AbortSignal) => Promise<void>;

/** Fires tasks on time. A task's next run is timed only when its last has ended, so it never overlaps itself. */
export class Scheduler {
  #run: Run;
  #entries = new Set<Entry>();
  #ending = new Set<Promise<unknown>>();
  #waiters: (() => void)[] = [];

  constructor(run: Run) {
    this.#run = run;
  }

  /** The tasks of one instance, or all of them. */
  list(instance?: number): Fields[] {
    return [...this.#entries]
      .filter(({ scope }) => instance === undefined || scope.instance === instance)
      .map(({ task: { fields }, scope, executions }) => ({
        task_id: fields.task_id,
        ...scope,
        interval_secs: fields.interval_secs,
        executions,
      }));
  }

  /** The tasks of an instance itself, or the global ones, as they were written. */
  fieldsOf(instance?: number): Task['fields'][] {
    return [...this.#entries]
      .filter(({ scope }) => scope.instance === instance && scope.connection === undefined)
      .map(({ task }) => task.fields);
  }

  /** The task ends with `until`, when that is given. */
  add(task: Task, scope: TaskScope, until?: AbortSignal): void {
    const same = (other: Entry): boolean =>
      other.task.fields.task_id === task.fields.task_id &&
      other.scope.instance === scope.instance &&
      other.scope.connection === scope.connection;
    this.#endAll(same);
    if (this.#entries.size >= MAX_TASKS) throw new RunError(`There are already ${MAX_TASKS} tasks. Cancel some first.`);
    const entry: Entry = { task, scope, executions: 0, ending: new AbortController() };
    this.#entries.add(entry);
    until?.addEventListener('abort', () => this.#end(entry), { signal: entry.ending.signal });
    this.#arm(entry, performance.now() + (task.fields.delay_secs ?? task.fields.interval_secs ?? 0) * 1000);
  }

  cancel(taskId: string): void {
    if (this.#endAll(({ task }) => task.fields.task_id === taskId) > 0) return;
    const known = this.list()
      .slice(0, 20)
      .map(({ task_id }) => task_id);
    throw new RunError(
      `There is no task "${taskId}". ${known.length > 0 ? `Scheduled: ${known.join(', ')}.` : 'None is scheduled.'}`,
    );
  }

  endFor(instance: number): void {
    this.#endAll(({ scope }) => scope.instance === instance);
  }

  /** Resolves when an instance has no task left, or when there is none at all. */
  async whenDone(instance?: number): Promise<void> {
    while (this.list(instance).length > 0) await new Promise<void>((resolve) => this.#waiters.push(resolve));
  }

  async close(): Promise<void> {
    this.#endAll(() => true);
    await Promise.all(this.#ending);
  }

  #arm(entry: Entry, due: number): void {
    entry.timer = setTimeout(
      () => {
        entry.running = this.#run(entry.task, entry.scope, ++entry.executions, entry.ending.signal).then(() => {
          const { recurring, interval_secs = 0, max_executions = Infinity } = entry.task.fields;
          if (!this.#entries.has(entry)) return;
          if (!(recurring ?? interval_secs > 0) || entry.executions >= max_executions) return this.#end(entry);
          // Runs that were missed meanwhile are skipped, and the beat is kept.
          const interval = interval_secs * 1000;
          this.#arm(entry, due + interval * Math.max(1, Math.ceil((performance.now() - due) / interval)));
        });
      },
      Math.max(0, due - performance.now()),
    );
  }

  #endAll(test: (entry: Entry) => boolean): number {
    const ended = [...this.#entries].filter(test);
    for (const entry of ended) this.#end(entry);
    return ended.length;
  }

  #end(entry: Entry): void {
    if (!this.#entries.delete(entry)) return;
    clearTimeout(entry.timer);
    entry.ending.abort();
    const ending: Promise<unknown> = Promise.all([entry.task.chain?.close(), entry.running]).finally(() =>
      this.#ending.delete(ending),
    );
    this.#ending.add(ending);
    for (const resolve of this.#waiters.splice(0)) resolve();
  }
}
