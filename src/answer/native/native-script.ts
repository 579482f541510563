import { FieldError, messageOf } from '../../base/errors.ts';
import type { Log } from '../../base/log.ts';
import type { ScriptHandler } from '../handler-schema.ts';
import { Lanes } from '../lanes.ts';
import { HandlerFault } from '../outcome.ts';
import type { Conversation, Question } from '../question.ts';
import type { Script } from '../script-handler.ts';
import { ScriptServices } from '../script-services.ts';
import { GO } from './go.ts';
import { NODE } from './node.ts';
import { PERL } from './perl.ts';
import { findProgram } from './process-group.ts';
import { PYTHON } from './python.ts';
import type { Runtime } from './runner.ts';
import { RunnerProcess } from './runner-process.ts';

const RUNTIMES: Record<string, Runtime> = { python: PYTHON, perl: PERL, go: GO, node: NODE };
const DEFAULT_TIMEOUT_SECS = 30;
const MAX_PLAIN_PROCESSES = 8;
const MAX_CONNECTION_PROCESSES = 128;
/** A resident script finds its next events waiting, so that it is not idle for a round trip after each. */
const RESIDENT_DEPTH = 16;
const MAX_ATTEMPTS = 2 * RESIDENT_DEPTH;

class NativeScript implements Script {
  #handler: ScriptHandler;
  #holdsCopies: boolean;
  #open: () => RunnerProcess;
  #shared: Lanes<RunnerProcess>;
  /** The connections that have variables of their own, and the processes that hold them. */
  #copies = new Map<Conversation, Lanes<RunnerProcess>>();

  constructor(handler: ScriptHandler, holdsCopies: boolean, open: () => RunnerProcess) {
    this.#handler = handler;
    this.#holdsCopies = holdsCopies;
    this.#open = open;
    this.#shared = handler.resident ? new Lanes(open, 1, RESIDENT_DEPTH) : new Lanes(open, MAX_PLAIN_PROCESSES);
  }

  /** Rejects with a FieldError when the code does not compile. */
  async start(): Promise<void> {
    const result = await this.#shared.use((runner) => runner.started);
    if ('error' in result) throw result.thrown ? new FieldError(['code'], result.error) : new Error(result.error);
  }

  async run(input: string, question: Question): Promise<string> {
    const { resident, scope, timeout_secs: timeoutSecs = DEFAULT_TIMEOUT_SECS } = this.#handler;
    const { conversation, signal } = question;
    const copy = resident && scope === 'connection' ? conversation.id : 0;
    const lanes = copy ? this.#lanesFor(conversation) : this.#shared;
    const job = { input, copy, timeoutSecs, services: new ScriptServices(question) };
    try {
      for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        const result = await lanes.use((runner) => runner.run(job), signal);
        if (result && 'output' in result) return result.output;
        if (result) throw new HandlerFault(result.decision, result.error);
      }
      throw new HandlerFault('unavailable', 'its process keeps ending');
    } finally {
      if (copy && conversation.signal.aborted) this.#forget(conversation);
      // Taking a turn replaces an ended process now, ahead of the next event.
      if (lanes === this.#shared && !lanes.all.some(({ alive }) => alive)) lanes.use(async () => {}).catch(() => {});
    }
  }

  async close(): Promise<void> {
    await Promise.all([...new Set([this.#shared, ...this.#copies.values()])].map((lanes) => lanes.close()));
  }

  #lanesFor(conversation: Conversation): Lanes<RunnerProcess> {
    const known = this.#copies.get(conversation);
    if (known) return known;
    if (!this.#holdsCopies && this.#copies.size >= MAX_CONNECTION_PROCESSES)
      throw new HandlerFault('overloaded', `${MAX_CONNECTION_PROCESSES} connections already have a process of it`);
    const lanes = this.#holdsCopies ? this.#shared : new Lanes(this.#open, 1);
    this.#copies.set(conversation, lanes);
    conversation.signal.addEventListener('abort', () => this.#forget(conversation), { once: true });
    return lanes;
  }

  #forget(conversation: Conversation): void {
    const lanes = this.#copies.get(conversation);
    this.#copies.delete(conversation);
    if (lanes !== this.#shared) void lanes?.close();
    else for (const runner of lanes.all) runner.forget(conversation.id);
  }
}

/**
 * Starts a script that runs as the user, without running any of its code. Rejects with a FieldError when the code
 * does not compile. A language that cannot run here gives one warning, and a script that refuses every event.
 */
export async function loadNativeScript(handler: ScriptHandler, log: Log): Promise<Script> {
  const { language, code, resident } = handler;
  const runtime = RUNTIMES[language] as Runtime;
  const note = (line: string): void => log.traffic('info', () => `script: ${line}`);
  let script: NativeScript | undefined;
  try {
    const program = findProgram(runtime.programs);
    if (!program) throw new Error(`${runtime.programs[0]} is not on the PATH. Install it, then load the script again`);
    const command = await runtime.prepare(program, { code, resident }, log);
    script = new NativeScript(handler, runtime.holdsCopies, () => new RunnerProcess(command, { code, resident }, note));
    await script.start();
    return script;
  } catch (error) {
    await script?.close();
    if (error instanceof FieldError) throw error;
    log.warn(`A ${language} script cannot run, so its events will be refused: ${messageOf(error)}`);
    const fault = new HandlerFault('unavailable', messageOf(error));
    return { run: () => Promise.reject(fault), close: async () => {} };
  }
}
