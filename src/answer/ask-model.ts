import { FieldError, messageOf } from '../base/errors.ts';
import { valueAt } from '../base/json.ts';
import { ModelError } from '../model/backend.ts';
import type { Model } from '../model/model.ts';
import { eventPrompt } from './event-prompt.ts';
import { actionsIn, type Offer } from './offer.ts';
import { CANCELLED, failed, type Outcome } from './outcome.ts';
import type { Question } from './question.ts';

const MAX_TOKENS = 1024;
const TEMPERATURE = 0.3;

export async function askModel(model: Model, question: Question, offer: Offer, instruction: string): Promise<Outcome> {
  const accept = (reply: unknown): Outcome => {
    const also = valueAt(reply, ['also']);
    const outcome = offer.accept([...actionsIn(reply), ...(Array.isArray(also) ? also : [])], 'model', question);
    if (outcome.ok && offer.one && outcome.actions.length === 0) {
      throw new FieldError(['actions'], `must hold one of ${Object.keys(offer.actions).join(', ')}`);
    }
    return outcome;
  };
  try {
    const { signal } = question;
    const asked = {
      ...eventPrompt(question, instruction),
      accept,
      signal,
      maxTokens: MAX_TOKENS,
      temperature: TEMPERATURE,
    };
    const { value, tokens } = await model.ask(asked);
    return { ...value, tokens };
  } catch (error) {
    if (question.signal.aborted) return CANCELLED;
    const { failure = 'unavailable', tokens } = error instanceof ModelError ? error : {};
    return { ...failed(failure, 'model', messageOf(error)), tokens };
  }
}
