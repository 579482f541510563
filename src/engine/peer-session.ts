import { setTimeout as sleep } from 'node:timers/promises';
import { failed, type Outcome } from '../answer/outcome.ts';
import { Question } from '../answer/question.ts';
import { messageOf } from '../base/errors.ts';
import type { Fields } from '../base/json.ts';
import type { MaybeAsync } from '../base/maybe-async.ts';
import type { Answer, AskOptions, Peer, Session } from '../kit/peer.ts';
import type { Action, EventSpec } from '../kit/vocabulary.ts';
import { type Address, formatAddress, isAllowed } from '../transport/address.ts';
import type { Spoil } from '../transport/faults.ts';
import type { Traffic } from '../transport/listening.ts';
import { OverLimit, PeerFault } from '../wire/fault.ts';
import { ConnectionState } from './connection-state.ts';
import type { Server } from './server.ts';

/** A peer hears which kind of failure it was, and never why. */
function toAnswer(outcome: Outcome): Answer {
  if (outcome.ok) return outcome;
  return {
    ok: false,
    by: outcome.by,
    reason: outcome.decision === 'overloaded' || outcome.decision === 'over_budget' ? 'overloaded' : 'unavailable',
  };
}

/** One peer of a server: the wire code's way to the answer chain, and the operator's way to the peer. */
export class PeerSession extends ConnectionState implements Session {
  readonly disconnect: () => void;
  readonly traffic: Readonly<Traffic>;
  /** Set once the wire code can take actions that are sent unasked. */
  push: ((action: Action) => void) | undefined;
  farewell: (() => void) | undefined;
  changed: (() => void) | undefined;
  #server: Server;
  #spoil: Spoil;
  #open = 0;
  #lastActive = performance.now();
  #answered = (outcome: Outcome): Answer => {
    this.#open--;
    this.#lastActive = performance.now();
    return toAnswer(outcome);
  };

  constructor(
    id: number,
    remote: Address,
    server: Server,
    disconnect: () => void,
    traffic: Readonly<Traffic>,
    spoil: Spoil,
  ) {
    super(id, remote);
    this.#server = server;
    this.disconnect = disconnect;
    this.traffic = traffic;
    this.#spoil = spoil;
  }

  /** It waits for an answer, which never counts as idleness. */
  get waiting(): boolean {
    return this.#open > 0;
  }

  get idleSecs(): number {
    return this.waiting ? 0 : (performance.now() - this.#lastActive) / 1000;
  }

  get params(): Fields {
    return this.#server.params;
  }

  get store(): unknown {
    return this.#server.store;
  }

  get storeIsOn(): boolean {
    return this.#server.chain.usesStore;
  }

  get inventsMisses(): boolean {
    return this.#server.chain.inventsMisses;
  }

  ask(event: string, fields: Fields | (() => Fields), options?: AskOptions): MaybeAsync<Answer> {
    this.#open++;
    const question = this.#question(event, fields, options);
    const outcome = this.#server.answer(question, this.#server.chain);
    if (!(outcome instanceof Promise) && !question.spoiling) return this.#answered(outcome);
    return Promise.resolve(outcome).then((result) =>
      question.spoiling ? this.#spoilt(result, question) : this.#answered(result),
    );
  }

  forwardsAll(event: string): boolean {
    return this.#server.chain.forwardsAll(event);
  }

  async relay(event: string, fields: Fields): Promise<Answer> {
    try {
      return { ok: true, actions: (await this.#server.chain.relay(this.#question(event, fields))) ?? [] };
    } catch (error) {
      this.warn(messageOf(error));
      return { ok: false, reason: 'unavailable' };
    }
  }

  isHandled(event: string): boolean {
    return this.#server.chain.isHandled(event);
  }

  rulesAbout(event: string, field: string, value: unknown): string[][] {
    return this.#server.chain.rulesAbout(event, field, value);
  }

  foresee(event: string, fields: Fields): readonly Action[] | 'live' | undefined {
    const { chain } = this.#server;
    return chain.hasRules(event) ? chain.foresee(this.#question(event, fields)) : undefined;
  }

  namedInRules(event: string, field: string): readonly string[] {
    return this.#server.chain.namedInRules(event, field);
  }

  readInRules(event: string, field: string, value: string, holder: string): readonly string[] {
    return this.#server.chain.readInRules(event, field, value, holder);
  }

  onPush<A extends Action>(perform: (action: A) => void): void {
    this.push = perform as (action: Action) => void;
  }

  pushToAll(action: Action, butThis = false): void {
    for (const peer of [...this.#server.peers.values()]) if (!butThis || peer.id !== this.id) peer.push?.(action);
  }

  appendToLog(name: string, line: string): void {
    this.#server.appendToLog(name, line);
  }

  mayReach(target: Address): boolean {
    return isAllowed(target, this.#server.setup.reach.allowTargets);
  }

  within(signal: AbortSignal): Peer {
    const ask: Peer['ask'] = (event, fields, options) => this.ask(event, fields, { signal, ...options });
    return new Proxy<Peer>(this, {
      get(session, name) {
        const value = name === 'ask' ? ask : Reflect.get(session, name);
        return typeof value === 'function' ? value.bind(session) : value;
      },
    });
  }

  onStop(farewell: () => void): void {
    this.farewell = farewell;
  }

  onChange(changed: () => void): void {
    this.changed = changed;
  }

  stir(): void {
    this.#lastActive = performance.now();
  }

  note(message: string): void {
    this.#server.note(`${formatAddress(this.remote)} ${message}`);
  }

  warn(message: string): void {
    this.#server.warn(`${formatAddress(this.remote)}: ${message}`);
  }

  fault(error: unknown): void {
    const request = Object.entries(this.#server.definition.events).find(([, spec]) => spec.kind === 'request')?.[0];
    if (error instanceof PeerFault && !(error instanceof OverLimit)) this.#server.malformed++;
    if (error instanceof OverLimit && request) {
      this.#server.conclude(this.#question(request, {}), failed('over_limit', undefined, error.message), 0);
    } else {
      this.warn(error instanceof PeerFault ? error.message : `the connection failed: ${messageOf(error)}`);
    }
  }

  override end(): void {
    super.end();
    this.#server.forget(this);
  }

  async #spoilt(outcome: Outcome, { spoiling, signal }: Question): Promise<Answer> {
    const { fault, random } = spoiling as NonNullable<typeof spoiling>;
    const { delay_ms = 0, jitter_ms = 0, ...onWire } = fault;
    // Even with no delay, the replies before this one get a turn to leave unspoilt.
    await sleep(delay_ms + jitter_ms * random(), undefined, { signal }).catch(() => {});
    if (Object.keys(onWire).length > 0) this.#spoil(onWire, random);
    return this.#answered(outcome);
  }

  #question(event: string, fields: Fields | (() => Fields), options?: AskOptions): Question {
    const spec = this.#server.definition.events[event] as EventSpec;
    return new Question({ event, spec, owner: this.#server, conversation: this }, fields, options);
  }
}
