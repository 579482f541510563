// What a sentence says about a store of files or of mail. A path is the host's only where a clause says to serve it
// or says where it is, since "/etc/passwd holds one line" is about a file of the store.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { StoreKind } from '../stores/store.ts';
import { anyOf, clausesWithJoints, joined, saysNothing } from './clauses.ts';
import { playsAPart } from './cues.ts';
import { type DataHints, ON_MISS } from './data-hints.ts';
import { outsideQuotes } from './mentions.ts';
import { withoutRemarks } from './remarks.ts';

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
const WORD = /(?<![^\s(,])[^\s"'`,;()]*[^\s"'`,;().:?!]/g;
const AROUND_A_PATH = new RegExp(
  anyOf(`
    host(?:s|ing)? (?:web\\s?)?site static shar(?:e[sd]?|ing) expos(?:es?|ing) publish(?:es|ing)? offer(?:s|ing)?
    export(?:s|ing)? put online available (?:doc)?root(?:ed)? dir authoritative populated zone under out everything
    all is are records entries acts? like would just but`),
  'gi',
);
/** What stands before a path that is to be served, in a clause that says more. */
const LEADS_TO_A_PATH = new RegExp(
  String.raw`${anyOf(String.raw`
    in under inside from for of is at with called folder directory serv\w+ host\w* shar\w+ expos\w+ publish\w* put
    make browse mount into preview load\w* us(?:e|ing) got have`)}:?\s+(?:(?:the|my|our)\s+)?$`,
  'i',
);
const HANDS_OUT = new RegExp(
  anyOf(String.raw`
    serv(?:e|es|ed|ing) server_for host\w* shar\w+ expos\w+ publish\w* offer\w* mount\w* download\w* brows\w+ see access\w*
    available back(?:ed)? root pull fetch preview boots? export(?:s|ing)?`),
  'i',
);
const LOADS = /\b(?:read|load|seed)(?:s|ing)?\b/i;
/** As in "serve it" and "make them available". */
const HANDS_IT_OUT = new RegExp(
  String.raw`(?:${HANDS_OUT.source}|\blook at)\s+(?:(?:all|of|from|to)\s+){0,2}${anyOf('it them there (?:that|this)_(?:folder|directory) (?:those|these)_files')}|${anyOf('it them they')}\s+(?:${anyOf('should must can be is are to')}\s+){0,2}${anyOf('available accessible downloadable served shared online on_the_web')}`,
  'i',
);
/** Where a clause turns to another matter. */
const TURN = /\b(?:so|because|since|as(?=\s+(?:i|we|my|our)\b)|whereas|although|though)\b/i;
/** Where the operator is says nothing of what to serve. */
const WHEREABOUTS = new RegExp(
  String.raw`\b(?:i|we)(?:['’](?:m|re)|\s+(?:am|are))?\s+(?:(?:just|currently|now|still)\s+)?(?:${anyOf('work(?:ing)? run(?:ning)? start(?:ed|ing)? launch(?:ed|ing)? sit(?:ting)? coding developing')}\s+(?:(?:this|it|you|netget)\s+)?)?${anyOf('in inside from under at')}`,
  'i',
);
const CONTENT = new RegExp(
  anyOf('files images pictures photos (?:web)?site pages contents? documents docs build output firmware mail messages'),
  'i',
);
/** Anywhere in a sentence, these put in doubt that its folder is for all to read. */
const WITHHOLDS = new RegExp(
  anyOf(String.raw`
    hid(?:e|es|den|ing) secrets? private confidential sensitive never not(?!_(?:ready|have|need))
    \w+n['’]t(?!_(?:ready|have|need|mind)) cannot nothing(?!_fancy) none nobody no\s?one except exclud\w+ ignor\w+ avoid\w* apart aside besides other_than but_the instead clear alone untouched stay\w* leav\w+ keep\w*_out
    skip\w* off[\s-]limits away out_of protect\w* forbid\w* block\w* den(?:y|ies|ied) refus\w+ reject\w* without
    40[134] no(?!_(?:user|pass|cred|log-?in|auth|rush|hurry)\w*) neither nor stop\w* ceas\w+ quit unshar\w+ disabl\w+
    remov\w+ omit\w* withh[eo]ld\w* minus barring excepting save_for rather_than outside beyond else(?:where)? empty
    blank different another used_to (?:all|\w+thing|files?|folders?)_but`),
  'i',
);
/** In a path's clause, these give it some other use. */
const OTHER_USE = new RegExp(
  `${anyOf(String.raw`
    logs? logging sav\w+ writ\w+ stor(?:e|es|ing) upload\w* cert\w* keys? config\w* cache templates? return\w*
    repl(?:y|ies) respond\w* says? prints? when\w* if unless only(?<!-only) like(?!_to) lists? names?`)}|(?<!\\S)/\\w`,
  'i',
);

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

/** A path from the root may as well be one of the store's, so only a relative one counts. */
function suits({ 0: name, index, input }: RegExpExecArray, root: string, { holds, isIncidental }: StoreKind): boolean {
  const found = name.length < 256 && !name.startsWith('/') && statSync(resolve(root, name), { throwIfNoEntry: false });
  if (!found) return false;
  if (typeof holds === 'object') return holds.endings.some((ending) => name.toLowerCase().endsWith(ending));
  if (!found.isDirectory()) return !isIncidental && name.startsWith('./');
  const isCalledFolder =
    /\b(?:folder|directory|dir)(?:\s+(?:is|called|named))?:?\s+$/i.test(input.slice(0, index)) ||
    /^\s+(?:folder|directory)\b/i.test(input.slice(index + name.length));
  return name.includes('/') || isCalledFolder;
}

/**
 * The paths that a clause serves, and what else it says. With `isLoose` it may say more than to serve them, so long as it
 * gives them no other use.
 */
function readClause(
  clause: string,
  word: string,
  root: string,
  store: StoreKind,
  isLoose: boolean,
): [string[], string] {
  const served = servedPath(clause, word, root, store);
  if (served !== undefined) return [[served], ''];
  const plain = outsideQuotes(clause);
  const paths = [...plain.matchAll(WORD)].filter((found) => suits(found, root, store));
  const hasFormat = typeof store.holds === 'object';
  const [first] = paths;
  const isDestination = /\b(?:to|(?<!\b(?:built|exported)\b.*)into)\s+\S*\//.test(plain);
  if (!first || (isDestination && !hasFormat)) return [[], clause];
  const names = paths.map(([name]) => name);
  const left = paths.reduceRight(
    (text, { 0: name, index }) => `${text.slice(0, index)}\0${text.slice(index + name.length)}`,
    clause,
  );
  if (saysNothing(left.replace(word, ' ').replace(AROUND_A_PATH, ' '), '')) return [names, ''];
  const isLed = hasFormat || LEADS_TO_A_PATH.test(plain.slice(0, first.index));
  if (!isLoose || !isLed || OTHER_USE.test(left) || /["“`]/.test(left)) return [[], clause];
  return [
    names,
    left.replace(
      /\b(?:(?:in|under|from|for|of)\s+)?(?:(?:the|my|our)\s+)?(?:(?:folder|directory)\s+)?\0(?:\s+(?:folder|directory)\b)?/gi,
      '\0',
    ),
  ];
}

type Reading = ReturnType<typeof readClause>;

/** The words of a clause that are about `path`, and those that follow once it has turned to another matter. */
function around(clause: string, path: string): { own: string; later: string[] } {
  const parts = outsideQuotes(clause.replace(path, '\0')).split(TURN);
  const at = Math.max(
    0,
    parts.findIndex((part) => part.includes('\0')),
  );
  return { own: parts[at] ?? '', later: parts.slice(at + 1) };
}

/** After "but", a path is an exception, unless a verb comes first as in "but serve ./pub". */
function isExcepted(own: string, previous = ''): boolean {
  const [first = ''] = own.replace(/^(?:(?:please|only|just|also)\s+)+/i, '').split(/\s/, 1);
  return /\bbut\s+$/i.test(previous) && !HANDS_OUT.test(first) && !LOADS.test(first);
}

/** A path with no verb of its own takes its sense from the others, as in "share everything but ./a and ./b". */
function withoutDoubtful(readings: readonly Reading[], clauses: readonly string[], word: string): Reading[] {
  const isWithheld = WITHHOLDS.test(outsideQuotes(clauses.join('')));
  let goesOn = false;
  return readings.map((reading, at) => {
    const [[path]] = reading;
    const clause = clauses[at] ?? '';
    const isOffered = (own: string): boolean => {
      if (WHEREABOUTS.test(own) || isExcepted(own, clauses[at - 1])) return false;
      return HANDS_OUT.test(own) || LOADS.test(own) || goesOn || !isWithheld || (word !== '' && own.includes(word));
    };
    goesOn = path !== undefined && isOffered(around(clause, path).own);
    return goesOn ? reading : [[], clause];
  });
}

/** Whether the one path that `readings` hold is handed out, by its own clause or by one that points back to it. */
function isHandedOut(readings: readonly Reading[], clauses: readonly string[], word: string): boolean {
  const at = readings.findIndex(([paths]) => paths.length > 0);
  const { own, later } = around(clauses[at] ?? '', readings[at]?.[0][0] ?? '');
  // A pronoun points to the path only until something else is spoken of.
  const next = [...later, ...clauses.slice(at + 1).map(outsideQuotes)].find(
    (clause) => HANDS_IT_OUT.test(clause) || !saysNothing(clause, word),
  );
  const pointer = HANDS_IT_OUT.exec(next ?? '');
  if (pointer && !/\ban?\s/i.test(pointer.input.slice(0, pointer.index).replace(/\ban?\s+(?:\S+\s+)?server\b/i, '')))
    return true;
  if (WHEREABOUTS.test(own) || isExcepted(own, clauses[at - 1])) return false;
  if (HANDS_OUT.test(own)) return true;
  // With no word for it, the path must be what the server is for or where its content is, and nothing else be asked.
  const rest = joined(readings.map(([, left]) => left));
  return (
    (CONTENT.test(own) || (word !== '' && own.includes(word))) &&
    !withoutRemarks(rest, { protocol: { text: word }, hasData: true }).request
  );
}

/** `hasFiles` says that data files were already taken out of the sentence. */
export function readFolderHints(
  sentence: string,
  protocolWord: string,
  root: string,
  store: StoreKind,
  hasFiles = false,
): DataHints {
  const said = clausesWithJoints(sentence);
  const read = (isLoose: boolean): Reading[] =>
    said.map((clause) => readClause(clause, protocolWord, root, store, isLoose));
  const strict = withoutDoubtful(read(false), said, protocolWord);
  const mayBeLoose =
    !hasFiles &&
    strict.every(([paths]) => paths.length === 0) &&
    !WITHHOLDS.test(outsideQuotes(sentence)) &&
    !playsAPart(sentence);
  const loose = mayBeLoose ? read(true) : [];
  // Of several paths in a sentence that says more, one may be for something else.
  const [path, ...more] = loose.flatMap(([paths]) => paths);
  // Words that code does not know might keep the path out, unless it is plainly what is to be served.
  const isMeant =
    path !== undefined &&
    more.length === 0 &&
    (typeof store.holds === 'object' || isHandedOut(loose, said, protocolWord));
  const clauses = isMeant ? loose : strict;
  const files = clauses.flatMap(([paths]) => paths);
  const others = clauses.map(([, left]) => left);
  const inventsMisses = (hasFiles || files.length > 0) && others.some((clause) => ON_MISS.test(outsideQuotes(clause)));
  if (files.length === 0 && !inventsMisses) return { files, wanted: '', inventsMisses, rest: sentence };
  const rest = others.filter(
    (clause) => !saysNothing(clause, protocolWord) && !(inventsMisses && ON_MISS.test(clause)),
  );
  return { files, wanted: '', inventsMisses, rest: joined(rest) };
}
