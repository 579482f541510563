import { z } from 'zod';
import { offered, offeredActions } from '../answer/action-shapes.ts';
import {
  ASK_MODEL,
  choicesFor,
  doSchema,
  type Kinds,
  mainEvent,
  ruleSchema,
  rulesGuide,
  rulesShape,
  type WrittenHandler,
  type WrittenRule,
} from '../answer/written-rules.ts';
import { mapStrings, own, valueAt } from '../base/json.ts';
import type { About, Example } from '../kit/about.ts';
import { fileEvents } from '../kit/files/vocabulary.ts';
import type { ServerDefinition } from '../kit/server.ts';
import { type Action, type Actions, cuedBy, type EventSpec, type Events } from '../kit/vocabulary.ts';
import { objectShape, type Shape, type ShapeField, STRING, unionShape } from '../model/shape.ts';
import { allowedEvents } from './allowed.ts';
import { choicesIn } from './choices.ts';
import { carrierOf, NEEDS_CODE, textFieldsOf } from './computed-rules.ts';
import { isTimed } from './cues.ts';
import { fails } from './failures.ts';
import { clausesOf, mostCasesIn } from './grounding.ts';
import { INPUT_LINE, inputFields, mayTestInputs } from './input-conditions.ts';
import type { Lesson } from './lesson.ts';

const MAX_TASKS = 4;
const NUMBER: Shape = { kind: 'number' };

export const taskSchema = z.object({
  every_secs: z.number().optional(),
  after_secs: z.number().optional(),
  do: doSchema,
});
export const planSchema = z.object({
  rules: z.array(ruleSchema).default([]),
  tasks: z.array(taskSchema).default([]),
});

/** What a sentence calls for, which decides what its model is taught. Each extra choice misleads a small one. */
export interface Syllabus {
  protocol: string;
  definition: ServerDefinition;
  examples: readonly Example[];
  task: About['task'];
  /** What the server's own spec or schema holds. */
  briefing: readonly string[];
  kinds: Kinds;
  files: readonly string[];
  fileForms: readonly string[];
  timed: boolean;
  aboutFiles: boolean;
  greets: boolean;
  remembers: boolean;
}

/** How one call's lesson is narrowed. What it leaves out is still accepted. */
export interface Focus {
  /** How the examples with scripts are shown: as they are, as a call for a formula, or not at all. */
  computed: 'script' | 'formula' | 'hidden';
  /** The examples in which the model plays a part. */
  showsParts: boolean;
  /** The words that the call is about, which bound its rules. */
  request: string;
  /** The grammar allows only this kind of answer: a formula, a fault, or one of the request's quoted texts. The prompt is the same. */
  insists?: 'formula' | 'fault' | 'quoted';
  /** The request is a clause about whatever the earlier rules leave. */
  isRest?: boolean;
}

/** The events that rules are written for. Logins are settled with `users`. */
export function plannedEvents({ events }: ServerDefinition): Events {
  return Object.fromEntries(Object.entries(events).filter(([, spec]) => spec.kind !== 'gate' && !spec.unplanned));
}

/** Where files are a side matter, as for a shell, their events are taught only to a sentence about files. Greetings go likewise. */
function taughtEvents({ definition, aboutFiles, greets }: Syllabus, request: string): Events {
  const planned = Object.entries(plannedEvents(definition)).map(([id, spec]): [string, EventSpec] => [
    id,
    { ...spec, answers: cuedBy(spec.answers, request) },
  ]);
  const hasRequests = planned.some(([, { kind }]) => kind === 'request');
  const events = Object.fromEntries(planned.filter(([, { opening }]) => greets || !opening || !hasRequests));
  if (aboutFiles || mainEvent(events) in fileEvents) return events;
  return Object.fromEntries(Object.entries(events).filter(([id]) => !(id in fileEvents)));
}

function toWrittenRule({ event_pattern, match = {}, handler }: WrittenHandler): WrittenRule {
  const when = Object.fromEntries(
    Object.entries(match).map(([name, value]) => [name, String(valueAt(value, ['$glob']) ?? value)]),
  );
  return {
    event: event_pattern,
    when,
    do: handler.type === 'script' ? [{ type: 'script', code: handler.code }] : (handler.actions as Action[]),
  };
}

/** The first of `actions` that carries text, carrying `text`. Its other fields are those of `model`. */
function saying(actions: Actions, text: string, model?: Action): Action | undefined {
  for (const [type, spec] of Object.entries(actions)) {
    const [field] = textFieldsOf(spec);
    if (field) return { ...(model?.type === type && model), type, [field]: text };
  }
  return undefined;
}

/** The examples' narrowest rule with fixed actions for the main event, for new examples to be made from. */
function modelRule({ definition, examples }: Syllabus): WrittenRule | undefined {
  return examples
    .flatMap(({ server }) => server.event_handlers ?? [])
    .filter((one) => one.event_pattern === mainEvent(definition.events) && one.handler.actions)
    .map(toWrittenRule)
    .sort((a, b) => Object.keys(b.when).slice(0, 1).length - Object.keys(a.when).slice(0, 1).length)[0];
}

/** The action that carries a formula's result for `event`, if it has one. */
export function carrierFor({ definition, examples }: Syllabus, event: string): Action | undefined {
  const spec = own(definition.events, event);
  const samples = examples
    .flatMap(({ server }) => server.event_handlers ?? [])
    .flatMap(({ handler }) => (handler.actions ?? []) as Action[]);
  return (
    spec &&
    carrierOf(
      spec,
      samples.filter((action) => !fails(action)),
    )
  );
}

function mainAnswers({ definition: { events } }: Syllabus): Actions {
  return events[mainEvent(events)]?.answers ?? {};
}

/** Without one, a small model declares its variable inside the function. */
function memoryExamples(syllabus: Syllabus): Lesson['examples'] {
  const rule = modelRule(syllabus);
  const action = saying(mainAnswers(syllabus), 'TEXT', rule?.do[0]);
  if (!rule || !action) return [];
  const answer = JSON.stringify(action)
    .replace('"TEXT"', "turn % 2 ? 'heads' : 'tails'")
    .replace(/"(\w+)":/g, ' $1: ')
    .replaceAll('"', "'");
  const code = `let turn = 0; function handle(type, event) { turn += 1; return [${answer}]; }`;
  const sentence = `${Object.values(rule.when).join(' ') || 'It'} answers heads and tails in turn`;
  return [{ sentence, plan: { rules: [{ ...rule, do: [{ type: 'script', code }] }] } }];
}

function inputExamples({ examples, definition }: Syllabus): Lesson['examples'] {
  const rule = examples
    .flatMap(({ server }) => server.event_handlers ?? [])
    .filter(
      (one) =>
        one.event_pattern === mainEvent(definition.events) &&
        one.match &&
        JSON.stringify(one.handler).includes('first text'),
    )
    .map(toWrittenRule)[0];
  if (!rule) return [];
  const other = mapStrings(rule, (text) => text.replace('first text', 'second text'));
  const sentence = `${Object.values(rule.when).join(' ')} answers "first text" if its colour is red, and "second text" otherwise`;
  return [{ sentence, plan: { rules: [{ ...rule, when: { ...rule.when, input: 'colour', is: 'red' } }, other] } }];
}

function fileExamples(syllabus: Syllabus): Lesson['examples'] {
  const rule = modelRule(syllabus);
  const [form = 'text'] = syllabus.fileForms;
  const action = saying(mainAnswers(syllabus), `{{${form}:sample.csv}}`, rule?.do[0]);
  const place = Object.values(rule?.when ?? {})[0];
  return rule && action
    ? [
        {
          sentence: `Show sample.csv as ${form === 'table' ? 'a table' : form}${place ? ` at ${place}` : ''}`,
          plan: { rules: [{ ...rule, do: [action] }] },
        },
      ]
    : [];
}

function taskExamples({ definition, task }: Syllabus): Lesson['examples'] {
  if (task) return [{ sentence: task.sentence, plan: { rules: [], tasks: [{ every_secs: 120, do: [task.action] }] } }];
  const idle = { every_secs: 1, do: [{ type: 'close_idle_connections', idle_secs: 70 }] };
  const action = saying(definition.pushes, 'timed text\n');
  if (!action) return [{ sentence: 'Drop peers that are idle for 70 seconds', plan: { rules: [], tasks: [idle] } }];
  const sentence = 'Every 2 minutes send "timed text" to everyone, and drop peers that are idle for 70 seconds';
  return [{ sentence, plan: { rules: [], tasks: [{ every_secs: 120, do: [action] }, idle] } }];
}

function countingExamples({ definition }: Syllabus): Lesson['examples'] {
  const action = saying(definition.pushes, 'lap {{event.execution}}\n');
  const sentence = 'Every 2 minutes send "lap 1", then "lap 2", and so on';
  return action ? [{ sentence, plan: { rules: [], tasks: [{ every_secs: 120, do: [action] }] } }] : [];
}

function tasksField({ definition, kinds }: Syllabus, request: string): ShapeField {
  const others = [
    offered('close_idle_connections', objectShape({ idle_secs: NUMBER }), ''),
    offered('show_message', objectShape({ message: STRING }), ''),
  ];
  const choices = [...offeredActions(definition.pushes), ...others, ...choicesFor({}, { ...kinds, faults: false })].map(
    ({ shape }) => shape,
  );
  const task = (timing: string): Shape =>
    objectShape({ [timing]: NUMBER, do: { kind: 'array', items: unionShape(choices), min: 1, max: 3 } });
  return {
    name: 'tasks',
    optional: true,
    shape: {
      kind: 'array',
      items: unionShape([task('every_secs'), task('after_secs')]),
      max: Math.min(MAX_TASKS, clausesOf(request).filter(isTimed).length || MAX_TASKS),
    },
  };
}

/** Every example that a model may have been shown, for telling what it has copied. */
export function everyExample(syllabus: Syllabus): Lesson['examples'] {
  return [
    ...examplesFor(syllabus, plannedEvents(syllabus.definition), {
      computed: 'script',
      showsParts: false,
      request: '',
    }),
    ...fileExamples(syllabus),
    ...taskExamples(syllabus),
  ];
}

/** For a request that is all about the clock. Shown rules too, a small model writes those instead. */
export function taskLesson(syllabus: Syllabus, request: string): Lesson {
  return {
    shape: { kind: 'object', fields: [{ ...tasksField(syllabus, request), optional: false }] },
    system: [
      `Turn the request into tasks for a ${syllabus.protocol} server, as JSON. Write one task for each part of the request, and no others.`,
      'A task has every_secs or after_secs, and sends to every peer. Give all times in seconds.',
    ],
    examples: [...taskExamples(syllabus), ...(syllabus.remembers ? countingExamples(syllabus) : [])],
  };
}

/** `example` without its greeting, and without the clause that asks for it. */
function withoutGreeting(example: Example, { definition }: Syllabus, events: Events): Example[] {
  const { sentence, event_handlers: all = [] } = example.server;
  const isLeftOut = ({ event_pattern }: WrittenHandler): boolean =>
    Boolean(definition.events[event_pattern]?.opening) && !(event_pattern in events);
  if (!all.some(isLeftOut)) return [example];
  const event_handlers = all.filter((one) => !isLeftOut(one));
  const words = clausesOf(sentence)
    .filter((clause) => !/\bgreet/i.test(clause))
    .join(', ');
  return event_handlers.length > 0 ? [{ server: { ...example.server, sentence: words, event_handlers } }] : [];
}

/** The examples that hold only what is on offer. One without handlers is a part to play. */
function examplesFor(syllabus: Syllabus, events: Events, { computed, showsParts }: Focus): Lesson['examples'] {
  const { kinds } = syllabus;
  const examples = syllabus.examples.flatMap((example) => withoutGreeting(example, syllabus, events));
  const isAllowed = ({ handler, event_pattern }: WrittenHandler): boolean =>
    (event_pattern in events || !(event_pattern in fileEvents)) &&
    (handler.type === 'script' ? computed !== 'hidden' && kinds.script === 'javascript' : kinds.fixed);
  // Logins are read apart, so an example of them stays only for a kind of rule that no other has.
  const formsIn = ({ server }: Example): string[] =>
    (server.event_handlers ?? []).map((one) => `${one.event_pattern} ${one.handler.type}`);
  const taught = new Set(examples.filter(({ server }) => !server.startup_params?.users).flatMap(formsIn));
  const shown = (rule: WrittenRule): WrittenRule =>
    computed === 'formula' && rule.do[0]?.type === 'script' ? { ...rule, do: [{ type: NEEDS_CODE }] } : rule;
  return examples
    .filter((one) => !one.server.startup_params?.users || formsIn(one).some((form) => !taught.has(form)))
    .filter(({ server }) => server.event_handlers?.every(isAllowed) ?? (kinds.llm && showsParts))
    .map(({ server }) => ({
      sentence: server.sentence,
      plan: {
        rules: server.event_handlers?.map(toWrittenRule).map(shown) ?? [
          { event: mainEvent(events), when: {}, do: [{ type: ASK_MODEL }] },
        ],
      },
    }));
}

export function serverLesson(syllabus: Syllabus, focus: Focus): Lesson {
  const { protocol, files, timed, remembers } = syllabus;
  const { request, computed, insists } = focus;
  const events = taughtEvents(syllabus, request);
  const standsIn = computed !== 'script' && syllabus.kinds.script !== undefined;
  const kinds = {
    ...syllabus.kinds,
    ...(standsIn && {
      script: undefined,
      others: [offered(NEEDS_CODE, objectShape({}), 'Only if the answer must be calculated.')],
    }),
  };
  const examples = examplesFor(syllabus, events, focus);
  const testsInputs = (spec: EventSpec): boolean => computed !== 'script' && mayTestInputs(request, spec);
  const teachesInputs = Object.values(events).some(testsInputs);
  const conditionsOf = (spec: EventSpec): ShapeField[] =>
    focus.isRest
      ? []
      : [
          ...(spec.keys ?? []).map(
            (name): ShapeField => ({
              name,
              shape: { kind: 'string', among: choicesIn(request, spec.example[name]) },
              optional: true,
            }),
          ),
          ...(testsInputs(spec) ? inputFields(request) : []),
        ];
  const allowed = insists
    ? {
        fixed: insists === 'quoted',
        script: undefined,
        llm: false,
        faults: insists === 'fault',
        others: insists === 'formula' ? kinds.others : [],
      }
    : kinds;
  return {
    shape: {
      kind: 'object',
      fields: [
        {
          name: 'rules',
          shape: rulesShape(allowedEvents(events, focus), allowed, timed ? 0 : 1, mostCasesIn(request), conditionsOf),
        },
        ...(timed ? [tasksField(syllabus, request)] : []),
      ],
    },
    system: [
      `Turn the request into rules for a ${protocol} server, as JSON. Write one rule for each case in the request, and no others.`,
      ...rulesGuide(events, kinds),
      ...(teachesInputs ? [INPUT_LINE] : []),
      ...syllabus.briefing,
      ...(files.length > 0
        ? [
            `Text may hold a file as ${syllabus.fileForms.map((form) => `{{${form}:FILE}}`).join(' or ')}.`,
            ...(kinds.script
              ? ['JavaScript has readFile(FILE), readTable(FILE) giving {columns, rows}, and escapeHtml(text).']
              : []),
          ]
        : []),
      ...(timed
        ? ['What happens by the clock goes in "tasks", with every_secs or after_secs. A task sends to every peer.']
        : []),
    ],
    examples: [
      ...examples,
      ...(teachesInputs ? inputExamples(syllabus) : []),
      ...(kinds.script === 'javascript' && remembers ? memoryExamples(syllabus) : []),
      ...(files.length > 0 && kinds.fixed ? fileExamples(syllabus) : []),
      ...(kinds.faults
        ? [
            {
              sentence: 'Every reply is 70 ms late',
              plan: { rules: [{ event: mainEvent(events), when: {}, do: [{ type: 'delay_reply', ms: 70 }] }] },
            },
          ]
        : []),
      ...(timed ? taskExamples(syllabus) : []),
    ],
  };
}
