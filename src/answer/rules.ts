import { FieldError, under } from '../base/errors.ts';
import { own } from '../base/json.ts';
import { choices } from '../base/suggest.ts';
import type { Action, EventSpec, Events } from '../kit/vocabulary.ts';
import type { Fault } from '../transport/faults.ts';
import { eventPath } from './event-path.ts';
import type { HandlerFunction } from './function-handler.ts';
import type { Handler, ProxyHandler, ScriptHandler } from './handler-schema.ts';
import { type Condition, compileMatch } from './match.ts';
import type { Offer } from './offer.ts';
import type { Question } from './question.ts';
import type { Script } from './script-handler.ts';
import { compileStatic, type StaticHandler } from './static-handler.ts';
import type { Tally } from './tally.ts';
import { UnknownField } from './template.ts';

/** A real server behind a proxy handler, and the one event that it can answer. */
export interface Upstream {
  event: string;
  forward(question: Question): Promise<Action[]>;
}

/** A handler, compiled for one event. */
export type Rule = { conditions: Condition[]; named: boolean; tally: Tally | undefined } & (
  | ({ type: 'static' } & StaticHandler)
  | { type: 'script'; script: Script /** The event, as the handler names it. */; as: string }
  | { type: 'function'; run: HandlerFunction }
  | { type: 'proxy'; upstream: Upstream }
  | { type: 'fault'; fault: Fault }
  | { type: 'llm'; instruction?: string }
  | { type: 'manual'; timeout_secs: number }
);

export interface RuleContext {
  events: Events;
  retired?: Record<string, string>;
  offerFor(event: string): Offer;
  /** Whether `*` stands for this event. */
  starMatches(spec: EventSpec): boolean;
  loadScript(handler: ScriptHandler): Promise<Script>;
  /** Absent where there are no peers of a server to answer. */
  openUpstream?(handler: ProxyHandler): Promise<Upstream>;
  tally(): Tally;
}

function faultIn({ type: _type, ...fault }: Fault & { type: string }): Fault {
  return fault;
}

function eventsOf({ event_pattern, match = {} }: Handler, context: RuleContext): [string, EventSpec][] {
  const name = Object.keys(context.events).find(
    (id) => id === event_pattern || context.events[id]?.aliases?.includes(event_pattern),
  );
  const named = name !== undefined;
  const advice = own(context.retired, event_pattern);
  if (advice) throw new FieldError(['event_pattern'], `"${event_pattern}" is not an event here. ${advice}`);
  if (!named && event_pattern !== '*') {
    throw new FieldError(
      ['event_pattern'],
      `"${event_pattern}" is not an event here. ${choices(event_pattern, Object.keys(context.events))}`,
    );
  }
  const events = Object.entries(context.events).filter(([id, spec]) =>
    named ? id === name : context.starMatches(spec),
  );
  for (const field of Object.keys(match)) {
    if (events.some(([, spec]) => eventPath(field, spec))) continue;
    const known = new Set(events.flatMap(([, spec]) => Object.keys(spec.fields)));
    throw new FieldError(['match', field], `the event has no such field. ${choices(field, [...known])}`);
  }
  return events;
}

/** One rule for each event that `handler` can answer. */
export async function compileHandler(handler: Handler, context: RuleContext): Promise<[string, Rule][]> {
  const body = handler.handler;
  const events = eventsOf(handler, context);
  const script = body.type === 'script' ? await under(['handler'], () => context.loadScript(body)) : undefined;
  if ((body.type === 'proxy' || body.type === 'fault') && !context.openUpstream)
    throw new FieldError(['handler', 'type'], `${body.type} is for servers`);
  const upstream = body.type === 'proxy' ? await under(['handler'], () => context.openUpstream?.(body)) : undefined;
  if (upstream && !events.some(([event]) => event === upstream.event))
    throw new FieldError(['event_pattern'], `only ${upstream.event} can be forwarded`);
  const isCounted = body.type === 'fault' || (handler.times ?? handler.every ?? handler.chance) !== undefined;
  const tally = isCounted ? context.tally() : undefined;
  const rules: [string, Rule][] = [];
  let unfit: UnknownField | undefined;
  for (const [event, spec] of events) {
    const conditions = await under(['match'], () => compileMatch(handler.match ?? {}, spec));
    const common = { conditions, named: handler.event_pattern !== '*' && body.type !== 'fault', tally };
    if (upstream?.event === event) rules.push([event, { ...common, type: 'proxy', upstream }]);
    if (body.type === 'fault') rules.push([event, { ...common, type: 'fault', fault: faultIn(body) }]);
    if (script)
      rules.push([event, { ...common, type: 'script', script, as: common.named ? handler.event_pattern : event }]);
    if (body.type === 'llm' || body.type === 'manual' || body.type === 'function')
      rules.push([event, { ...common, ...body }]);
    if (body.type !== 'static') continue;
    try {
      const compiled = under(['handler'], () =>
        compileStatic(body.actions, spec, context.offerFor(event), body.literal),
      );
      rules.push([event, { ...common, type: 'static', ...compiled }]);
    } catch (error) {
      // Under `*`, a template is for the events that have its fields.
      if (!(error instanceof UnknownField)) throw error;
      unfit = error;
    }
  }
  if (unfit && rules.length === 0) throw unfit;
  return rules;
}
