import { stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { UsageError } from '../base/errors.ts';
import { type Desk, searchWith } from '../desk/desk.ts';
import { ModelAccess } from '../desk/model-access.ts';
import { announce } from '../engine/announce.ts';
import { Engine } from '../engine/engine.ts';
import type { SharedModelState } from '../model/options.ts';
import type { PlannerOptions } from '../planner/drafting.ts';
import type { Console } from './console.ts';
import type { Flags } from './flags.ts';
import { backendOptions, callLimits } from './model-flags.ts';

async function rootOf({ root = '.' }: Flags): Promise<string> {
  if (!(await stat(root).catch(() => undefined))?.isDirectory())
    throw new UsageError(`--root: ${root} is not a folder.`);
  return resolve(root);
}

/** The engine and its surroundings, as the flags ask for them. */
export async function openDesk(
  flags: Flags,
  terminal: Console,
  signal: AbortSignal,
  { showsExchanges, state }: { showsExchanges: boolean; state: SharedModelState | undefined },
): Promise<Desk> {
  const { log } = terminal;
  const backend = backendOptions(flags);
  log.secrets.add(backend.apiKey);
  const access = flags.model === false ? undefined : new ModelAccess(backend, callLimits(flags, state), terminal, log);
  const model = access?.load.bind(access);
  const root = await rootOf(flags);
  const file = flags.record ?? flags.replay;
  const recording = file ? new (await import('../answer/recording.ts')).Recording(file, !flags.record, log) : undefined;
  const engine = new Engine({
    recording,
    seed: flags.seed,
    capture: flags.capture,
    log,
    model,
    root,
    showsExchanges,
    history: flags.history,
    minStability: flags.minStability,
    search: flags.webSearch === undefined ? undefined : await searchWith(flags.webSearch, log),
    documentation: async (name) => (await import('../manual/protocol-page.ts')).protocolPages(name),
    mayDownload: async (question) => flags.yes || terminal.confirm(question),
    print: (text) => terminal.print(text),
    onOpen: (instance, updated) => announce(instance, updated, log),
  });
  const allows = { downloads: Boolean(flags.yes), nativeScripts: Boolean(flags.allowNativeScripts) };
  const planner: PlannerOptions = {
    log,
    model,
    signal,
    root,
    env: flags.env,
    handler: flags.handler,
    // --yes is for downloads, and never grants this.
    allowNative: async (language) =>
      allows.nativeScripts ||
      (await terminal.confirm(`Let the model write a ${language} script that runs as you?`)) === true,
  };
  return {
    engine,
    log,
    root,
    recording,
    model: access,
    planner,
    allows,
    open(door) {
      terminal.door = door;
    },
  };
}
