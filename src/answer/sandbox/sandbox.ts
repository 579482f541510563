import { FieldError } from '../../base/errors.ts';
import type { Log } from '../../base/log.ts';
import type { ScriptHandler } from '../handler-schema.ts';
import { Lanes } from '../lanes.ts';
import { HandlerFault } from '../outcome.ts';
import type { Question } from '../question.ts';
import type { Script } from '../script-handler.ts';
import { ScriptServices } from '../script-services.ts';
import { MAX_BATCH } from './board.ts';
import type { Job, Result } from './messages.ts';
import { SandboxThread } from './thread.ts';

const MAX_THREADS = 4;
const DEFAULT_TIMEOUT_SECS = 1;
const COMPILE_TIMEOUT_MS = 10_000;

/**
 * The JavaScript of one instance. Plain scripts keep nothing, so they share threads and step around a stuck one.
 * A resident script has a thread to itself, so that no other script's failure costs it its variables.
 */
export class Sandbox {
  #log: Log;
  #shared = new Map<number, { lanes: Lanes<SandboxThread>; users: number }>();
  #nextId = 1;

  constructor(log: Log) {
    this.#log = log;
  }

  /** Rejects with a FieldError when the code does not compile. */
  async load(handler: ScriptHandler): Promise<Script> {
    const { code, resident, memory_mb, timeout_secs = DEFAULT_TIMEOUT_SECS } = handler;
    const script = this.#nextId++;
    const pool = (!resident && this.#shared.get(memory_mb)) || {
      lanes: new Lanes(() => new SandboxThread(memory_mb), resident ? 1 : MAX_THREADS, MAX_BATCH),
      users: 0,
    };
    if (!resident) this.#shared.set(memory_mb, pool);
    pool.users++;
    const forget = (copy?: number): void => {
      for (const thread of pool.lanes.all) thread.forget(script, copy);
    };
    const close = async (): Promise<void> => {
      if (--pool.users > 0) return forget();
      if (!resident) this.#shared.delete(memory_mb);
      await pool.lanes.close();
    };
    const problemOf = ({ limit, error, broken }: Result): string | undefined => {
      const reset = broken && resident ? ', and its variables were reset' : '';
      if (limit === 'time') return `it ran over its time limit of ${timeout_secs} s${reset}`;
      return limit ? `it ran over its memory limit of ${memory_mb} MB${reset}` : error && error + reset;
    };
    const source = { code, resident };
    const perform = async (job: Job, question?: Question): Promise<Result> => {
      const services = question && new ScriptServices(question);
      for (const since = performance.now(); ; ) {
        const result = await pool.lanes.use((thread) => thread.run(job, source, services), question?.signal, since);
        if (!result.isNotStarted) return result;
      }
    };
    const compiled = await perform({ script, copy: 0, timeoutMs: COMPILE_TIMEOUT_MS });
    const problem = problemOf(compiled);
    if (problem) {
      await close();
      throw new FieldError(['code'], problem);
    }
    const copies = new WeakSet<object>();
    const run = async (input: string, question: Question): Promise<string> => {
      const { conversation } = question;
      const copy = resident && handler.scope === 'connection' ? conversation.id : 0;
      if (copy && !copies.has(conversation)) conversation.signal.addEventListener('abort', () => forget(copy));
      if (copy) copies.add(conversation);
      const result = await perform({ script, copy, input, timeoutMs: timeout_secs * 1000 }, question);
      for (const note of result.notes ?? []) this.#log.traffic('info', () => `script: ${note}`);
      if (result.output !== undefined) return result.output;
      throw new HandlerFault(result.limit ? 'over_limit' : 'bad_action', String(problemOf(result)));
    };
    return { run, close };
  }
}
