import { messageOf } from '../base/errors.ts';
import { type Fields, isFields } from '../base/json.ts';
import { unlessAborted, withTimeout } from '../base/maybe-async.ts';
import { formatAddress } from '../transport/address.ts';
import { actionsIn, type Offer } from './offer.ts';
import { CANCELLED, failed, type Outcome } from './outcome.ts';
import type { Question } from './question.ts';

const TIMEOUT_SECS = 300;

export type HandlerFunction = (
  event: Fields,
  about: { type: string; connection_id: number; peer: string; signal: AbortSignal },
) => unknown;

/** A library caller's own function. Resolves to undefined when it passes. */
export async function askFunction(
  run: HandlerFunction,
  question: Question,
  offer: Offer,
): Promise<Outcome | undefined> {
  const { event: type, conversation } = question;
  const late = new Error(`it took over ${TIMEOUT_SECS} s`);
  try {
    const given = await withTimeout(TIMEOUT_SECS * 1000, late, question.signal, async (signal) => {
      const about = { type, connection_id: conversation.id, peer: formatAddress(conversation.remote), signal };
      return unlessAborted(Promise.resolve(run(question.fields, about)), signal);
    });
    if (given === undefined) return undefined;
    const actions = actionsIn(given);
    return actions.some((action) => isFields(action) && action.type === 'pass')
      ? undefined
      : offer.accept(actions, 'script', question);
  } catch (error) {
    return question.signal.aborted
      ? CANCELLED
      : failed('bad_action', 'script', `the function failed: ${messageOf(error)}`);
  }
}
