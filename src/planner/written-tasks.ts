// From a task as a model writes it to a document's.
import { createHash } from 'node:crypto';
import type { z } from 'zod';
import { toHandlerBody } from '../answer/written-rules.ts';
import { type Fields, own, withoutEmpty } from '../base/json.ts';
import { type Action, type Actions, isOptional } from '../kit/vocabulary.ts';
import { wordsIn } from './choices.ts';
import { textFieldsOf } from './computed-rules.ts';
import { intervalIn } from './delays.ts';
import { clausesOf } from './grounding.ts';
import type { Brief } from './server-draft.ts';
import type { taskSchema } from './server-plan.ts';

type WrittenTask = z.output<typeof taskSchema>;

/** A task's id follows from what it does, so that saying the same thing twice makes one task. */
export function taskId(task: unknown): string {
  return `task-${createHash('sha256').update(JSON.stringify(task)).digest('hex').slice(0, 4)}`;
}

/** Code reads a task's interval. "Close peers idle for a minute" gives none, and a model's guess would put the closing off. */
function withInterval(task: WrittenTask, sentence: string): WrittenTask {
  const isSweep = task.do.every(({ type }) => type === 'close_idle_connections');
  const clauses = clausesOf(sentence).filter((clause) => /\bidle\b/i.test(clause) === isSweep);
  const intervals = clauses.flatMap((clause) => intervalIn(clause) ?? []);
  const [every_secs] = isSweep && clauses.length > 0 && intervals.length === 0 ? [1] : intervals;
  const isAmbiguous =
    intervals.length > 1 || (task.after_secs !== undefined && /\b(?:after|in)\s+\d/i.test(sentence) && !isSweep);
  return every_secs && !isAmbiguous ? { every_secs, do: task.do } : task;
}

/** Takes out an optional name that the sentence does not give, such as that of an event, which no peer would listen for. */
function withoutUnsaid(action: Action, pushes: Actions, sentence: string): Action {
  const words = wordsIn(sentence.toLowerCase());
  const isUnsaid = (name: string, value: unknown): boolean =>
    typeof value === 'string' &&
    /^\w+$/.test(value) &&
    name !== 'encoding' &&
    isOptional(own(pushes, action.type), name) &&
    !textFieldsOf(own(pushes, action.type)).includes(name) &&
    !words.includes(value.toLowerCase());
  return {
    ...Object.fromEntries(Object.entries(action).filter(([name, value]) => !isUnsaid(name, value))),
    type: action.type,
  };
}

export function toTask(written: WrittenTask, { definition, kinds, sentence }: Brief): Fields {
  const task = withInterval(
    { ...written, do: written.do.map((action) => withoutUnsaid(action, definition.pushes, sentence)) },
    sentence,
  );
  const body = toHandlerBody(task.do, definition.pushes, { ...kinds, fixed: true });
  return withoutEmpty({
    task_id: taskId(task),
    interval_secs: task.every_secs,
    delay_secs: task.after_secs,
    actions: body.actions,
    ...(body.type === 'script' && { script_inline: body.code, script_runtime: body.language, script_resident: true }),
    ...(body.type === 'llm' && { instruction: sentence }),
  });
}
