import type { Language } from '../answer/handler-schema.ts';
import type { Log } from '../base/log.ts';
import type { Model } from '../model/model.ts';
import { type Lesson, messagesFor } from './lesson.ts';

const MAX_TOKENS = 1536;
export const MAX_REPAIRS = 2;

export interface PlannerOptions {
  log: Log;
  /** Absent when the model is off. It is called only if the sentence needs reading. */
  model?: () => Promise<Model>;
  signal: AbortSignal;
  /** Where the files that a sentence names are. The default is the working folder. */
  root?: string;
  /** The kind of handler that the model must write. */
  handler?: 'any' | 'script' | 'static' | 'llm';
  /** The language of its scripts. Naming one outside the sandbox is the operator's consent to it. */
  env?: 'on' | 'off' | Language;
  /** Asks the operator whether the model may write a script that runs outside the sandbox. */
  allowNative?(language: Language): Promise<boolean>;
}

/** Has the model write a plan that `accept` takes. What `accept` throws goes back to it, twice at most. */
export async function draft<T>(
  model: Model,
  lesson: Lesson,
  sentence: string,
  accept: (reply: unknown) => T | Promise<T>,
  { log, signal }: PlannerOptions,
  repairs: number = MAX_REPAIRS,
): Promise<T> {
  const messages = messagesFor(lesson, sentence);
  const { value, tokens } = await model.ask({
    messages,
    shape: lesson.shape,
    lessonLength: messages.length - 1,
    accept,
    signal,
    repairs,
    maxTokens: MAX_TOKENS,
    temperature: 0,
  });
  log.debug(`Planning took ${tokens.prompt}+${tokens.output} tokens.`);
  return value;
}
