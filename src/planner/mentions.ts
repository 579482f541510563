import type { Fields } from '../base/json.ts';
import { editDistance } from '../base/suggest.ts';
import { type Entry, PROTOCOLS, protocolNames } from '../protocols/registry.ts';
import { CONTROLLER_PHRASE, isSerialLine } from '../transport/hci-name.ts';
import { WELL_KNOWN } from './absent-protocols.ts';

/** A place where a sentence names a protocol. */
export interface Mention {
  text: string;
  index: number;
  /** Absent for a protocol that we lack. */
  entry?: Entry;
  params?: Fields;
  /** A name is 2, a URL's scheme 1.5, a keyword such as "website" 1, an everyday name 0.75, and a carrier such as TCP 0. */
  weight: number;
}

const ROLE_WORD = String.raw`(?:server|client|service|daemon)\b`;
export const EVERYDAY = 0.75;
/** These carry anything, so that "UDP echo server" is the echo protocol. */
const PLAIN_CARRIERS = ['tcp', 'udp'];
const PLACE = String.raw`\s+(?:on|at|to)\s+(?:(?:port|interface|lo|localhost|all)\b|\S*\d)`;
/** What must come before and after an everyday word, for it to be a protocol's name. */
const NAMING: [before: RegExp, after: RegExp][] = [
  // "time server", "RIP v2", "gopher://", but no "real time server".
  [
    /(?<!\breal\s+)$/i,
    new RegExp(String.raw`^(?:\s+(?:${ROLE_WORD}|(?:protocol|router|speaker|responder|resolver|v\d)\b)|://)`, 'i'),
  ],
  // "echo on port 7", also as a second instance, and "connect to daytime at 192.0.2.1".
  [
    /(?:^|\d[,;.]?\s+(?:(?:and|plus)\s+)?|\bconnect\s+to\s+)\s*(?:(?:please|run|start|open|speak|an?|tcp|udp)\s+)*$/i,
    new RegExp(String.raw`^(?:${PLACE}|\s+over\s+(?:tcp|udp)\b|\s+from\s+\S*(?:\.[a-z]|/))`, 'i'),
  ],
  [/^\s*(?:(?:please|run|start|speak|an?|tcp|udp)\s+)*$/i, /^\s*(?::\s|\.?\s*$)/],
  // "finger ada at 192.0.2.1".
  [/^\s*$/, /^\s+\w+(?:@|\s+at\s+)(?:\d+\.|localhost)/i],
  // "via DoT", and "192.0.2.1:13 over daytime".
  [
    /(?:\b(?:via|using|speaks?|speaking)|[:.]\d+\s+(?:over|with))\s+$/i,
    new RegExp(String.raw`^(?:${PLACE}|\s*(?:[,;:.]|$)|\s+and\b)`, 'i'),
  ],
];
export const QUOTED = /"([^"]*)"|“([^”]*)”|`([^`]*)`|(?<!\w)'([^']*)'(?!\w)/g;

/** The same length as `text`, with what is in quotes blanked: that is content, and holds no hints. */
export function outsideQuotes(text: string): string {
  return text.replace(QUOTED, (quoted) => `"${' '.repeat(quoted.length - 2)}"`);
}

/** By the protocols' own phrases, of which there is a fixed number. */
const phrasePatterns = new Map<string, RegExp>();

/** A phrase counts as a word of its own, and not as part of a path or a host name. */
function find(text: string, phrase: string): { text: string; index: number }[] {
  const pattern =
    phrasePatterns.get(phrase) ??
    new RegExp(String.raw`(?<![\w/.@-])${phrase.replace(/[_ ]/g, '[-_ ]?')}(?!\w|[.-]\w)`, 'gi');
  phrasePatterns.set(phrase, pattern);
  return [...text.matchAll(pattern)].map((found) => ({ text: found[0], index: found.index }));
}

/** One slip that uses only the name's own letters, so that "pet server" is not taken for pty. */
function isTypo(word: string, name: string): boolean {
  return editDistance(name, word) === 1 && [...word].every((letter) => name.includes(letter));
}

/** Whether an everyday word is meant as a protocol here. Its spelling may tell, as that of "DoT" does. */
function readsAsName(sentence: string, { text, index }: { text: string; index: number }): boolean {
  const [front, back] = [sentence.slice(0, index), sentence.slice(index + text.length)];
  const isMarked =
    /[a-z][A-Z]/.test(text) || (/^[A-Z]+$/.test(text) && /^\s*$|\b(?:over|via|with|using)\s+$/.test(front));
  return isMarked || NAMING.some(([before, after]) => after.test(back) && before.test(front));
}

/** With their weights. Beside a Bluetooth controller they outweigh a later URL, and beside one that is no path they need no "BLE". */
function keywordsOf({ keywords, needsController }: Entry, controller: string | undefined): [string, number][] {
  if (!needsController || !controller) return keywords.map((keyword) => [keyword, 1]);
  const bare = isSerialLine(controller) ? [] : keywords.flatMap((keyword) => /^ble (.+)/.exec(keyword)?.[1] ?? []);
  return [...keywords, ...bare].map((keyword) => [keyword, 1.5]);
}

/** Every protocol that `text` names, in order. */
export function mentionsIn(text: string): Mention[] {
  const names = protocolNames();
  const controller = new RegExp(CONTROLLER_PHRASE, 'i').exec(text)?.[1];
  const ours = PROTOCOLS.flatMap((entry) => {
    const phrases: [string, number, Fields?][] = [
      [entry.name, entry.everyday ? EVERYDAY : 2],
      ...Object.entries(entry.aliases ?? {}).map(([alias, params]): [string, number, Fields] => [alias, 2, params]),
      ...keywordsOf(entry, controller),
    ];
    return phrases.flatMap(([phrase, weight, params]) =>
      find(text, phrase)
        .filter((place) => weight !== EVERYDAY || readsAsName(text, place))
        .map((place) => {
          const isTopic = /\babout\s+$/i.test(text.slice(0, place.index));
          // The scheme of a web address says only what carries the protocol.
          const isScheme = /^https?:\/\//i.test(text.slice(place.index));
          return { ...place, entry, params, weight: entry.generic ? 0 : isTopic ? 0.5 : isScheme ? 1.5 : weight };
        }),
    );
  });
  // "Mail server on port 25" is as clear without its second word.
  const placed = PROTOCOLS.flatMap((entry) =>
    entry.keywords
      .flatMap((keyword) => (keyword.endsWith(' server') ? find(text, keyword.replace(/ server$/, '')) : []))
      .filter((place) => place.index === 0 && /^\s+(?:on|at)\s+(?:port\s+)?\d/i.test(text.slice(place.text.length)))
      .map((place) => ({ ...place, entry, weight: EVERYDAY })),
  );
  const absent = WELL_KNOWN.filter((name) => !names.includes(name)).flatMap((name) =>
    // "A website about MySQL" is a website, so a name counts in full only in front of a word like "server".
    find(text, name).map((place) => {
      const before = new RegExp(String.raw`^\s+${ROLE_WORD}`, 'i').test(text.slice(place.index + place.text.length));
      return { ...place, weight: before ? 2 : 0.5 };
    }),
  );
  const distinct = names.filter((name) => !PROTOCOLS.some((entry) => entry.everyday && entry.name === name));
  const misspelt = [...text.matchAll(new RegExp(String.raw`\b(\w{3,})\s+${ROLE_WORD}`, 'gi'))]
    .map((found) => ({ text: String(found[1]), index: found.index, weight: -1 }))
    .filter((word) => distinct.some((name) => isTypo(word.text.toLowerCase(), name)));
  const all: Mention[] = [...ours, ...(ours.some(({ index }) => index === 0) ? [] : placed), ...absent];
  const endOf = (mention: Mention): number => mention.index + mention.text.length;
  // "HTTP proxy" is one name, and in "HTTP JSON-RPC" the first word is only the carrier.
  // In "TLS echo server" the second only says what the first does.
  const yields = (inner: Mention, other: Mention): boolean =>
    (other.text.length > inner.text.length && other.index <= inner.index && endOf(other) >= endOf(inner)) ||
    (/^http$/i.test(inner.text) && other.weight === 2 && other.index === endOf(inner) + 1) ||
    (inner.weight === EVERYDAY &&
      inner.entry !== other.entry &&
      inner.index === endOf(other) + 1 &&
      !PLAIN_CARRIERS.includes(String(other.entry?.name)));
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
