// The files that a sentence names for a protocol with a format of its own, such as a spec, a schema or LDIF.
import { closeSync, openSync, readSync } from 'node:fs';
import { resolve } from 'node:path';
import { UsageError } from '../base/errors.ts';
import { isFile } from '../base/files.ts';
import type { Fields } from '../base/json.ts';
import { type Entry, PROTOCOLS } from '../protocols/registry.ts';
import { clausesWithJoints, joined, saysNothing } from './clauses.ts';
import type { Mention } from './mentions.ts';

const FILE = /["'“`]([^"'”`]+\.\w+)["'”`]|(?<![^\s(,])([^\s"'`,;()]+\.[a-z]\w*)(?=[.,;:)]*(?:\s|$))/gi;
const ABOUT_A_FILE =
  /\b(?:spec(?:ification)?s?|proto(?:buf)?|definitions?|described|defined|manifests?|zones?|hosts|objects|entries|records|messages|accounts|users|people|retained|topics|cluster|broker|provider|(?:rest\s+)?api|mock(?:s|ing)|implement\w*|according|holding|holds|that has)\b/gi;
const SOURCE_ENDINGS = ['.proto', '.yaml', '.yml', '.json', '.ldif', '.zone'];
const OPENING_BYTES = 16_384;

/** With a leading slash it may as well be a URL's path, so it must exist. */
function isNamed(name: string, endings: readonly string[], root: string): boolean {
  const fits = endings.some((ending) => name.toLowerCase().endsWith(ending)) && !name.includes('://');
  return fits && (!name.startsWith('/') || isFile(resolve(root, name)));
}

function isAside(clause: string, protocolWord: string): boolean {
  return saysNothing(clause.replace(protocolWord, '').replace(ABOUT_A_FILE, ' '), '');
}

/** Takes the files with these endings out of the clauses that say nothing else. With `first`, the first of any clause. */
export function takeFiles(
  sentence: string,
  protocolWord: string,
  { endings, root, first }: { endings: readonly string[]; root: string; first?: boolean },
): { files: string[]; rest: string } {
  const files: string[] = [];
  const clauses = clausesWithJoints(sentence).map((clause) => {
    const found: string[] = [];
    const struck = clause.replace(FILE, (whole, quoted?: string, bare?: string) => {
      const name = String(quoted ?? bare);
      const isTaken = isNamed(name, endings, root) && !(first && files.length + found.length > 0);
      return isTaken && found.push(name) ? '\0' : whole;
    });
    if (found.length === 0 || !(first || isAside(struck, protocolWord))) return clause;
    files.push(...found);
    return struck.replace(/\b(?:from|in|for|of|using|with)\s+\0/gi, '\0');
  });
  if (files.length === 0) return { files, rest: sentence };
  return {
    files,
    rest: clauses.every((clause) => isAside(clause, protocolWord))
      ? ''
      : joined(clauses.filter((clause) => !isAside(clause, protocolWord))),
  };
}

/** The startup parameter that a file of the sentence is for, and the sentence without it. */
export function takeSource(
  { reads, name }: Entry,
  sentence: string,
  protocolWord: string,
  root: string,
  isServer: boolean,
): { params: Fields; rest: string } {
  if (!reads) return { params: {}, rest: sentence };
  const {
    files: [file],
    rest,
  } = takeFiles(sentence, protocolWord, { endings: reads.endings, root, first: true });
  if (!file && isServer && reads.isNeeded)
    throw new UsageError(`Name the ${reads.endings[0]} file that the ${name} server is to follow.`);
  return { params: file ? { [reads.param]: fromRoot(file, root) } : {}, rest };
}

/** For a client whose sentence names the file that holds its address: that file, and the sentence without it. */
export function takeAddressFile(
  sentence: string,
  param: string,
  root: string,
): { params: Fields; rest: string } | undefined {
  const phrase = String.raw`\s+(?:(?:with|using|from|in|through)\s+)?(?:the\s+)?${param}(?:\s+file)?\s+(?:"([^"]+)"|(\S*[^\s,;.]))`;
  const [whole = '', quoted, bare] = new RegExp(phrase, 'i').exec(sentence) ?? [];
  const name = quoted ?? bare;
  return name ? { params: { [param]: fromRoot(name, root) }, rest: sentence.replace(whole, '') } : undefined;
}

/** A protocol takes a file from the working folder, which need not be the root. */
function fromRoot(name: string, root: string): string {
  return root === process.cwd() ? name : resolve(root, name);
}

function openingOf(path: string): string {
  const [file, bytes] = [openSync(path, 'r'), Buffer.alloc(OPENING_BYTES)];
  try {
    return bytes.toString('latin1', 0, readSync(file, bytes)).replaceAll('\0', '');
  } finally {
    closeSync(file);
  }
}

/** The protocol that a file of the sentence is written for, where the sentence names none, or only "an API". */
export function protocolOfFiles(sentence: string, named: Mention | undefined, root: string): Mention | undefined {
  if (named && !(named.weight < 2 && /api/i.test(named.text))) return named;
  for (const found of sentence.matchAll(FILE)) {
    const path = resolve(root, String(found[1] ?? found[2]));
    const name = String(found[1] ?? found[2]);
    const exists = path.length < 1024 && isFile(path);
    if (!exists && !named && isAside(sentence.replace(FILE, ''), '') && isNamed(name, SOURCE_ENDINGS, root))
      throw new UsageError(`There is no file ${name} in ${root}. Check its name, or pass --root.`);
    const opening = exists ? openingOf(path) : '';
    const entry = PROTOCOLS.find(({ fileMark }) => fileMark && new RegExp(fileMark, 'm').test(opening));
    if (entry) return { text: named?.text ?? '', index: found.index, entry, weight: 2 };
  }
  return named;
}
