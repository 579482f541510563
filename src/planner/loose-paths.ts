// A file or folder that exists and suits the store, in a clause that says no more than to serve it.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { StoreKind } from '../stores/store.ts';
import { clausesOf, joined, saysNothing } from './data-hints.ts';
import { outsideQuotes } from './mentions.ts';

const WORD = /(?<![^\s(,])[^\s"'`,;()]*[^\s"'`,;().:]/g;
/** Any other word might be "hide", so a clause that has one serves nothing. */
const AROUND_A_PATH =
  /\b(?:host(?:s|ing)?|web ?site|site|static|shar(?:e[sd]?|ing)|expos(?:es?|ing)|publish(?:es|ing)?|offer(?:s|ing)?|export(?:s|ing)?|put|online|available|root(?:ed)?|dir|authoritative|populated|zone|under|out|everything|all|is|are|records|entries|acts?|like|would|just)\b/gi;

/** A path from the root may as well be one of the store's, so only a relative one counts. */
function suits(name: string, clause: string, root: string, { holds, isIncidental }: StoreKind): boolean {
  const found = name.length < 256 && !name.startsWith('/') && statSync(resolve(root, name), { throwIfNoEntry: false });
  if (!found) return false;
  if (typeof holds === 'object') return holds.endings.some((ending) => name.toLowerCase().endsWith(ending));
  if (!found.isDirectory()) return !isIncidental && name.startsWith('./');
  return name.includes('/') || /\b(?:folder|directory)\b/i.test(clause);
}

export function takeLoosePaths(
  sentence: string,
  protocolWord: string,
  root: string,
  store: StoreKind,
): { files: string[]; rest: string } {
  const files: string[] = [];
  const others = clausesOf(sentence).filter((clause) => {
    const names = (outsideQuotes(clause).match(WORD) ?? []).filter((name) => suits(name, clause, root, store));
    const left = names.reduce((text, name) => text.replace(name, ' '), clause).replace(protocolWord, ' ');
    if (
      names.length === 0 ||
      !saysNothing(left.replace(AROUND_A_PATH, ' '), '') ||
      /\b(?:to|into)\s+\S*\//.test(clause)
    )
      return true;
    files.push(...names);
    return false;
  });
  if (files.length === 0) return { files, rest: sentence };
  return { files, rest: joined(others.filter((clause) => !saysNothing(clause, protocolWord))) };
}
