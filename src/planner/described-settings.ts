// Startup parameters that a sentence describes in its own words, such as a device's services. A model writes them.

import type { z } from 'zod';
import { RunError } from '../base/errors.ts';
import { type Fields, valueAt } from '../base/json.ts';
import { parse } from '../kit/parse.ts';
import { blamingFields, type Description, descriptionOf } from '../kit/vocabulary.ts';
import type { Model } from '../model/model.ts';
import type { PlannerOptions } from './drafting.ts';
import { outsideQuotes } from './mentions.ts';

interface Settings {
  params: Fields;
  rest: string;
}

/** Words that say what happens, and not only what there is. */
const BEHAVIOUR =
  /\b(?:when(?:ever)?|if|every|each|after|always|never|refuses?|rejects?|answers?|repl(?:y|ies)|responds?|invents?|pretends?|made-up|like|random|current|counts?|echo(?:es)?|gives?|returns?)\b/i;

async function write(
  model: Model,
  [name, field]: [string, z.ZodType],
  { guide, examples, check }: Description,
  sentence: string,
  options: PlannerOptions,
): Promise<unknown> {
  const [{ draft }, { objectShape, shapeOf }, { ModelError }] = await Promise.all([
    import('./drafting.ts'),
    import('../model/shape.ts'),
    import('../model/backend.ts'),
  ]);
  const lesson = {
    shape: objectShape({ [name]: shapeOf(field) }),
    system: [...guide, 'Answer in JSON.'],
    examples: examples.map((example) => ({ sentence: example.sentence, plan: { [name]: example.value } })),
  };
  const accept = (reply: unknown): unknown => {
    const value = parse(field, valueAt(reply, [name]));
    blamingFields(() => check(value));
    return value;
  };
  return draft(model, lesson, sentence, accept, options).catch((error: unknown) => {
    if (!(error instanceof ModelError) || error.failure !== 'bad_action') throw error;
    throw new RunError(`Nothing was started. ${error.message}. Reword it, or give ${name} in a document.`);
  });
}

/** Adds those that the rest of the sentence describes. That rest is kept only if it also says how to behave. */
export async function takeDescribed(
  { params, rest }: Settings,
  schema: z.ZodObject,
  useModel: () => Promise<Model>,
  options: PlannerOptions,
): Promise<Settings> {
  const plain = outsideQuotes(rest);
  const written: Fields = {};
  for (const [name, field] of Object.entries<z.ZodType>(schema.shape)) {
    const description = descriptionOf(field);
    if (description?.cue.test(plain) && !(name in params))
      written[name] = await write(await useModel(), [name, field], description, rest, options);
  }
  const isCovered = Object.keys(written).length > 0 && !BEHAVIOUR.test(plain);
  return { params: { ...params, ...written }, rest: isCovered ? '' : rest };
}
