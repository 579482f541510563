// The calls in which a model writes one server's rules and tasks, and which lesson it gets for each.
import { mainEvent } from '../answer/written-rules.ts';
import { messageOf } from '../base/errors.ts';
import type { EventSpec } from '../kit/vocabulary.ts';
import { ModelError } from '../model/backend.ts';
import type { Model } from '../model/model.ts';
import { breaksTheConnection, hasCounts } from './counts.ts';
import {
  asksForTask,
  asksForTheClock,
  isIntroduction,
  isTimed,
  mayCompute,
  mayFail,
  mayPlayAPart,
  onlyComputes,
  settlesTheRest,
} from './cues.ts';
import { asksForRules } from './data-hints.ts';
import { draft, MAX_REPAIRS, type PlannerOptions } from './drafting.ts';
import { FORMULA_LESSON, formulaRequest } from './formula.ts';
import { clausesOf, clausesWith, listed, lostLiterals, pathsIn, quotedIn } from './grounding.ts';
import { readHints } from './hints.ts';
import type { Lesson } from './lesson.ts';
import { outsideQuotes } from './mentions.ts';
import type { Brief, ServerDraft } from './server-draft.ts';
import { carrierFor } from './server-examples.ts';
import { type Focus, serverLesson, taskLesson } from './server-plan.ts';
import { NeedsScript } from './to-handlers.ts';

const MAX_CLAUSE_CALLS = 4;

/** A protocol with a task of its own to show does things unasked, so there the clock alone makes a task. */
export function isTask(clause: string, { task }: Pick<Brief, 'task'>): boolean {
  return asksForTask(clause) || (task !== undefined && isTimed(clause));
}

/** The parts of `request` that ask for something. A time that stands alone belongs with its neighbour. */
function askingClauses(request: string): string[] {
  const whole = request.replace(
    /((?:^|[,;.:]\s+(?:and\s+)?)(?:every|each|once|twice)\b[\w. ]{1,20}),\s+|,(?=\s+(?:every|each|once|twice)\b[\w. ]{1,20}$)/gi,
    '$1 ',
  );
  return clausesOf(whole).filter((clause) => !isIntroduction(clause) && !readHints(clause).complete);
}

/** It says what some request gets. */
function hasCases(request: string, { protocol }: Brief): boolean {
  return lostLiterals(request, {}).length > 0 || asksForRules(request.replace(new RegExp(protocol, 'gi'), ''));
}

/** A formula is JavaScript, reads no files, and fills one text. Other computing takes a whole script, which is harder to write. */
function needsScripts(request: string, brief: Brief): boolean {
  const { kinds, files, definition } = brief;
  if (!kinds.script) return false;
  const takesFormulas = files.length === 0 && carrierFor(brief, mainEvent(definition.events));
  return (
    !kinds.fixed ||
    kinds.script !== 'javascript' ||
    (!takesFormulas && (mayCompute(request) || !hasCases(request, brief)))
  );
}

/** The narrowest lesson that covers every clause of `request`. */
function lessonFor(request: string, brief: Brief, showsScripts: boolean, insists?: Focus['insists']): Lesson {
  const clauses = askingClauses(request);
  const others = clauses.filter((clause) => !isTask(clause, brief));
  const isPlace = (clause: string): boolean =>
    !hasCases(clause.replace(/\/\S*/g, ''), brief) && !/\b(?:echo|greet|welcom)/i.test(clause) && !mayCompute(clause);
  if (others.length < clauses.length && others.every(isPlace)) return taskLesson(brief, request);
  const isComputed =
    Boolean(brief.kinds.script) &&
    clauses.length > 0 &&
    (clauses.every(asksForTheClock) || (!brief.timed && onlyComputes(request)));
  const isOpen = !hasCases(request, brief);
  const showsParts = mayPlayAPart(request) || (isOpen && !mayCompute(request));
  if (showsScripts)
    return serverLesson(isComputed ? { ...brief, kinds: { ...brief.kinds, fixed: false } } : brief, {
      computed: 'script',
      showsParts,
      request,
    });
  const isAllFault =
    brief.kinds.faults &&
    breaksTheConnection(request) &&
    lostLiterals(request, pathsIn(request)).length === 0 &&
    pathsIn(request).length === 1 &&
    !hasCounts(request);
  const computed = isOpen || mayCompute(request) ? 'formula' : 'hidden';
  return serverLesson(brief, {
    computed,
    showsParts,
    request,
    isRest:
      request !== brief.sentence &&
      settlesTheRest(request) &&
      lostLiterals(outsideQuotes(request), {}).every((one) => /^[\d.:a-f]+$|^[A-Z_]+$/.test(one)),
    insists: isComputed && clauses.length === 1 ? 'formula' : isAllFault ? 'fault' : insists,
  });
}

/** It wants an error for whatever the other clauses leave, and has no literal whose loss would show. */
function refusesTheRest(clause: string): boolean {
  return (
    settlesTheRest(clause) &&
    mayFail(clause.replace(/\b(?:else|other\w*|rest|unknown|only)\b/gi, '')) &&
    lostLiterals(clause, {}).length === 0
  );
}

/** Why the model's reply was of no use. Any other error is thrown on. */
function unusable(error: unknown): string {
  if (!(error instanceof ModelError) || error.failure !== 'bad_action') throw error;
  return error.message;
}

/**
 * Has the model fill in `written`: in three calls, up to two more for each of six clauses that it left out, and two for each
 * formula. Resolves to what is still wrong, if anything.
 */
export async function write(
  model: Model,
  brief: Brief,
  written: ServerDraft,
  options: PlannerOptions,
): Promise<string | undefined> {
  let callsLeft = 1 + MAX_REPAIRS;

  /** Gives what stopped it, if another lesson may help: the model asks for scripts, or repeats a rejected reply. */
  async function askWith(lesson: Lesson, request: string, mayInsist = false): Promise<string | undefined> {
    let rejected: { text: string; problem: string } | undefined;
    const accept = async (reply: unknown): Promise<string | undefined> => {
      callsLeft--;
      const text = JSON.stringify(reply);
      if (text === rejected?.text) return rejected.problem;
      try {
        await written.take(reply, request);
        return undefined;
      } catch (error) {
        rejected = { text, problem: messageOf(error) };
        // Told that it left out a quoted answer, a small model repeats itself.
        if (
          error instanceof NeedsScript ||
          (mayInsist && lacksItsAnswer(request) && !/ fails: (?!.*from an example)/.test(rejected.problem))
        )
          return rejected.problem;
        throw error;
      }
    };
    return draft(model, lesson, request, accept, options, callsLeft - 1);
  }

  function lacksItsAnswer(request: string): boolean {
    const last = quotedIn(request).at(-1);
    return (
      last !== undefined &&
      written.lost.includes(last) &&
      /["'`”]\W*$/.test(request) &&
      clausesOf(request).length === 1 &&
      !mayCompute(request)
    );
  }

  /** Gives what stopped it, if a function could not be had. */
  async function askForFunctions(): Promise<string | undefined> {
    for (let [next] = written.formulas; next; [next] = written.formulas) {
      const { formula, waiting } = next;
      const request = formulaRequest(
        formula,
        brief.definition.events[waiting.event_pattern] as EventSpec,
        brief.briefing,
      );
      const accept = (code: unknown): Promise<void> => written.takeFunction(String(code), formula, waiting);
      const problem = await draft(model, FORMULA_LESSON, request, accept, options, 1).catch(unusable);
      if (!problem) continue;
      written.forgetFormulas();
      return problem.replace(/^.*?unusable: /, '');
    }
    return undefined;
  }

  async function ask(request: string, taught: Brief): Promise<void> {
    const showsScripts = needsScripts(request, brief);
    let problem = await askWith(lessonFor(request, taught, showsScripts), request, !showsScripts);
    if (problem && !showsScripts && lacksItsAnswer(request)) {
      callsLeft = Math.max(callsLeft, 1);
      problem = await askWith(lessonFor(request, taught, false, 'quoted'), request);
    }
    problem = (await askForFunctions()) ?? problem;
    if (problem && callsLeft > 0 && brief.kinds.fixed && brief.kinds.script)
      problem = (await askWith(lessonFor(request, taught, !showsScripts), request)) ?? (await askForFunctions());
    if (problem) throw new ModelError('bad_action', `The model's reply was unusable: ${problem}`);
  }

  try {
    await ask(brief.sentence, brief);
    written.keep();
    // Shown rules too, a small model writes one in place of a task.
    const timed = written.tasks.length === 0 && askingClauses(brief.sentence).find((clause) => isTask(clause, brief));
    if (timed && timed !== brief.sentence) {
      callsLeft = Math.max(callsLeft, 1);
      await ask(timed, brief);
      written.keep();
    }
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
    const refusal = clausesOf(brief.sentence).find(refusesTheRest);
    if (refusal && refusal !== brief.sentence && !written.answersTheRest) {
      callsLeft = Math.max(callsLeft, 1);
      await ask(refusal, brief).catch(unusable);
    }
  } catch (error) {
    const problem = unusable(error);
    await askForFunctions();
    return problem;
  }
  const { lost } = written;
  return lost.length > 0 && !written.inventsTheRest ? `The model's rules leave out ${listed(lost)}` : undefined;
}
