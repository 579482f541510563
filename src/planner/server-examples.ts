import { ASK_MODEL, mainEvent, type WrittenHandler, type WrittenRule } from '../answer/written-rules.ts';
import { mapStrings, own, valueAt } from '../base/json.ts';
import type { Example } from '../kit/about.ts';
import { fileEvents } from '../kit/files/vocabulary.ts';
import type { Action, Actions, Events } from '../kit/vocabulary.ts';
import { carrierOf, NEEDS_CODE, textFieldsOf } from './computed-rules.ts';
import { fails } from './failures.ts';
import { clausesOf } from './grounding.ts';
import type { Lesson } from './lesson.ts';

import type { Focus, Syllabus } from './server-plan.ts';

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
export function memoryExamples(syllabus: Syllabus): Lesson['examples'] {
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

export function inputExamples({ examples, definition }: Syllabus): Lesson['examples'] {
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

export function fileExamples(syllabus: Syllabus): Lesson['examples'] {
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

export function taskExamples({ definition, task }: Syllabus): Lesson['examples'] {
  if (task) return [{ sentence: task.sentence, plan: { rules: [], tasks: [{ every_secs: 120, do: [task.action] }] } }];
  const idle = { every_secs: 1, do: [{ type: 'close_idle_connections', idle_secs: 70 }] };
  const action = saying(definition.pushes, 'timed text\n');
  if (!action) return [{ sentence: 'Drop peers that are idle for 70 seconds', plan: { rules: [], tasks: [idle] } }];
  const sentence = 'Every 2 minutes send "timed text" to everyone, and drop peers that are idle for 70 seconds';
  return [{ sentence, plan: { rules: [], tasks: [{ every_secs: 120, do: [action] }, idle] } }];
}

export function countingExamples({ definition }: Syllabus): Lesson['examples'] {
  const action = saying(definition.pushes, 'lap {{event.execution}}\n');
  const sentence = 'Every 2 minutes send "lap 1", then "lap 2", and so on';
  return action ? [{ sentence, plan: { rules: [], tasks: [{ every_secs: 120, do: [action] }] } }] : [];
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
export function examplesFor(syllabus: Syllabus, events: Events, { computed, showsParts }: Focus): Lesson['examples'] {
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
