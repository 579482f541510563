import { z } from 'zod';
import { offered, offeredActions } from '../answer/action-shapes.ts';
import { type Fields, isFields, valueAt } from '../base/json.ts';
import type { Example } from '../kit/about.ts';
import type { ServerDefinition } from '../kit/server.ts';
import { type Action, type EventSpec, isHidden } from '../kit/vocabulary.ts';
import { objectShape, type Shape, type ShapeField, STRING, unionShape } from '../model/shape.ts';
import { scriptForExpressions } from './expressions.ts';
import type { Lesson } from './lesson.ts';

const MAX_RULES = 24;
export const ASK_MODEL = 'ask_model';

/** A handler as a model writes it, which is flatter than a document's. */
const ruleSchema = z.object({
  event: z.string().optional(),
  when: z.record(z.string(), z.union([z.string(), z.number()])).default({}),
  do: z.array(z.looseObject({ type: z.string() })),
});
export const planSchema = z.object({ users: z.record(z.string(), z.string()).optional(), rules: z.array(ruleSchema) });
export type PlanRule = z.output<typeof ruleSchema>;
export type ServerPlan = z.output<typeof planSchema>;
export type WrittenHandler = NonNullable<Example['server']['event_handlers']>[number];

/** The events that rules are written for. Logins are settled with `users`. */
function plannedEvents({ events }: ServerDefinition): [string, EventSpec][] {
  return Object.entries(events).filter(([, spec]) => spec.kind !== 'gate');
}

export function mainEvent(definition: ServerDefinition): string {
  return String(plannedEvents(definition).find(([, spec]) => spec.kind === 'request')?.[0]);
}

const SCRIPT = offered(
  'script',
  objectShape({ code: STRING }),
  'Compute the answer in JavaScript: function handle(type, event) returns a list of actions. Its variables last.',
);
const MODEL = offered(
  ASK_MODEL,
  objectShape({}),
  'Let an AI write the answer each time. Only for content that must be invented.',
);

function ruleShape(id: string, spec: EventSpec, named: boolean): Shape {
  const choices = [...offeredActions(spec.answers), SCRIPT, MODEL].map(({ shape }) => shape);
  const fields: ShapeField[] = [
    {
      name: 'when',
      shape: { kind: 'object', fields: (spec.keys ?? []).map((name) => ({ name, shape: STRING, optional: true })) },
    },
    { name: 'do', shape: { kind: 'array', items: unionShape(choices), min: 1, max: spec.one ? 1 : 3 } },
  ];
  return {
    kind: 'object',
    fields: named ? [{ name: 'event', shape: { kind: 'enum', values: [id] } }, ...fields] : fields,
  };
}

function toPlanRule({ event_pattern, match = {}, handler }: WrittenHandler): PlanRule {
  const when = Object.fromEntries(
    Object.entries(match).map(([name, value]) => [name, String(valueAt(value, ['$glob']) ?? value)]),
  );
  return {
    event: event_pattern,
    when,
    do: handler.type === 'script' ? [{ type: 'script', code: handler.code }] : (handler.actions as Action[]),
  };
}

export function serverLesson(protocol: string, definition: ServerDefinition, examples: readonly Example[]): Lesson {
  const events = plannedEvents(definition);
  const hasLogins = 'users' in definition.params.shape;
  const rules: Shape = {
    kind: 'array',
    items: unionShape(events.map(([id, spec]) => ruleShape(id, spec, events.length > 1))),
    min: 1,
    max: MAX_RULES,
  };
  const users: ShapeField[] = hasLogins
    ? [{ name: 'users', shape: { kind: 'map', values: STRING }, optional: true }]
    : [];
  const actions = new Set(events.flatMap(([, spec]) => offeredActions(spec.answers).map(({ line }) => line)));
  const fieldsOf = (spec: EventSpec): string[] =>
    Object.keys(spec.fields).filter(
      (name) =>
        spec.keys?.includes(name) || spec.scripted?.includes(name) || !isHidden(spec.fields[name] ?? z.string()),
    );
  return {
    shape: { kind: 'object', fields: [...users, { name: 'rules', shape: rules }] },
    system: [
      `Turn the request into rules for a ${protocol} server, as JSON. Write one rule for each case in the request, and no others.`,
      '"when" lists what the event must have, where * is a wildcard. An empty "when" is for everything else.',
      ...events.map(([id, spec]) => `Event ${id} {${fieldsOf(spec).join(', ')}}: ${spec.about.split('. ')[0]}`),
      '"do" takes these actions, whose text may hold {{event.FIELD}}:',
      ...actions,
      SCRIPT.line,
      MODEL.line,
      ...(hasLogins ? ['Only if the request names logins, list each name and its password in "users".'] : []),
    ],
    examples: examples.map(({ server }) => ({
      sentence: server.sentence,
      plan: {
        users: server.startup_params?.users,
        rules: server.event_handlers?.map(toPlanRule) ?? [
          { event: mainEvent(definition), when: {}, do: [{ type: ASK_MODEL }] },
        ],
      },
    })),
  };
}

/** A named part of a path, such as :id or {id}, is a wildcard too. */
function toMatch(value: string | number): unknown {
  const glob = String(value).replace(/(?<=\/)(:\w+|\{\w+\}|<\w+>)/g, '*');
  return glob.includes('*') ? { $glob: glob } : value;
}

export function toHandler(rule: PlanRule, definition: ServerDefinition): WrittenHandler {
  const conditions = Object.entries(rule.when).filter(([, value]) => !/^(\/?\*)?$/.test(String(value)));
  const code = rule.do.find(({ type }) => type === 'script')?.code ?? scriptForExpressions(rule.do);
  let handler: Fields = { type: 'static', actions: rule.do };
  if (code !== undefined) handler = { type: 'script', language: 'javascript', resident: true, code };
  else if (rule.do.some(({ type }) => type === ASK_MODEL)) handler = { type: 'llm' };
  return {
    event_pattern: rule.event ?? mainEvent(definition),
    ...(conditions.length > 0 && {
      match: Object.fromEntries(conditions.map(([name, value]) => [name, toMatch(value)])),
    }),
    handler,
  };
}

/** The earliest match wins, so narrow rules go before wide ones, and a second rule for the same case goes. */
export function inMatchOrder(handlers: readonly WrittenHandler[]): WrittenHandler[] {
  const narrowness = ({ match = {} }: WrittenHandler): number =>
    Object.values(match).reduce<number>((sum, value) => sum + (isFields(value) ? 1 : 2), 0);
  const caseOf = (handler: WrittenHandler): string => JSON.stringify([handler.event_pattern, handler.match]);
  return handlers
    .filter((handler, index) => handlers.findIndex((other) => caseOf(other) === caseOf(handler)) === index)
    .sort((a, b) => narrowness(b) - narrowness(a));
}
