// What a sentence says about a store of files or of mail. A path is the host's only where a clause says to serve it
// and says nothing else, since "/etc/passwd holds one line" is about a file of the store.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { StoreKind } from '../stores/store.ts';
import { clausesOf, type DataHints, joined, ON_MISS, saysNothing } from './data-hints.ts';
import { outsideQuotes } from './mentions.ts';

const SERVES = new RegExp(
  [
    String.raw`\b(?:serv(?:e|es|ing)|shar(?:e|es|ing)|export(?:s|ing)?|read(?:s|ing)?|load(?:s|ing)?|seed(?:s|ing)?|from|with(?=\s+(?:the\s+)?files\s+(?:in|from|of|under)\s)|(?<=\bseeder\s+)(?:for|of))\s+`,
    String.raw`(?:(?:the\s+)?(?:static\s+)?(?:files|site|mail|messages|contents?)\s+(?:in|from|of|under)\s+)?`,
    String.raw`(?:(?<here>(?:this|the\s+(?:current|working))\s+(?:folder|directory))|(?:the\s+)?(?<before>(?:folder|directory)\s+)?`,
    String.raw`(?:["'\x60](?<quoted>[^"'\x60]+)["'\x60]|(?<bare>[^\s,;]*[^\s,;.:]|\.(?=\s|$)))(?<after>\s+(?:folder|directory))?)`,
  ].join(''),
  'i',
);
const ASIDE = /\b(?:as\s+)?(?:an?\s+)?(?:static(?:ally)?|(?:web ?)?site|over)\b/gi;

function servedPath(said: string, word: string, root: string, { isIncidental, holds }: StoreKind): string | undefined {
  const hasFormat = typeof holds === 'object';
  const clause = hasFormat ? said.replace(/\b(?:(?:zone|hosts)\s+)?file\s+(?=\S*\w)/i, '') : said;
  const found = SERVES.exec(clause);
  if (!found?.groups || !saysNothing(clause.replace(found[0], ' ').replace(ASIDE, ' '), word)) return undefined;
  const { here, before, after, quoted, bare } = found.groups;
  const name = here ? '.' : String(quoted ?? bare);
  const isCalledFolder = Boolean(before ?? after);
  const held = name.length < 256 && statSync(resolve(root, name), { throwIfNoEntry: false });
  // To a web server, /about is a page, and a file is something for its scripts to read.
  if (isIncidental && !hasFormat && !isCalledFolder)
    return (held ? held.isDirectory() && !name.startsWith('/') : /^\.\/[^.]+$/.test(name)) ? name : undefined;
  return held || isCalledFolder || /^\.{1,2}\//.test(name) || /^(?:read|load)\w*\s+\S+\.\w+$/i.test(found[0])
    ? name
    : undefined;
}

/** `hasFiles` says that data files were already taken out of the sentence. */
export function readFolderHints(
  sentence: string,
  protocolWord: string,
  root: string,
  store: StoreKind,
  hasFiles = false,
): DataHints {
  const files: string[] = [];
  const others = clausesOf(sentence).filter((clause) => {
    const path = servedPath(clause, protocolWord, root, store);
    if (path !== undefined) files.push(path);
    return path === undefined;
  });
  const inventsMisses = (hasFiles || files.length > 0) && others.some((clause) => ON_MISS.test(outsideQuotes(clause)));
  if (files.length === 0 && !inventsMisses) return { files, wanted: '', inventsMisses, rest: sentence };
  const rest = others.filter(
    (clause) => !saysNothing(clause, protocolWord) && !(inventsMisses && ON_MISS.test(clause)),
  );
  return { files, wanted: '', inventsMisses, rest: joined(rest) };
}
