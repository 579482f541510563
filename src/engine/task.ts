import { resolve } from 'node:path';
import { Chain } from '../answer/chain.ts';
import { type Handler, parseHandler } from '../answer/handler-schema.ts';
import { Offer } from '../answer/offer.ts';
import { ScriptShelf } from '../answer/script-shelf.ts';
import { FieldError, messageOf, under } from '../base/errors.ts';
import { readTextFile } from '../base/text-file.ts';
import type { Actions, EventSpec } from '../kit/vocabulary.ts';
import { parseOperatorAction } from './operator-actions.ts';
import type { Basis } from './setup.ts';
import type { TaskFields } from './task-fields.ts';
import { globalTaskActions, serverTaskActions, TASK_EVENT, taskEvent } from './task-vocabulary.ts';
import type { Workshop } from './world.ts';

const MAX_SCRIPT_BYTES = 1_000_000;

/** A task that is validated and compiled, and not yet scheduled. */
export interface Task {
  fields: TaskFields;
  spec: EventSpec;
  /** Absent for a global task with fixed actions, which run as a document. */
  chain: Chain | undefined;
}

async function handlerOf(fields: TaskFields, root: string): Promise<Handler> {
  const { actions, script_path, script_runtime: language, script_resident: resident, instruction } = fields;
  const code =
    script_path === undefined
      ? fields.script_inline
      : await readTextFile(resolve(root, script_path), MAX_SCRIPT_BYTES).catch((error: unknown) => {
          throw new FieldError(['script_path'], messageOf(error));
        });
  const other = code === undefined ? { type: 'llm', instruction } : { type: 'script', language, resident, code };
  return parseHandler({ event_pattern: TASK_EVENT, handler: actions ? { type: 'static', actions } : other });
}

function actionsFor(basis: Basis | undefined, forConnection: boolean): Actions {
  if (!basis) return globalTaskActions();
  const { definition, reach } = basis;
  if (!('pushes' in definition)) return definition.actions;
  return forConnection
    ? definition.pushes
    : serverTaskActions(new Offer({ answers: definition.pushes }, definition.legacy, reach));
}

/** `basis` is that of the task's instance, or undefined for a global task. */
export async function prepareTask(
  fields: TaskFields,
  basis: Basis | undefined,
  forConnection: boolean,
  shop: Workshop,
): Promise<Task> {
  const spec = taskEvent(actionsFor(basis, forConnection));
  if (!basis && fields.actions) {
    for (const [index, action] of fields.actions.entries())
      under(['actions', index], () => parseOperatorAction(action));
    return { fields, spec, chain: undefined };
  }
  const chain = await Chain.compile({
    role: 'server',
    events: { [TASK_EVENT]: spec },
    legacy: basis?.definition.legacy ?? {},
    params: {},
    handlers: [await handlerOf(fields, shop.root)],
    instruction: fields.actions || fields.script_inline || fields.script_path ? '' : (basis?.action.instruction ?? ''),
    store: false,
    history: 0,
    reach: basis?.reach ?? { allowTargets: [] },
    model: basis?.action.model === false ? undefined : shop.model,
    shelf: new ScriptShelf(shop.log),
    intercepts: shop.intercepts,
    log: shop.log,
  }).catch((error: unknown) => {
    if (!(error instanceof FieldError)) throw error;
    // The fault is under event_handlers[0].handler, which the operator did not write.
    const inner = error.path.slice(3);
    throw new FieldError(
      inner[0] === 'code' ? [fields.script_path ? 'script_path' : 'script_inline'] : inner,
      error.problem,
    );
  });
  return { fields, spec, chain };
}
