import type { Fields } from '../base/json.ts';
import { editDistance } from '../base/suggest.ts';
import { type Entry, PROTOCOLS, protocolNames } from '../protocols/registry.ts';
import { WELL_KNOWN } from './absent-protocols.ts';

/** A place where a sentence names a protocol. */
export interface Mention {
  text: string;
  index: number;
  /** Absent for a protocol that we lack. */
  entry?: Entry;
  params?: Fields;
  /** A name is 2, a URL's scheme 1.5, a keyword such as "website" is 1, and a carrier such as TCP is 0. */
  weight: number;
}

const ROLE_WORD = String.raw`(?:server|client|service|daemon)\b`;
export const QUOTED = /"([^"]*)"|“([^”]*)”|`([^`]*)`|(?<!\w)'([^']*)'(?!\w)/g;

/** The same length as `text`, with what is in quotes blanked: that is content, and holds no hints. */
export function outsideQuotes(text: string): string {
  return text.replace(QUOTED, (quoted) => `"${' '.repeat(quoted.length - 2)}"`);
}

/** A phrase counts as a word of its own, and not as part of a path or a host name. */
function find(text: string, phrase: string): { text: string; index: number }[] {
  const pattern = new RegExp(String.raw`(?<![\w/.@-])${phrase.replace(/[_ ]/g, '[-_ ]?')}(?!\w|[.-]\w)`, 'gi');
  return [...text.matchAll(pattern)].map((found) => ({ text: found[0], index: found.index }));
}

/** One slip that uses only the name's own letters, so that "pet server" is not taken for pty. */
function isTypo(word: string, name: string): boolean {
  return editDistance(name, word) === 1 && [...word].every((letter) => name.includes(letter));
}

/** Every protocol that `text` names, in order. */
export function mentionsIn(text: string): Mention[] {
  const names = protocolNames();
  const ours = PROTOCOLS.flatMap((entry) => {
    const phrases: [string, number, Fields?][] = [
      [entry.name, 2],
      ...Object.entries(entry.aliases ?? {}).map(([alias, params]): [string, number, Fields] => [alias, 2, params]),
      ...entry.keywords.map((keyword): [string, number] => [keyword, 1]),
    ];
    return phrases.flatMap(([phrase, weight, params]) =>
      find(text, phrase).map((place) => {
        const isTopic = /\babout\s+$/i.test(text.slice(0, place.index));
        // The scheme of a web address says only what carries the protocol.
        const isScheme = /^https?:\/\//i.test(text.slice(place.index));
        return { ...place, entry, params, weight: entry.generic ? 0 : isTopic ? 0.5 : isScheme ? 1.5 : weight };
      }),
    );
  });
  const absent = WELL_KNOWN.filter((name) => !names.includes(name)).flatMap((name) =>
    // "A website about MySQL" is a website, so a name counts in full only in front of a word like "server".
    find(text, name).map((place) => {
      const before = new RegExp(String.raw`^\s+${ROLE_WORD}`, 'i').test(text.slice(place.index + place.text.length));
      return { ...place, weight: before ? 2 : 0.5 };
    }),
  );
  const misspelt = [...text.matchAll(new RegExp(String.raw`\b(\w{3,})\s+${ROLE_WORD}`, 'gi'))]
    .map((found) => ({ text: String(found[1]), index: found.index, weight: -1 }))
    .filter((word) => names.some((name) => isTypo(word.text.toLowerCase(), name)));
  const all: Mention[] = [...ours, ...absent];
  const endOf = (mention: Mention): number => mention.index + mention.text.length;
  // "HTTP proxy" is one name, and in "HTTP JSON-RPC" the first word is only the carrier.
  const yields = (inner: Mention, other: Mention): boolean =>
    (other.text.length > inner.text.length && other.index <= inner.index && endOf(other) >= endOf(inner)) ||
    (/^http$/i.test(inner.text) && other.weight === 2 && other.index === endOf(inner) + 1);
  // A longer name weighs as much as the one that it starts with.
  const weightAt = ({ index }: Mention): number =>
    Math.max(...all.filter((other) => other.index === index).map(({ weight }) => weight));
  const whole = all
    .filter((one) => !all.some((other) => yields(one, other)))
    .map((one) => ({ ...one, weight: weightAt(one) }));
  return [...whole, ...misspelt].sort((a, b) => a.index - b.index);
}

/** The weightiest mention, and the earliest among equals. */
export function chiefMention(mentions: readonly Mention[]): Mention | undefined {
  return mentions.reduce<Mention | undefined>(
    (best, next) => (!best || next.weight > best.weight ? next : best),
    undefined,
  );
}
