// A model writes a rule for each record, message or thing to offer, and only the first of them would ever answer.
import { isDeepStrictEqual } from 'node:util';
import { isPassing, type WrittenHandler } from '../answer/written-rules.ts';
import { isFields, leavesOf } from '../base/json.ts';
import type { Action, Events } from '../kit/vocabulary.ts';
import { isMentioned, lostLiterals } from './grounding.ts';

function withOffersJoined(handlers: readonly WrittenHandler[], events: Events): WrittenHandler[] {
  const isPart = (one: WrittenHandler): boolean =>
    Boolean(events[one.event_pattern]?.gathers) && one.handler.type === 'static' && !one.match && !isPassing(one);
  return handlers.flatMap((one) => {
    if (!isPart(one)) return one;
    const parts = handlers.filter((other) => isPart(other) && other.event_pattern === one.event_pattern);
    // What an earlier rule has is said twice. Within one rule a repeat is meant, as that of a key is.
    const actions = parts.reduce<unknown[]>((earlier, { handler }) => {
      const said = new Set(earlier.map((action) => JSON.stringify(action)));
      return earlier.concat((handler.actions as unknown[]).filter((action) => !said.has(JSON.stringify(action))));
    }, []);
    return one === parts[0] ? { ...one, handler: { ...one.handler, actions } } : [];
  });
}

/** It is for the same case as `next`, and lets no event through to it. */
function hides(one: WrittenHandler, next: WrittenHandler): boolean {
  return one.event_pattern === next.event_pattern && isDeepStrictEqual(one.match, next.match) && !isPassing(one);
}

/** A handler's one action, and the field of it that is a list. */
function listOf({ handler }: WrittenHandler): [action: Action, field: string] | undefined {
  const [action, other] = (handler.actions ?? []) as Action[];
  const [field, second] = Object.keys(action ?? {}).filter((name) => Array.isArray(action?.[name]));
  return action && !other && field && !second ? [action, field] : undefined;
}

/** A later rule's list goes into that of the first for its case, if it holds more of the sentence. */
function withListsJoined(handlers: readonly WrittenHandler[], sentence: string): WrittenHandler[] {
  const joined: WrittenHandler[] = [];
  for (const next of handlers) {
    const at = joined.findIndex((one) => hides(one, next));
    const first = joined[at];
    const [[action, field = ''] = [], [more] = []] = [first && listOf(first), listOf(next)];
    const addsMore = (): boolean => lostLiterals(sentence, [first, next]).length < lostLiterals(sentence, first).length;
    if (!first || !action || action.type !== more?.type || isPassing(next) || !addsMore()) joined.push(next);
    else
      joined[at] = {
        ...first,
        handler: { ...first.handler, actions: [{ ...action, [field]: [action[field], more[field] ?? []].flat() }] },
      };
  }
  return joined;
}

/** Asked for a quoted text that it left out, a model gives that and drops the rest, such as a header. Both are kept. */
export function withEarlierFields(
  next: WrittenHandler,
  earlier: readonly WrittenHandler[],
  sentence: string,
): WrittenHandler {
  const first = earlier.find((one) => hides(one, next));
  const [[old, second], [action, other]] = [first, next].map((one) => (one?.handler.actions ?? []) as Action[]) as [
    Action[],
    Action[],
  ];
  if (!old || old.type !== action?.type || second || other) return next;
  const said = Object.entries(old).filter(
    ([, value]) => isFields(value) && leavesOf(value).some((text) => isMentioned(sentence, text)),
  );
  return { ...next, handler: { ...next.handler, actions: [{ ...Object.fromEntries(said), ...action }] } };
}

export function gathered(handlers: readonly WrittenHandler[], events: Events, sentence: string): WrittenHandler[] {
  return withListsJoined(withOffersJoined(handlers, events), sentence);
}
