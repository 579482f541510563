import { z } from 'zod';
import { offeredActions } from '../answer/action-shapes.ts';
import { doSchema } from '../answer/written-rules.ts';
import { RunError } from '../base/errors.ts';
import { type Fields, own } from '../base/json.ts';
import { prepareClient } from '../engine/client-setup.ts';
import type { OpenClient } from '../engine/operator-actions.ts';
import { discard } from '../engine/setup.ts';
import type { Example } from '../kit/about.ts';
import type { ClientDefinition } from '../kit/client.ts';
import { parse } from '../kit/parse.ts';
import { isOptional } from '../kit/vocabulary.ts';
import { ModelError } from '../model/backend.ts';
import type { Model } from '../model/model.ts';
import { objectShape, unionShape } from '../model/shape.ts';
import { type Entry, loadClient } from '../protocols/registry.ts';
import { briefingFor } from './briefing.ts';
import { isTimed } from './cues.ts';
import { draft, type PlannerOptions } from './drafting.ts';
import { rehearsalShop } from './dry-run.ts';
import { checkNotCopied, copiedValues, listed, lostLiterals, withoutCopies } from './grounding.ts';
import type { Lesson } from './lesson.ts';
import { taskId } from './written-tasks.ts';

const MAX_STEPS = 16;
const planSchema = z.object({
  steps: doSchema.default([]),
  after: z.enum(['finish', 'listen', 'react']).default('finish'),
  every_secs: z.number().min(0).default(0),
});

function clientLesson(
  protocol: string,
  definition: ClientDefinition,
  examples: readonly Example[],
  timed: boolean,
  briefing: readonly string[],
): Lesson {
  const sending = Object.entries(definition.actions).filter(([, spec]) => !spec.effect);
  const actions = offeredActions(Object.fromEntries(sending));
  return {
    shape: objectShape({
      steps: { kind: 'array', items: unionShape(actions.map(({ shape }) => shape)), max: MAX_STEPS },
      after: { kind: 'enum', values: ['finish', ...(definition.hearsUnasked ? ['listen'] : []), 'react'] },
      ...(timed && { every_secs: { kind: 'number' } }),
    }),
    system: [
      `A ${protocol} client is already connected. Turn the request into its steps, as JSON. Write one step for each thing to send, and no others.`,
      ...actions.map(({ line }) => line),
      ...briefing,
      'Replies are always printed. "after" is "finish", or "react" if what to send next depends on a reply.',
      ...(definition.hearsUnasked ? ['It is "listen" if the request says to stay connected.'] : []),
      ...(timed ? ['"every_secs" repeats the steps at that interval, in seconds. It is 0 to send them once.'] : []),
    ],
    examples: examples.flatMap(({ client }) =>
      client ? [{ sentence: client.sentence, plan: { steps: client.steps, after: 'finish', every_secs: 0 } }] : [],
    ),
  };
}

/** Fills in `base` with the steps that `sentence` asks for. */
export async function planClient(
  model: Model,
  entry: Entry,
  base: OpenClient,
  sentence: string,
  options: PlannerOptions,
): Promise<OpenClient> {
  const definition = await loadClient(entry);
  const lesson = clientLesson(
    entry.name,
    definition,
    (await entry.about()).default.examples,
    isTimed(sentence),
    (await briefingFor(definition, base.startup_params, sentence)).lines,
  );

  async function accept(reply: unknown): Promise<OpenClient> {
    const { steps: written, after, every_secs } = parse(planSchema, reply);
    // A small model adds the examples' steps after its own, and fills a field that the sentence leaves open from them.
    const asked = written.filter((step, at) => at === 0 || copiedValues(sentence, step, lesson.examples).length === 0);
    const steps = asked.map((step) =>
      withoutCopies(step, sentence, lesson.examples, (field, value) =>
        isOptional(own(definition.actions, step.type), field) ? undefined : typeof value === 'string' ? '' : value,
      ),
    );
    if (steps.length === 0 && after === 'finish') throw new Error('it has no steps');
    const last: Fields = steps.at(-1) ?? {};
    const awaitsMore = own(definition.actions, String(last.type))?.listens && last.count === undefined;
    const action = {
      ...base,
      steps,
      ...(every_secs > 0 && {
        scheduled_tasks: [{ task_id: taskId(steps), interval_secs: every_secs, actions: steps }],
      }),
      ...((after === 'listen' || awaitsMore) && { listen: true }),
      ...(after === 'react' && { instruction: sentence }),
    };
    await discard(await prepareClient(action, rehearsalShop(options.root)));
    checkNotCopied(sentence, steps, lesson.examples);
    const lost = after === 'react' ? [] : lostLiterals(sentence, steps);
    if (lost.length > 0) throw new Error(`it leaves out ${listed(lost)}`);
    return action;
  }

  return draft(model, lesson, sentence, accept, options).catch((error: unknown) => {
    // What a client sends cannot be taken back, so a plan that strays from the sentence sends nothing.
    if (!(error instanceof ModelError) || error.failure !== 'bad_action') throw error;
    throw new RunError(
      `Nothing was sent. ${error.message}. Reword it, use a stronger model, or write "steps" in a document.`,
    );
  });
}
