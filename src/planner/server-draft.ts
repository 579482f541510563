import { createHash } from 'node:crypto';
import type { z } from 'zod';
import { inMatchOrder, isPassing, mainEvent, toHandlerBody, type WrittenHandler } from '../answer/written-rules.ts';
import { messageOf } from '../base/errors.ts';
import { type Fields, leavesOf, withoutEmpty } from '../base/json.ts';
import type { OpenServer } from '../engine/operator-actions.ts';
import { parse } from '../kit/parse.ts';
import { restsOnStore } from '../kit/server.ts';
import type { EventSpec, Events } from '../kit/vocabulary.ts';
import { withCounts } from './counts.ts';
import { asksForTheClock, asksToInvent, coversEverything, mayCoverTheRest } from './cues.ts';
import { intervalIn, withDelay } from './delays.ts';
import { checkTask, dryRun } from './dry-run.ts';
import { constantOf, type Formula, scriptAround } from './formula.ts';
import {
  checkNotCopied,
  clausesOf,
  isMentioned,
  isSaid,
  listed,
  lostLiterals,
  pathsIn,
  quotedIn,
} from './grounding.ts';
import type { Lesson } from './lesson.ts';
import { planSchema, type Syllabus, type taskSchema } from './server-plan.ts';
import { toHandlers } from './to-handlers.ts';
import { isStray, refusesUnasked } from './unasked.ts';

export interface Brief extends Syllabus {
  sentence: string;
  base: OpenServer;
  taught: Lesson['examples'];
  root: string | undefined;
  byDefault: string | undefined;
  /** The store has data, or invents it. */
  hasData: boolean;
}

type WrittenTask = z.output<typeof taskSchema>;

/** A task's id follows from what it does, so that saying the same thing twice makes one task. */
export function taskId(task: unknown): string {
  return `task-${createHash('sha256').update(JSON.stringify(task)).digest('hex').slice(0, 4)}`;
}

/** Code reads a task's interval. "Close peers idle for a minute" gives none, and a model's guess would put the closing off. */
function withInterval(task: WrittenTask, sentence: string): WrittenTask {
  const isSweep = task.do.every(({ type }) => type === 'close_idle_connections');
  const clauses = clausesOf(sentence).filter((clause) => /\bidle\b/i.test(clause) === isSweep);
  const intervals = clauses.flatMap((clause) => intervalIn(clause) ?? []);
  const [every_secs] = isSweep && clauses.length > 0 && intervals.length === 0 ? [1] : intervals;
  const isAmbiguous =
    intervals.length > 1 || (task.after_secs !== undefined && /\b(?:after|in)\s+\d/i.test(sentence) && !isSweep);
  return every_secs && !isAmbiguous ? { every_secs, do: task.do } : task;
}

function toTask(written: WrittenTask, { definition, kinds, sentence }: Brief): Fields {
  const task = withInterval(written, sentence);
  const body = toHandlerBody(task.do, definition.pushes, { ...kinds, fixed: true });
  return withoutEmpty({
    task_id: taskId(task),
    interval_secs: task.every_secs,
    delay_secs: task.after_secs,
    actions: body.actions,
    ...(body.type === 'script' && { script_inline: body.code, script_runtime: body.language, script_resident: true }),
    ...(body.type === 'llm' && { instruction: sentence }),
  });
}

/** A model writes a rule for each thing to offer, and only the first of them would ever answer. */
function gathered(handlers: readonly WrittenHandler[], events: Events): WrittenHandler[] {
  const isPart = (one: WrittenHandler): boolean =>
    Boolean(events[one.event_pattern]?.gathers) && one.handler.type === 'static' && !one.match && !isPassing(one);
  return handlers.flatMap((one) => {
    if (!isPart(one)) return one;
    const parts = handlers.filter((other) => isPart(other) && other.event_pattern === one.event_pattern);
    // What an earlier rule has is said twice. Within one rule a repeat is meant, as that of a key is.
    const actions = parts.reduce<unknown[]>((earlier, { handler }) => {
      const said = new Set(earlier.map((action) => JSON.stringify(action)));
      return earlier.concat((handler.actions as unknown[]).filter((action) => !said.has(JSON.stringify(action))));
    }, []);
    return one === parts[0] ? { ...one, handler: { ...one.handler, actions } } : [];
  });
}

function asksModel({ handler }: WrittenHandler): boolean {
  return handler.type === 'llm';
}

function isFormula({ handler }: WrittenHandler): boolean {
  return handler.type === 'formula';
}

/** The sound parts of what a model has written so far for one server. */
export class ServerDraft {
  handlers: WrittenHandler[] = [];
  tasks: Fields[] = [];
  #brief: Brief;
  #earlier: WrittenHandler[] = [];
  /** The words that formulas stand for. What they quote is an example, which no answer need hold. */
  #computedWords: string[] = [];
  #earlierTasks: Fields[] = [];

  constructor(brief: Brief) {
    this.#brief = brief;
  }

  get invents(): boolean {
    return this.handlers.some(asksModel);
  }

  /** The model answers whatever the other handlers do not. */
  get inventsTheRest(): boolean {
    return this.handlers.some((handler) => asksModel(handler) && this.isCatchAll(handler));
  }

  get lost(): string[] {
    const { sentence, byDefault } = this.#brief;
    const rest = this.handlers.some((handler) => this.isCatchAll(handler)) ? undefined : byDefault;
    const computed = [...this.#computedWords, ...this.formulas.map(({ formula }) => formula.words)].flatMap(quotedIn);
    const written = this.handlers.map((one) => ({ ...one, handler: { ...one.handler, words: undefined } }));
    // A task sends to every peer, wherever it connected.
    const places = this.tasks.length > 0 && this.handlers.length === 0 ? pathsIn(sentence) : [];
    return lostLiterals(sentence, [
      this.#brief.base.startup_params?.users,
      written,
      this.tasks,
      rest,
      computed,
      places,
    ]);
  }

  /** The handlers that wait for a function. */
  get formulas(): { waiting: WrittenHandler; formula: Formula }[] {
    return this.handlers
      .filter(isFormula)
      .map((waiting) => ({ waiting, formula: waiting.handler as unknown as Formula }));
  }

  /** Gives the handlers that wait for `formula` the function that a model wrote. Throws what is wrong with it. */
  async takeFunction(written: string, formula: Formula, waiting: WrittenHandler): Promise<void> {
    const { base, definition, root, kinds, sentence } = this.#brief;
    const when = { path: String(leavesOf(waiting.match?.path)[0] ?? '') };
    const code = scriptAround(written, formula, when, definition.events[waiting.event_pattern] as EventSpec);
    // One made-up answer for every request means that there was nothing to compute, and a part to play.
    const isImprovised = kinds.llm && !isMentioned(sentence, constantOf(written) ?? '');
    const handler = isImprovised ? { type: 'llm' } : { type: 'script', language: 'javascript', resident: true, code };
    // The sample event has none of the function's inputs.
    await dryRun(base, { ...waiting, handler }, root, /TypeError|RangeError/);
    this.#computedWords.push(formula.words);
    this.handlers = this.handlers.map((one) => (one.handler === waiting.handler ? { ...one, handler } : one));
  }

  forgetFormulas(): void {
    this.handlers = this.handlers.filter((handler) => !isFormula(handler));
  }

  isCatchAll(handler: WrittenHandler): boolean {
    return !handler.match && !isPassing(handler) && handler.event_pattern === mainEvent(this.#brief.definition.events);
  }

  /** A small model adds a rule for everything else unasked, and no query would then reach the store. */
  #hidesTheStore(handler: WrittenHandler, saysMore: boolean): boolean {
    const { definition, sentence, hasData } = this.#brief;
    if (!this.isCatchAll(handler) || !(hasData || (saysMore && restsOnStore(definition)))) return false;
    return asksModel(handler) ? !asksToInvent(sentence) : !coversEverything(sentence);
  }

  /** A small model adds the examples' rule for everything else, and answers "the time" with a fixed one. */
  #isMisplaced(handler: WrittenHandler, saysMore: boolean): boolean {
    const { sentence, kinds } = this.#brief;
    if (handler.handler.type !== 'static') return false;
    if (this.isCatchAll(handler)) {
      const values = (handler.handler.actions as Fields[]).flatMap(({ type: _type, ...fields }) => leavesOf(fields));
      const isGrounded = values.length === 0 || values.some((value) => isMentioned(sentence, value));
      return saysMore && !isGrounded && !mayCoverTheRest(sentence);
    }
    const about = clausesOf(sentence).filter((clause) =>
      leavesOf(handler.match).some((value) => clause.includes(value)),
    );
    return Boolean(kinds.script) && about.length > 0 && about.every(asksForTheClock);
  }

  /** The sentence has its case. A rule that it lacks and that fails is no loss. */
  #isAskedFor({ match }: WrittenHandler): boolean {
    const { sentence } = this.#brief;
    return match ? isSaid(sentence, match) : mayCoverTheRest(sentence);
  }

  /** Later replies add to what is here, and no longer replace it. */
  keep(): void {
    this.#earlier = this.handlers;
    this.#earlierTasks = this.tasks;
  }

  /** Forgets what everything else gets, so that the next reply can say. */
  reopenTheRest(): void {
    this.handlers = this.handlers.filter((handler) => !this.isCatchAll(handler));
    this.keep();
  }

  /** Takes the sound rules of a reply to `request`, and throws what is wrong with the others. */
  async take(reply: unknown, request: string): Promise<void> {
    const { sentence, base, definition, taught, root, timed } = this.#brief;
    const plan = parse(planSchema, reply);
    const faults: string[] = [];
    const strays: string[] = [];
    const sound: WrittenHandler[] = [];
    const written = toHandlers(plan.rules, request, this.#brief);
    const saysMore = plan.rules.length > 1;
    const hasCounts = this.#earlier.some(isPassing);
    const delayed = withDelay(written, request, mainEvent(definition.events));
    for (const handler of inMatchOrder(
      gathered(hasCounts ? delayed : withCounts(delayed, sentence), definition.events),
    )) {
      // A reply about a part of the sentence cannot know what everything else should get.
      if (this.#earlier.length > 0 && this.isCatchAll(handler) && asksModel(handler)) continue;
      if (this.#hidesTheStore(handler, saysMore || Boolean(base.startup_params?.users))) continue;
      if (this.#isMisplaced(handler, saysMore)) continue;
      if (refusesUnasked(handler, definition.events, sentence)) continue;
      const isExtra =
        this.#earlier.length > 0 ||
        written.some((other) => other !== handler && other.match && this.#isAskedFor(other));
      if (isExtra && isStray(handler, sentence, this.#earlier.length > 0)) continue;
      try {
        checkNotCopied(sentence, handler, taught);
        if (!isFormula(handler)) await dryRun(base, handler, root);
        sound.push(handler);
      } catch (error) {
        const fault = `the rule for ${JSON.stringify(handler.match ?? {})} fails: ${messageOf(error)}`;
        (this.#isAskedFor(handler) ? faults : strays).push(fault);
      }
    }
    this.handlers = inMatchOrder(gathered([...this.#earlier, ...sound], definition.events));
    // Where the model answers anyway, a case that it made up while planning would only freeze a guess.
    if (this.inventsTheRest) this.handlers = this.handlers.filter((one) => !one.match || this.#isAskedFor(one));
    const tasks = new Map(this.#earlierTasks.map((task) => [task.task_id, task]));
    for (const asked of timed ? plan.tasks : []) {
      try {
        const task = toTask(asked, this.#brief);
        checkNotCopied(sentence, task, taught);
        await checkTask(base, task, root);
        // The examples have an idle limit, which a small model adds unasked.
        if (/\b(idle|inactive|silent|quiet)\b/i.test(sentence) || !JSON.stringify(task).includes('close_idle'))
          tasks.set(task.task_id, task);
      } catch (error) {
        faults.push(`a task fails: ${messageOf(error)}`);
      }
    }
    this.tasks = [...tasks.values()];
    // Shown both, a small model also answers each peer with what its task sends.
    const sent = leavesOf(this.tasks).map((text) => text.trim());
    const repeatsTask = ({ handler }: WrittenHandler): boolean =>
      leavesOf(handler.actions).some(
        (text) => sent.includes(text.trim()) && quotedIn(sentence).filter((one) => one === text.trim()).length === 1,
      );
    this.handlers = this.handlers.filter((handler) => !repeatsTask(handler));
    const widest = gathered(written, definition.events)
      .filter((handler) => this.isCatchAll(handler))
      .map(({ handler }) => JSON.stringify(handler));
    if (new Set(widest).size > 1 && this.lost.length === 0)
      faults.push('two rules have an empty "when". Put in the first one\'s "when" what it is for');
    if (sound.length === 0 || this.lost.length > 0) faults.push(...strays);
    if (faults.length > 0) throw new Error(faults.slice(0, 3).join('; '));
    // Of a longer request, the clause that was left out is asked for alone.
    const lost =
      clausesOf(request).length === 1 && !this.inventsTheRest ? this.lost.filter((one) => request.includes(one)) : [];
    if (lost.length > 0 && sound.length > 0) throw new Error(`it leaves out ${listed(lost)}`);
    const storeSuffices = restsOnStore(definition) && base.startup_params?.users;
    if (this.handlers.length + this.tasks.length === 0 && !storeSuffices)
      throw new Error(plan.rules.length > 0 ? 'its rule needs a "when"' : 'it has no rules');
  }

  /** Keeps the rules for named cases, and hands everything else to the model. */
  leaveRestToModel(): void {
    const rest = { event_pattern: mainEvent(this.#brief.definition.events), handler: { type: 'llm' } };
    this.handlers = [...this.handlers.filter((handler) => !this.isCatchAll(handler)), rest];
  }
}
