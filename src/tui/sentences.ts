import { RunError } from '../base/errors.ts';
import { Turns, unlessAborted } from '../base/maybe-async.ts';
import { type Desk, prepareModel } from '../desk/desk.ts';
import { DOCUMENT, type Document, documentOf, parseDocument } from '../engine/document.ts';
import type { FollowUps } from '../planner/follow-up.ts';

const MAX_WAITING = 16;
/** One operator action, with no document around it. */
const LONE_ACTION = /^\{\s*"type"\s*:/;

export async function applyDocument(desk: Desk, document: Document, signal: AbortSignal): Promise<void> {
  const checked = await desk.engine.check(document);
  await prepareModel(desk, checked, signal);
  await (signal.aborted ? checked.discard() : checked.apply());
}

/** Reads what is not a command, one at a time, since each may be about what the one before it started. */
export class Sentences {
  #desk: Desk;
  #turns = new Turns();
  #followUps: FollowUps | undefined;

  constructor(desk: Desk) {
    this.#desk = desk;
  }

  /** Later sentences wait for `work`. */
  holdFor(work: Promise<unknown>): void {
    void this.#turns.take(() => work);
  }

  /** Gives the answer, if it was a question. */
  async read(text: string, signal: AbortSignal): Promise<string | undefined> {
    if (this.#turns.waiting > MAX_WAITING)
      throw new RunError(`${MAX_WAITING} sentences are waiting. Esc cancels them.`);
    return this.#turns.take(() => unlessAborted(this.#read(text, signal), signal));
  }

  async #read(text: string, signal: AbortSignal): Promise<string | undefined> {
    const desk = this.#desk;
    const { FollowUps } = await import('../planner/follow-up.ts');
    signal.throwIfAborted();
    this.#followUps ??= new FollowUps(desk.engine, desk.planner);
    const result = DOCUMENT.test(text)
      ? await parseDocument(LONE_ACTION.test(text) ? `[${text}]` : text, 'the input')
      : await this.#followUps.read(text, signal);
    if ('answer' in result) return result.answer;
    await applyDocument(desk, 'blame' in result ? result : documentOf(result.actions), signal);
    return undefined;
  }
}
