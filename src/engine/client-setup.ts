// Validates and compiles what open_client asks for. It connects to nothing.
import { Offer } from '../answer/offer.ts';
import type { ScriptShelf } from '../answer/script-shelf.ts';
import { FieldError, under } from '../base/errors.ts';
import { own } from '../base/json.ts';
import type { ClientDefinition } from '../kit/client.ts';
import { parse } from '../kit/parse.ts';
import type { Action } from '../kit/vocabulary.ts';
import { loadClient } from '../protocols/registry.ts';
import type { Target } from '../transport/address.ts';
import type { OpenClient } from './operator-actions.ts';
import { clientTarget, unusedFields } from './placement.ts';
import { type Basis, type Compiled, compile, protocolFor } from './setup.ts';
import type { Workshop } from './world.ts';

export interface ClientSetup extends Basis<OpenClient, ClientDefinition>, Compiled {
  /** It stays connected once it has nothing left to do. */
  listens: boolean;
  target: Target;
  steps: Action[];
  /** Checks an action that the operator wrote for this client. */
  read(written: unknown): Action;
}

export async function prepareClient(action: OpenClient, shop: Workshop, shelf?: ScriptShelf): Promise<ClientSetup> {
  const { entry, params: implied } = protocolFor(action.protocol, 'client', shop);
  const definition = await loadClient(entry);
  const params = under(['startup_params'], () => parse(definition.params, { ...implied, ...action.startup_params }));
  await under(['startup_params'], () => definition.preparation?.run(params));
  const placed = { action, protocol: entry.name, definition, params };
  const target = clientTarget(placed);
  const unused = unusedFields(placed);
  if (unused.length > 0 && !shelf) shop.log.warn(`${entry.name} has no use for ${unused.join(' or ')}.`);
  const reach = { allowTargets: action.allow_targets ?? [], host: target.host };
  const offer = new Offer({ answers: definition.actions }, definition.legacy, reach);
  const read = (written: unknown): Action => {
    const step = offer.read(written);
    if (!own(definition.actions, step.type))
      throw new FieldError(['type'], `${step.type} is not something that a client sends`);
    return step;
  };
  const isBare = !action.event_handlers?.length && !action.scheduled_tasks?.length && !action.instruction;
  const obvious = isBare ? definition.obviousStep?.(target) : undefined;
  const steps = (action.steps ?? (obvious ? [obvious] : [])).map((step, index) =>
    under(['steps', index], () => read(step)),
  );
  const basis = { ...placed, reach };
  const listens = action.listen ?? (definition.hearsUnasked && steps.length === 0);
  return { ...basis, ...(await compile(basis, shop, shelf)), target, steps, read, listens };
}
