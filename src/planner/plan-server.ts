import { mainEvent } from '../answer/written-rules.ts';
import { RunError, UsageError } from '../base/errors.ts';
import type { Fields } from '../base/json.ts';
import { Secrets } from '../base/secrets.ts';
import type { OpenServer } from '../engine/operator-actions.ts';
import { storeOf } from '../engine/setup.ts';
import { restsOnStore, type ServerDefinition } from '../kit/server.ts';
import { ModelError } from '../model/backend.ts';
import type { Model } from '../model/model.ts';
import { type Entry, loadServer } from '../protocols/registry.ts';
import { briefingFor } from './briefing.ts';
import {
  asksForTask,
  asksForTheClock,
  asksToInvent,
  fileFormsIn,
  filesIn,
  forbidsModel,
  givesPassword,
  isAboutFiles,
  isIntroduction,
  isTimed,
  kindsFor,
  settlesTheRest,
} from './cues.ts';
import { asksForRules } from './data-hints.ts';
import { draft, MAX_REPAIRS, type PlannerOptions } from './drafting.ts';
import { clausesOf, clausesWith, listed } from './grounding.ts';
import { readHints } from './hints.ts';
import type { Lesson } from './lesson.ts';
import { type Brief, ServerDraft } from './server-draft.ts';
import { serverLesson, taskLesson } from './server-plan.ts';

function withoutPasswords(sentence: string, users: Record<string, string> = {}): string {
  const secrets = new Secrets();
  secrets.addFrom({ users });
  const passwords = Object.values(users);
  // Secrets spares very short values, so those go as whole words.
  return secrets.redact(sentence).replace(/[^\s"',.;:]+/g, (word) => (passwords.includes(word) ? '[redacted]' : word));
}

/** Where every peer logs in and the sentence names no logins, anyone may. Otherwise the model would be asked. */
function withLoginsSettled(action: OpenServer, { events }: ServerDefinition): OpenServer {
  const isOpen = Object.values(events).some(({ always }) => always) && !action.startup_params?.users;
  if (!isOpen || storeOf(action) !== false) return action;
  return { ...action, startup_params: { ...action.startup_params, users: { '*': null } } };
}

/** A protocol with a task of its own to show does things unasked, so there the clock alone makes a task. */
function isTask(clause: string, { task }: Pick<Brief, 'task'>): boolean {
  return asksForTask(clause) || (task !== undefined && isTimed(clause));
}

/** The narrowest lesson that covers every clause of `request`. */
function lessonFor(request: string, brief: Brief): Lesson {
  const clauses = clausesOf(request).filter((clause) => !isIntroduction(clause) && !readHints(clause).complete);
  if (clauses.length === 0) return brief.lesson;
  if (clauses.every((clause) => isTask(clause, brief))) return taskLesson(brief);
  const isComputed = Boolean(brief.kinds.script) && clauses.every(asksForTheClock);
  return serverLesson(isComputed ? { ...brief, kinds: { ...brief.kinds, fixed: false } } : brief);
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
      // A small model hands "everything else" to itself, even where the sentence says what that gets.
      const fixed = asked !== '' && written.inventsTheRest && settlesTheRest(request);
      if (fixed) written.reopenTheRest();
      const lesson = lessonFor(request, fixed ? { ...brief, kinds: { ...brief.kinds, llm: false } } : brief);
      await draft(model, lesson, request, accept, options, callsLeft - 1);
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
  const { examples: all, byDefault, task } = (await entry.about()).default;
  const examples = all.filter(({ server }) => !server.protocol);
  const { root } = options;
  const files = [...new Set([...(base.files ?? []), ...filesIn(sentence, root)])];
  // A spec's own examples are what its store answers with.
  const hasSpec = entry.reads && base.startup_params?.[entry.reads.param] !== undefined && restsOnStore(definition);
  const hasData = base.data !== undefined || base.on_miss === 'model' || Boolean(hasSpec && !asksToInvent(sentence));
  const granted = { ...base, ...(files.length > 0 && { files }) };
  const needsLogins = 'users' in definition.params.shape && givesPassword(sentence);
  if (options.handler === 'llm' && needsLogins)
    throw new UsageError('Logins are settled in code, so they cannot go with --handler llm.');
  if (options.handler === 'llm') return withLoginsSettled({ ...granted, instruction: sentence }, definition);
  const kinds = await kindsFor(sentence, options);
  // No rows are written for a store with a format of its own, so what a sentence says that it holds becomes rules.
  const describesContents = typeof definition.store?.holds === 'object' && !hasData && !asksToInvent(sentence);
  const hasRules =
    !restsOnStore(definition) ||
    describesContents ||
    asksForRules(sentence.replace(new RegExp(`\\b${entry.name}\\b`, 'gi'), ''));
  // A shell's store passes on what it cannot run, so it is no hindrance to the model.
  const keepsStore =
    hasData ||
    (restsOnStore(definition) &&
      definition.store?.holds === 'files' &&
      !mainEvent(definition.events).startsWith('file_'));
  if (!hasRules && kinds.llm) {
    if (hasData) options.log.warn(`The store answers first, so "${sentence}" counts only where the model is asked.`);
    return withLoginsSettled({ ...granted, instruction: sentence, ...(keepsStore && { store: true }) }, definition);
  }
  // A rehearsal has no use for the data, which may be large.
  const { data: _data, ...rehearsed } = granted;
  const briefing = await briefingFor(definition, base.startup_params, sentence);
  const syllabus = {
    protocol: entry.name,
    definition,
    examples:
      briefing.examples.length > 0
        ? [...examples.filter(({ server }) => !server.event_handlers), ...briefing.examples]
        : examples,
    task,
    briefing: briefing.lines,
    kinds,
    files,
    fileForms: fileFormsIn(sentence),
    timed: isTimed(sentence),
    aboutFiles: isAboutFiles(sentence),
    loginsSettled: base.startup_params?.users !== undefined && !needsLogins,
  };
  const brief = {
    ...syllabus,
    hasData,
    sentence,
    base: rehearsed,
    root,
    lesson: serverLesson(syllabus),
    needsLogins,
    byDefault,
  };
  const written = new ServerDraft(brief);
  const problem = await write(model, brief, written, options);
  const { users } = written;
  options.log.secrets.addFrom({ users });
  if (problem && (!kinds.llm || (hasData && written.handlers.length === 0) || (needsLogins && !users))) {
    throw new RunError(`Nothing was started. ${problem}. Reword it, use a stronger model, or write a document.`);
  }
  if (problem) {
    options.log.warn(`${problem}. So the model will answer at request time, where no rule does.`);
    written.leaveRestToModel();
  }
  const untimed =
    written.tasks.length === 0 && clausesOf(sentence).find((clause) => isTimed(clause) && isTask(clause, brief));
  if (untimed)
    options.log.warn(
      `The model wrote no task for "${untimed.trim()}". Reword it, or write scheduled_tasks in a document.`,
    );
  const withoutSecrets = (task: Fields): Fields =>
    task.instruction ? { ...task, instruction: withoutPasswords(sentence, users) } : task;
  const handlers = written.handlers.filter((one) => one.handler.type !== 'llm' || !written.isCatchAll(one));
  const action = {
    ...granted,
    ...(users && { startup_params: { ...base.startup_params, users } }),
    // The operator's own words are the instruction, since a model's paraphrase could drop a part.
    ...(written.invents && { instruction: withoutPasswords(sentence, users) }),
    ...(written.invents && (!written.inventsTheRest || (keepsStore && !hasData)) && { store: true }),
    ...(forbidsModel(sentence) && { model: false }),
    ...(handlers.length > 0 && { event_handlers: handlers }),
    ...(written.tasks.length > 0 && { scheduled_tasks: written.tasks.map(withoutSecrets) }),
  };
  return withLoginsSettled(action, definition);
}
