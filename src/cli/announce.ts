import { sampleFor } from '../answer/match.ts';
import { type Fields, isFields, leavesOf } from '../base/json.ts';
import type { Log } from '../base/log.ts';
import { clip } from '../base/text.ts';
import type { Client } from '../engine/client.ts';
import { showAction } from '../engine/exchange-line.ts';
import type { Server } from '../engine/server.ts';
import type { Action } from '../kit/vocabulary.ts';
import { dialAddress, formatAddress, isLoopback } from '../transport/address.ts';

const MAX_LISTED = 12;

interface Listed {
  event_pattern: string;
  match?: Fields;
  handler: { type: string; actions?: Action[]; code?: string };
}

function handlerLine({ event_pattern, match, handler }: Listed, log: Log): string {
  const conditions = Object.entries(match ?? {}).map(
    ([field, value]) => `${field}=${typeof value === 'string' ? value : JSON.stringify(value)}`,
  );
  const answer = handler.actions?.map((action) => showAction(action, log.secrets)).join(', ');
  const other =
    handler.type === 'llm' ? 'the model' : `${handler.type} ${clip((handler.code ?? '').replace(/\s+/g, ' '), 100)}`;
  return `  ${[event_pattern, ...conditions].join(' ')} -> ${answer === undefined ? other : answer || 'nothing'}`;
}

/** Tells the operator what was understood, where it is, and how to try it. */
export function announce(instance: Server | Client, log: Log): void {
  const address = formatAddress(instance.address);
  if (instance.role === 'client') {
    log.info(`${instance.label} is connected to ${address}`);
    return;
  }
  const { action, definition, params, chain } = instance;
  const handlers = (action.event_handlers ?? []) as Listed[];
  log.info(`${instance.label} is listening on ${address}`);
  if (!isLoopback(instance.address.host)) log.warn(`${instance.label} can be reached from other machines.`);
  if (isFields(params.users)) log.info(`  logins: ${Object.keys(params.users).join(', ') || 'none'}`);
  else if (
    'users' in definition.params.shape &&
    !handlers.some((one) => definition.events[one.event_pattern]?.kind === 'gate')
  ) {
    log.info('  logins: none is asked for');
  }
  for (const handler of handlers.slice(0, MAX_LISTED)) log.info(handlerLine(handler, log));
  if (handlers.length > MAX_LISTED) log.info(`  … and ${handlers.length - MAX_LISTED} more handlers`);
  if (action.instruction && !chain.usesModel) log.warn(`${instance.label} has an instruction, and the model is off.`);
  else if (action.instruction && !action.store)
    log.info(
      `  ${handlers.length > 0 ? 'anything else' : 'everything'} -> the model: ${clip(action.instruction, 200)}`,
    );
  const sample = handlers.map(({ match }) => sampleFor(match)).find((fields) => leavesOf(fields).length > 0);
  log.info(`Try: ${definition.tryWith(dialAddress(instance.address), params, sample ?? {})}`);
}
