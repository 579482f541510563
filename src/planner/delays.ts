// How late a sentence wants an answer, and how often a task. Code reads these, since a small model gets the unit wrong or leaves the delay out.
import type { WrittenHandler } from '../answer/written-rules.ts';
import { leavesOf } from '../base/json.ts';
import { clausesOf, isMentioned } from './grounding.ts';
import { outsideQuotes } from './mentions.ts';

const AMOUNT =
  /\b(\d+(?:\.\d+)?|half an?|an?|one|two|three|four|five|ten)[ -]?(ms|millis(?:econds?)?|s|secs?|seconds?)\b/i;
const INTERVAL =
  /\b(every|each|(?:once|twice) (?:an?|per|every))\s+(?:(\d+(?:\.\d+)?|half(?: an?)?|one|two|three|four|five|ten)[ -]?)?(ms|millis(?:econds?)?|s|secs?|seconds?|mins?|minutes?|hours?)\b(?! (?:request|call|quer|command|message|lookup))/i;
const WAITS =
  /\b(?:delay\w*|slow\w*|late(?:ncy)?|lag\w*|takes?|taking|wait\w*|sleep\w*|paus\w+|hold\w*)\b|\b(?:answer|repl|respond|return)\w*\b.*\bafter\b/i;
const NOT_A_DELAY =
  /\b(?:idle|inactive|retry\S*|clos\w+|disconnect\w*|hang(?:s|ing)? up|a second (?:arg|param|number|value|time|request)\w*|every \S+ ?(?:s|ms|secs?|seconds?)|clock|ttl|expir\w+|time ?out|broadcast\w*)\b/i;
const WORDS: Record<string, number> = { half: 0.5, a: 1, an: 1, one: 1, two: 2, three: 3, four: 4, five: 5, ten: 10 };

/** In milliseconds. */
export function delayIn(clause: string): number | undefined {
  const plain = outsideQuotes(clause);
  const [, amount = '', unit = ''] = AMOUNT.exec(plain) ?? [];
  if (!amount || !WAITS.test(plain) || NOT_A_DELAY.test(plain)) return undefined;
  return Math.round(
    (WORDS[String(amount.toLowerCase().split(' ')[0])] ?? Number(amount)) * (/^m/i.test(unit) ? 1 : 1000),
  );
}

/** In seconds. */
export function intervalIn(clause: string): number | undefined {
  const [, lead, amount = 'a', unit] = INTERVAL.exec(outsideQuotes(clause)) ?? [];
  if (!unit) return undefined;
  const seconds = /^m(?:s|illi)/i.test(unit) ? 0.001 : /^m/i.test(unit) ? 60 : /^h/i.test(unit) ? 3600 : 1;
  return (
    ((WORDS[String(amount.toLowerCase().split(' ')[0])] ?? Number(amount)) * seconds) /
    (/twice/i.test(String(lead)) ? 2 : 1)
  );
}

/** Where `sentence` asks for one delay, `handlers` get exactly that one. `event` is the protocol's main one. */
export function withDelay(handlers: readonly WrittenHandler[], sentence: string, event: string): WrittenHandler[] {
  const [clause, another] = clausesOf(sentence).filter((one) => delayIn(one) !== undefined);
  if (clause === undefined || another !== undefined) return [...handlers];
  const handler = { type: 'fault', delay_ms: delayIn(clause) };
  const isDelay = (one: WrittenHandler): boolean => one.handler.type === 'fault' && 'delay_ms' in one.handler;
  const isFor = (text: string, { match }: WrittenHandler): boolean =>
    leavesOf(match).some((value) => isMentioned(text, value.replaceAll('*', '')));
  const named = handlers.filter((one) => isFor(clause, one));
  const isForAll = /\b(?:all|every\w*|each|any)\b/i.test(outsideQuotes(clause));
  // "…, but only after 2 seconds" is about the one case that the sentence has.
  const cases = handlers.filter((one) => isFor(sentence, one));
  const meant =
    named.length > 0
      ? named
      : !isForAll && new Set(cases.map(({ match }) => JSON.stringify(match))).size === 1
        ? cases
        : [];
  const delays = meant.map(({ event_pattern, match }) => ({ event_pattern, match, handler }));
  const distinct = [...new Map(delays.map((one) => [JSON.stringify(one), one])).values()];
  return [
    ...(distinct.length > 0 ? distinct : [{ event_pattern: event, handler }]),
    ...handlers.filter((one) => !isDelay(one)),
  ];
}
