// Cuts a sentence into clauses, tells those that say nothing, and puts the others together again.
import { outsideQuotes } from './mentions.ts';

const FILLER = new Set(
  `a an the as be act please start run open launch create make spin up set serve listen listening me i want need new
  responder speaker simple plain bare empty basic mock fake test local server service daemon client connect to on at over using use with
  via and then it port protocol for get give broker virtual emulate`.split(/\s+/),
);
const DATA_WORDS = new Set(
  `read reads reading load loads loading loaded import imports serves serving uses from in of its my our this these that
  which data database db store schema tables table keys rows file files folder directory dump csv json yaml sql seeded
  filled backed by based preloaded containing contents also now mailbox stand stand-in instance instead please`.split(
    /\s+/,
  ),
);
const JOINT = /[,;.:]\s+(?:(?:and|but|then)\s+)?|[?!]\s+|(?<!\s)\s+(?:and|but|while)\s+|\n/g;

/** The source of a pattern for any one of `words`. Each is a pattern itself, with `_` for a space. */
export function anyOf(words: string): string {
  return String.raw`\b(?:${words.trim().split(/\s+/).join('|').replaceAll('_', String.raw`\s+`)})\b`;
}

export function isFiller(word: string): boolean {
  return FILLER.has(word);
}

/** It has only words for opening a server and for filling its store. */
export function saysNothing(clause: string, protocolWord: string): boolean {
  const words = clause
    .toLowerCase()
    .replace(protocolWord.toLowerCase(), '')
    .split(/[\s,.:;!?()\0]+/);
  return words.every((word) => !word || isFiller(word) || DATA_WORDS.has(word));
}

/** Each clause keeps the punctuation and the "and" that follow it, so that any of them can be `joined` again. */
export function clausesWithJoints(sentence: string): string[] {
  const plain = outsideQuotes(sentence).replace(/\(.*?\)/gs, (group) => '_'.repeat(group.length));
  const ends = [...`${plain}\n`.matchAll(JOINT)].map((joint) => joint.index + joint[0].length);
  return ends.map((end, at) => sentence.slice(ends[at - 1] ?? 0, end));
}

/** Closes the gaps where something was struck out, which NULs mark. */
export function withoutGaps(text: string): string {
  return text
    .replace(/ ?\(\0+\)/g, '\0')
    .replace(/ ?\0+(?=\/)/g, ' ')
    .replace(/, ?\0+(?=[.,;:?!]|$)/g, '')
    .replace(/(?<=^|[.;?!] )\0+(?:[.,;:!] ?| |$)/g, '')
    .replace(/ ?\0+/g, '');
}

export function joined(clauses: readonly string[]): string {
  return withoutGaps(clauses.join('')).replace(/(?:[,;:\s]|\b(?:and|but|while|then))+$/, '');
}
