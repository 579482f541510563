import { clip } from '../base/text.ts';
import type { Action } from '../kit/vocabulary.ts';
import type { Tokens } from '../model/backend.ts';

export type Success = 'answered' | 'waiting' | 'silent' | 'closed';
export type Failure = 'cancelled' | 'bad_action' | 'overloaded' | 'unavailable' | 'over_budget' | 'over_limit';
export type Answerer = 'rule' | 'script' | 'store' | 'recording' | 'model' | 'operator' | 'proxy';

/** How one event ended. A rule's outcome is made once and shared, so nothing may change one. */
export type Outcome =
  | {
      readonly ok: true;
      readonly decision: Success;
      /** Absent when nobody had anything to say to a notice. */
      readonly by?: Answerer;
      /** For the protocol. */
      readonly actions: readonly Action[];
      /** For the instance: memory and messages. */
      readonly effects: readonly Action[];
      readonly tokens?: Tokens;
    }
  | {
      readonly ok: false;
      readonly decision: Failure;
      readonly by?: Answerer;
      /** For the operator alone. */
      readonly error: string;
      readonly tokens?: Tokens;
    };

export const UNANSWERED: Outcome = { ok: true, decision: 'silent', actions: [], effects: [] };
export const CANCELLED: Outcome = { ok: false, decision: 'cancelled', error: 'the connection ended first' };

/** An error may quote what a script or a model wrote. */
const MAX_ERROR_LENGTH = 1000;

export function failed(decision: Failure, by: Answerer | undefined, error: string): Outcome {
  return { ok: false, decision, by, error: clip(error, MAX_ERROR_LENGTH) };
}

/** A handler did not produce an answer. */
export class HandlerFault extends Error {
  readonly decision: Failure;

  constructor(decision: Failure, message: string) {
    super(message);
    this.decision = decision;
  }
}
