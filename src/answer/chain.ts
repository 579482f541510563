import { createHash, timingSafeEqual } from 'node:crypto';
import { messageOf, under } from '../base/errors.ts';
import { type Fields, isFields } from '../base/json.ts';
import type { Log } from '../base/log.ts';
import { after, type MaybeAsync } from '../base/maybe-async.ts';
import type { Role } from '../kit/about.ts';
import { passwordFor } from '../kit/login.ts';
import type { Missing } from '../kit/peer.ts';
import type { Legacy } from '../kit/server.ts';
import type { EventSpec, Events } from '../kit/vocabulary.ts';
import type { Model } from '../model/model.ts';
import type { Handler, ScriptHandler } from './handler-schema.ts';
import { remember } from './history.ts';
import type { Intercepts } from './intercepts.ts';
import { Offer, type Reach } from './offer.ts';
import { failed, type Outcome, UNANSWERED } from './outcome.ts';
import type { Question } from './question.ts';
import { RuleIndex } from './rule-index.ts';
import { compileHandler, type Rule } from './rules.ts';
import { askScript, type Script } from './script-handler.ts';
import type { ScriptShelf } from './script-shelf.ts';

/** All that decides how an instance answers. */
export interface ChainSettings {
  role: Role;
  events: Events;
  legacy: Legacy;
  params: Fields;
  handlers: readonly Handler[];
  instruction: string;
  store: boolean;
  /** The model invents what the store lacks. */
  inventsMisses?: boolean;
  /** How many past exchanges of a connection the model is shown. */
  history: number;
  /** Identical questions can share one model call. */
  stateless?: boolean;
  reach: Reach;
  /** Absent when the model is off. Calling it loads the model's code. */
  model?: () => Promise<Model>;
  shelf: ScriptShelf;
  intercepts: Intercepts;
  log: Log;
}

function samePassword(a: string, b: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(a), digest(b));
}

/** Handlers, then the store, then the model, then a refusal. The first that answers ends it. */
export class Chain {
  readonly usesModel: boolean;
  readonly usesStore: boolean;
  #settings: ChainSettings;
  #offers: Map<string, Offer>;
  #rules = new Map<string, Rule[]>();
  #indexes = new Map<string, RuleIndex>();
  #scripts: Script[] = [];

  private constructor(settings: ChainSettings) {
    const { events, legacy, reach, model, instruction, handlers, inventsMisses = false } = settings;
    this.#settings = settings;
    this.usesStore = settings.store;
    this.#offers = new Map(Object.entries(events).map(([id, spec]) => [id, new Offer(spec, legacy, reach)]));
    this.usesModel =
      Boolean(model) && (instruction !== '' || inventsMisses || handlers.some(({ handler }) => handler.type === 'llm'));
  }

  /** Rejects with a FieldError under `event_handlers` for a handler that could never work. */
  static async compile(settings: ChainSettings): Promise<Chain> {
    const chain = new Chain(settings);
    try {
      for (const [index, handler] of settings.handlers.entries())
        await under(['event_handlers', index], () => chain.#add(handler));
      for (const [event, rules] of chain.#rules) chain.#indexes.set(event, new RuleIndex(rules));
      return chain;
    } catch (error) {
      await chain.close();
      throw error;
    }
  }

  /** Never throws or rejects: every failure is an outcome. */
  answer(question: Question): MaybeAsync<Outcome> {
    const { history, params } = this.#settings;
    if (question.spec.kind === 'gate') {
      return isFields(params.users) ? this.#checkLogin(question, params.users) : this.#fromRule(0, question);
    }
    const outcome = this.#fromRule(0, question);
    if (history === 0 || !this.usesModel) return outcome;
    return after(outcome, (result) => {
      if (result.ok && result.by && !question.spec.housekeeping) remember(question, result.actions, history);
      return result;
    });
  }

  isHandled(event: string): boolean {
    return this.#rules.get(event)?.some(({ named }) => named) ?? false;
  }

  rulesAbout(event: string, field: string, value: unknown): string[][] {
    return (this.#rules.get(event) ?? [])
      .filter(({ conditions }) => conditions.some((one) => one.field === field && one.selective && one.test(value)))
      .map((rule) => (rule.type === 'static' ? rule.types : []));
  }

  async close(): Promise<void> {
    await Promise.all(this.#scripts.splice(0).map((script) => script.close()));
  }

  async #add(handler: Handler): Promise<void> {
    const compiled = await compileHandler(handler, {
      events: this.#settings.events,
      offerFor: (event) => this.#offer(event),
      starMatches: (spec) => this.#starMatches(spec),
      loadScript: (script) => this.#loadScript(script, handler),
    });
    for (const [event, rule] of compiled) {
      if (!this.#rules.get(event)?.push(rule)) this.#rules.set(event, [rule]);
    }
  }

  async #loadScript(body: ScriptHandler, { event_pattern, match }: Handler): Promise<Script> {
    const script = await this.#settings.shelf.take(body, [event_pattern, match]);
    this.#scripts.push(script);
    return script;
  }

  #offer(event: string): Offer {
    return this.#offers.get(event) as Offer;
  }

  #starMatches({ kind, opening, housekeeping }: EventSpec): boolean {
    if (this.#settings.role === 'client') return !housekeeping;
    return kind === 'request' || Boolean(opening && this.#settings.params.send_first);
  }

  #checkLogin(question: Question, users: Fields): Outcome {
    const wanted = passwordFor(users, String(question.fields.username));
    const proves = question.options?.proves ?? ((password) => samePassword(password, String(question.fields.password)));
    // An unknown name costs the same work as a wrong password.
    const right = proves(String(wanted)) && typeof wanted === 'string';
    return this.#offer(question.event).conclude(
      [{ type: right || wanted === null ? 'accept_login' : 'refuse_login' }],
      'rule',
    );
  }

  #fromRule(start: number, question: Question): MaybeAsync<Outcome> {
    const rules = this.#rules.get(question.event);
    const found = this.#indexes.get(question.event);
    if (!rules || !found) return this.#fromStore(question);
    let index = found.first(question, start);
    const alsoAs = question.options?.alsoAs;
    if (alsoAs && !rules[index]?.conditions.some(({ field }) => field in alsoAs)) {
      const standIn = found.first({ fields: { ...question.fields, ...alsoAs } }, start);
      if (standIn >= 0) index = standIn;
    }
    const rule = rules[index];
    if (!rule) return this.#fromStore(question);
    if (rule.type === 'static') return rule.answer(question);
    if (rule.type === 'manual')
      return this.#settings.intercepts.park(question, this.#offer(question.event), rule.timeout_secs);
    if (rule.type === 'llm') return this.#fromModel(question, rule.instruction);
    return askScript(rule.script, question, this.#offer(question.event), this.#settings.instruction).then(
      (outcome) => outcome ?? this.#fromRule(index + 1, question),
    );
  }

  #fromStore(question: Question): MaybeAsync<Outcome> {
    const { store, instruction, inventsMisses } = this.#settings;
    const { spec, options } = question;
    const offer = this.#offer(question.event);
    if (spec.kind === 'notice') {
      const due = (spec.asksModel || this.#starMatches(spec)) && !options?.handlersOnly;
      return due && instruction && this.usesModel ? this.#fromModel(question) : UNANSWERED;
    }
    if (spec.kind === 'gate' && (store || !instruction) && !this.isHandled(question.event)) {
      return offer.conclude([{ type: 'accept_login' }], 'store');
    }
    return after(store ? options?.store?.() : undefined, (actions) => {
      const missing = actions && inventsMisses && this.usesModel && options?.missing?.();
      if (missing) return this.#fromInvention(question, missing);
      if (actions) return offer.conclude(actions, 'store');
      return instruction
        ? this.#fromModel(question)
        : failed('unavailable', undefined, 'no handler matches, and there is no instruction');
    });
  }

  async #fromInvention(question: Question, missing: Missing): Promise<Outcome> {
    const { model, instruction, log } = this.#settings;
    try {
      const { answerByInventing } = await import('./invent.ts');
      const loaded = await (model as () => Promise<Model>)();
      return await answerByInventing(
        loaded,
        question,
        this.#offer(question.event),
        log.secrets.redact(instruction),
        missing,
      );
    } catch (error) {
      return failed('unavailable', 'model', messageOf(error));
    }
  }

  async #fromModel(question: Question, addition?: string): Promise<Outcome> {
    const { model, instruction, log } = this.#settings;
    if (!model) return failed('unavailable', undefined, 'only the model could answer, and it is off');
    try {
      const { askModel } = await import('./ask-model.ts');
      const whole = log.secrets.redact([instruction, addition].filter(Boolean).join('\n'));
      return await askModel(await model(), question, this.#offer(question.event), whole, this.#settings.stateless);
    } catch (error) {
      return failed('unavailable', 'model', messageOf(error));
    }
  }
}
