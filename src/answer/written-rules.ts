// Handlers as a model writes them, which is flatter than a document's. The planner and feedback both use this form.
import { z } from 'zod';
import { type Fields, isFields, own } from '../base/json.ts';
import { type Actions, type EventSpec, type Events, isHidden } from '../kit/vocabulary.ts';
import { objectShape, type Shape, type ShapeField, STRING, unionShape } from '../model/shape.ts';
import { type OfferedAction, offered, offeredActions } from './action-shapes.ts';
import { scriptForExpressions } from './expressions.ts';
import type { Language } from './handler-schema.ts';

const MAX_RULES = 24;
export const ASK_MODEL = 'ask_model';

export const doSchema = z.array(z.looseObject({ type: z.string() }));
export const ruleSchema = z.object({
  event: z.string().optional(),
  when: z.record(z.string(), z.union([z.string(), z.number()])).default({}),
  do: doSchema,
});
export type WrittenRule = z.output<typeof ruleSchema>;

export interface WrittenHandler {
  event_pattern: string;
  match?: Fields;
  times?: number;
  every?: number;
  chance?: number;
  handler: Fields;
}

/** The kinds of handler that a model may write. */
export interface Kinds {
  fixed: boolean;
  /** The language of its scripts, if it may write any. */
  script: Language | undefined;
  llm: boolean;
  faults?: boolean;
  /** Choices that the caller deals with itself. */
  others?: readonly OfferedAction[];
}

const SCRIPT_FORMS: Record<string, string> = {
  python: 'Python: def handle(event_type, event, message) returns',
  perl: 'Perl: sub handle gets ($event_type, $event, $message) and returns a reference to',
  go: 'Go: func handle(eventType string, event map[string]any, message map[string]any) any returns',
};

/** Faults as a model writes them: the handler's field, and the one that gives its amount. */
const FAULTS: Record<string, [field: string, about: string, amount?: string]> = {
  delay_reply: ['delay_ms', 'Answer as usual, but late.', 'ms'],
  drop_reply: ['drop', 'Lose the reply.'],
  reset_connection: ['reset', 'Reset the connection.'],
  stall_connection: ['stall', 'Hang, and never answer.'],
  corrupt_reply: ['garbage', 'Send garbage.'],
  cut_reply: ['close_after_bytes', 'Close after this many bytes.', 'bytes'],
  trickle_reply: ['one_byte_writes', 'Send a byte at a time.'],
};

export function choicesFor(answers: Actions, { fixed, script, llm, faults, others = [] }: Kinds): OfferedAction[] {
  const form = SCRIPT_FORMS[script ?? ''] ?? 'JavaScript: function handle(type, event) returns';
  return [
    ...(fixed ? offeredActions(answers) : []),
    ...Object.entries(faults ? FAULTS : {}).map(([type, [, about, amount]]) =>
      offered(type, objectShape(amount ? { [amount]: { kind: 'integer' } } : {}), about),
    ),
    ...(script
      ? [
          offered(
            'script',
            objectShape({ code: STRING }),
            `Compute the answer in ${form} a list of actions. Its variables last.`,
          ),
        ]
      : []),
    ...others,
    ...(llm
      ? [
          offered(
            ASK_MODEL,
            objectShape({}),
            'Let an AI write the answer each time. Only for content that must be invented.',
          ),
        ]
      : []),
  ];
}

export function mainEvent(events: Events): string {
  return String(Object.entries(events).find(([, spec]) => spec.kind === 'request')?.[0]);
}

/** `conditionsOf` gives the fields of an event's "when". */
export function rulesShape(
  events: Events,
  kinds: Kinds,
  min: number,
  max: number = MAX_RULES,
  conditionsOf = ({ keys = [] }: EventSpec): ShapeField[] =>
    keys.map((name) => ({ name, shape: STRING, optional: true })),
): Shape {
  const named = Object.keys(events).length > 1;
  const ruleShape = ([id, spec]: [string, EventSpec]): Shape => {
    const choices = unionShape(choicesFor(spec.answers, kinds).map(({ shape }) => shape));
    const fields: ShapeField[] = [
      {
        name: 'when',
        shape: { kind: 'object', fields: conditionsOf(spec) },
      },
      { name: 'do', shape: { kind: 'array', items: choices, min: 1, max: spec.one ? 1 : 3 } },
    ];
    return {
      kind: 'object',
      fields: named ? [{ name: 'event', shape: { kind: 'enum', values: [id] } }, ...fields] : fields,
    };
  };
  return {
    kind: 'array',
    items: unionShape(Object.entries(events).map(ruleShape)),
    min,
    max: Math.min(max, MAX_RULES),
  };
}

/** The lines of a prompt that explain rules for `events`. */
export function rulesGuide(events: Events, kinds: Kinds): string[] {
  const specs = Object.entries(events);
  const fieldsOf = (spec: EventSpec): string[] =>
    Object.entries(spec.fields)
      .filter(([name, field]) => spec.keys?.includes(name) || spec.scripted?.includes(name) || !isHidden(field))
      .map(([name]) => name);
  const actions = specs.flatMap(([, spec]) => offeredActions(spec.answers));
  return [
    '"when" lists what the event must have, where * is a wildcard. An empty "when" is for everything else.',
    ...specs.map(([id, spec]) => `Event ${id} {${fieldsOf(spec).join(', ')}}: ${spec.about.split('. ')[0]}`),
    kinds.fixed
      ? '"do" takes these actions, whose text may hold {{event.FIELD}}:'
      : '"do" takes a script, which returns these actions:',
    ...new Set([...actions, ...choicesFor({}, kinds)].map(({ line }) => line)),
  ];
}

/** A named part of a path, such as :id or {id}, is a wildcard too. */
function toMatch(value: string | number): unknown {
  const glob = String(value).replace(/(?<=\/)(:\w+|\{\w+\}|<\w+>)/g, '*');
  // The star of SQL's "select *" is no wildcard.
  return glob.replace(/^select \*(?= from )|\(\*\)/gi, '').includes('*') ? { $glob: glob } : value;
}

/** A rule that has a fault and an answer is two, since a fault handler only spoils what another gives. */
export function withFaultsApart(rule: WrittenRule): WrittenRule[] {
  const parts = [true, false].map((isFault) => rule.do.filter(({ type }) => Object.hasOwn(FAULTS, type) === isFault));
  return parts.every(({ length }) => length > 0) ? parts.map((actions) => ({ ...rule, do: actions })) : [rule];
}

/** The handler that a list of actions means. A script's language is never the model's to choose. */
export function toHandlerBody(actions: WrittenRule['do'], answers: Actions, kinds: Kinds): Fields {
  const faults = actions.flatMap((action) => {
    const [field, , amount] = (kinds.faults && own(FAULTS, action.type)) || [];
    return field ? [[field, amount ? action[amount] : true]] : [];
  });
  if (faults.length > 0) return { type: 'fault', ...Object.fromEntries(faults) };
  const code = actions.find(({ type }) => type === 'script')?.code;
  if (code === undefined && actions.some(({ type }) => type === ASK_MODEL)) {
    if (!kinds.llm) throw new Error(`${ASK_MODEL} is not allowed here`);
    return { type: 'llm' };
  }
  const computed = code ?? scriptForExpressions(actions, answers);
  if (computed === undefined && !kinds.fixed) throw new Error('only a script is allowed here');
  if (computed === undefined) return { type: 'static', actions };
  if (!kinds.script) throw new Error('scripts and expressions are not allowed here');
  return { type: 'script', language: code === undefined ? 'javascript' : kinds.script, resident: true, code: computed };
}

/** Header names are in lower case in an event, and a model writes them as it has seen them. */
function withKeysLowered(action: WrittenRule['do'][number], { caseless = [] }: EventSpec): WrittenRule['do'][number] {
  if (typeof action.code !== 'string' || caseless.length === 0) return action;
  const reads = new RegExp(String.raw`(?<=\b(?:${caseless.join('|')})\??)(?:\.[A-Z]\w*|\.?\[(['"])[\w-]+\1\])`, 'g');
  return { ...action, code: action.code.replace(reads, (key) => key.toLowerCase()) };
}

export function toHandler(rule: WrittenRule, events: Events, kinds: Kinds): WrittenHandler {
  const event = rule.event ?? mainEvent(events);
  const spec = own(events, event);
  if (!spec) throw new Error(`no rule may be written for ${JSON.stringify(event)}`);
  const conditions = Object.entries(rule.when).filter(([, value]) => !/^(\/?\*)?$/.test(String(value)));
  return {
    event_pattern: event,
    ...(conditions.length > 0 && {
      match: Object.fromEntries(conditions.map(([name, value]) => [name, toMatch(value)])),
    }),
    handler: toHandlerBody(
      rule.do.map((action) => withKeysLowered(action, spec)),
      spec.answers,
      kinds,
    ),
  };
}

/** It lets events through to the handlers behind it. */
export function isPassing({ handler, times, every, chance }: WrittenHandler): boolean {
  return handler.type === 'fault' || (times ?? every ?? chance) !== undefined;
}

/** A handler that lets events through goes first, or it would never see those that others answer. */
function narrowness(handler: WrittenHandler): number {
  const start = handler.handler.type === 'fault' ? 200 : isPassing(handler) ? 100 : 0;
  // A test of a header or the like guards the paths behind it.
  return Object.entries(handler.match ?? {}).reduce(
    (sum, [name, value]) => sum + (name.includes('.') ? 10 : isFields(value) ? 1 : 2),
    start,
  );
}

function caseOf(handler: WrittenHandler): string {
  return JSON.stringify([handler.event_pattern, Object.entries(handler.match ?? {}).sort(), narrowness(handler)]);
}

/** The earliest match wins, so narrow rules go before wide ones, and a second rule for the same case goes. */
export function inMatchOrder(handlers: readonly WrittenHandler[]): WrittenHandler[] {
  return handlers
    .filter((handler, index) => handlers.findIndex((other) => caseOf(other) === caseOf(handler)) === index)
    .sort((a, b) => narrowness(b) - narrowness(a));
}

/**
 * Adds `changes` to running handlers. Each replaces the one for its own case, and goes ahead of all that are no
 * narrower. A handler that `isFixed` is never replaced, and never loses an event to a change.
 */
export function mergeHandlers(
  running: readonly WrittenHandler[],
  changes: readonly WrittenHandler[],
  isFixed: (handler: WrittenHandler) => boolean = () => false,
): WrittenHandler[] {
  return changes.reduce<WrittenHandler[]>(
    (handlers, change) => {
      const kept = handlers.filter((handler) => isFixed(handler) || caseOf(handler) !== caseOf(change));
      const rivals = (handler: WrittenHandler): boolean => [change.event_pattern, '*'].includes(handler.event_pattern);
      const start = kept.findLastIndex((handler) => rivals(handler) && isFixed(handler)) + 1;
      const covered = ({ match }: WrittenHandler): boolean =>
        Object.entries(change.match ?? { '': 0 }).every(
          ([name, value]) => JSON.stringify(match?.[name]) === JSON.stringify(value),
        );
      const at = kept.findIndex(
        (handler, index) =>
          index >= start && rivals(handler) && (narrowness(handler) <= narrowness(change) || covered(handler)),
      );
      return kept.toSpliced(at < 0 ? kept.length : at, 0, change);
    },
    [...running],
  );
}
