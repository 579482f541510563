import { failed, type Outcome } from '../answer/outcome.ts';
import { Question } from '../answer/question.ts';
import { messageOf } from '../base/errors.ts';
import type { Fields } from '../base/json.ts';
import { after, type MaybeAsync } from '../base/maybe-async.ts';
import type { Answer, AskOptions, Session } from '../kit/peer.ts';
import type { Action, EventSpec } from '../kit/vocabulary.ts';
import { type Address, formatAddress } from '../transport/address.ts';
import type { Traffic } from '../transport/listening.ts';
import { OverLimit, PeerFault } from '../wire/fault.ts';
import { ConnectionState } from './connection-state.ts';
import type { Server } from './server.ts';

/** A peer hears which kind of failure it was, and never why. */
function toAnswer(outcome: Outcome): Answer {
  if (outcome.ok) return outcome;
  return {
    ok: false,
    reason: outcome.decision === 'overloaded' || outcome.decision === 'over_budget' ? 'overloaded' : 'unavailable',
  };
}

/** One peer of a server: the wire code's way to the answer chain, and the operator's way to the peer. */
export class PeerSession extends ConnectionState implements Session {
  readonly disconnect: () => void;
  readonly traffic: Readonly<Traffic>;
  /** Set once the wire code can take actions that are sent unasked. */
  push: ((action: Action) => void) | undefined;
  #server: Server;
  #open = 0;
  #lastActive = performance.now();
  #answered = (outcome: Outcome): Answer => {
    this.#open--;
    this.#lastActive = performance.now();
    return toAnswer(outcome);
  };

  constructor(id: number, remote: Address, server: Server, disconnect: () => void, traffic: Readonly<Traffic>) {
    super(id, remote);
    this.#server = server;
    this.disconnect = disconnect;
    this.traffic = traffic;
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

  ask(event: string, fields: Fields | (() => Fields), options?: AskOptions): MaybeAsync<Answer> {
    this.#open++;
    return after(this.#server.answer(this.#question(event, fields, options), this.#server.chain), this.#answered);
  }

  isHandled(event: string): boolean {
    return this.#server.chain.isHandled(event);
  }

  rulesAbout(event: string, field: string, value: unknown): string[][] {
    return this.#server.chain.rulesAbout(event, field, value);
  }

  onPush<A extends Action>(perform: (action: A) => void): void {
    this.push = perform as (action: Action) => void;
  }

  warn(message: string): void {
    this.#server.warn(`${formatAddress(this.remote)}: ${message}`);
  }

  fault(error: unknown): void {
    const request = Object.entries(this.#server.definition.events).find(([, spec]) => spec.kind === 'request')?.[0];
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

  #question(event: string, fields: Fields | (() => Fields), options?: AskOptions): Question {
    const spec = this.#server.definition.events[event] as EventSpec;
    return new Question({ event, spec, owner: this.#server, conversation: this }, fields, options);
  }
}
