import { z } from 'zod';
import { FieldError, under } from '../base/errors.ts';
import { type Fields, isFields, own } from '../base/json.ts';
import { choices } from '../base/suggest.ts';
import { parse } from '../kit/parse.ts';
import { type ActionOf, action, Invalid } from '../kit/vocabulary.ts';
import type { HandlerFunction } from './function-handler.ts';
import { MAX_ACTIONS } from './offer.ts';

export const LANGUAGES = ['javascript', 'js', 'python', 'perl', 'go', 'node'] as const;
export type Language = (typeof LANGUAGES)[number];

export function isSandboxed(language: Language): boolean {
  return language === 'javascript' || language === 'js';
}

const milliseconds = z.number().min(0).max(3_600_000).optional();
const FAULT_FIELDS = {
  delay_ms: milliseconds.describe('The reply comes this much later.'),
  jitter_ms: milliseconds.describe('And up to this much more, at random.'),
  drop: z.boolean().optional().describe('The reply is lost, and the connection goes on.'),
  reset: z.boolean().optional().describe('The connection is reset in place of the reply.'),
  stall: z.boolean().optional().describe('The connection stays open, and nothing more is sent on it.'),
  garbage: z.boolean().optional().describe('Random bytes go in place of the reply.'),
  close_after_bytes: z.int().min(0).optional().describe('The connection closes after this much of the reply.'),
  one_byte_writes: z.boolean().optional().describe('The reply goes a byte at a time, about 1 ms apart.'),
};

export const HANDLERS = {
  static: action({
    about: 'Answers with fixed actions, in which templates may stand for parts of the event.',
    fields: {
      actions: z.array(z.unknown()).max(MAX_ACTIONS).describe('An empty list is an answer too.'),
      literal: z.boolean().optional().describe('Its text holds no templates, whatever it looks like.'),
    },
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
  proxy: action({
    about: 'Forwards the event to a real server, for http, dns, redis, mysql and postgresql.',
    fields: {
      upstream: z.string().describe('host:port, or a URL.'),
      startup_params: z
        .record(z.string(), z.unknown())
        .optional()
        .describe("Those of the protocol's client, such as a login."),
    },
  }),
  fault: action({
    about: 'Spoils the reply on its way out, and passes the event on to whatever answers it. It is for servers.',
    fields: FAULT_FIELDS,
    check(fault) {
      if (Object.keys(fault).length === 0)
        throw new Invalid([], `needs one of ${Object.keys(FAULT_FIELDS).join(', ')}`);
    },
  }),
  manual: action({
    about: 'Parks the event until the operator answers it, with answer_intercept or fail_intercept.',
    fields: {
      timeout_secs: z.number().positive().max(86_400).default(300).describe('After this, the event is refused.'),
    },
  }),
};

export type HandlerBody = ActionOf<typeof HANDLERS> | { type: 'function'; run: HandlerFunction };
export type ProxyHandler = Extract<HandlerBody, { type: 'proxy' }>;
export type ScriptHandler = Extract<HandlerBody, { type: 'script' }>;

export const handlerSchema = z.strictObject({
  event_pattern: z.string().describe('The name of an event, or `*`.'),
  match: z.record(z.string(), z.unknown()).optional().describe('Dotted paths into the event, and what they must hold.'),
  times: z.int().min(1).optional().describe('It takes this many events, and then no more.'),
  every: z.int().min(1).optional().describe('It takes only every Nth event that matches.'),
  chance: z.number().min(0).max(1).optional().describe('It takes a matching event with this probability.'),
  per: z
    .enum(['instance', 'connection'])
    .optional()
    .describe('Where times and every are counted. The default is instance.'),
  handler: z.unknown(),
});

export interface Handler extends Omit<z.output<typeof handlerSchema>, 'handler'> {
  handler: HandlerBody;
}

/** An item of `faults`, which is a fault handler written flat. */
const faultSchema = handlerSchema.omit({ handler: true }).partial().extend(FAULT_FIELDS);

export function parseFault(written: unknown): Handler {
  const { event_pattern = '*', match, times, every, chance, per, ...fault } = parse(faultSchema, written);
  return {
    event_pattern,
    match,
    times,
    every,
    chance,
    per,
    handler: { type: 'fault', ...parse(HANDLERS.fault.schema, fault) },
  };
}

export function parseHandler(written: unknown): Handler {
  if (isFields(written) && typeof written.handler === 'function') {
    return {
      ...parse(handlerSchema, { ...written, handler: {} }),
      handler: { type: 'function', run: written.handler as HandlerFunction },
    };
  }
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
