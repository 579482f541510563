// What a sentence says about a store: the files that fill it, the data to write, and what is left for rules.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { clausesWithJoints, joined, saysNothing } from './clauses.ts';
import { asksForFaults } from './counts.ts';
import { isTimed, READS } from './cues.ts';
import { delayIn } from './delays.ts';
import { outsideQuotes } from './mentions.ts';

const ENDING = String.raw`\.(?:sql|json[cl]?|ndjson|ya?ml|[ct]sv|redis|txt|xlsx?|dump|db)(?:\.gz)?`;
const PATH = new RegExp(
  String.raw`["'“\x60]([^"'”\x60]+${ENDING})["'”\x60]|(?<![^\s(,])((?:[\p{L}\p{N}_./\\~+-]|:(?=\\))*[\p{L}\p{N}_/])(?=[.,;:)]*(?:\s|$))`,
  'giu',
);
const DATA_FILE = new RegExp(`${ENDING}$`, 'i');
const DETERMINER = /^(?:an?|the|this|that|my|our|its|each|every|any|current|same)$/i;
const RULE =
  /\b(?:fail\w*|errors?|return\w*|repl(?:y|ies)|respond\w*|gives?|gets?|refuse\w*|reject\w*|den(?:y|ies)|deadlocks?|when(?:ever)?|if|answers?|prints?|outputs?|blocks?|forbid\w*|read[- ]?only|not allowed)\b/i;
const THE_REST_WORKS =
  /^(?:let\s+)?(?:the rest|(?:all |the )?other\w*|everything else)\b.*\b(?:works?|normal(?:ly)?|as usual|succeeds?)\W*$/i;
const INVENT = String.raw`\b(?:invent|make up|generate|fill|populate|seed|add|create)\w*\b`;
const COUNT = String.raw`(?:\d+|one|two|three|four|five|six|seven|eight|nine|ten|twelve|fifteen|twenty|thirty|fifty|a dozen|a few|some)`;
const ROWS_ONCE = new RegExp(
  String.raw`(?:${INVENT}|\bwith\b).*(?:\b${COUNT}\s+[a-z]|\b(?:rows|records)\b)|\b(?:sample|fake|example|test)\s+(?:data|rows)\b|\b(?:with|has|having|holds?|holding|contain\w*)\b.*\b(?:tables?|keys?)\b|\bkey\s+\S+\s+(?:is|holds|set to|=)`,
  'i',
);
const FROM_SCHEMA =
  /\b(?:answer|respond|reply)\w*\s+(?:to\s+)?(?:\w+\s+){0,2}(?:queries|questions|requests)\b|\b(?:invent|make up|generate)\b/i;
export const ON_MISS =
  /\b(?:invent|make up|generate)\w*\b.*\b(?:missing|unknown|(?:does|do) ?n[o']t exist|not there)\b|\b(?:missing|unknown)\b.*\b(?:invented|made up)\b/i;

export interface DataHints {
  files: string[];
  /** What the sentence says of data that the model is to write, once. */
  wanted: string;
  inventsMisses: boolean;
  /** What is left for rules, or for the model at request time. */
  rest: string;
}

/** A name that is to be read counts whether or not it exists, so that a missing file is an error later on. */
function strikeFiles(clause: string, protocolWord: string, root: string, files: string[]): string {
  const isList = saysNothing(
    clause.replace(PATH, (word, quoted) => (quoted || /[./]\w|\/$/.test(word) ? '' : word)),
    protocolWord,
  );
  return clause.replace(PATH, (whole: string, quoted: string | undefined, bare: string, at: number) => {
    const name = quoted ?? bare;
    const isRead = READS.test(
      clause.slice(0, at).replace(/\b(?:(?:the|my|our)\s+)?(?:(?:folder|directory)\s+)?$/i, ''),
    );
    const after = clause.slice(at + whole.length);
    const isLast = /^\W*(?:and\W*)?$/.test(after);
    const isBeforeFolder = /^\s+(?:folder|directory)\b/i.test(after);
    const isCalledFolder = isBeforeFolder || /\b(?:folder|directory)\s+$/i.test(clause.slice(0, at));
    const isFile = DATA_FILE.test(name);
    if (!isFile && !name.includes('/') && !isRead && !isCalledFolder) return whole;
    const found = name.length < 256 && statSync(resolve(root, name), { throwIfNoEntry: false });
    const isPath = isFile || name.includes('/');
    const namesFolder = isCalledFolder && (isBeforeFolder || isLast) && !DETERMINER.test(name) && !RULE.test(clause);
    const counts = found
      ? (isRead || !RULE.test(clause) || FROM_SCHEMA.test(clause)) &&
        (isPath || isCalledFolder || (isLast && READS.test(clause.slice(0, at))))
      : (isPath && isList) || (isRead && (isFile || namesFolder));
    if (!counts) return whole;
    files.push(name);
    return '\0';
  });
}

/** Whether a sentence about a store says what particular requests get, and is more than a part to play. */
export function asksForRules(sentence: string): boolean {
  const plain = outsideQuotes(sentence).replace(/\banswer\w*/gi, '');
  return (
    RULE.test(plain) ||
    asksForFaults(plain) ||
    delayIn(plain) !== undefined ||
    isTimed(plain) ||
    /"|\b(?:scripts?|select|says?)\b|\b(?!SQL|AI|LLM)[A-Z]{3,}\b/.test(plain)
  );
}

/** `hasSchema` says that the server already has data. */
export function readDataHints(sentence: string, protocolWord: string, root: string, hasSchema = false): DataHints {
  const files: string[] = [];
  const clauses = clausesWithJoints(sentence).map((clause) => strikeFiles(clause, protocolWord, root, files));
  const [wanted, rest, neutral]: [string[], string[], string[]] = [[], [], []];
  let inventsMisses = false;
  // A clause with no cue of its own, such as the next name in a list, goes with the one before it.
  let current = neutral;
  for (const clause of clauses) {
    const plain = outsideQuotes(clause).replace(/[,;.:]?\s*(?:and|but|while)?\s*$/, '');
    if (THE_REST_WORKS.test(plain) || (current === neutral && saysNothing(clause, protocolWord))) continue;
    if (clause.includes('\0') && saysNothing(clause, protocolWord)) continue;
    if (ON_MISS.test(plain)) {
      inventsMisses = true;
      continue;
    }
    const fromSchema = (hasSchema || files.length > 0) && FROM_SCHEMA.test(plain) && !/\b(?:fail|error)|"/i.test(plain);
    if (fromSchema) current = wanted;
    else if (RULE.test(plain) || asksForFaults(plain) || delayIn(plain) !== undefined || isTimed(plain)) current = rest;
    else if (ROWS_ONCE.test(plain)) current = wanted;
    current.push(clause);
  }
  if (files.length + wanted.length === 0 && !inventsMisses && !clauses.some((clause) => THE_REST_WORKS.test(clause))) {
    return { files, wanted: '', inventsMisses, rest: sentence };
  }
  (wanted.length > 0 ? wanted : rest).unshift(...neutral);
  return { files: [...new Set(files)], wanted: joined(wanted), inventsMisses, rest: joined(rest) };
}

const NUMBER_WORDS: Record<string, number> = {
  ...Object.fromEntries(
    'one two three four five six seven eight nine ten'.split(' ').map((word, at) => [word, at + 1]),
  ),
  twelve: 12,
  'a dozen': 12,
  fifteen: 15,
  twenty: 20,
  thirty: 30,
  fifty: 50,
};

/** How many of these the sentence asks for, as in "ten new books". `noun` is a regular expression. */
export function countOf(sentence: string, noun: string): number | undefined {
  const written = new RegExp(String.raw`\b(${COUNT})\s+(?:(?!and\b)[a-z-]+\s+){0,2}?(?:${noun})\b`, 'i').exec(
    sentence,
  )?.[1];
  return written === undefined ? undefined : Number(written) || NUMBER_WORDS[written.toLowerCase()];
}
