import { RunError } from '../base/errors.ts';
import type { Offer } from './offer.ts';
import { CANCELLED, failed, type Outcome } from './outcome.ts';
import type { Question } from './question.ts';

const MAX_PARKED = 1024;

export interface Intercept {
  id: number;
  question: Question;
}

/** The events that manual handlers have parked for the operator. */
export class Intercepts {
  #parked = new Map<number, Intercept & { offer: Offer; settle(outcome: Outcome): void }>();
  #lastId = 0;
  #listeners = new Set<(intercept: Intercept) => void>();

  /** Tells of each event that is parked. It gives the function that ends the listening. */
  listen(listener: (intercept: Intercept) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  list(): Intercept[] {
    return [...this.#parked.values()].map(({ id, question }) => ({ id, question }));
  }

  async park(question: Question, offer: Offer, timeoutSecs: number): Promise<Outcome> {
    if (question.signal.aborted) return CANCELLED;
    if (this.#parked.size >= MAX_PARKED)
      return failed('overloaded', 'operator', `${MAX_PARKED} events wait for the operator`);
    const id = ++this.#lastId;
    return new Promise((resolve) => {
      const settle = (outcome: Outcome): void => {
        this.#parked.delete(id);
        clearTimeout(timer);
        question.signal.removeEventListener('abort', cancel);
        resolve(outcome);
      };
      const cancel = (): void => settle(CANCELLED);
      const timer = setTimeout(
        settle,
        timeoutSecs * 1000,
        failed('unavailable', 'operator', `no answer in ${timeoutSecs} s`),
      );
      question.signal.addEventListener('abort', cancel);
      this.#parked.set(id, { id, question, offer, settle });
      for (const listener of this.#listeners) listener({ id, question });
    });
  }

  /** Invalid actions throw a FieldError, and the event goes on waiting. */
  answer(id: number, actions: readonly unknown[]): void {
    const { offer, question, settle } = this.#find(id);
    settle(offer.accept(actions, 'operator', question));
  }

  fail(id: number): void {
    this.#find(id).settle(failed('unavailable', 'operator', 'the operator refused it'));
  }

  #find(id: number): Intercept & { offer: Offer; settle(outcome: Outcome): void } {
    const parked = this.#parked.get(id);
    if (!parked)
      throw new RunError(`Intercept ${id} is not waiting. It may have timed out, or its peer may have left.`);
    return parked;
  }
}
