import type { Log } from '../base/log.ts';
import { isSandboxed, type ScriptHandler } from './handler-schema.ts';
import type { Sandbox } from './sandbox/sandbox.ts';
import type { Script } from './script-handler.ts';
import type { Tally } from './tally.ts';

/** An instance's running scripts and counts. It outlives updates, so a handler that is left as it was keeps them. */
export class ScriptShelf {
  /** The counts of the handlers that were compiled last. */
  tallies: ReadonlyMap<string, Tally> = new Map();
  #log: Log;
  #sandbox: Promise<Sandbox> | undefined;
  #loaded = new Map<string, { script: Script; users: number }>();

  constructor(log: Log) {
    this.#log = log;
  }

  /** Handlers with the same `place` and the same code share one script. It stops when the last one closes it. */
  async take(handler: ScriptHandler, place: unknown): Promise<Script> {
    const key = JSON.stringify([place, handler]);
    const entry = this.#loaded.get(key) ?? { script: await this.#load(handler), users: 0 };
    this.#loaded.set(key, entry);
    entry.users++;
    return {
      run: (input, question) => entry.script.run(input, question),
      close: async () => {
        if (--entry.users > 0) return;
        this.#loaded.delete(key);
        await entry.script.close();
      },
    };
  }

  async #load(handler: ScriptHandler): Promise<Script> {
    if (!isSandboxed(handler.language))
      return (await import('./native/native-script.ts')).loadNativeScript(handler, this.#log);
    this.#sandbox ??= import('./sandbox/sandbox.ts').then(({ Sandbox }) => new Sandbox(this.#log));
    return (await this.#sandbox).load(handler);
  }
}
