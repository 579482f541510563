// The names and passwords that a sentence spells out, and which goes with which.
import { anyOf, isFiller, saysNothing } from './clauses.ts';

export interface SpelledLogin {
  /** Absent where a password stands alone. */
  name?: string;
  /** Null for any password. */
  password: string | null;
  start: number;
  end: number;
}

/** A stretch of a sentence that gives a name, a password or both. */
type Finding = Partial<SpelledLogin> & Pick<SpelledLogin, 'start' | 'end'>;

/** Words for who may log in, which say nothing else. */
export const LOGIN_WORDS = new RegExp(
  anyOf(String.raw`
    where only just gets?_in enter log(?:s|ged|ging)?\s?(?:in|on) logins? lets? in signs? auth\w* pass\w* pwd?
    secrets? credentials users? usernames? names? accounts? clients? id protect\w* secured? lock(?:ed|s)? guarded
    restricted limited behind requir\w+ needs? needed must should can may will allow\w* accept\w* admit\w* valid
    correct right is are has have whose who his her their they he she i we you one two three single both following
    exactly nobody no\s?one nothing else others? every(?:one|body|thing)? any(?:one|body|thing)? all wrong rejects?
    rejected refuses? refused denied or token able way access works? insists? prompt checks? asks? uses called named there before do
    give supply provide present connects? people`),
  'gi',
);

const NO_NAME = anyOf(String.raw`
    with without and or is are be the an?(?=_(?!with|and|pass)) i you we they he she it its his her their my our
    any\w* every\w* nobody no users?(?!_(?:with|and)_pass) clients? people must should will to who whose that which
    where can may names? access only as for in on of by has have needs? requires? uses? using called named accounts?
    logins? passwords? pass pwd? secret id one other else both logs? signs? connects? then also but if when`);
const NAME = String.raw`(?<![\w.@/-])["'\x60“]?(?<name>(?!${NO_NAME}(?![.@-]\w))\w(?:[\w.@-]*\w)?)["'\x60”]?(?![\w@/-]|\.\w)`;
const NAME_WORD = String.raw`(?:user(?:\s?name)?|login(?:\s+name)?|account|client(?:[ _]id)?|role|(?<=\b(?:the|with)\s)name)`;
const PASSWORD_WORD = String.raw`(?<![\w/.-])(?:password|passwd|passphrase|pass|pwd?|(?:client[ _])?secret)`;
const IS = String.raw`(?:\s*[:=]\s*|\s+(?:${anyOf('is:? being (?:should|must|will|shall)_be (?:set_)?to of')}:?\s+)?)`;
const ENTERS = anyOf(String.raw`
    (?:log|sign)(?:s|ging|ing)?[\s-]?(?:in|on) authenticat\w+ connect(?:s|ing)? gets?_in enters?`);
const NO_SECRET = anyOf(String.raw`
    for and of is are or to as the an? in on with that which it but only columns? fields? hash\w* auth\w* login
    prompts? protect\w* required needed set should must will can wrong correct right incorrect invalid valid missing
    empty blank works? fails? accepted rejected refused checks? resets? expired else too please through`);
/** Part of one word. A word of more than 256 characters is no password that code reads. */
const RUN = String.raw`\S{0,255}`;
const BARE = String.raw`[^\s"'\x60“]{0,255}[^\s"'\x60“,;.:)]`;
const TURNS = anyOf('and but or where which that serving sharing with who only on for so then to before please');
const QUOTED_SECRET = String.raw`["'\x60“](?<quoted>[^"'\x60”]+)["'\x60”]`;
/** A plain word counts only where its clause ends or turns, since in "the password never expires" it is none. */
const SECRET = String.raw`(?:${QUOTED_SECRET}|(?!${NO_SECRET}(?!${RUN}\d))(?<bare>${BARE})(?:(?=[,;.:)]*$|[,;.:)]+\s|\s+${TURNS})|(?=\s)(?<=[a-z]${RUN}\d${RUN})))`;
/** Where no word such as "password" leads it, only quotes or a digit among letters mark one. */
const MARKED_SECRET = String.raw`(?=["'\x60“]|[a-z]${RUN}\d)${SECRET}`;
const PAIR = String.raw`(?<![\w./:@-])(?!read/|user(?:name)?/pass(?:word)?\s|and/)(?<name>[a-z][\w.@-]*)(?:[/:](?!/)|\s/\s(?!${PASSWORD_WORD}:?\s))(?<bare>[^\s,;]*[^\s,;.)])`;
const AFTER_PAIR = String.raw`\w[/:]${RUN}[^\s,](?:,|,?\s+(?:and|or))\s+`;

const forms = (...sources: string[]): RegExp[] => sources.map((source) => new RegExp(source, 'gi'));

/** Forms that give a name with its password. */
const WHOLE = forms(
  String.raw`\b(?:log(?:s|ging)? ?in|logins?|signs? in|lets? in|credentials|creds|accounts?|users?|auth(?:enticat\w+)?,?|user(?:name)?(?: and |/)password|(?<=server\s)for(?=\s+\w+:[a-z]\S*$))(?:\s+(?:only|is|are|as|with|using|should|must|be))*:?\s+${PAIR}`,
  String.raw`${PAIR}(?=\s+(?:as|for|is)\s+(?:(?:the|its|only|valid)\s+)*(?:credentials|login|account)\b|\s+to\s+(?:log|sign) ?in\b)`,
  String.raw`\b(?<=^\s*[\w-]+(?:\s+server)?(?:\s+on)?(?:\s+port)?(?:\s+\d+)?,?\s+)(?!user:)(?=\w+:[a-z]\S*$)${PAIR}`,
  String.raw`${PASSWORD_WORD}\s+(?:for|of)\s+(?:(?:the\s+)?${NAME_WORD}\s+)?${NAME}${IS}${SECRET}`,
  String.raw`${NAME}['’]s\s+${PASSWORD_WORD}${IS}${SECRET}`,
  String.raw`${NAME}['’]s(?<=['’]s\s+password\b.{0,200})\s+is\s+${SECRET}`,
  String.raw`\b(?:credentials|user(?:name)?(?: and |/)password(?:\s+auth\w*)?)(?:\s+for(?:\s+[\w()]+){1,6})?(?:\s+(?:are|is|(?:should|must|will) be)|[:,])\s+${NAME}\s+and\s+${MARKED_SECRET}`,
);
/** The next in a list of pairs. */
const NEXT_PAIR = new RegExp(String.raw`\b(?<=${AFTER_PAIR})${PAIR}`, 'gi');
const PASSWORDS = forms(
  String.raw`(?<any>\b(?:any|no|without(?:\s+an?)?)\s+password\b(?![\s-]+(?:login|auth)))`,
  String.raw`(?<![^\s(])${MARKED_SECRET}\s+(?:as|for)\s+(?:(?:the|its|his|her|their|a)\s+)?password\b`,
  String.raw`(?:(?<![\w/.-])(?:password|passphrase|requirepass)|\bidentified\s+by)${IS}${SECRET}`,
  String.raw`\b(?:requir\w+|needs?)\s+auth(?:entication)?\s+(?:with|using)\s+(?!user)${SECRET}`,
  String.raw`\b(?=with|using)(?<=${ENTERS}\s+(?:as\s+\S+\s+|(?<!connect\w*\s+)))(?:with|using)\s+${MARKED_SECRET}(?!\s+(?:as|keys?|cert\w*)\b|,?\s+(?:and\s+)?${PASSWORD_WORD})`,
);
/** These have other meanings, so they count only beside a name. */
const SHORT_PASSWORDS = forms(`${PASSWORD_WORD}${IS}${SECRET}`);
const NAMES = forms(
  // With whoever does the logging in, as in "the printer logs in as scanner".
  String.raw`(?:\b(?:the|my|our|its)\s+(?:[\w-]+\s+){1,2}?)?${ENTERS}\s+(?:to\s+(?:(?:the\s+)?\w+\s+(?:server\s+)?)?)?(?:as|with(?=\s+(?:the\s+)?${NAME_WORD}\b))\s+(?:(?:the\s+)?${NAME_WORD}\s+)?${NAME}`,
  String.raw`\b${NAME_WORD}(?:\s+(?:is\s+)?(?:called|named)\s+|${IS})${NAME}(?<!\s(?:can|may)|\bauth\w*)`,
  String.raw`${NAME}\s+(?:as\s+(?:the\s+)?user(?:name)?|user|account)\b`,
  String.raw`\b(?:as|i['’]m|i am)\s+${NAME}(?=,?\s+(?:\(|(?:with|and|using)\s+)?(?:(?:the|my)\s+)?${PASSWORD_WORD})`,
  String.raw`\b(?:let|allow)s?\s+(?:only\s+)?${NAME}\s+(?:in|through|to\s+${ENTERS})\b`,
  String.raw`(?=\S)(?<!\b(?:the|my|our|an?|each|every)\s+)${NAME}\s+(?:(?:can|may|should be able to|is allowed to)\s+)?(?!connect)${ENTERS}`,
  String.raw`${NAME}(?=,?\s+whose\s+${PASSWORD_WORD})(?<=(?:\b(?:for|only|is)|,)\s+\S+)`,
  String.raw`${ENTERS}:\s+${NAME}`,
  // With no word for it, a name is known by its place: first in a clause or a list, and straight before its password.
  String.raw`(?=\S)(?<=(?:[,;:.]|${anyOf(String.raw`
    and is only accept\w* allow\w* admit\w* (?:restricted|limited)_to only_for
    for(?=_\w+_with_pass.*_and_\w+_with_pass)`)})\s+)${NAME}(?<!\w\w(?:ed|ly|ing)|-only|\bauth\w*)(?=\s+(?:\(|(?:with|has)\s+)(?:(?:the|any)\s+)?${PASSWORD_WORD})`,
);

/** `plain` is the sentence with what cannot start a login blanked, such as quoted text. */
function findingsIn(sentence: string, plain: string, protocolWord: string): (Finding & { needsName?: boolean })[] {
  const found: (Finding & { needsName?: boolean })[] = [];
  const add = (patterns: RegExp[], more?: { needsName: boolean }, fits = (_start: number) => true): void => {
    for (const { 0: whole, index: start, groups = {} } of patterns.flatMap((one) => [...sentence.matchAll(one)])) {
      const { name, quoted, bare, any } = groups;
      const isAsked = bare !== undefined && endsQuestion(sentence, start + whole.length);
      const end = start + whole.length - Number(isAsked);
      const password = any ? null : (quoted ?? (isAsked ? bare.slice(0, -1) : bare));
      const isFree = found.every((other) => other.end <= start || other.start >= end);
      const isSaid = plain[start] === whole[0] || (plain[start] === '"' && /['`“]/.test(whole.charAt(0)));
      const isOwnWord =
        password === undefined &&
        (name === protocolWord || (whole.startsWith(String(name)) && isFiller(String(name).toLowerCase())));
      if (isFree && isSaid && !isOwnWord && fits(start)) found.push({ name, password, start, end, ...more });
    }
  };
  add(WHOLE);
  add([NEXT_PAIR], undefined, (start) =>
    found.some(({ end }) => /^,?\s+(?:(?:and|or)\s+)?$/.test(sentence.slice(end, start))),
  );
  add(PASSWORDS);
  add(SHORT_PASSWORDS, { needsName: true });
  add(NAMES);
  return found.sort((a, b) => a.start - b.start);
}

/** The question mark of "Could you ... with password x?" is no part of the password. */
function endsQuestion(sentence: string, end: number): boolean {
  return /\b(?:can|could|would|will|may)\s+(?:you|i|we)\b[^?]*\?$|\b(?:what|how|is it)\b[^?]*\?$/i.test(
    sentence.slice(0, end),
  );
}

/** A password goes with the name next to it, where nothing but words for logging in stands between them. */
export function spelledLogins(sentence: string, plain: string, protocolWord = ''): SpelledLogin[] {
  const found = findingsIn(sentence, plain, protocolWord);
  const isNameFor = (one: Finding | undefined, password: Finding): one is Finding => {
    if (!one || one.password !== undefined) return false;
    const between = plain.slice(Math.min(one.end, password.end), Math.max(one.start, password.start));
    return saysNothing(between.replace(LOGIN_WORDS, ' ').replace(/[/-]/g, ' '), protocolWord);
  };
  const logins: SpelledLogin[] = [];
  for (const [at, one] of found.entries()) {
    if (one.password === undefined) continue;
    const free = [found[at - 1], found[at + 1]].filter((other) => other && other.start >= (logins.at(-1)?.end ?? 0));
    const owner = one.name ? one : free.find((other) => isNameFor(other, one));
    if (!owner && (one.needsName || one.password === null)) continue;
    logins.push({
      name: owner?.name,
      password: one.password,
      start: Math.min(one.start, owner?.start ?? Infinity),
      end: Math.max(one.end, owner?.end ?? 0),
    });
  }
  return logins;
}
