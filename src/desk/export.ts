// What runs, as a document that starts it again.
import { existsSync } from 'node:fs';
import { type Fields, withoutEmpty } from '../base/json.ts';
import type { Client } from '../engine/client.ts';
import { loadDocument } from '../engine/document.ts';
import type { Engine } from '../engine/engine.ts';
import { parseOperatorAction } from '../engine/operator-actions.ts';
import type { Server } from '../engine/server.ts';

/** The action that opens `instance` as it is now, with its memory and its own tasks. A store's writes are not in it. */
export function openingOf(instance: Server | Client, { scheduler }: Engine): Fields {
  const { action } = instance.setup;
  const tasks = scheduler.fieldsOf(instance.id);
  return withoutEmpty({
    ...action,
    initial_memory: instance.memory.text || undefined,
    scheduled_tasks: tasks.length > 0 ? tasks : undefined,
    startup_params: Object.keys(action.startup_params ?? {}).length > 0 ? action.startup_params : undefined,
  });
}

/** A save may replace a document, and no other file. */
export async function canSaveTo(path: string): Promise<boolean> {
  const isDocument = async (): Promise<boolean> =>
    (await loadDocument(path)).actions.map(parseOperatorAction).length > 0;
  return !existsSync(path) || isDocument().catch(() => false);
}
