import type { Chain } from '../answer/chain.ts';
import type { Effect } from '../answer/effects.ts';
import { Memory } from '../answer/memory.ts';
import type { Outcome } from '../answer/outcome.ts';
import type { Owner, Question } from '../answer/question.ts';
import { NO_RESOURCES, type Resources } from '../answer/resources.ts';
import type { MaybeAsync } from '../base/maybe-async.ts';
import type { GrantedFiles } from '../stores/files/granted-files.ts';
import { type Address, localAddress } from '../transport/address.ts';
import { exchangeLine, levelOf } from './exchange-line.ts';
import type { World } from './world.ts';

export function writeMemory(memory: Memory, { type, value }: { type: string; value: string }): void {
  if (type.startsWith('append')) memory.append(value);
  else memory.text = value;
}

/** Whatever has questions answered: it has memory and resources, and takes each outcome to the journal. */
export abstract class Scope implements Owner {
  abstract readonly id: number;
  abstract readonly role: Owner['role'];
  abstract readonly protocol: string;
  abstract readonly address: Address;
  readonly memory: Memory = new Memory();
  /** How many it has concluded. */
  events = 0;
  protected readonly world: World;
  #unanswered = new Set<Promise<unknown>>();

  constructor(world: World) {
    this.world = world;
  }

  get label(): string {
    return `${this.protocol} ${this.role} #${this.id}`;
  }

  /** Its name as the owner of databases and logs. */
  get ownerName(): string {
    return this.role === 'global' ? this.role : `${this.role}-${this.id}`;
  }

  get resources(): Resources {
    const { files, ownerName, id } = this;
    const { holdings, scheduler, search, documentation = NO_RESOURCES.documentation } = this.world;
    return {
      ...NO_RESOURCES,
      ...files?.readers,
      databases: () => holdings.databases(ownerName),
      query: (database, sql, params, signal) => holdings.query(database, sql, params, signal, ownerName),
      tasks: () => scheduler.list(id),
      documentation,
      search,
    };
  }

  warn(message: string): void {
    this.world.log.traffic('warn', () => `${this.label}: ${message}`);
  }

  note(message: string): void {
    this.world.log.traffic('info', () => `${this.label}: ${message}`);
  }

  answer(question: Question, chain: Chain): MaybeAsync<Outcome> {
    this.world.onAsk?.(question);
    const start = performance.now();
    const outcome = chain.answer(question);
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
    this.events++;
    if (this.world.showsExchanges) return outcome;
    log.traffic(
      levelOf(question, outcome),
      () => `#${this.id} ${exchangeLine(question, outcome, durationMs, log.secrets)}`,
    );
    return outcome;
  }

  protected get files(): GrantedFiles | undefined {
    return undefined;
  }

  /** Resolves when the questions that are open now have ended. */
  protected async answered(): Promise<void> {
    await Promise.allSettled(this.#unanswered);
  }

  appendToLog(output_name: string, content: string): void {
    this.world.holdings.appendToLog(this.ownerName, { output_name, content });
  }

  #apply(effect: Effect, { conversation }: Question): void {
    if (effect.type === 'show_message') this.world.log.traffic('info', () => `${this.label} says: ${effect.message}`);
    else if (effect.type === 'append_to_log') this.appendToLog(effect.output_name, effect.content);
    else if (effect.type === 'provide_feedback') this.world.feedback(this.id, effect.feedback);
    else writeMemory(effect.type.includes('connection') ? conversation.memory : this.memory, effect);
  }
}

/** The scope of a task that belongs to no instance. */
export class GlobalScope extends Scope {
  readonly id = 0;
  readonly role = 'global';
  readonly protocol = 'netget';
  readonly address: Address = localAddress('global');

  override get label(): string {
    return 'a global task';
  }
}
