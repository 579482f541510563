import { Chain } from '../answer/chain.ts';
import type { Effect } from '../answer/effects.ts';
import { parseHandler } from '../answer/handler-schema.ts';
import { Memory } from '../answer/memory.ts';
import type { Reach } from '../answer/offer.ts';
import type { Outcome } from '../answer/outcome.ts';
import type { Owner, Question } from '../answer/question.ts';
import { under } from '../base/errors.ts';
import type { Fields } from '../base/json.ts';
import type { Log } from '../base/log.ts';
import type { MaybeAsync } from '../base/maybe-async.ts';
import type { Role } from '../kit/about.ts';
import type { ClientDefinition } from '../kit/client.ts';
import type { ServerDefinition } from '../kit/server.ts';
import type { Model } from '../model/model.ts';
import type { Address } from '../transport/address.ts';
import { exchangeLine } from './exchange-line.ts';
import type { Journal } from './journal.ts';
import type { OpenClient, OpenServer } from './operator-actions.ts';

const DEFAULT_HISTORY = 10;

/** What a front door gives the engine. */
export interface EngineOptions {
  log: Log;
  /** Takes a client's results. They are a peer's text, and not yet safe for a terminal. */
  print(text: string): void;
  /** Absent when the model is off. */
  model?: () => Promise<Model>;
  /** For instances that do not set their own. */
  history?: number;
}

/** What the engine gives its instances. */
export interface Surroundings extends EngineOptions {
  journal: Journal;
  /** Servers, clients and connections share one counter. */
  nextId(): number;
  ended(instance: Instance): void;
}

/** An instance that is validated and compiled, and has not touched the network. */
export interface Prepared<A, D> {
  action: A;
  protocol: string;
  definition: D;
  params: Fields;
  reach: Reach;
  chain: Chain;
}

export function compileChain(
  {
    action,
    definition,
    params,
    reach,
  }: Omit<Prepared<OpenServer | OpenClient, ServerDefinition | ClientDefinition>, 'chain'>,
  options: EngineOptions,
): Promise<Chain> {
  const instruction = action.instruction?.trim() ?? '';
  const stateless = 'stateless' in definition && definition.stateless;
  options.log.secrets.addFrom(params);
  return Chain.compile({
    role: action.type === 'open_server' ? 'server' : 'client',
    events: definition.events,
    legacy: definition.legacy,
    params,
    handlers: (action.event_handlers ?? []).map((handler, index) =>
      under(['event_handlers', index], () => parseHandler(handler)),
    ),
    instruction,
    store: action.type === 'open_server' && (action.store ?? instruction === ''),
    history: action.history ?? options.history ?? (stateless ? 0 : DEFAULT_HISTORY),
    reach,
    model: action.model === false ? undefined : options.model,
    log: options.log,
  });
}

/** What servers and clients share: an id, memory, and the way from an event to its journal entry. */
export abstract class Instance implements Owner {
  abstract readonly role: Role;
  abstract readonly address: Address;
  readonly id: number;
  readonly protocol: string;
  readonly params: Fields;
  readonly chain: Chain;
  readonly memory: Memory = new Memory();
  protected readonly world: Surroundings;
  #unanswered = new Set<Promise<unknown>>();
  #closing: Promise<void> | undefined;

  constructor(prepared: Prepared<OpenServer | OpenClient, unknown>, world: Surroundings) {
    this.id = world.nextId();
    this.protocol = prepared.protocol;
    this.params = prepared.params;
    this.chain = prepared.chain;
    this.memory.text = prepared.action.initial_memory ?? '';
    this.world = world;
  }

  get label(): string {
    return `${this.protocol} ${this.role} #${this.id}`;
  }

  get closed(): boolean {
    return this.#closing !== undefined;
  }

  warn(message: string): void {
    this.world.log.traffic('warn', () => `${this.label}: ${message}`);
  }

  answer(question: Question): MaybeAsync<Outcome> {
    const start = performance.now();
    const outcome = this.chain.answer(question);
    if (!(outcome instanceof Promise)) return this.conclude(question, outcome, performance.now() - start);
    const concluded = outcome.then((result) => {
      this.#unanswered.delete(concluded);
      return this.conclude(question, result, performance.now() - start);
    });
    this.#unanswered.add(concluded);
    return concluded;
  }

  conclude(question: Question, outcome: Outcome, durationMs: number): Outcome {
    const { log, journal } = this.world;
    if (outcome.ok) for (const effect of outcome.effects) this.#apply(effect as Effect, question);
    journal.record(question, outcome, durationMs);
    const routine =
      outcome.ok && !outcome.by && (this.role === 'server' || question.spec.opening || question.spec.housekeeping);
    const level = routine ? 'debug' : outcome.ok || outcome.decision === 'cancelled' ? 'info' : 'warn';
    log.traffic(level, () => `#${this.id} ${exchangeLine(question, outcome, durationMs, log.secrets)}`);
    return outcome;
  }

  /** Resolves once the sockets are closed and every open question is in the journal. */
  close(): Promise<void> {
    this.#closing ??= Promise.resolve().then(async () => {
      await this.disconnect();
      await this.chain.close();
      await Promise.allSettled(this.#unanswered);
      this.world.ended(this);
    });
    return this.#closing;
  }

  protected abstract disconnect(): Promise<void>;

  #apply(effect: Effect, { conversation }: Question): void {
    if (effect.type === 'show_message') this.world.log.traffic('info', () => `${this.label} says: ${effect.message}`);
    else writeMemory(effect.type.includes('connection') ? conversation.memory : this.memory, effect);
  }
}

export function writeMemory(memory: Memory, { type, value }: { type: string; value: string }): void {
  if (type.startsWith('append')) memory.append(value);
  else memory.text = value;
}
