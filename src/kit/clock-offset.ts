// A clock that is wrong on purpose. The offset is words that code reads, since a small model slips on units and signs.
import { z } from 'zod';
import { hidden, Invalid, said } from './vocabulary.ts';

/** From 1900, where NTP and the time protocol count from, to 1970. */
export const SECONDS_BEFORE_UNIX = 2_208_988_800;
const ERA_SECS = 2 ** 32;
/** Past half an era, 32 bits of seconds cannot tell fast from slow. */
const MAX_OFFSET_SECS = 2 ** 31 - 1;

const UNIT_SECS: [name: string, seconds: number][] = [
  ['ms|milliseconds?', 0.001],
  ['s|secs?|seconds?', 1],
  ['m|mins?|minutes?', 60],
  ['h|hrs?|hours?', 3600],
  ['d|days?', 86_400],
  ['w|weeks?', 604_800],
  ['y|years?', 365 * 86_400],
];
const ONES =
  'zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen';
const TENS = 'twenty thirty forty fifty sixty seventy eighty ninety';
const WORDS = new Map([
  ...ONES.split(' ').map((word, at) => [word, at] as const),
  ...TENS.split(' ').map((word, at) => [word, 20 + at * 10] as const),
  ...Object.entries({ a: 1, an: 1, half: -0.5 }),
]);

const NUMBER = String.raw`\d+(?:\.\d+)?\s*|(?:(?:half\s+)?an?|(?:(?:${TENS.replaceAll(' ', '|')})[-\s])?(?:${`${ONES} ${TENS}`.replaceAll(' ', '|')}))\s+`;
const PART = `(${NUMBER})(${UNIT_SECS.map(([name]) => name).join('|')})(?![a-z])`;
const SPAN = String.raw`${PART}(?:,?\s*(?:and\s+)?${PART}){0,3}`;
const AHEAD = 'fast|ahead|in the future';
const BEHIND = 'slow|behind|in the past';
const PHRASE = String.raw`(?:${SPAN}\s+(?:too\s+)?(?:${AHEAD}|${BEHIND})|(?:${AHEAD}|${BEHIND})\s+by\s+${SPAN})`;
const OFFSET = new RegExp(String.raw`^(?:${PHRASE}|[+-]\s*${SPAN})$`, 'i');
const DATE = /^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?$/;

function secondsIn([, amount = '', unit = '']: RegExpMatchArray): number {
  const count = amount
    .toLowerCase()
    .trim()
    .split(/[-\s]+/)
    .reduce((sum, word) => sum + (WORDS.get(word) ?? Number(word)), 0);
  return count * Number(UNIT_SECS.find(([name]) => new RegExp(`^(?:${name})$`, 'i').test(unit))?.[1]);
}

/** An ISO 8601 date in milliseconds since 1970. It is in UTC unless it says otherwise. */
export function dateIn(text: string): number | undefined {
  const found = DATE.exec(text);
  const ms = found ? Date.parse(text.replace(' ', 'T') + (text.length > 10 && !found[1] ? 'Z' : '')) : Number.NaN;
  return Number.isNaN(ms) ? undefined : ms;
}

/** Seconds since 1900, as 32 bits hold them. */
export function toEraSeconds(unixSecs: number): number {
  return (((unixSecs + SECONDS_BEFORE_UNIX) % ERA_SECS) + ERA_SECS) % ERA_SECS;
}

/** Those 32 bits stand for 1968 to 2104 (RFC 4330, 3). */
export function fromEraSeconds(seconds: number): number {
  return seconds + (seconds < ERA_SECS / 2 ? ERA_SECS : 0) - SECONDS_BEFORE_UNIX;
}

interface Skew {
  offset?: string;
  offset_secs?: number;
}

/** The milliseconds to add to the true time, which is `now`. */
export function skewOf({ offset = '0', offset_secs }: Skew, now: number = Date.now()): number {
  if (offset_secs !== undefined) return offset_secs * 1000;
  const text = offset.trim();
  if (/^(?:[+-]?0(?:\s*[a-z]+)?|none|)$/i.test(text)) return 0;
  const date = dateIn(text);
  if (date !== undefined) {
    const secs = Math.floor(date / 1000);
    if (fromEraSeconds(toEraSeconds(secs)) !== secs) throw new Invalid(['offset'], 'must be a date from 1968 to 2104');
    return date - now;
  }
  if (!OFFSET.test(text))
    throw new Invalid(
      ['offset'],
      'must have a unit and a direction, as "5 minutes fast" and "2 hours slow" do, or be "none"',
    );
  const seconds = [...text.matchAll(new RegExp(PART, 'gi'))].reduce((sum, part) => sum + secondsIn(part), 0);
  if (seconds > MAX_OFFSET_SECS) throw new Invalid(['offset'], 'must be at most 68 years');
  return seconds * (new RegExp(`^-|${BEHIND}`, 'i').test(text) ? -1000 : 1000);
}

/** An answer's own offset, or else the server's. */
export function skewFor(answer: Skew, params: Skew, now: number): number {
  return skewOf((answer.offset ?? answer.offset_secs) === undefined ? params : answer, now);
}

const FORMS =
  'Such as "5 minutes fast", "2 hours slow" or "none". A date such as 2030-01-01T12:00 stops the clock there.';

/** For an action, whose `check` is `skewOf`. */
export const offsetFields = {
  offset: z.string().max(100).optional().meta({ description: FORMS, model: 'required' }),
  offset_secs: hidden(
    z.number().min(-MAX_OFFSET_SECS).max(MAX_OFFSET_SECS).optional().describe('The same as a number. Above 0 is fast.'),
  ),
};

const CONDITION = String.raw`\b(?:for|to|when\w*|if|unless|from|every\w*|other\w*|else|only|first|sometimes|but|except|not|never)\b|n't\b|%|\d\.\d+\.\d`;

/** Wording that sets a parameter only in a sentence with no condition, which would take a rule. */
export function unconditional(wording: string): RegExp {
  return new RegExp(`(?<!(?:${CONDITION}).*)(?:${wording})(?!.*(?:${CONDITION}))`, 'is');
}

const LEAD = String.raw`(?:\b(?:that|which|whose|its|clock|is|runs?|running|always|exactly)\s+)*`;

/** For a server, whose `checkParams` is `skewOf`. */
export const offsetParams = {
  offset: said(
    z.string().max(100).optional().describe(`How wrong its clock is, where an answer does not say. ${FORMS}`),
    unconditional(String.raw`${LEAD}(?<![\w.,-]|\b(?:hundred|thousand|half|of|and a)\s)(${PHRASE})\b`),
  ),
};
