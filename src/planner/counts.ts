// How often a sentence wants something to happen. Code reads this, since it is code that will count.
import type { Counting } from '../answer/tally.ts';
import type { WrittenHandler } from '../answer/written-rules.ts';
import type { Action } from '../kit/vocabulary.ts';
import { fails } from './failures.ts';
import { quotedIn } from './grounding.ts';
import { outsideQuotes } from './mentions.ts';

const CARDINALS = 'one two three four five six seven eight nine ten'.split(' ');
const ORDINALS = 'first second third fourth fifth sixth seventh eighth ninth tenth'.split(' ');
const CARDINAL = `(\\d{1,6}|${CARDINALS.join('|')})`;
const FAULT =
  /\b(?:delay\w*|slow\w*|late(?:ncy)?|jitter\w*|reset\w*|stall\w*|hang(?:s|ing)?(?! up)|garbage|corrupt\w*|truncat(?:ed|es)|lost|loses?|dropped|drops? (?!table|idle|peers)|\d+ ?ms|milliseconds?|byte at a time|after \d+ bytes)\b/i;

const NO_ANSWER =
  /\b(?:without (?:an? |any |ever )?|never )(?:answer|repl|respon)\w*|\b(?:reset|drop|clos)\w* the connection\b|\bhangs? forever\b/i;

function numberOf(word: string | undefined): number {
  const lower = String(word).toLowerCase();
  return Number.parseInt(lower, 10) || CARDINALS.indexOf(lower) + 1 || ORDINALS.indexOf(lower) + 1 || 2;
}

const READINGS: [RegExp, (word?: string) => Counting][] = [
  // "Every second" is a time, unless it has something to count after it.
  [
    new RegExp(
      `\\bevery\\s+(other(?=\\s+\\w+\\s+(?:fails?|is (?:dropped|lost|delayed|reset)))|second(?=\\s+(?:request|quer|command|call|lookup|[A-Z]{3}))|${ORDINALS.slice(2).join('|')}|\\d+(?:st|nd|rd|th))\\b`,
      'gi',
    ),
    (nth) => ({ every: numberOf(nth) }),
  ],
  [
    new RegExp(`\\b(?:one|1) (?:\\w+ )?(?:in|out of) ${CARDINAL}\\b`, 'gi'),
    (count) => ({ chance: 1 / numberOf(count) }),
  ],
  [
    /\b(\d{1,3}(?:\.\d+)?) ?(?:%|percent)\s+(?:of\b|chance|packet|loss)/gi,
    (percent) => ({ chance: Math.min(Number(percent) / 100, 1) }),
  ],
  [/\bhalf (?:of|the time)\b/gi, () => ({ chance: 0.5 })],
  [new RegExp(`\\bthe first ${CARDINAL}\\s+(?!bytes|char|words|lines)`, 'gi'), (count) => ({ times: numberOf(count) })],
  [/\b(?:the|its) (?:very )?first (?=request|call|attempt|try|query|lookup)/gi, () => ({ times: 1 })],
  [/\b(?:fails?|errors?)\b[^,.;]*?\b(once|twice)\b/gi, (word) => ({ times: /once/i.test(String(word)) ? 1 : 2 })],
];

function countsIn(sentence: string): Counting[] {
  const plain = outsideQuotes(sentence);
  return READINGS.flatMap(([pattern, read]) => [...plain.matchAll(pattern)].map(([, first]) => read(first)));
}

export function hasCounts(sentence: string): boolean {
  return countsIn(sentence).length > 0;
}

export function withoutCounts(plain: string): string {
  return READINGS.reduce((text, [pattern]) => text.replace(pattern, ' '), plain);
}

export function breaksTheConnection(sentence: string): boolean {
  return NO_ANSWER.test(outsideQuotes(sentence)) && quotedIn(sentence).length === 0;
}

export function asksForFaults(sentence: string): boolean {
  return breaksTheConnection(sentence) || FAULT.test(outsideQuotes(sentence).replace(/(?<!\S)\/\S+/g, ''));
}

function isTrouble({ handler }: WrittenHandler): boolean {
  return handler.type === 'fault' || ((handler.actions ?? []) as Action[]).some(fails);
}

/** Gives the sentence's counts, in order, to the handlers that make trouble. It throws what the model must mend. */
export function withCounts(handlers: readonly WrittenHandler[], sentence: string): WrittenHandler[] {
  const counts = countsIn(sentence);
  // In a formula's words, "half of" is arithmetic.
  if (counts.length === 0 || handlers.every(({ handler }) => handler.type === 'formula')) return [...handlers];
  const troubles = handlers.filter(isTrouble);
  const groups = [
    handlers.filter(({ handler }) => handler.type === 'fault'),
    troubles,
    troubles.filter(({ match }) => match),
    handlers.filter(({ handler }) => !/script|formula/.test(String(handler.type))),
  ];
  const counted = groups.find(({ length }) => length === counts.length);
  if (!counted) throw new Error('write one rule for what happens only sometimes, as if it always happened');
  return handlers.map((handler) => ({ ...handler, ...counts[counted.indexOf(handler)] }));
}
