import { RunError } from '../base/errors.ts';
import { Secrets } from '../base/secrets.ts';
import type { OpenServer } from '../engine/operator-actions.ts';
import { ModelError } from '../model/backend.ts';
import type { Model } from '../model/model.ts';
import { type Entry, loadServer } from '../protocols/registry.ts';
import { draft, MAX_REPAIRS, type PlannerOptions } from './drafting.ts';
import { clausesWith, listed } from './grounding.ts';
import { type Brief, ServerDraft } from './server-draft.ts';
import { serverLesson } from './server-plan.ts';

const GIVES_PASSWORD = /(?<!\b(?:no|any|without(?: a)?) )\b(?:passw(?:or)?ds?|credentials)\b/i;
const SCRIPTS_ONLY = /\b(use|using) (only )?(scripts|rules)\b|\b(no|without( an?| the)?) (model|llm|ai)\b/i;

function withoutPasswords(sentence: string, users: Record<string, string> = {}): string {
  const secrets = new Secrets();
  secrets.addFrom({ users });
  const passwords = Object.values(users);
  // Secrets spares very short values, so those go as whole words.
  return secrets.redact(sentence).replace(/[^\s"',.;:]+/g, (word) => (passwords.includes(word) ? '[redacted]' : word));
}

/** Has the model fill in `written`, in three calls at most. Resolves to what is still wrong, if anything. */
async function write(
  model: Model,
  brief: Brief,
  written: ServerDraft,
  options: PlannerOptions,
): Promise<string | undefined> {
  let callsLeft = 1 + MAX_REPAIRS;
  const accept = (reply: unknown): Promise<void> => {
    callsLeft--;
    return written.take(reply);
  };
  try {
    for (let request = brief.sentence, asked = ''; callsLeft > 0 && request && request !== asked; ) {
      await draft(model, brief.lesson, request, accept, options, callsLeft - 1);
      written.keep();
      asked = request;
      // Told that it left something out, a small model repeats itself. Asked for that part alone, it writes it.
      request = clausesWith(brief.sentence, written.lost);
    }
  } catch (error) {
    if (!(error instanceof ModelError) || error.failure !== 'bad_action') throw error;
    return error.message;
  }
  const { lost } = written;
  return lost.length > 0 && !written.inventsTheRest ? `The model's rules leave out ${listed(lost)}` : undefined;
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
  const needsLogins = 'users' in definition.params.shape && GIVES_PASSWORD.test(sentence);
  const brief = { sentence, base, definition, lesson, needsLogins, scriptsOnly: SCRIPTS_ONLY.test(sentence) };
  const written = new ServerDraft(brief);
  const problem = await write(model, brief, written, options);
  const { users } = written;
  options.log.secrets.addFrom({ users });
  if (problem && (brief.scriptsOnly || (needsLogins && !users))) {
    throw new RunError(`Nothing was started. ${problem}. Reword it, use a stronger model, or write a document.`);
  }
  if (problem) {
    options.log.warn(`${problem}. So the model will answer at request time, where no rule does.`);
    written.leaveRestToModel();
  }
  const handlers = written.handlers.filter((one) => one.handler.type !== 'llm' || !written.isCatchAll(one));
  return {
    ...base,
    ...(users && { startup_params: { ...base.startup_params, users } }),
    // The operator's own words are the instruction, since a model's paraphrase could drop a part.
    ...(written.invents && { instruction: withoutPasswords(sentence, users) }),
    ...(written.invents && !written.inventsTheRest && { store: true }),
    ...(brief.scriptsOnly && { model: false }),
    ...(handlers.length > 0 && { event_handlers: handlers }),
  };
}
