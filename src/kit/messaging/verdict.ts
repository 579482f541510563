// What handlers may say about a message or a subscription. Code does the acknowledging and the routing.
import { z } from 'zod';
import type { Answer, AskOptions, Peer, Refusal } from '../peer.ts';
import { type Action, action, closeConnection, type Events, type FieldsOf } from '../vocabulary.ts';

export const verdicts = {
  accept: action({ about: 'Let it through as usual.' }),
  refuse: action({ about: 'Forbid it, and tell the peer.', fields: { reason: z.string().max(16_000).optional() } }),
  discard: action({ about: 'Tell the peer that it worked, and drop it.' }),
  close_connection: { ...closeConnection, hidden: true },
};

export const backlogParam = {
  max_backlog_bytes: z
    .int()
    .min(1024)
    .max(15 * 1024 * 1024)
    .default(8 * 1024 * 1024)
    .describe('How far a subscriber may fall behind.'),
};

export const sizeParam = z
  .int()
  .min(64)
  .max(16 * 1024 * 1024)
  .default(1024 * 1024);

export interface Verdict<A> {
  outcome: 'accept' | 'discard' | 'refuse' | Refusal;
  /** A handler's own words, for the peer. */
  reason: string | undefined;
  closes: boolean;
  /** The answer's other actions, such as messages to publish. */
  others: readonly A[];
}

type Own = { type: keyof typeof verdicts };

const ACCEPTED = [Object.freeze({ type: 'accept' as const })];
const PLAINLY_ACCEPTED: Verdict<never> = { outcome: 'accept', reason: undefined, closes: false, others: [] };

/** The store's answer to every event of a broker. */
export const acceptByDefault = (): typeof ACCEPTED => ACCEPTED;

/** For an event that the model hears of only through an `llm` handler. */
export function unlessHandled<E extends Events, K extends keyof E & string>(
  peer: Pick<Peer<E>, 'foresee'>,
  event: K,
  fields: FieldsOf<E[K]>,
): Pick<AskOptions<(typeof ACCEPTED)[number]>, 'store' | 'remembered'> {
  return { store: acceptByDefault, remembered: () => (peer.foresee(event, fields) === 'live' ? undefined : ACCEPTED) };
}

/** An answer that says nothing against it accepts it. Closing the connection refuses it, unless it is accepted too. */
export function verdictOf<A extends Action>(answer: Answer<A>): Verdict<Exclude<A, Own>> {
  if (!answer.ok) return { outcome: answer.reason, reason: undefined, closes: false, others: [] };
  if (answer.actions === (ACCEPTED as unknown)) return PLAINLY_ACCEPTED;
  const find = (name: string): Action | undefined => answer.actions.find(({ type }) => type === name);
  const closes = Boolean(find('close_connection'));
  const outcome = (['refuse', 'discard', 'accept'] as const).find(find) ?? (closes ? 'refuse' : 'accept');
  const others = answer.actions.filter(({ type }) => !Object.hasOwn(verdicts, type)) as Exclude<A, Own>[];
  return { outcome, reason: find('refuse')?.reason as string | undefined, closes, others };
}

/** Whether the peer is told that it worked. */
export function succeeds({ outcome }: Verdict<unknown>): boolean {
  return outcome === 'accept' || outcome === 'discard';
}
