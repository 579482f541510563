// A file or folder that exists and suits the store, in a clause whose wording code does not know.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Log } from '../base/log.ts';
import type { StoreKind } from '../stores/store.ts';
import { asksToInvent } from './cues.ts';
import { asksForRules, clausesOf, joined, saysNothing } from './data-hints.ts';
import { outsideQuotes } from './mentions.ts';

const WORD = /(?<![^\s(,])[^\s"'`,;()]*[^\s"'`,;().:]/g;
const AROUND_A_PATH =
  /\b(?:host\w*|web ?site|site|static|share[sd]?|expos\w+|publish\w*|root|authoritative|populated|zone|under|out|everything|whats|is|are|records|entries)\b/gi;

/** A path from the root may as well be one of the store's, so only a relative one counts. */
function suits(name: string, clause: string, root: string, { holds, isIncidental }: StoreKind): boolean {
  const found = name.length < 256 && !name.startsWith('/') && statSync(resolve(root, name), { throwIfNoEntry: false });
  if (!found) return false;
  if (typeof holds === 'object') return holds.endings.some((ending) => name.toLowerCase().endsWith(ending));
  if (!found.isDirectory()) return !isIncidental && name.startsWith('./');
  return name.includes('/') || /\b(?:folder|directory)\b/i.test(clause);
}

/** The operator is told of the words that were passed over. */
export function takeLoosePaths(
  sentence: string,
  protocolWord: string,
  root: string,
  store: StoreKind,
  log: Log,
): { files: string[]; rest: string } {
  const files: string[] = [];
  const others = clausesOf(sentence).filter((clause) => {
    const names = (outsideQuotes(clause).match(WORD) ?? []).filter((name) => suits(name, clause, root, store));
    const left = names.reduce((text, name) => text.replace(name, ' '), clause).replace(protocolWord, ' ');
    if (names.length === 0 || asksForRules(left) || asksToInvent(left) || /\b(?:not|never|except)\b|\/\w/.test(left))
      return true;
    if (!saysNothing(left.replace(AROUND_A_PATH, ' '), ''))
      log.warn(`Of "${joined([clause])}", only this was understood: serve ${names.join(' and ')}.`);
    files.push(...names);
    return false;
  });
  if (files.length === 0) return { files, rest: sentence };
  return { files, rest: joined(others.filter((clause) => !saysNothing(clause, protocolWord))) };
}
