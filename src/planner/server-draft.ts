import type { z } from 'zod';
import { inMatchOrder, isPassing, mainEvent, type WrittenHandler } from '../answer/written-rules.ts';
import { messageOf } from '../base/errors.ts';
import { type Fields, leavesOf } from '../base/json.ts';
import type { OpenServer } from '../engine/operator-actions.ts';
import { parse } from '../kit/parse.ts';
import { restsOnStore } from '../kit/server.ts';
import type { EventSpec } from '../kit/vocabulary.ts';
import { withCounts } from './counts.ts';
import { settlesTheRest } from './cues.ts';
import { withDelay } from './delays.ts';
import { checkTask, dryRun } from './dry-run.ts';
import { constantOf, type Formula, scriptAround } from './formula.ts';
import { gathered, withEarlierFields } from './gathering.ts';
import {
  checkNotCopied,
  clausesOf,
  copiedValues,
  isMentioned,
  listed,
  lostLiterals,
  pathsIn,
  quotedIn,
} from './grounding.ts';
import type { Lesson } from './lesson.ts';
import { planSchema, type Syllabus, type taskSchema } from './server-plan.ts';
import { toHandlers } from './to-handlers.ts';
import { isAskedFor, isCatchAll, isUnasked } from './unasked.ts';
import { toTask } from './written-tasks.ts';

export interface Brief extends Syllabus {
  sentence: string;
  base: OpenServer;
  taught: Lesson['examples'];
  root: string | undefined;
  byDefault: string | undefined;
  /** The store has data, or invents it. */
  hasData: boolean;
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

  get answersTheRest(): boolean {
    const [first, ...others] = this.handlers.map(({ match }) => Object.keys(match ?? {}).length);
    return first === 0 || others.some((count) => count !== first);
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
    const [path = ''] = leavesOf(waiting.match?.path);
    const code = scriptAround(written, formula, path, definition.events[waiting.event_pattern] as EventSpec);
    // One made-up answer for every request means that there was nothing to compute, and a part to play.
    const isImprovised = kinds.llm && !isMentioned(sentence, constantOf(written) ?? '');
    const handler = isImprovised ? { type: 'llm' } : { type: 'script', language: 'javascript', resident: true, code };
    // The sample event has none of the function's inputs, and its text is no JSON. Code that does not compile still fails.
    await dryRun(base, { ...waiting, handler }, root, /TypeError|RangeError|SyntaxError/);
    this.#computedWords.push(formula.words);
    this.handlers = this.handlers.map((one) => (one.handler === waiting.handler ? { ...one, handler } : one));
  }

  forgetFormulas(): void {
    this.handlers = this.handlers.filter((handler) => !isFormula(handler));
  }

  isCatchAll(handler: WrittenHandler): boolean {
    return isCatchAll(handler, this.#brief.definition.events);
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

  /** Takes the sound rules and tasks of a reply to `request`, and throws what is wrong with the others. */
  async take(reply: unknown, request: string): Promise<void> {
    const { sentence, base, definition, timed } = this.#brief;
    const plan = parse(planSchema, reply);
    const written = toHandlers(plan.rules, request, this.#brief);
    const { sound, faults, strays } = await this.#screened(written, request);
    this.#merge(sound.map((one) => withEarlierFields(one, this.#earlier, sentence)));
    // Where the model answers anyway, a case that it made up while planning would only freeze a guess.
    if (this.inventsTheRest) this.handlers = this.handlers.filter((one) => !one.match || isAskedFor(one, sentence));
    strays.push(...(await this.#takeTasks(timed ? plan.tasks : [])));
    const widest = gathered(written, definition.events, sentence).filter((handler) => this.isCatchAll(handler));
    const lacksACase = clausesOf(sentence).some(settlesTheRest) && !written.some(({ match }) => match);
    if (lacksACase && new Set(widest.map(({ handler }) => JSON.stringify(handler))).size > 1 && this.lost.length === 0)
      faults.push('two rules have an empty "when". Put in the first one\'s "when" what it is for');
    if (sound.length + this.tasks.length === 0 || this.lost.length > 0) faults.push(...strays);
    if (faults.length > 0) throw new Error(faults.slice(0, 3).join('; '));
    // Of a longer request, the clause that was left out is asked for alone.
    const lost =
      clausesOf(request).length === 1 && !this.inventsTheRest ? this.lost.filter((one) => request.includes(one)) : [];
    if (lost.length > 0 && sound.length > 0) throw new Error(`it leaves out ${listed(lost)}`);
    const storeSuffices = restsOnStore(definition) && base.startup_params?.users;
    if (this.handlers.length + this.tasks.length === 0 && !storeSuffices)
      throw new Error(plan.rules.length > 0 ? 'its rule needs a "when"' : 'it has no rules');
  }

  /** `faults` are those of rules that the sentence asks for. `strays` are those of the others, whose loss does no harm. */
  async #screened(
    written: WrittenHandler[],
    request: string,
  ): Promise<{ sound: WrittenHandler[]; faults: string[]; strays: string[] }> {
    const { sentence, base, definition, taught, root } = this.#brief;
    const result = { sound: [] as WrittenHandler[], faults: [] as string[], strays: [] as string[] };
    const delayed = withDelay(written, request, mainEvent(definition.events));
    const counted = this.#earlier.some(isPassing) ? delayed : withCounts(delayed, sentence);
    for (const handler of inMatchOrder(gathered(counted, definition.events, sentence))) {
      if (isUnasked(handler, written, this.#earlier.length > 0, this.#brief)) continue;
      try {
        checkNotCopied(sentence, handler, taught);
        if (!isFormula(handler)) await dryRun(base, handler, root);
        result.sound.push(handler);
      } catch (error) {
        const isOwn = copiedValues(sentence, handler, taught).length === 0;
        const fault = `the rule for ${JSON.stringify(handler.match ?? {})} fails: ${messageOf(error)}`;
        (isOwn && isAskedFor(handler, sentence) ? result.faults : result.strays).push(fault);
      }
    }
    return result;
  }

  /** Where an earlier reply has a rule for the same case, the one stays that has more of the sentence. */
  #merge(sound: WrittenHandler[]): void {
    const use = (handlers: WrittenHandler[]): number => {
      this.handlers = inMatchOrder(gathered(handlers, this.#brief.definition.events, this.#brief.sentence));
      return this.lost.length;
    };
    const isRival = (one: WrittenHandler): boolean => !this.#brief.definition.events[one.event_pattern]?.gathers;
    const renewed = inMatchOrder([...sound, ...this.#earlier]);
    const older = this.#earlier.filter((one) => renewed.includes(one) || !isRival(one));
    if (use([...this.#earlier, ...sound]) < use([...older, ...sound])) use([...this.#earlier, ...sound]);
  }

  /** Gives the faults of those that it leaves. */
  async #takeTasks(written: z.output<typeof taskSchema>[]): Promise<string[]> {
    const { sentence, base, taught, root } = this.#brief;
    const tasks = new Map(this.#earlierTasks.map((task) => [task.task_id, task]));
    const faults: string[] = [];
    for (const asked of written) {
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
    const isSentOnce = (text: string): boolean =>
      sent.includes(text) && quotedIn(sentence).filter((one) => one === text).length === 1;
    this.handlers = this.handlers.filter(
      ({ handler }) => !leavesOf(handler.actions).some((text) => isSentOnce(text.trim())),
    );
    return faults;
  }

  /** Keeps the rules for named cases, and hands everything else to the model. */
  leaveRestToModel(): void {
    const rest = { event_pattern: mainEvent(this.#brief.definition.events), handler: { type: 'llm' } };
    this.handlers = [...this.handlers.filter((handler) => !this.isCatchAll(handler)), rest];
  }
}
