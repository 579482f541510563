// What the command line hands to a front door, and what the door may take over.
import type { Recording } from '../answer/recording.ts';
import type { Log, MessageLevel } from '../base/log.ts';
import { unlessAborted } from '../base/maybe-async.ts';
import type { Checked, Engine } from '../engine/engine.ts';
import type { EngineOptions } from '../engine/world.ts';
import type { Installer } from '../model/options.ts';
import type { PlannerOptions } from '../planner/drafting.ts';
import type { ModelAccess } from './model-access.ts';

/** What a door leaves out goes to the plain terminal. */
export interface Door extends Partial<Installer> {
  /** Gives true if it has shown the line itself. */
  showLog?(level: MessageLevel, line: string, isTraffic: boolean): boolean;
  print?(text: string): void;
  /** Undefined when there is nobody to ask. */
  confirm?(question: string): Promise<boolean | undefined>;
}

export interface Desk {
  readonly engine: Engine;
  readonly log: Log;
  readonly root: string;
  readonly recording: Recording | undefined;
  /** Absent when the model is off. */
  readonly model: ModelAccess | undefined;
  /** Its `env` and `handler` are settings that the operator may change. */
  readonly planner: PlannerOptions;
  /** --yes and --allow-native-scripts. */
  readonly allows: { downloads: boolean; nativeScripts: boolean };
  open(door: Door): void;
}

export async function searchWith(provider: string, log: Log): Promise<EngineOptions['search']> {
  const { search, key } = (await import('../answer/tools/web-search.ts')).webSearch(provider, process.env);
  log.secrets.add(key);
  return search;
}

/** A download or a missing model is settled before any peer waits. A backend that is only down may come back. */
export async function prepareModel({ model, log }: Desk, checked: Checked, signal: AbortSignal): Promise<void> {
  if (!checked.usesModel || !model) return;
  const { Unreachable } = await import('../model/backend.ts');
  await unlessAborted((await model.load()).ready(), signal).catch(async (error: unknown) => {
    if (error instanceof Unreachable && checked.opensServers)
      return log.warn(`${error.message} Until it answers, peers are refused.`);
    await checked.discard();
    throw error;
  });
}
