import { z } from 'zod';
import { offered, offeredActions } from '../answer/action-shapes.ts';
import {
  choicesFor,
  doSchema,
  type Kinds,
  mainEvent,
  ruleSchema,
  rulesGuide,
  rulesShape,
} from '../answer/written-rules.ts';
import type { About, Example } from '../kit/about.ts';
import { fileEvents } from '../kit/files/vocabulary.ts';
import type { ServerDefinition } from '../kit/server.ts';
import { cuedBy, type EventSpec, type Events } from '../kit/vocabulary.ts';
import { objectShape, type Shape, type ShapeField, STRING, unionShape } from '../model/shape.ts';
import { allowedEvents } from './allowed.ts';
import { choicesIn } from './choices.ts';
import { NEEDS_CODE } from './computed-rules.ts';
import { isTimed } from './cues.ts';
import { clausesOf, mostCasesIn, quotedIn } from './grounding.ts';
import { INPUT_LINE, inputFields, mayTestInputs } from './input-conditions.ts';
import type { Lesson } from './lesson.ts';
import {
  carrierFor,
  countingExamples,
  examplesFor,
  fileExamples,
  inputExamples,
  memoryExamples,
  taskExamples,
} from './server-examples.ts';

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

export function serverLesson(syllabus: Syllabus, focus: Focus): Lesson {
  const { protocol, files, timed, remembers } = syllabus;
  const { request, computed, insists } = focus;
  const events = taughtEvents(syllabus, request);
  const standsIn = computed !== 'script' && syllabus.kinds.script !== undefined;
  // With its answers in quotes and no text for a formula to fill, a request has nothing to compute.
  const isSpelled = computed === 'hidden' && quotedIn(request).length > 0 && !carrierFor(syllabus, mainEvent(events));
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
    : { ...kinds, ...(isSpelled && { others: [] }) };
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
