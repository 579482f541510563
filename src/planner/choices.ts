// The values that a rule's conditions may have. Left free, a small model copies the examples' or garbles the sentence's.
import { isIP } from 'node:net';
import { clausesOf, OID, quotedIn } from './grounding.ts';
import { chiefMention, mentionsIn, outsideQuotes } from './mentions.ts';

const MAX_CHOICES = 400;
const MAX_PHRASE_WORDS = 6;
const WIDE = /\*|\b(?:under|below|sub-?domains?|wildcard|prefix|start\w*|end\w*|any\w*|all|every\w*|each|ids?)\b/i;
const EVERY_PATH =
  /\b(?:all|any|every|each|whatever)\s+(?:the\s+)?(?:paths?|requests?|urls?|routes?|pages?)\b|\beverything\b/i;
/** The samples that events give for a name, and for free text. */
const NAME = /^(?:name|alpha|Gamma)$/;
const FREE_TEXT = /^(?:text|some \w+)$/;
const BEFORE_SENT =
  /\b(?:sends?|sending|says?|types?|typing|receives?|gets?|runs?|running|enters?|writes?|answers?|is|to|for|with|command|word|line|message|subject|payload|contain\w*|mention\w*|includ\w+)\s+$/i;
const BEFORE_ANSWER =
  /(?:\b(?:greets?|banner|repl(?:y|ies)|responds?|returns?|prints?|outputs?|shows?|answered|told|prefix\w*|suffix|back|acknowledge\w*(?: \w+){0,2})(?: with)?|["'`”] (?:with|gets))\s+["'`“]?$/i;
const AFTER_SENT =
  /^\s*(?:[-=]>|→|\b(?:gets?|returns?|prints?|outputs?|shows?|gives?|says?|answers?|replies|should|must|is|fails?|lists?|closes|ends|command|in)\b)/i;
/** No case is named by one of these, unless it is in quotes or in capitals. */
const COMMON = new Set(
  `a an the and or but if when whenever that which it its is are be with of to in on for from by as at each every any all other else
  otherwise should must will gets returns replies answers responds sends says prints outputs shows gives server client someone anyone
  anything everything line lines message messages text packet packets datagram datagrams data string number numbers word words
  command commands request requests input running typing`.split(/\s+/),
);

export function wordsIn(sentence: string): string[] {
  return sentence.split(/[\s"'`“”,;()]+/).flatMap((word) => word.replace(/\?.*|[.:!]+$/g, '') || []);
}

export function isFreeText(sample: unknown): boolean {
  return FREE_TEXT.test(String(sample));
}

/** Quoted text, and the runs of up to `most` words that could name a case. */
export function phrasesIn(sentence: string, most: number): string[] {
  const isCommon = (word: string | undefined): boolean =>
    COMMON.has(String(word).replace(/^[A-Z](?![A-Z])/, (first) => first.toLowerCase()));
  const runs = clausesOf(outsideQuotes(sentence))
    .flatMap((clause) => clause.split('"').map(wordsIn))
    .flatMap((words) =>
      words.flatMap((_, at) => words.slice(at, at + most).map((_word, more) => words.slice(at, at + more + 1))),
    );
  return [
    ...quotedIn(sentence),
    ...runs.filter((run) => !isCommon(run[0]) && !isCommon(run.at(-1))).map((run) => run.join(' ')),
  ];
}

/** A phrase is what a peer sends if it is quoted or in capitals, or if the words beside it say so. */
function isSent(phrase: string, sentence: string): boolean {
  const at = sentence.indexOf(phrase);
  const [before, after] = [sentence.slice(0, at), sentence.slice(at + phrase.length)];
  if (BEFORE_ANSWER.test(before)) return false;
  return /^[A-Z]{2}/.test(phrase) || /["'`“]$/.test(before) || BEFORE_SENT.test(before) || AFTER_SENT.test(after);
}

/** `sample` is a path of the protocol's, which shows whether it names a file. */
function pathChoices(sentence: string, sample: string): string[] {
  const words = wordsIn(sentence);
  const paths = words.flatMap((word) => /^(?:\w+:\/\/[^/]+)?(\/.+)/.exec(word)?.[1] ?? []);
  const named = words.filter((word) => /^\w[\w./-]{2,}$/.test(word)).map((word) => `/${word}`);
  if (paths.length > 0)
    return [
      ...paths,
      ...(WIDE.test(sentence) ? paths.map((path) => `${path.replace(/\/[\d*]*$/, '')}/*`) : []),
      '/',
      ...named,
    ];
  if (sample === '/') return EVERY_PATH.test(sentence) && !/\b(?:other|else|except)\b/i.test(sentence) ? ['*'] : [];
  const files = named.filter((name) => /\w\.\w+$/.test(name));
  const holder =
    /\b(?:bucket|folder|directory)\s+(?:(?:called|named)\s+)?(\w[\w.-]*\w)|\b(\w[\w.-]*)\s+(?:bucket|folder|directory)\b/gi;
  const folders = [
    ...wordsIn(sentence)
      .join(' ')
      .replace(/\b(?:the|an?|one|s3)\s+/gi, ', ')
      .matchAll(holder),
  ].map(([, after, before]) => `/${after ?? before}`);
  if (WIDE.test(sentence) && files.length === 0) return [];
  return folders.length > 0 && files.length > 0
    ? folders.flatMap((folder) => [
        folder,
        ...files.map((file) => (file.startsWith(`${folder}/`) ? file : folder + file)),
      ])
    : files.length > 0
      ? [...files, '/']
      : [];
}

function hostChoices(sentence: string): string[] {
  const words = wordsIn(sentence);
  const hosts = words.filter((word) => /^(?:\*\.)?(?:[\w-]+\.)+[a-z][\w-]*$/i.test(word));
  const isWide = WIDE.test(sentence);
  // With more addresses than hosts, some names are given without their domain.
  if (
    words.filter((word) => isIP(word) === 4).length > hosts.length + Number(isWide) ||
    /\band\s+\w+\s+(?:under|in|of)\b/i.test(sentence)
  )
    return [];
  return [...hosts, ...(isWide ? hosts.map((host) => `*.${host.replace(/^\*\./, '')}`) : [])];
}

function oidChoices(sentence: string): string[] {
  return wordsIn(sentence).flatMap((word) =>
    /^[a-z]+[A-Z]\w+$/.test(word) ? `${word}.0` : /^(?:[a-z]+[A-Z]\w+|\.?\d+)(?:\.\d+)+$/.test(word) ? word : [],
  );
}

function choicesLike(sentence: string, sample: string): string[] {
  // Such as ".jpg" or "@a.test".
  const hasPart = wordsIn(sentence).some((word) => /^\*?\.\w+$|@/.test(word));
  if (sample.startsWith('/')) return hasPart ? [] : pathChoices(sentence, sample);
  if (/^(?:[\w-]+\.)+[a-z]{2,}$/.test(sample)) return hasPart ? [] : hostChoices(sentence);
  if (sample.match(OID)) return oidChoices(sentence);
  const wildcards = (phrases: string[]): string[] => (WIDE.test(sentence) ? phrases.map((one) => `${one}*`) : []);
  const sent = (most: number): string[] => phrasesIn(sentence, most).filter((phrase) => isSent(phrase, sentence));
  if (isFreeText(sample)) return [...sent(MAX_PHRASE_WORDS), ...wildcards(sent(1)), '*'];
  return NAME.test(sample) && !/\b(?:under|below|prefix|start\w*|end\w*)\b/i.test(sentence)
    ? phrasesIn(sentence, 1).filter((word) => !(word.includes('@') && sentence.includes(`from ${word}`)))
    : [];
}

/** What a rule may ask of a field whose values look like `sample`, or undefined for anything. */
export function choicesIn(sentence: string, sample: unknown): string[] | undefined {
  const protocol = chiefMention(
    mentionsIn(outsideQuotes(sentence)).filter(({ weight, entry }) => entry && (entry.generic || weight > 1)),
  )?.text;
  const all = typeof sample === 'string' && sentence ? [...new Set(choicesLike(sentence, sample))] : [];
  const choices = all.filter((one) => one.split(/[ *]/)[0] !== protocol);
  return choices.length > 0 && choices.length < MAX_CHOICES ? [...new Set([...choices, '*'])] : undefined;
}
