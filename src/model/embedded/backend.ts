import { type ChildProcess, fork } from 'node:child_process';
import { createRequire } from 'node:module';
import { basename } from 'node:path';
import type { Log } from '../../base/log.ts';
import { unlessAborted } from '../../base/maybe-async.ts';
import { partFolder } from '../../base/parts.ts';
import { type Backend, type Completion, type CompletionRequest, ModelError } from '../backend.ts';
import type { Installer } from '../options.ts';
import { toGbnf } from './gbnf.ts';
import { installEmbedded, RUNTIME } from './install.ts';
import type { FromLlama, ToLlama } from './messages.ts';

const LOAD_TIMEOUT_MS = 300_000;

/** llama.cpp in a process of its own, so that a native crash costs one call and not the servers. */
class LlamaProcess {
  readonly loaded: Promise<unknown>;
  readonly exited: Promise<void>;
  alive = true;
  #child: ChildProcess;
  #waiting = new Map<number, (message: FromLlama) => void>();
  #nextId = 1;

  constructor(modelPath: string, log: Log) {
    const entry = createRequire(import.meta.url).resolve('#llama-process');
    this.#child = fork(entry, [partFolder(RUNTIME), modelPath], {
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
      execArgv: [],
    });
    this.#child.stderr?.on('data', (text) => log.debug(`llama.cpp: ${String(text).trim()}`));
    this.#child.on('message', (message: FromLlama) => this.#waiting.get(message.id)?.(message));
    this.exited = new Promise((resolve) => {
      const gone = (cause: unknown): void => {
        this.alive = false;
        const error = `llama.cpp stopped (${cause}). Free some memory or use a smaller model; --debug shows more.`;
        for (const [id, settle] of this.#waiting) settle({ id, error });
        resolve();
      };
      this.#child.on('error', gone).on('close', (status, signal) => gone(signal ?? `status ${status}`));
    });
    const timer = setTimeout(() => this.kill(), LOAD_TIMEOUT_MS);
    this.loaded = this.#reply(0).finally(() => clearTimeout(timer));
    this.loaded.catch(() => this.kill());
  }

  async complete({ shape, ...request }: CompletionRequest, signal: AbortSignal): Promise<Completion> {
    await unlessAborted(this.loaded, signal);
    const id = this.#nextId++;
    const reply = this.#reply(id);
    this.#send({ job: { ...request, id, grammar: toGbnf(shape) } });
    try {
      return (await unlessAborted(reply, signal)) as Completion;
    } finally {
      if (signal.aborted) this.#send({ cancel: id });
    }
  }

  kill(): void {
    this.#child.kill('SIGKILL');
  }

  #send(message: ToLlama): void {
    // A dead process is reported by its close event.
    this.#child.send(message, () => {});
  }

  #reply(id: number): Promise<Completion | undefined> {
    return new Promise((resolve, reject) => {
      this.#waiting.set(id, ({ completion, error }) => {
        this.#waiting.delete(id);
        if (error) reject(new ModelError('unavailable', error));
        else resolve(completion);
      });
    });
  }
}

export async function connectEmbedded(
  wanted: string | undefined,
  installer: Installer,
  log: Log,
  signal: AbortSignal,
): Promise<Backend> {
  const path = await installEmbedded(wanted, installer, log, signal);
  let llama = new LlamaProcess(path, log);
  const close = (): Promise<void> => {
    llama.kill();
    return llama.exited;
  };
  await unlessAborted(llama.loaded, signal).catch(async (error: unknown) => {
    await close();
    throw error;
  });
  return {
    label: `${basename(path, '.gguf')} (embedded)`,
    complete(request, callSignal) {
      if (!llama.alive) llama = new LlamaProcess(path, log);
      return llama.complete(request, callSignal);
    },
    close,
  };
}
