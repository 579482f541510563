import { leavesOf } from '../base/json.ts';
import { outsideQuotes, QUOTED } from './mentions.ts';

const PATH = /(?<![\w/:<])\/[\w.~%/-]*[\w]/g;
const IP_OR_HOST = /(?<![\w./-])(?:\d{1,3}(?:\.\d{1,3}){3}|(?:[a-z\d_][\w-]*\.)+[a-z]{2,})(?![\w-])/gi;

/** For comparing text whatever its case, spacing and escapes. */
function squeezed(text: string): string {
  return text.toLowerCase().replace(/\\[nrt]|[\s\\"']/g, '');
}

/** The exact things in a sentence: quoted text, paths, addresses and host names. */
function literalsIn(sentence: string): string[] {
  const quoted = [...sentence.matchAll(QUOTED)].map((found) => found[0].slice(1, -1));
  const plain = outsideQuotes(sentence);
  return [...new Set([...quoted, ...(plain.match(PATH) ?? []), ...(plain.match(IP_OR_HOST) ?? [])])].filter(squeezed);
}

/** The literals of `sentence` that `plan` has lost. */
export function lostLiterals(sentence: string, plan: unknown): string[] {
  const written = squeezed(JSON.stringify(plan));
  return literalsIn(sentence).filter((literal) => !written.includes(squeezed(literal)));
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

/** Throws what the model must mend, if `plan` strays from `sentence`. */
export function checkGrounding(
  sentence: string,
  plan: unknown,
  examples: Parameters<typeof copiedValues>[2],
  whole: boolean,
): void {
  const list = (values: string[]): string => values.map((value) => JSON.stringify(value)).join(', ');
  const copied = copiedValues(sentence, plan, examples);
  if (copied.length > 0) throw new Error(`${list(copied)} is from an example, and not from the request`);
  const lost = whole ? lostLiterals(sentence, plan) : [];
  if (lost.length > 0) throw new Error(`it leaves out ${list(lost)}`);
}
