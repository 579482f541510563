// What the answer to a request knows of its connection.
import { RunError } from '../../../base/errors.ts';
import type { MaybeAsync } from '../../../base/maybe-async.ts';
import { clip } from '../../../base/text.ts';
import type { Verdict } from '../../../kit/messaging/verdict.ts';
import type { Address } from '../../../transport/address.ts';
import type { ApiName, RequestOf, ResponseOf } from './apis.ts';
import { CODE } from './errors.ts';
import type { Loose } from './layout.ts';
import { toRecord } from './record.ts';
import type { KafkaPeer, Send } from './vocabulary.ts';

export const NODE_ID = 1;
const MAX_REASON = 4000;

export interface Caller {
  readonly peer: KafkaPeer;
  /** This broker, as the client is told of it. */
  readonly advertised: Address;
  /** Aborts when the client has nothing more to say, which ends its waits. */
  readonly gone: AbortSignal;
  /** The topics that it has been allowed to read. */
  readonly readable: Set<string>;
  client: { client_id: string; username?: string };
  /** The connection ends after the reply in hand. */
  isFinished: boolean;
}

/** Each gives undefined for a request that takes no reply. */
export type Answers<N extends ApiName> = {
  [K in N]: (request: RequestOf<K>, caller: Caller, version: number) => MaybeAsync<Loose<ResponseOf<K>> | undefined>;
};

export interface Outcome {
  error: number;
  message?: string;
}

const CODES = {
  accept: CODE.NONE,
  discard: CODE.NONE,
  refuse: CODE.TOPIC_AUTHORIZATION_FAILED,
  overloaded: CODE.REQUEST_TIMED_OUT,
  unavailable: CODE.UNKNOWN_SERVER_ERROR,
};

export function outcomeOf({ outcome, reason }: Verdict<Send>): Outcome {
  return { error: CODES[outcome], message: reason && clip(reason, MAX_REASON) };
}

/** Does the rest of what a handler said. */
export function react(caller: Caller, { others, closes }: Verdict<Send>): void {
  const { peer } = caller;
  caller.isFinished ||= closes;
  for (const action of others) {
    try {
      peer.store.publish(action.topic, toRecord(action), peer.params.num_partitions);
    } catch (error) {
      if (!(error instanceof RunError)) throw error;
      peer.warn(error.message);
    }
  }
}

/** As `Promise.all` over `map`, but one at a time, since a connection asks one question at a time. */
export async function inTurn<T, U>(items: Iterable<T>, work: (item: T) => MaybeAsync<U>): Promise<U[]> {
  const results: U[] = [];
  for (const item of items) results.push(await work(item));
  return results;
}
