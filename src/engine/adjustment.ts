import { z } from 'zod';
import { isSandboxed, parseHandler } from '../answer/handler-schema.ts';
import {
  inMatchOrder,
  type Kinds,
  mergeHandlers,
  ruleSchema,
  rulesGuide,
  rulesShape,
  toHandler,
  type WrittenHandler,
} from '../answer/written-rules.ts';
import type { Fields } from '../base/json.ts';
import { parse } from '../kit/parse.ts';
import type { Model } from '../model/model.ts';
import { STRING } from '../model/shape.ts';
import type { Roster } from './roster.ts';
import type { World } from './world.ts';

const KINDS: Kinds = { fixed: true, script: 'javascript', llm: false };
/** Feedback adds no handler to an instance that has this many. */
const MAX_HANDLERS = 256;
const replySchema = z.object({
  instruction: z.string().max(8000).optional(),
  rules: z.array(ruleSchema).max(24).default([]),
});

/** Feedback may replace a rule or a sandboxed script, and nothing else. */
function isFixed(written: WrittenHandler): boolean {
  const { handler } = parseHandler(written);
  return handler.type !== 'static' && !(handler.type === 'script' && isSandboxed(handler.language));
}

/**
 * Has the model change one instance in the light of `feedback`. That may hold a peer's text, so the reply is
 * never an operator action: code makes the update, from an instruction and from rules for requests alone.
 */
export async function adjust(
  id: number,
  feedback: string[],
  roster: Roster,
  world: World,
  signal: AbortSignal,
): Promise<void> {
  const { role, protocol, setup, feedbackInstructions } = roster.instance(id);
  const events = Object.fromEntries(
    Object.entries(setup.definition.events).filter(([, spec]) => spec.kind === 'request'),
  );
  const hasRules = Object.keys(events).length > 0;
  const system = [
    `You adjust a running ${protocol} ${role} from feedback. Reply with JSON only.`,
    'Give "instruction" only to replace the present one.',
    ...(hasRules ? ['Give "rules" for answers that should be fixed from now on.', ...rulesGuide(events, KINDS)] : []),
    `How to adjust it: ${feedbackInstructions}`,
  ];

  async function accept(reply: unknown): Promise<void> {
    const { instruction, rules } = parse(replySchema, reply);
    const running = (roster.instance(id).setup.action.event_handlers ?? []) as WrittenHandler[];
    const handlers = mergeHandlers(running, inMatchOrder(rules.map((rule) => toHandler(rule, events, KINDS))), isFixed);
    if (handlers.length > Math.max(running.length, MAX_HANDLERS))
      throw new Error(`there may be at most ${MAX_HANDLERS} rules`);
    const changes: Fields = {
      ...(instruction && { instruction }),
      ...(rules.length > 0 && { event_handlers: handlers }),
    };
    if (Object.keys(changes).length > 0)
      await world.apply([{ type: `update_${role}`, [`${role}_id`]: id, ...changes }]);
  }

  const model = await (world.model as () => Promise<Model>)();
  await model.ask({
    messages: [
      { role: 'system', content: world.log.secrets.redact(system.join('\n')) },
      {
        role: 'user',
        content: world.log.secrets.redact(
          `Present instruction: ${setup.action.instruction ?? 'none'}\nFeedback:\n${feedback.join('\n')}`,
        ),
      },
    ],
    shape: {
      kind: 'object',
      fields: [
        { name: 'instruction', shape: STRING, optional: true },
        ...(hasRules ? [{ name: 'rules', shape: rulesShape(events, KINDS, 0) }] : []),
      ],
    },
    accept,
    signal,
    maxTokens: 1024,
    temperature: 0,
  });
}
