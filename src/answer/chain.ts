import { messageOf, under } from '../base/errors.ts';
import { type Fields, isFields, leavesOf } from '../base/json.ts';
import type { Log } from '../base/log.ts';
import { after, type MaybeAsync } from '../base/maybe-async.ts';
import { isSameSecret } from '../base/proofs.ts';
import type { Role } from '../kit/about.ts';
import { passwordFor } from '../kit/login.ts';
import type { Missing } from '../kit/peer.ts';
import type { Legacy } from '../kit/server.ts';
import type { Action, EventSpec, Events } from '../kit/vocabulary.ts';
import type { Model } from '../model/model.ts';
import { askFunction } from './function-handler.ts';
import type { Handler, ScriptHandler } from './handler-schema.ts';
import { remember } from './history.ts';
import type { Intercepts } from './intercepts.ts';
import { Offer, type Reach } from './offer.ts';
import { CANCELLED, failed, type Outcome, UNANSWERED } from './outcome.ts';
import type { Question } from './question.ts';
import type { Recording, Source } from './recording.ts';
import { RuleIndex } from './rule-index.ts';
import { compileHandler, type Rule, type RuleContext, type Upstream } from './rules.ts';
import { askScript, type Script } from './script-handler.ts';
import type { ScriptShelf } from './script-shelf.ts';
import { Tally } from './tally.ts';

/** All that decides how an instance answers. */
export interface ChainSettings {
  role: Role;
  events: Events;
  legacy: Legacy;
  retired?: Record<string, string>;
  params: Fields;
  handlers: readonly Handler[];
  /** They go in front of the handlers. */
  faults?: readonly Handler[];
  /** What `chance`, jitter and garbage follow from. */
  seed?: number;
  recording?: Recording;
  openUpstream?: RuleContext['openUpstream'];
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

/** Handlers, then the store, then the model, then a refusal. The first that answers ends it. */
export class Chain {
  readonly usesModel: boolean;
  readonly usesStore: boolean;
  readonly inventsMisses: boolean;
  /** An instruction is answered, by the model or by a recording. */
  readonly followsInstruction: boolean;
  #settings: ChainSettings;
  #offers: Map<string, Offer>;
  #rules = new Map<string, Rule[]>();
  #indexes = new Map<string, RuleIndex>();
  #scripts: Script[] = [];
  #tallies = new Map<string, Tally>();

  private constructor(settings: ChainSettings) {
    const { events, legacy, reach, model, instruction, handlers, inventsMisses = false } = settings;
    this.#settings = settings;
    this.usesStore = settings.store;
    this.#offers = new Map(Object.entries(events).map(([id, spec]) => [id, new Offer(spec, legacy, reach)]));
    this.usesModel =
      Boolean(model) && (instruction !== '' || inventsMisses || handlers.some(({ handler }) => handler.type === 'llm'));
    this.followsInstruction = this.usesModel || Boolean(settings.recording);
    this.inventsMisses = inventsMisses && this.followsInstruction;
  }

  /** Rejects with a FieldError under `event_handlers` for a handler that could never work. */
  static async compile(settings: ChainSettings): Promise<Chain> {
    const chain = new Chain(settings);
    try {
      for (const [index, fault] of settings.faults?.entries() ?? [])
        await under(['faults', index], () => chain.#add(fault));
      for (const [index, handler] of settings.handlers.entries())
        await under(['event_handlers', index], () => chain.#add(handler));
      for (const [event, rules] of chain.#rules) chain.#indexes.set(event, new RuleIndex(rules));
      settings.shelf.tallies = chain.#tallies;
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
      const admits = question.options?.admits;
      if (admits !== undefined)
        return this.#offer(question.event).conclude([{ type: admits ? 'accept_login' : 'refuse_login' }], 'rule');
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

  hasRules(event: string): boolean {
    return this.#rules.has(event);
  }

  /** It counts nothing and runs nothing. A rule that takes only some events is passed over. */
  foresee(question: Question): readonly Action[] | 'live' | undefined {
    const rules = this.#rules.get(question.event) ?? [];
    for (let index = 0; ; index++) {
      index = this.#indexes.get(question.event)?.first(question, index) ?? -1;
      const rule = rules[index];
      if (!rule) return undefined;
      if (rule.type === 'fault' || (rule.type === 'static' && rule.tally)) continue;
      const outcome = rule.type === 'static' ? rule.answer(question) : undefined;
      return outcome?.ok ? outcome.actions : 'live';
    }
  }

  namedInRules(event: string, field: string): string[] {
    return (this.#rules.get(event) ?? []).flatMap(({ type, conditions }) =>
      type === 'fault' ? [] : (conditions.find((one) => one.field === field)?.only ?? []),
    );
  }

  readInRules(event: string, field: string, value: string, holder: string): string[] {
    const reads = new RegExp(String.raw`\b${holder}\??\.(\w+)|\{([\w\s,]+)\}\s*=\s*event\.${holder}\b`, 'g');
    return this.#settings.handlers
      .filter(({ event_pattern, match }) => event_pattern === event && leavesOf(match?.[field]).includes(value))
      .flatMap(({ match = {}, handler }) => [...Object.keys(match), ...leavesOf(handler)])
      .flatMap((text) => [...text.matchAll(reads)].flatMap(([, one, several]) => one ?? several?.match(/\w+/g) ?? []));
  }

  rulesAbout(event: string, field: string, value: unknown): string[][] {
    return (this.#rules.get(event) ?? [])
      .filter(({ conditions }) => conditions.some((one) => one.field === field && one.selective && one.test(value)))
      .map((rule) => (rule.type === 'static' ? rule.types : []));
  }

  /** Whether a proxy handler with no conditions has this event, which makes the upstream the one true server. */
  forwardsAll(event: string): boolean {
    return this.#upstreamFor(event) !== undefined;
  }

  /** Has that upstream run housekeeping too. It is no exchange. Resolves to its answer, or to undefined in a replay. */
  async relay(question: Question): Promise<Action[] | undefined> {
    return this.#settings.recording?.isReplay ? undefined : this.#upstreamFor(question.event)?.forward(question);
  }

  #upstreamFor(event: string): Upstream | undefined {
    const rule = this.#rules.get(event)?.find(({ type, conditions }) => type === 'proxy' && conditions.length === 0);
    return rule?.type === 'proxy' ? rule.upstream : undefined;
  }

  async close(): Promise<void> {
    await Promise.all(this.#scripts.splice(0).map((script) => script.close()));
  }

  async #add(handler: Handler): Promise<void> {
    const compiled = await compileHandler(handler, {
      events: this.#settings.events,
      retired: this.#settings.retired,
      offerFor: (event) => this.#offer(event),
      starMatches: (spec) => this.#starMatches(spec),
      openUpstream: this.#settings.openUpstream,
      tally: () => this.#tallyFor(handler),
      loadScript: (script) => this.#loadScript(script, handler),
    });
    for (const [event, rule] of compiled) {
      if (!this.#rules.get(event)?.push(rule)) this.#rules.set(event, [rule]);
    }
  }

  #tallyFor(handler: Handler): Tally {
    const { shelf, seed = Math.random() } = this.#settings;
    let key = JSON.stringify(handler);
    while (this.#tallies.has(key)) key += '+';
    const tally = shelf.tallies.get(key) ?? new Tally(handler, `${seed} ${key}`);
    this.#tallies.set(key, tally);
    return tally;
  }

  async #loadScript(body: ScriptHandler, { event_pattern, match }: Handler): Promise<Script> {
    const script = await this.#settings.shelf.take(body, [event_pattern, match]);
    this.#scripts.push(script);
    return script;
  }

  #offer(event: string): Offer {
    return this.#offers.get(event) as Offer;
  }

  #starMatches({ kind, opening, housekeeping, onlyByName }: EventSpec): boolean {
    if (onlyByName) return false;
    if (this.#settings.role === 'client') return !housekeeping;
    return kind === 'request' || Boolean(opening && this.#settings.params.send_first);
  }

  #checkLogin(question: Question, users: Fields): Outcome {
    const wanted = passwordFor(users, String(question.fields.username));
    const proves = question.options?.proves ?? ((password) => isSameSecret(password, String(question.fields.password)));
    // An unknown name costs the same work as a wrong password.
    const right = proves(String(wanted)) && typeof wanted === 'string';
    return this.#offer(question.event).conclude(
      [{ type: right || wanted === null ? 'accept_login' : 'refuse_login' }],
      'rule',
    );
  }

  /** The first rule from `start` that matches and whose turn it is. Faults on the way mark the question. */
  #find(rules: readonly Rule[], start: number, question: Question): number {
    const found = this.#indexes.get(question.event) as RuleIndex;
    const alsoAs = question.options?.alsoAs;
    for (let index = start; ; index++) {
      const from = index;
      index = found.first(question, from);
      if (alsoAs && !rules[index]?.conditions.some(({ field }) => field in alsoAs)) {
        const standIn = found.first({ fields: { ...question.fields, ...alsoAs } }, from);
        if (standIn >= 0) index = standIn;
      }
      const rule = rules[index];
      if (!rule?.tally) return index;
      if (!rule.tally.takes(question.conversation)) continue;
      if (rule.type !== 'fault') return index;
      question.spoiling = { fault: { ...rule.fault, ...question.spoiling?.fault }, random: rule.tally.random };
    }
  }

  #fromRule(start: number, question: Question): MaybeAsync<Outcome> {
    const rules = this.#rules.get(question.event);
    const index = rules ? this.#find(rules, start, question) : -1;
    const rule = rules?.[index];
    if (!rule || rule.type === 'fault') return this.#fromStore(question);
    if (rule.type === 'static') return rule.answer(question);
    const offer = this.#offer(question.event);
    if (rule.type === 'manual') return this.#settings.intercepts.park(question, offer, rule.timeout_secs);
    if (rule.type === 'llm') return this.#fromModel(question, rule.instruction);
    if (rule.type === 'proxy') return this.#fromUpstream(question, rule.upstream);
    const asked =
      rule.type === 'function'
        ? askFunction(rule.run, question, offer)
        : askScript(rule, question, offer, this.#settings.instruction);
    return asked.then((outcome) => outcome ?? this.#fromRule(index + 1, question));
  }

  #recorded(question: Question, kind: Source['kind'], name: string, ask: () => Promise<Outcome>): Promise<Outcome> {
    const { recording, stateless = false } = this.#settings;
    return recording
      ? recording.answer(question, this.#offer(question.event), { kind, name, isStateless: stateless }, ask)
      : ask();
  }

  #fromUpstream(question: Question, upstream: Upstream): Promise<Outcome> {
    return this.#recorded(question, 'proxy', `upstream of ${question.owner.id}`, async () => {
      try {
        return this.#offer(question.event).accept(await upstream.forward(question), 'proxy', question);
      } catch (error) {
        return question.signal.aborted ? CANCELLED : failed('unavailable', 'proxy', messageOf(error));
      }
    });
  }

  #fromStore(question: Question): MaybeAsync<Outcome> {
    const { store, instruction, inventsMisses } = this.#settings;
    const { spec, options } = question;
    const offer = this.#offer(question.event);
    if (spec.kind === 'notice') {
      const due = (spec.asksModel || this.#starMatches(spec)) && !options?.handlersOnly;
      return due && instruction && this.followsInstruction ? this.#fromModel(question) : UNANSWERED;
    }
    if (spec.kind === 'gate' && (store || !instruction) && !this.isHandled(question.event)) {
      return offer.conclude([{ type: 'accept_login' }], 'store');
    }
    return after(store ? options?.store?.() : undefined, (actions) => {
      const missing = actions && inventsMisses && this.usesModel && options?.missing?.();
      if (missing) return this.#fromInvention(question, missing);
      if (actions) return offer.conclude(actions, 'store');
      if (instruction || (this.inventsMisses && options?.remembered)) return this.#fromModel(question);
      return this.#unlessRemembered(question, () =>
        failed('unavailable', undefined, 'no handler matches, and there is no instruction'),
      );
    });
  }

  #unlessRemembered(question: Question, otherwise: () => MaybeAsync<Outcome>): MaybeAsync<Outcome> {
    return after(question.options?.remembered?.(), (actions) =>
      actions ? this.#offer(question.event).conclude(actions, 'store') : otherwise(),
    );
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

  #fromModel(question: Question, addition?: string): MaybeAsync<Outcome> {
    return this.#unlessRemembered(question, () => this.#askModel(question, addition));
  }

  #askModel(question: Question, addition?: string): Promise<Outcome> {
    const { model, instruction, stateless, log } = this.#settings;
    const whole = log.secrets.redact([instruction, addition].filter(Boolean).join('\n'));
    return this.#recorded(question, 'model', whole, async () => {
      if (!model) return failed('unavailable', undefined, 'only the model could answer, and it is off');
      try {
        const { askModel } = await import('./ask-model.ts');
        return await askModel(await model(), question, this.#offer(question.event), whole, stateless);
      } catch (error) {
        return failed('unavailable', 'model', messageOf(error));
      }
    });
  }
}
