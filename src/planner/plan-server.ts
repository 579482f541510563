import { messageOf, RunError } from '../base/errors.ts';
import { Secrets } from '../base/secrets.ts';
import type { OpenServer } from '../engine/operator-actions.ts';
import { parse } from '../kit/parse.ts';
import { ModelError } from '../model/backend.ts';
import type { Model } from '../model/model.ts';
import { type Entry, loadServer } from '../protocols/registry.ts';
import { draft, type PlannerOptions } from './drafting.ts';
import { dryRun } from './dry-run.ts';
import { checkGrounding, copiedValues } from './grounding.ts';
import { inMatchOrder, mainEvent, planSchema, serverLesson, toHandler, type WrittenHandler } from './server-plan.ts';

const ABOUT_LOGINS = /\bpassw(or)?d|\blog ?ins?\b|\bcredentials\b|\bauthenticat/i;
const SCRIPTS_ONLY = /\b(use|using|with) (only )?(scripts|rules)\b|\b(no|without( an?| the)?) (model|llm|ai)\b/i;

function withoutPasswords(sentence: string, users: Record<string, string> = {}): string {
  const secrets = new Secrets();
  secrets.addFrom({ users });
  const short = Object.values(users).filter(Boolean);
  return secrets.redact(sentence).replace(/[^\s"',.;:]+/g, (word) => (short.includes(word) ? '[redacted]' : word));
}

/** Fills in `base` with the handlers that `sentence` asks for. Only what they cannot do is left to the model. */
export async function planServer(
  model: Model,
  entry: Entry,
  base: OpenServer,
  sentence: string,
  options: PlannerOptions,
): Promise<OpenServer> {
  const definition = await loadServer(entry);
  const lesson = serverLesson(entry.name, definition, (await entry.about()).default.examples);
  const needsLogins = 'users' in definition.params.shape && ABOUT_LOGINS.test(sentence);
  const scriptsOnly = SCRIPTS_ONLY.test(sentence);
  let salvage: WrittenHandler[] = [];
  let users: Record<string, string> | undefined;

  async function accept(reply: unknown): Promise<WrittenHandler[]> {
    const plan = parse(planSchema, reply);
    const logins = Object.entries(plan.users ?? {}).filter((login) => login.every((text) => sentence.includes(text)));
    users = logins.length > 0 ? Object.fromEntries(logins) : users;
    const handlers = inMatchOrder(plan.rules.map((rule) => toHandler(rule, definition)));
    const faults: string[] = [];
    salvage = [];
    for (const handler of handlers) {
      try {
        await dryRun(base, handler);
        if (handler.match && copiedValues(sentence, handler, lesson.examples).length === 0) salvage.push(handler);
      } catch (error) {
        faults.push(`the rule for ${JSON.stringify(handler.match ?? {})} fails: ${messageOf(error)}`);
      }
    }
    if (faults.length > 0) throw new Error(faults.slice(0, 3).join('; '));
    if (handlers.length === 0) throw new Error('it has no rules');
    if (needsLogins && !users && /passw/i.test(sentence)) throw new Error('it leaves out "users"');
    const invents = handlers.some(({ handler }) => handler.type === 'llm');
    if (invents && scriptsOnly) throw new Error('the request forbids ask_model');
    checkGrounding(sentence, { users, handlers }, lesson.examples, !invents);
    return handlers;
  }

  const handlers = await draft(model, lesson, sentence, accept, options).catch((error: unknown) => {
    if (!(error instanceof ModelError) || error.failure !== 'bad_action') throw error;
    if (scriptsOnly || (needsLogins && !users)) {
      throw new RunError(
        `Nothing was started. ${error.message}. Reword it, use a stronger model, or write a document.`,
      );
    }
    options.log.warn(
      `${error.message}. So the model will answer at request time${salvage.length > 0 ? ', where no rule does' : ''}.`,
    );
    return [...salvage, { event_pattern: mainEvent(definition), handler: { type: 'llm' } }];
  });

  // The operator's own words are the instruction, since a model's paraphrase could drop a part.
  const invents = handlers.some(({ handler }) => handler.type === 'llm');
  const catchAll = (handler: WrittenHandler): boolean =>
    handler.handler.type === 'llm' && !handler.match && handler.event_pattern === mainEvent(definition);
  const kept = handlers.filter((handler) => !catchAll(handler));
  return {
    ...base,
    ...(users && { startup_params: { ...base.startup_params, users } }),
    ...(invents && { instruction: withoutPasswords(sentence, users) }),
    ...(invents && !handlers.some(catchAll) && { store: true }),
    ...(scriptsOnly && { model: false }),
    ...(kept.length > 0 && { event_handlers: kept }),
  };
}
