// What a small model adds because the examples have it, and that would do harm on a real network.
import { isIP } from 'node:net';
import { mainEvent, type WrittenHandler } from '../answer/written-rules.ts';
import { leavesOf, own } from '../base/json.ts';
import { type Action, type Events, isOptional } from '../kit/vocabulary.ts';
import { asksToInvent, mayFail } from './cues.ts';
import { fails } from './failures.ts';
import { isMentioned, isSaid, quotedIn } from './grounding.ts';
import { outsideQuotes } from './mentions.ts';

const REFUSES =
  /\b(?:refus|reject|den[iy]|declin|block|ignor|drop|turn)\w*|\b(?:only|except|no|none|nobody|not|never)\b/i;

/** It turns every peer away at a side event, as from every neighbour, and the sentence refuses nobody. */
export function refusesUnasked(
  { event_pattern, match, handler }: WrittenHandler,
  events: Events,
  sentence: string,
): boolean {
  const refuses = (handler.actions as Action[] | undefined)?.some(({ type }) => /^re(?:fuse|ject)_/.test(type));
  return Boolean(refuses) && !match && event_pattern !== mainEvent(events) && !REFUSES.test(outsideQuotes(sentence));
}

/** Beside rules that were asked for: a failure where the sentence wants none, or an afterthought with a made-up condition. */
export function isStray({ match, handler }: WrittenHandler, sentence: string, isAfterthought: boolean): boolean {
  const actions = (handler.actions ?? []) as Action[];
  const isFailure = actions.length > 0 && actions.every((action) => fails(action) && !action.type.includes('close'));
  if (leavesOf(actions).some((text) => quotedIn(sentence).includes(text.trim()))) return false;
  return (isFailure && !mayFail(sentence)) || (isAfterthought && !isSaid(sentence, match));
}

/** Takes out optional IP addresses that the sentence does not have, such as a made-up router. */
export function withoutStrayAddresses(written: WrittenHandler, events: Events, sentence: string): WrittenHandler {
  const { event_pattern, handler } = written;
  if (handler.type !== 'static' || asksToInvent(sentence)) return written;
  const isStray = (value: unknown): boolean =>
    Array.isArray(value)
      ? value.length > 0 && value.every(isStray)
      : typeof value === 'string' && isIP(value) > 0 && !value.startsWith('255.') && !isMentioned(sentence, value);
  const actions = (handler.actions as Action[]).map((action) => {
    const spec = own(events[event_pattern]?.answers, action.type);
    return Object.fromEntries(
      Object.entries(action).filter(([name, value]) => !(isStray(value) && isOptional(spec, name))),
    );
  });
  return { ...written, handler: { ...handler, actions } };
}
