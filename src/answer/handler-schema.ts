import { z } from 'zod';
import { FieldError, under } from '../base/errors.ts';
import { type Fields, isFields, own } from '../base/json.ts';
import { choices } from '../base/suggest.ts';
import { parse } from '../kit/parse.ts';
import { type ActionOf, action } from '../kit/vocabulary.ts';
import { MAX_ACTIONS } from './offer.ts';

export const LANGUAGES = ['javascript', 'js', 'python', 'perl', 'go', 'node'] as const;
export type Language = (typeof LANGUAGES)[number];

export function isSandboxed(language: Language): boolean {
  return language === 'javascript' || language === 'js';
}

export const HANDLERS = {
  static: action({
    about: 'Answers with fixed actions, in which templates may stand for parts of the event.',
    fields: { actions: z.array(z.unknown()).max(MAX_ACTIONS).describe('An empty list is an answer too.') },
  }),
  script: action({
    about: 'Runs a script.',
    fields: {
      language: z
        .enum(LANGUAGES)
        .default('javascript')
        .describe('javascript (or js) runs in a sandbox. The others run as you.'),
      code: z.string().max(1_000_000),
      resident: z
        .boolean()
        .default(false)
        .describe('The script defines `handle`, and keeps its variables between events.'),
      scope: z.enum(['server', 'connection']).default('server').describe("Who shares a resident script's variables."),
      timeout_secs: z
        .number()
        .positive()
        .max(300)
        .optional()
        .describe('For one event. The default is 1 in the sandbox, and 30 outside it.'),
      memory_mb: z.int().min(16).max(2048).default(64).describe('For JavaScript.'),
    },
  }),
  llm: action({
    about: 'Asks the model.',
    fields: { instruction: z.string().optional().describe("Added to the instance's own.") },
  }),
  manual: action({
    about: 'Parks the event until the operator answers it, with answer_intercept or fail_intercept.',
    fields: {
      timeout_secs: z.number().positive().max(86_400).default(300).describe('After this, the event is refused.'),
    },
  }),
};

export type HandlerBody = ActionOf<typeof HANDLERS>;
export type ScriptHandler = Extract<HandlerBody, { type: 'script' }>;

export const handlerSchema = z.strictObject({
  event_pattern: z.string().describe('The name of an event, or `*`.'),
  match: z.record(z.string(), z.unknown()).optional().describe('Dotted paths into the event, and what they must hold.'),
  handler: z.unknown(),
});

export interface Handler {
  event_pattern: string;
  match?: Fields;
  handler: HandlerBody;
}

export function parseHandler(written: unknown): Handler {
  const { handler, ...rest } = parse(handlerSchema, written);
  return under(['handler'], () => {
    if (!isFields(handler)) throw new FieldError([], 'must be an object with a "type"');
    const { type, ...fields } = handler;
    const spec = own<{ schema: z.ZodType }>(HANDLERS, String(type));
    if (!spec)
      throw new FieldError(['type'], `is not a kind of handler. ${choices(String(type), Object.keys(HANDLERS))}`);
    return { ...rest, handler: { type, ...(parse(spec.schema, fields) as Fields) } as HandlerBody };
  });
}
