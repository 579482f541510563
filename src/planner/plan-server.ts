import { mainEvent } from '../answer/written-rules.ts';
import { RunError } from '../base/errors.ts';
import type { OpenServer } from '../engine/operator-actions.ts';
import { storeOf } from '../engine/setup.ts';
import { restsOnStore, type ServerDefinition } from '../kit/server.ts';
import type { Model } from '../model/model.ts';
import { type Entry, loadServer } from '../protocols/registry.ts';
import { briefingFor } from './briefing.ts';
import {
  asksToInvent,
  computingIn,
  fileFormsIn,
  filesIn,
  forbidsModel,
  improvises,
  isAboutFiles,
  isTimed,
  kindsFor,
  mayFail,
  mayGreet,
  mayPlayAPart,
  mayRemember,
  playsAPart,
} from './cues.ts';
import { asksForRules } from './data-hints.ts';
import type { PlannerOptions } from './drafting.ts';
import { clausesOf, lostLiterals } from './grounding.ts';
import { asksForAGuard, checkGuarded } from './guards.ts';
import { ServerDraft } from './server-draft.ts';
import { everyExample } from './server-plan.ts';
import { isTask, write } from './server-writing.ts';

/** Where every peer logs in and the sentence names no logins, anyone may. Otherwise the model would be asked. */
function withLoginsSettled(action: OpenServer, { events }: ServerDefinition): OpenServer {
  const isOpen = Object.values(events).some(({ always }) => always) && !action.startup_params?.users;
  if (!isOpen || storeOf(action) !== false) return action;
  return { ...action, startup_params: { ...action.startup_params, users: { '*': null } } };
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
  if (options.handler === 'llm') return withLoginsSettled({ ...granted, instruction: sentence }, definition);
  const kinds = await kindsFor(sentence, options);
  // No rows are written for a store with a format of its own, so what a sentence says that it holds becomes rules.
  const describesContents = typeof definition.store?.holds === 'object' && !hasData && !asksToInvent(sentence);
  const ownWords = sentence.replace(new RegExp(`\\b${entry.name}\\b`, 'gi'), '');
  const hasRules = !restsOnStore(definition) || describesContents || asksForRules(ownWords) || asksForAGuard(sentence);
  // A shell's store passes on what it cannot run, so it is no hindrance to the model.
  const keepsStore =
    hasData ||
    // What is left beside a login is more often a remark than a part to play.
    (restsOnStore(definition) &&
      Boolean(base.startup_params?.users) &&
      !mayPlayAPart(sentence) &&
      !/\b(?:as|like|answer\w*)\b/i.test(sentence)) ||
    (restsOnStore(definition) &&
      definition.store?.holds === 'files' &&
      !mainEvent(definition.events).startsWith('file_'));
  const isAllPart =
    playsAPart(sentence) &&
    (!asksForRules(ownWords) || (improvises(sentence) && !mayFail(sentence) && !isTimed(sentence))) &&
    /copies|no/.test(computingIn(sentence)) &&
    lostLiterals(sentence, {}).length === 0;
  if ((!hasRules || (isAllPart && !hasData)) && kinds.llm) {
    if (hasData || (keepsStore && definition.store?.holds !== 'files'))
      options.log.warn(`The store answers first, so "${sentence}" counts only where the model is asked.`);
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
    greets: mayGreet(sentence),
    remembers: mayRemember(sentence),
  };
  const brief = {
    ...syllabus,
    hasData,
    sentence,
    base: rehearsed,
    root,
    taught: everyExample(syllabus),
    byDefault,
  };
  const written = new ServerDraft(brief);
  const problem = await write(model, brief, written, options);
  if (problem && (!kinds.llm || (hasData && written.handlers.length === 0))) {
    throw new RunError(`Nothing was started. ${problem}. Reword it, use a stronger model, or write a document.`);
  }
  if (problem) {
    options.log.warn(`${problem}. So the model will answer at request time, where no rule does.`);
    written.leaveRestToModel();
  }
  if ('headers' in (definition.events[mainEvent(definition.events)]?.fields ?? {}))
    checkGuarded(sentence, written.handlers, hasData);
  const untimed =
    written.tasks.length === 0 && clausesOf(sentence).find((clause) => isTimed(clause) && isTask(clause, brief));
  if (untimed)
    options.log.warn(
      `The model wrote no task for "${untimed.trim()}". Reword it, or write scheduled_tasks in a document.`,
    );
  const handlers = written.handlers.filter((one) => one.handler.type !== 'llm' || !written.isCatchAll(one));
  const action = {
    ...granted,
    // The operator's own words are the instruction, since a model's paraphrase could drop a part.
    ...(written.invents && { instruction: sentence }),
    ...(written.invents && (!written.inventsTheRest || (keepsStore && !hasData)) && { store: true }),
    ...(forbidsModel(sentence) && { model: false }),
    ...(handlers.length > 0 && { event_handlers: handlers }),
    ...(written.tasks.length > 0 && { scheduled_tasks: written.tasks }),
  };
  return withLoginsSettled(action, definition);
}
