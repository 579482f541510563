// Which running rule a follow-up is about, where it does not say so in that rule's own words.
import type { WrittenHandler } from '../answer/written-rules.ts';
import { leavesOf } from '../base/json.ts';
import { wordsIn } from './choices.ts';
import { coversEverything } from './cues.ts';
import { isMentioned, quotedIn } from './grounding.ts';
import { outsideQuotes } from './mentions.ts';

const REFERS_BACK = /\b(?:it|that|this|instead|same)\b/i;
const NAMES_A_CASE = /(?<![\w/])\/\w|\b[a-z][\w-]*\.[a-z]{2,}|\b(?:also|add|another|new|too)\b|\b[A-Z]{3,}\b/;

/** `request`, led by the case that it means: the one whose name or answer it has, or the only one that "it" can be. */
export function aimed(request: string, running: readonly WrittenHandler[]): string {
  const cases = running
    .filter(({ match }) => match)
    .map(({ match, handler }) => ({
      name: leavesOf(match).reverse().join(' '),
      answers: leavesOf(handler.actions).map((text) => text.trim()),
    }));
  const plain = outsideQuotes(request);
  if (NAMES_A_CASE.test(plain) || coversEverything(request) || cases.some(({ name }) => isMentioned(request, name)))
    return request;
  const words = wordsIn(plain.toLowerCase()).map((word) => word.replace(/s$/, ''));
  const meant = cases.filter(
    ({ name, answers }) =>
      name
        .toLowerCase()
        .split(/\W+/)
        .some((part) => part.length > 2 && part !== 'get' && words.includes(part.replace(/s$/, ''))) ||
      quotedIn(request).some((text) => answers.includes(text)),
  );
  const [name, other] = new Set((meant.length === 0 && REFERS_BACK.test(plain) ? cases : meant).map((one) => one.name));
  return name && !other ? `For ${name}: ${request}` : request;
}
