// What a small model adds because the examples have it, and that the sentence does not ask for.
import { isIP } from 'node:net';
import { isDeepStrictEqual } from 'node:util';
import { isPassing, mainEvent, type WrittenHandler } from '../answer/written-rules.ts';
import { leavesOf, own } from '../base/json.ts';
import { restsOnStore } from '../kit/server.ts';
import { type Action, type Events, isOptional } from '../kit/vocabulary.ts';
import { asksForTheClock, asksToInvent, coversEverything, mayCoverTheRest, mayFail } from './cues.ts';
import { fails } from './failures.ts';
import { clausesOf, isMentioned, isSaid, quotedIn } from './grounding.ts';
import { outsideQuotes } from './mentions.ts';
import type { Brief } from './server-draft.ts';

const REFUSES =
  /\b(?:refus|reject|den[iy]|declin|block|ignor|drop|turn)\w*|\b(?:only|except|no|none|nobody|not|never)\b/i;

/** It turns every peer away at a side event, as from every neighbour, and the sentence refuses nobody. */
function refusesUnasked({ event_pattern, match, handler }: WrittenHandler, events: Events, sentence: string): boolean {
  const refuses = (handler.actions as Action[] | undefined)?.some(({ type }) => /^re(?:fuse|ject)_/.test(type));
  return Boolean(refuses) && !match && event_pattern !== mainEvent(events) && !REFUSES.test(outsideQuotes(sentence));
}

/** Beside rules that were asked for: a failure where the sentence wants none, or an afterthought with a made-up condition. */
function isStray({ match, handler }: WrittenHandler, sentence: string, isAfterthought: boolean): boolean {
  const actions = (handler.actions ?? []) as Action[];
  const isFailure = actions.length > 0 && actions.every((action) => fails(action) && !action.type.includes('close'));
  if (leavesOf(actions).some((text) => quotedIn(sentence).includes(text.trim()))) return false;
  return (isFailure && !mayFail(sentence)) || (isAfterthought && !isSaid(sentence, match));
}

export function isCatchAll(handler: WrittenHandler, events: Events): boolean {
  return !handler.match && !isPassing(handler) && handler.event_pattern === mainEvent(events);
}

/** The sentence has its case. */
export function isAskedFor({ match }: WrittenHandler, sentence: string): boolean {
  return match ? isSaid(sentence, match) : mayCoverTheRest(sentence);
}

/** A rule for everything else that would hide the store, or that is the examples' own, or only repeats another. */
function isUnaskedRest({ handler }: WrittenHandler, others: readonly WrittenHandler[], brief: Brief): boolean {
  const { definition, sentence, hasData, base } = brief;
  const hasStore = hasData || (restsOnStore(definition) && (others.length > 0 || Boolean(base.startup_params?.users)));
  if (hasStore && !(handler.type === 'llm' ? asksToInvent(sentence) : coversEverything(sentence))) return true;
  if (handler.type !== 'static' || others.length === 0 || mayCoverTheRest(sentence)) return false;
  const values = (handler.actions as Action[]).flatMap(({ type: _type, ...fields }) => leavesOf(fields));
  const isGrounded =
    values.length === 0 ||
    values.some((value) => value.trim() && isMentioned(sentence, value.replace(/\{\{.*?\}\}/g, '') || value));
  return !isGrounded || others.some((other) => other.match && isDeepStrictEqual(other.handler, handler));
}

/** No fixed answer tells the time. */
function freezesTheClock({ match, handler }: WrittenHandler, { sentence, kinds }: Brief): boolean {
  const about = clausesOf(sentence).filter((clause) => leavesOf(match).some((value) => clause.includes(value)));
  return handler.type === 'static' && Boolean(kinds.script) && about.length > 0 && about.every(asksForTheClock);
}

/** `reply` is all that the model wrote with it. A reply about a part of the sentence `isAfterthought`. */
export function isUnasked(
  handler: WrittenHandler,
  reply: readonly WrittenHandler[],
  isAfterthought: boolean,
  brief: Brief,
): boolean {
  const {
    sentence,
    definition: { events },
  } = brief;
  const others = reply.filter((other) => other.handler !== handler.handler);
  // An afterthought cannot know that the model is to answer everything else.
  if (
    isCatchAll(handler, events) &&
    ((isAfterthought && handler.handler.type === 'llm') ||
      isUnaskedRest(handler, reply.length > 1 ? others : [], brief))
  )
    return true;
  const isExtra = isAfterthought || others.some((other) => other.match && isAskedFor(other, sentence));
  return (
    freezesTheClock(handler, brief) ||
    refusesUnasked(handler, events, sentence) ||
    (isExtra && isStray(handler, sentence, isAfterthought))
  );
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
