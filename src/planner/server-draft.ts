import { messageOf } from '../base/errors.ts';
import { leavesOf } from '../base/json.ts';
import type { OpenServer } from '../engine/operator-actions.ts';
import { parse } from '../kit/parse.ts';
import type { ServerDefinition } from '../kit/server.ts';
import { dryRun } from './dry-run.ts';
import { checkNotCopied, isMentioned, lostLiterals } from './grounding.ts';
import type { Lesson } from './lesson.ts';
import { inMatchOrder, mainEvent, planSchema, toHandler, type WrittenHandler } from './server-plan.ts';

export interface Brief {
  sentence: string;
  base: OpenServer;
  definition: ServerDefinition;
  lesson: Lesson;
  /** The sentence gives passwords, so a plan without logins would leave the door open. */
  needsLogins: boolean;
  scriptsOnly: boolean;
}

function asksModel({ handler }: WrittenHandler): boolean {
  return handler.type === 'llm';
}

/** The sound parts of what a model has written so far for one server. */
export class ServerDraft {
  handlers: WrittenHandler[] = [];
  users: Record<string, string> | undefined;
  #brief: Brief;
  #earlier: WrittenHandler[] = [];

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
    return lostLiterals(this.#brief.sentence, [this.users, this.handlers]);
  }

  isCatchAll({ match, event_pattern }: WrittenHandler): boolean {
    return !match && event_pattern === mainEvent(this.#brief.definition);
  }

  /** Later replies add to what is here, and no longer replace it. */
  keep(): void {
    this.#earlier = this.handlers;
  }

  /** Takes the sound rules of a reply, and throws what is wrong with the others. */
  async take(reply: unknown): Promise<void> {
    const { sentence, base, definition, lesson, needsLogins, scriptsOnly } = this.#brief;
    const plan = parse(planSchema, reply);
    const logins = Object.entries(plan.users ?? {}).filter((login) => login.every((text) => sentence.includes(text)));
    if (logins.length > 0) this.users = { ...this.users, ...Object.fromEntries(logins) };
    const faults: string[] = [];
    const sound: WrittenHandler[] = [];
    for (const handler of inMatchOrder(plan.rules.map((rule) => toHandler(rule, definition)))) {
      // A reply about a part of the sentence cannot know what everything else should get.
      if (this.#earlier.length > 0 && this.isCatchAll(handler) && asksModel(handler)) continue;
      try {
        if (scriptsOnly && asksModel(handler)) throw new Error('the request forbids ask_model');
        checkNotCopied(sentence, handler, lesson.examples);
        await dryRun(base, handler);
        sound.push(handler);
      } catch (error) {
        faults.push(`the rule for ${JSON.stringify(handler.match ?? {})} fails: ${messageOf(error)}`);
      }
    }
    this.handlers = inMatchOrder([...this.#earlier, ...sound]);
    // Where the model answers anyway, a case that it made up while planning would only freeze a guess.
    const asked = ({ match }: WrittenHandler): boolean =>
      leavesOf(match).every((value) =>
        value.split('*').every((part) => isMentioned(sentence, part) || /^[A-Z]+$/.test(part)),
      );
    if (this.inventsTheRest) this.handlers = this.handlers.filter(asked);
    if (faults.length > 0) throw new Error(faults.slice(0, 3).join('; '));
    if (this.handlers.length === 0) throw new Error('it has no rules');
    if (needsLogins && !this.users) throw new Error('it leaves out "users"');
  }

  /** Keeps the rules for named cases, and hands everything else to the model. */
  leaveRestToModel(): void {
    const rest = { event_pattern: mainEvent(this.#brief.definition), handler: { type: 'llm' } };
    this.handlers = [...this.handlers.filter((handler) => !this.isCatchAll(handler)), rest];
  }
}
