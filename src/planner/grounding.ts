import { isFields, leavesOf } from '../base/json.ts';
import type { Action } from '../kit/vocabulary.ts';
import { outsideQuotes, QUOTED } from './mentions.ts';

const PATH = /(?<![\w/:<])\/[\w.~%/-]*[\w]/g;
const IP_OR_HOST = /(?<![\w./-])(?:\d{1,3}(?:\.\d{1,3}){3}|(?:[a-z\d_][\w-]*\.)+[a-z]{2,})(?![\w-])/gi;
const ERROR_NAME = /(?<=\b(?:with|gets?|answers?|returns?|status|error) )(?:NXDOMAIN|[A-Z]+_[A-Z_]+)\b/g;
const IPV6 = /(?<![\w:])(?:[\da-f]{1,4}:)+(?::[\da-f]{1,4})+(?![\w:])/gi;
export const OID = /(?<![\w.])\d+(?:\.\d+){4,}/g;
// Such as a status code. Shorter numbers are often counts or times, which a plan rightly restates.
export const CODE = /(?<![\w./:=-])\d{3}(?![\w/:-]|\.\w|\s*(?:ms|milli|words|char|bytes))/g;

/** For comparing text whatever its case, spacing and escapes. */
function squeezed(text: string): string {
  return text.toLowerCase().replace(/\\[nrt]|[\s\\"'_]/g, '');
}

export function pathsIn(sentence: string): string[] {
  return outsideQuotes(sentence).match(PATH) ?? [];
}

export function quotedIn(sentence: string): string[] {
  return [...sentence.matchAll(QUOTED)].map((found) => found[0].slice(1, -1));
}

/** The exact things in a sentence: quoted text, paths, addresses and host names. */
function literalsIn(sentence: string): string[] {
  const plain = outsideQuotes(sentence);
  return [
    ...new Set([
      ...quotedIn(sentence),
      ...pathsIn(sentence),
      ...(plain.match(IPV6) ?? []),
      ...(plain.match(IP_OR_HOST) ?? []),
      ...(plain.match(OID) ?? []),
      ...(plain.match(ERROR_NAME) ?? []),
    ]),
  ].filter(squeezed);
}

/** The literals of `sentence` that `plan` has lost. */
export function lostLiterals(sentence: string, plan: unknown): string[] {
  const written = squeezed(JSON.stringify(plan));
  // A placeholder gives way to what it stands for, so only the text around it must be there.
  const parts = literalsIn(sentence)
    .flatMap((literal) => literal.split(/\{\{?\w+\}?\}|<\w+>/))
    .filter(squeezed);
  const literals = [...parts, ...(outsideQuotes(sentence).match(CODE) ?? [])];
  // The path /menu does not stand for the answer "Menu".
  const texts = pathsIn(sentence).reduce((text, path) => text.replaceAll(`:${squeezed(path)}`, ':'), written);
  return [...new Set(literals)].filter(
    (literal) => !(literal.startsWith('/') ? written : texts).includes(squeezed(literal)),
  );
}

/** What `plan` has copied from the prompt's examples: their sentences' own values, which `sentence` does not have. */
export function copiedValues(
  sentence: string,
  plan: unknown,
  examples: readonly { sentence: string; plan: unknown }[],
): string[] {
  const placeholders = examples.flatMap((example) => {
    const values = leavesOf(example.plan).map(squeezed);
    return literalsIn(example.sentence).filter((literal) => values.includes(squeezed(literal)));
  });
  const written = leavesOf(plan).map(squeezed);
  return [...new Set(placeholders)].filter(
    (value) => written.includes(squeezed(value)) && !squeezed(sentence).includes(squeezed(value)),
  );
}

/** `action` with `mend`'s value for each field that holds something of the examples. Undefined takes the field out. */
export function withoutCopies(
  action: Action,
  sentence: string,
  examples: Parameters<typeof copiedValues>[2],
  mend: (field: string, value: unknown) => unknown,
): Action {
  const phrases = examples
    .flatMap((example) => quotedIn(example.sentence))
    .filter((phrase) => phrase.includes(' ') && !isMentioned(sentence, phrase));
  const isCopied = (value: unknown): boolean =>
    typeof value === 'string'
      ? phrases.some((phrase) => isMentioned(value, phrase))
      : copiedValues(sentence, value, examples).length > 0;
  const fields = Object.entries(action).map(([name, value]) => [name, isCopied(value) ? mend(name, value) : value]);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}

export function listed(values: readonly string[]): string {
  return values.map((value) => JSON.stringify(value)).join(', ');
}

/** Throws what the model must mend, if `plan` has values from the examples. */
export function checkNotCopied(sentence: string, plan: unknown, examples: Parameters<typeof copiedValues>[2]): void {
  const copied = copiedValues(sentence, plan, examples);
  if (copied.length > 0) throw new Error(`${listed(copied)} is from an example, and not from the request`);
}

export function isMentioned(sentence: string, value: string): boolean {
  return squeezed(sentence).includes(squeezed(value));
}

export function clausesOf(sentence: string): string[] {
  const plain = outsideQuotes(sentence).replace(/\{.*?\}+|\[.*?\]+/gs, (json) => '_'.repeat(json.length));
  const clauses: string[] = [];
  let start = 0;
  for (const joint of `${plain}\n`.matchAll(/[,;.]\s+(?:and\s+)?|\s+(?:and|while|whereas)\s+|\n/g)) {
    clauses.push(sentence.slice(start, joint.index));
    start = joint.index + joint[0].length;
  }
  return clauses;
}

/** No plan needs more rules than this, and a small model would fill the room with the examples' own. */
export function mostCasesIn(sentence: string): number {
  const casesIn = (clause: string): number => {
    const plain = outsideQuotes(clause);
    const turns =
      plain.match(/\b(?:or|but|then|otherwise|else|except|unless|only|while|after|before|if|when)\b/gi) ?? [];
    const isSeveral = /\b(?:crud|restful|endpoints|routes|commands|methods)\b|\bREST\b/i.test(
      plain.replace(/\bthe rest\b|\b(?:other|unknown) \w+/gi, ''),
    );
    return Math.max(isSeveral ? 8 : 1, literalsIn(clause).length - 1, plain.match(PATH)?.length ?? 0) + turns.length;
  };
  return clausesOf(sentence).reduce((sum, clause) => sum + casesIn(clause), 0);
}

/** The sentence has what a condition asks for. A command in capitals, such as GET, may be understood. */
export function isSaid(sentence: string, condition: unknown): boolean {
  // Code has read the test of an input from the sentence.
  const named = isFields(condition)
    ? Object.entries(condition).flatMap(([name, value]) => (/\.|^input$/.test(name) ? [] : [value]))
    : condition;
  return leavesOf(named)
    .flatMap((value) => value.split(/\*\.?|\/\*/))
    .every((part) => isMentioned(sentence, part.replace(/(?<=[a-z])\.0$/, '')) || /^[A-Z]+$/.test(part));
}

/** The clauses of `sentence` that hold any of `literals`. */
export function clausesWith(sentence: string, literals: readonly string[]): string[] {
  return clausesOf(sentence).filter((clause) => literals.some((literal) => clause.includes(literal)));
}
