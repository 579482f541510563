// The calls in which a model writes one server's rules and tasks, and which lesson it gets for each.
import { messageOf } from '../base/errors.ts';
import { ModelError } from '../model/backend.ts';
import type { Model } from '../model/model.ts';
import {
  asksForTask,
  asksForTheClock,
  isIntroduction,
  isTimed,
  mayCompute,
  mayPlayAPart,
  onlyComputes,
  settlesTheRest,
} from './cues.ts';
import { asksForRules } from './data-hints.ts';
import { draft, MAX_REPAIRS, type PlannerOptions } from './drafting.ts';
import { clausesOf, clausesWith, listed, lostLiterals } from './grounding.ts';
import { readHints } from './hints.ts';
import type { Lesson } from './lesson.ts';
import type { Brief, ServerDraft } from './server-draft.ts';
import { NEEDS_CODE, serverLesson, taskLesson } from './server-plan.ts';

const MAX_CLAUSE_CALLS = 4;

/** A protocol with a task of its own to show does things unasked, so there the clock alone makes a task. */
export function isTask(clause: string, { task }: Pick<Brief, 'task'>): boolean {
  return asksForTask(clause) || (task !== undefined && isTimed(clause));
}

/** It gives its answers outright. Shown scripts, a small model would write those, and get them wrong. */
function isSpelledOut(request: string, { kinds, protocol }: Brief): boolean {
  const hasCases =
    lostLiterals(request, {}).length > 0 || asksForRules(request.replace(new RegExp(protocol, 'gi'), ''));
  return kinds.fixed && hasCases && !mayCompute(request) && (kinds.script ?? 'javascript') === 'javascript';
}

/** The narrowest lesson that covers every clause of `request`. */
function lessonFor(request: string, brief: Brief, showsScripts: boolean): Lesson {
  const clauses = clausesOf(request).filter((clause) => !isIntroduction(clause) && !readHints(clause).complete);
  if (clauses.length > 0 && clauses.every((clause) => isTask(clause, brief))) return taskLesson(brief);
  const isComputed =
    Boolean(brief.kinds.script) &&
    showsScripts &&
    clauses.length > 0 &&
    (clauses.every(asksForTheClock) || (!brief.timed && onlyComputes(request)));
  const showsParts = mayPlayAPart(request) || (showsScripts && !mayCompute(request));
  const focus = { showsScripts, showsParts, request };
  return serverLesson(isComputed ? { ...brief, kinds: { ...brief.kinds, fixed: false } } : brief, focus);
}

/** Has the model fill in `written`, in three calls, and up to four more for clauses that it left out. Resolves to what is still wrong, if anything. */
export async function write(
  model: Model,
  brief: Brief,
  written: ServerDraft,
  options: PlannerOptions,
): Promise<string | undefined> {
  let callsLeft = 1 + MAX_REPAIRS;

  /** Gives what stopped it, if another lesson may help: the model asks for scripts, or repeats a rejected reply. */
  async function askWith(lesson: Lesson, request: string): Promise<string | undefined> {
    let rejected: { text: string; problem: string } | undefined;
    const accept = async (reply: unknown): Promise<string | undefined> => {
      callsLeft--;
      const text = JSON.stringify(reply);
      if (text.includes(`"type":"${NEEDS_CODE}"`)) return 'it asks for a script and writes none';
      if (text === rejected?.text) return rejected.problem;
      await written.take(reply, request).catch((error: unknown) => {
        rejected = { text, problem: messageOf(error) };
        throw error;
      });
      return undefined;
    };
    return draft(model, lesson, request, accept, options, callsLeft - 1);
  }

  async function ask(request: string, taught: Brief): Promise<void> {
    const showsScripts = !isSpelledOut(request, brief);
    let problem = await askWith(lessonFor(request, taught, showsScripts), request);
    if (problem && callsLeft > 0 && brief.kinds.fixed && brief.kinds.script)
      problem = await askWith(lessonFor(request, taught, !showsScripts), request);
    if (problem) throw new ModelError('bad_action', `The model's reply was unusable: ${problem}`);
  }

  try {
    await ask(brief.sentence, brief);
    written.keep();
    // Told that it left something out, a small model repeats itself. Asked for that part alone, it writes it.
    const parts = clausesWith(brief.sentence, written.lost).filter((clause) => clause !== brief.sentence);
    for (const request of parts.slice(0, MAX_CLAUSE_CALLS)) {
      if (clausesWith(request, written.lost).length === 0) continue;
      // A small model hands "everything else" to itself, even where the sentence says what that gets.
      const fixed = written.inventsTheRest && settlesTheRest(request);
      if (fixed) written.reopenTheRest();
      callsLeft = Math.max(callsLeft, 1);
      await ask(request, fixed ? { ...brief, kinds: { ...brief.kinds, llm: false } } : brief);
      written.keep();
    }
  } catch (error) {
    if (!(error instanceof ModelError) || error.failure !== 'bad_action') throw error;
    return error.message;
  }
  const { lost } = written;
  return lost.length > 0 && !written.inventsTheRest ? `The model's rules leave out ${listed(lost)}` : undefined;
}
