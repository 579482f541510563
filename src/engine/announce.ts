import { sampleFor } from '../answer/match.ts';
import { type Fields, isFields, leavesOf } from '../base/json.ts';
import type { Log } from '../base/log.ts';
import { clip } from '../base/text.ts';
import type { Action } from '../kit/vocabulary.ts';
import { findProtocol } from '../protocols/registry.ts';
import { dialAddress, formatAddress, isLoopback } from '../transport/address.ts';
import type { Client } from './client.ts';
import { showAction } from './exchange-line.ts';
import type { Server } from './server.ts';

const MAX_LISTED = 12;

interface Listed {
  event_pattern: string;
  match?: Fields;
  handler: { type: string; actions?: Action[]; code?: string; upstream?: string };
}

function handlerLine({ event_pattern, match, handler, ...counting }: Listed, log: Log): string {
  const conditions = Object.entries({ ...match, ...counting }).map(
    ([field, value]) => `${field}=${typeof value === 'string' ? value : JSON.stringify(value)}`,
  );
  const answer = handler.actions?.map((action) => showAction(action, log.secrets)).join(', ');
  const { type: _type, ...fields } = handler;
  const details = handler.type === 'fault' ? JSON.stringify(fields) : '';
  const other =
    handler.type === 'llm'
      ? 'the model'
      : `${handler.type} ${clip((handler.code ?? handler.upstream ?? details).replace(/\s+/g, ' '), 100)}`;
  return `  ${[event_pattern, ...conditions].join(' ')} -> ${answer === undefined ? other : answer || 'nothing'}`;
}

function taskLine({ task_id, interval_secs, delay_secs, actions, instruction }: Fields, log: Log): string {
  const fixed = (actions as Action[] | undefined)?.map((action) => showAction(action, log.secrets)).join(', ');
  const when = interval_secs ? `every ${interval_secs} s` : `after ${delay_secs ?? 0} s`;
  return `  task ${task_id}, ${when} -> ${fixed ?? (instruction ? 'the model or a script' : 'a script')}`;
}

/** Tells the operator what was understood, where it is, and how to try it. */
export function announce(instance: Server | Client, updated: boolean, log: Log): void {
  const { interface: name } = instance.address;
  const place = formatAddress(instance.address);
  const address = name && name !== place ? `${place} (${name})` : place;
  if (instance.role === 'client') {
    log.info(`${instance.label} is connected to ${address}`);
    const { action, steps, listens } = instance.setup;
    // Some clients reach their server only with their first step.
    if (!updated && steps.length === 0 && !action.instruction && !action.event_handlers && !action.scheduled_tasks)
      log.info(`  it has no steps${listens ? ', so it listens' : ''}`);
    return;
  }
  const { action, definition, params, chain } = instance.setup;
  const handlers = (action.event_handlers ?? []) as Listed[];
  const doing = instance.dialsOut ? 'connects to' : 'is listening on';
  log.info(`${instance.label} ${updated ? 'has changed, and ' : ''}${doing} ${address}`);
  if (!definition.local && !isLoopback(instance.address.host) && name !== 'lo')
    log.warn(`${instance.label} can be reached from other machines.`);
  if (isFields(params.users))
    log.info(
      `  logins: ${
        Object.keys(params.users)
          .map((name) =>
            name !== '*' ? name : (params.users as Fields)[name] === null ? 'anyone' : 'any name, with the password',
          )
          .join(', ') || 'none'
      }`,
    );
  else if (instance.store?.holdsPasswords) log.info('  logins: those with a password in the data');
  else if (
    'users' in definition.params.shape &&
    !('community' in definition.params.shape) &&
    !handlers.some((one) => definition.events[one.event_pattern]?.kind === 'gate')
  ) {
    const everyPeer = Object.values(definition.events).some(({ always }) => always);
    log.info(
      `  logins: ${!everyPeer ? 'none is asked for' : chain.usesStore || !action.instruction ? 'anyone' : 'the model decides'}`,
    );
  }
  for (const fault of action.faults?.slice(0, MAX_LISTED) ?? []) log.info(`  fault: ${JSON.stringify(fault)}`);
  for (const handler of handlers.slice(0, MAX_LISTED)) log.info(handlerLine(handler, log));
  if (handlers.length > MAX_LISTED) log.info(`  … and ${handlers.length - MAX_LISTED} more handlers`);
  for (const task of (action.scheduled_tasks ?? []) as Fields[]) log.info(taskLine(task, log));
  if (instance.setup.seeded) log.info(`  data: ${instance.setup.seeded}`);
  if (action.on_miss === 'model') log.info('  what is missing -> the model, once');
  if (action.allow_targets?.length) log.info(`  may reach: ${action.allow_targets.join(', ')}`);
  else if (findProtocol(instance.protocol).entry.reachesTargets)
    log.info('  may reach: no host. Allow one with allow_targets or --allow-target');
  if (action.files) log.info(`  may read: ${action.files.join(', ')}`);
  if (action.instruction && !chain.followsInstruction)
    log.warn(`${instance.label} has an instruction, and the model is off.`);
  else if (action.instruction && !chain.usesStore)
    log.info(
      `  ${handlers.length > 0 ? 'anything else' : 'everything'} -> the model: ${clip(action.instruction, 200)}`,
    );
  log.info(`Try: ${commandToTry(instance)}`);
}

/** A shell command that reaches the server, and one of its rules if it has any. */
export function commandToTry({ setup: { action, definition, params }, address, store }: Server): string {
  const samples = ((action.event_handlers ?? []) as Listed[]).map(({ match }) => sampleFor(match));
  const allowed = action.allow_targets?.find((target) => !target.includes('*'));
  const sample =
    samples.find((fields) => leavesOf(fields).length > 0) ?? (allowed ? { host: allowed } : (store?.sample ?? {}));
  return definition.tryWith(dialAddress(address), params, sample);
}
