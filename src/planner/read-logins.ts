// Who a sentence lets in, as far as code can be sure of it.
import { anyOf, clausesWithJoints, isFiller, joined, saysNothing } from './clauses.ts';
import { asksForRules } from './data-hints.ts';
import { quotedIn } from './grounding.ts';
import { mentionsIn, outsideQuotes } from './mentions.ts';
import { OCCASION } from './remarks.ts';
import { LOGIN_WORDS, type SpelledLogin, spelledLogins } from './spelled-logins.ts';

/** A name's password, or null for any. With no entry, nobody gets in. */
export type Users = Record<string, string | null>;
/** The name that stands for all others. */
export const ANYONE = '*';

const NO_NAME = String.raw`(?:with|and|or|is|the|i|you|we|they|it|any\w*|every\w*|users?|clients?|people|must|to|who|that|can|may|names?|access)\b(?![.@-])`;
const NAME = String.raw`(?!${NO_NAME})[\w.@-]*\w`;
const ALLOWS = new RegExp(
  String.raw`\b(?:only\s+)?(?:allow|admit|accept)(?:s|ing)?\s+(?:only\s+)?(?:the\s+)?users?\s+(${NAME}(?:(?:,\s*${NAME})*,?\s+(?:and|or)\s+${NAME})?)(?:\s+only)?(?:\s+with any password)?(?=\s*(?:[,;.]|$))`,
  'gi',
);
const REFUSING = String.raw`\b(?:reject|refus|den[iy]|block|ban|fail|never (?:accept|let|allow)|(?:do|does) ?n[o']t (?:accept|let|allow))\w*`;
const CLAUSE_ENDS = String.raw`(?=\s*(?:[,;.!)]|$|and\b))`;
const NO_LOGIN = String.raw`no\s+(?:user(?:name)?s?(?: and | or |/))?${anyOf('passwords? logins? credentials users? accounts?')}`;
const TAKES_NONE = new RegExp(
  [
    String.raw`${anyOf('(?:accept|allow|admit|permit)(?:s|t?ing)? takes? taking')}\s+${NO_LOGIN}`,
    String.raw`\b${NO_LOGIN}\s+(?:${anyOf('is are will should must may can shall be ever')}\s+){0,3}${anyOf('works? succeeds? accepted allowed permitted admitted valid correct right possible')}`,
  ].join('|'),
  'i',
);
const NOBODY = new RegExp(
  String.raw`(?:${TAKES_NONE.source})(?:\s+at all)?${CLAUSE_ENDS}|${REFUSING}\s+(?:all|every|any)\s+(?:passwords?|logins?|credentials)(?:\s+attempts?)?(?=\s*(?:[,;.]|$|and\b))|\b(?:all|every) (?:passwords?|logins?)(?: attempts?)? (?:fails?|(?:is|are) (?:rejected|refused|denied))\b|\b(?:nobody|no ?one) (?:can|may) log in(?=\s*(?:[,;.]|$))`,
  'i',
);
const DENIAL = new RegExp(
  [
    String.raw`${REFUSING}\s+(?:the\s+)?(?:user(?:name)?|login|password|account)\s+(?!attempts?\b)\w`,
    String.raw`\b(?:log|sign|get)s? ?in\b[^.;]*\b(?:except|but not|apart from)\s+(?!with\b)\w`,
    String.raw`\bany password,? (?:except|but not|other than|apart from)\b`,
    String.raw`\b(?:every|any)(?:one|body)\s+(?:except|but)\s+\S+\s+(?:can|may)\b`,
    String.raw`\b(?!${anyOf('else others? users? peoples? clients? they strangers guests password credentials')})\w+\s+(?:cannot|can['’]t|(?:may|must|should) not)\s+(?:log|sign) ?in\b`,
  ].join('|'),
  'i',
);
const BARRED = anyOf(
  'rejected refused denied blocked banned disabled forbidden off not_(?:allowed|accepted|permitted)',
);
const A_PAIR = String.raw`(?<![\w./:@-])[a-z][\w.@-]{0,63}[/:][a-z]{1,64}\d[^\s/.,;]{0,64}(?![\w/]|\.\w)`;
/** "Block these: eve/ash2" has no word for a login. */
const BARS_A_PAIR = new RegExp(
  String.raw`${REFUSING}(?:\s+${anyOf('these those this the following ones? two logins? users? accounts? credentials')}){0,4}:?\s+${A_PAIR}|${A_PAIR}\s+(?:is|are|(?:must|should) be)\s+${BARRED}`,
  'i',
);
/** These have names with a slash or a colon in them too. */
const HAS_PATHS = new RegExp(
  anyOf(String.raw`topics? publish\w* subscri\w+ paths? files? folders? director\w+ keys?`),
  'i',
);
const ANONYMOUS = String.raw`${anyOf('anonymous(?:ly)? anon guests? unauthenticated')}(?:\s+${anyOf('access log-?ins? users? clients? connections? binds? ftp')})?`;
const NO_ANONYMOUS = new RegExp(
  String.raw`(?:${REFUSING}|${anyOf(String.raw`no not without disabl\w+ disallow\w* forbid\w* turn_off`)})\s+(?:(?:all|any)\s+)?${ANONYMOUS}(?:\s+${anyOf('is are allowed permitted accepted at_all please')}){0,3}${CLAUSE_ENDS}|${ANONYMOUS}\s+(?:(?:is|are|(?:must|should) be)\s+)?${BARRED}`,
  'i',
);
const KEPT_FOR = new RegExp(
  String.raw`(?:${anyOf('(?:restrict|limit)(?:ed)?(?:_(?:it|access))?_to (?:reserved|just|only|solely|exclusively)_for')}|\bfor(?=\s+\S+\s+(?:only|alone)\b))\s+(?:(?:the\s+)?(?:user|account)s?\s+${NAME}|(?<name>(?=[a-z])${NAME})(?:${CLAUSE_ENDS}|\s+(?:or|only|alone|please|on)\b))`,
  'gi',
);
/** What a server may be kept for, other than an account. */
const NO_ACCOUNT = new RegExp(
  `${OCCASION}|${anyOf(String.raw`
    me us myself now today tonight tomorrow once show play work school class home practise study research reference
    local(?:host)? loopback lan internal ipv[46] tcp udp tls read(?:-?only)? write upload download backup mail text
    data storage this them one \w{2,}(?:ing|tion|ment|ness|ity)`)}`,
  'i',
);
/** A login that was once good, or is to be good no more. */
const WITHDRAWN = anyOf(String.raw`
    formerly previously originally used_to no_longer any_?more remov(?:e|ed|ing) delet(?:e|ed|ing) dropped retired?
    revoked? disabled? deactivated? suspend(?:ed)? cancell?(?:ed)? withdrawn? expired obsolete outdated deprecated
    superseded replaced gone fired quit has_left leaked compromised stolen barred forbidden blacklist(?:ed)?
    (?:is|are|now)_(?:locked|closed|inactive|invalid|dead|old) (?:lock|shut|keep|kick|throw)\w*_(?:\w+_)?out`);
const WITHDRAWS = new RegExp(
  [
    WITHDRAWN,
    String.raw`${anyOf(String.raw`
    instead_of rather_than in_(?:place|lieu)_of replac\w+ supersed\w+ (?:chang|switch|mov|renam)\w+_from drop forget
    except old former previous earlier ex was were had`)}[\s:(]+(?:${anyOf('the an? old with for one users? logins? accounts? credentials is')}[\s:(]+){0,4}\0`,
    String.raw`\0[\s()]*(?:(?:which|that|who)\s+)?(?:${anyOf('was were')}|${anyOf('before old')}${CLAUSE_ENDS})`,
  ].join('|'),
  'i',
);
const TURNS_AWAY = new RegExp(
  `${REFUSING}|${anyOf(String.raw`
    turn\w*_(?:\w+_)?(?:away|down) (?:kept|keep|locked|kick\w*|thrown)_(?:\w+_)?(?:out|off) disconnect\w* disabled
    expired revoked not never cannot \w+n['’]t no errors?`)}`,
  'gi',
);
const WRONG_PASSWORD = String.raw`\b(?:password|login|credentials)\s+(?:(?:is|are)\s+(?:not\s+(?:correct|right|valid)|wrong|incorrect)|do(?:es)? ?n[o']t match)\b`;
/** Those whom a list of logins leaves out. */
const THE_OTHERS = new RegExp(
  anyOf(String.raw`
    else others? otherwise the_rest wrong bad invalid incorrect unknown different anonymous\w* unauthenticated
    strangers without`),
  'gi',
);
const STRANGERS = new RegExp(
  `^\\W*(?:\\w+\\s+){0,2}${anyOf('(?:any|every)(?:one|body)_else (?:wrong|bad|invalid|incorrect|unknown|other)_(?:passwords?|logins?|credentials|users?) unauthenticated')}`,
  'i',
);
/** It gives strangers something, or says exactly what they get. */
const GRANTS = new RegExp(
  `["“\\d/\\0]|${anyOf(String.raw`
    accept\w* allow\w* admit\w* lets? can may works? too also fine ok welcome read\w* guest\w* sees? gets? log\w*ed
    record\w* delay\w* slow\w* told`)}`,
  'i',
);
const ABOUT_LOGINS =
  /\b(?:log|sign|auth|pass|credential|user|account|secret|token|anonym|protect|access|enter|people|stranger)|\b(?:gets?|lets?) in\b|(?:one|body) else\b/i;
const CONDITION = /\b(?:if|unless|until|during|after|between|except|only\s+(?:on|from|when|once))\b/i;
const NO_RESTRICTION =
  /\b(?:no|any|whatever(?: the)?|every|all|without(?: an?)?|(?:log|record|captur|collect|reveal|guess)\w*(?: the| all)?) (?:user(?:name)?s?(?: and |\/| or |, ?)(?:any )?)?(?:passw(?:or)?ds?|credentials)\b/gi;
const PASSWORD =
  /(?<![\w/.-])(?:passw(?:or)?ds?|passphrase|requirepass|credentials|pwd?(?=:?\s+\S*\d)|(?:requir\w+|needs?) auth(?=\s+\S*\d)|authenticat\w+ as|identified by|(?:logs?|signs?) in with(?=\s+\S*\d)|username\/password|secret(?=:?\s+(?:is\s+)?(?:"|\S*\d))|(?:client|with|and|the|its) secret(?=\s+\S))(?![\w/-]|\.\w)/i;
const LOGS_IN =
  /\b(?:log(?:s|ging)? ?in|logins?|lets? in|signs? in|allowed in|authenticat\w+)\b(?!\s+(?:banner|prompt|attempt|message|page))/i;
const EXCLUSIVE = /\b(?:only|nobody else|no ?one else)\b/i;
const WORD_BEFORE = new RegExp(
  String.raw`(?<=((?:\bno one|${LOGIN_WORDS.source}|${anyOf('with the an? to by for that which and be so')})[\s,:(]+))`,
  'iy',
);
const WORD_AFTER = new RegExp(String.raw`\s+(?:${LOGIN_WORDS.source}|to\b)`, 'iy');
/** Words that go with a login that was read, or speak of those that it keeps out. */
const IMPLIED = /\b(?:wrong|bad|invalid|incorrect)\s+(?:passwords?|credentials)\b|\bpassword[- ]protected\b/gi;
/** A table's columns, up to where a login is spelled out. */
const COLUMNS = new RegExp(
  String.raw`\b(?:tables?|columns?)\b[^.;]*?(?=[.;]|$|\b(?:user(?:name)?|login)\s+${NAME}(?:[/:]\S|,?\s+(?:(?:with|and)\s+)?(?:the\s+)?password\s+(?!and\b)\S))`,
  'gi',
);

/** The part of a sentence in which a word such as "password" is about logging in. */
function spoken(sentence: string): string {
  return outsideQuotes(sentence).replace(COLUMNS, (part) => ' '.repeat(part.length));
}

/**
 * Takes out the words for logging in that lead up to each NUL, and those that go on from it to the end of its clause.
 * One pattern for a run of them would take exponential time, since some match in two ways.
 */
function withoutWordsBeside(text: string): string {
  const matchAt = (word: RegExp, piece: string, index: number): RegExpExecArray | null => {
    word.lastIndex = index;
    return word.exec(piece);
  };
  const trimmed = (piece: string, at: number, { length }: string[]): string => {
    let [start, end] = [0, piece.length];
    for (let next = 0; at > 0 && matchAt(WORD_AFTER, piece, next); ) {
      next = WORD_AFTER.lastIndex;
      if (/[.?!,;]/.test(piece[next] ?? (at === length - 1 ? '.' : ''))) start = next;
    }
    while (at < length - 1 && end > start) {
      const word = matchAt(WORD_BEFORE, piece, end)?.[1];
      if (!word) break;
      end -= word.length;
    }
    return piece.slice(start, Math.max(start, end));
  };
  return text.split('\0').map(trimmed).join('\0');
}

/** As in "restricted to ada". A plural in lower case is taken for a use, as in "just for uploads". */
function isKeptForSomebody(sentence: string): boolean {
  return [...spoken(sentence).matchAll(KEPT_FOR)].some(({ groups: { name } = {} }) => {
    return !name || !(NO_ACCOUNT.test(name) || /^[a-z-]+[^aiosu]s$/.test(name) || mentionsIn(name).length > 0);
  });
}

export function givesPassword(sentence: string): boolean {
  return PASSWORD.test(spoken(sentence).replace(NO_RESTRICTION, ''));
}

/** Whether it keeps anybody out. */
function restrictsLogins(sentence: string): boolean {
  return (
    givesPassword(sentence) ||
    TAKES_NONE.test(spoken(sentence)) ||
    clausesWithJoints(spoken(sentence)).some((one) => LOGS_IN.test(one) && EXCLUSIVE.test(one))
  );
}

/** Whether it has any word about logging in. */
export function speaksOfLogins(sentence: string): boolean {
  return (
    restrictsLogins(sentence) ||
    LOGS_IN.test(spoken(sentence)) ||
    loginsIn(sentence).length > 0 ||
    isKeptForSomebody(sentence) ||
    deniesALogin(sentence)
  );
}

function loginsIn(sentence: string, protocolWord?: string): SpelledLogin[] {
  return spelledLogins(sentence, spoken(sentence), protocolWord);
}

function struck(sentence: string, logins: readonly SpelledLogin[]): string {
  return logins.reduceRight((text, { start, end }) => {
    const opensBracket = /\([^)]*$/.test(text.slice(start, end)) && text[end] === ')';
    return `${text.slice(0, start)}\0${text.slice(end + Number(opensBracket))}`;
  }, sentence);
}

function hasOnlyLoginWords(text: string, protocolWord: string): boolean {
  return saysNothing(
    text
      .replace(protocolWord, ' ')
      .replace(LOGIN_WORDS, ' ')
      .replace(/['’]s\b|[/=-]|\b(?:on|at|port)\s+\d+\b/gi, ' '),
    '',
  );
}

/** "Wrong passwords are refused" says what a list of logins does anyway. */
function keepsOthersOut(clause: string): boolean {
  if ((STRANGERS.test(clause) || new RegExp(WRONG_PASSWORD, 'i').test(clause)) && !GRANTS.test(clause)) return true;
  const left = clause.replace(THE_OTHERS, ' ');
  const isRefusal = clause.search(TURNS_AWAY) >= 0 || /\bno(?:body|thing| ?one)\b/i.test(clause);
  return (
    isRefusal &&
    left !== clause &&
    hasOnlyLoginWords(
      left.replace(TURNS_AWAY, ' ').replace(/\b(?:if|when|peoples|attempts?|gets|connections?|them)\b/gi, ' '),
      '',
    )
  );
}

/** "Ada has no password yet" and "for ada no password works" do not say that she needs none. */
function lacksAPassword(sentence: string, { start, end }: SpelledLogin): boolean {
  const goesOn = /^\s+(?!(?:(?:is|are)\s+)?(?:needed|required|necessary)\b|(?:and|on|at|for|to|can|may|please)\b)\w/i;
  return /\bno\s+password$/i.test(sentence.slice(start, end)) && goesOn.test(sentence.slice(end));
}

/** It names a login to turn away or one that is withdrawn, or says only who stays out. `users` can only say who gets in. */
export function deniesALogin(sentence: string): boolean {
  const plain = spoken(sentence);
  const logins = loginsIn(sentence);
  const rest = spoken(struck(sentence, logins));
  const clauses = clausesWithJoints(rest);
  const isBesideOne = (at: number): boolean => `${clauses[at - 1]}${clauses[at + 1]}`.includes('\0');
  const withdraws = (clause: string, at: number): boolean => {
    if (clause.includes('\0')) return WITHDRAWS.test(clause);
    if (!isBesideOne(at) || clause.search(THE_OTHERS) >= 0) return false;
    const left = clause.replace(new RegExp(`${WITHDRAWN}|${anyOf('old former previous was were')}`, 'gi'), ' ');
    return left !== clause && hasOnlyLoginWords(left.replace(/\b(?:him|them|those|been|so|but|since)\b/gi, ' '), '');
  };
  const namesNobody =
    logins.length === 0 && !restrictsLogins(sentence) && plain.search(ALLOWS) < 0 && !isKeptForSomebody(sentence);
  // The refusal is in the login's own clause, or in one beside it that has nothing else to refuse.
  const refuses = (clause: string, at: number): boolean =>
    clause.search(TURNS_AWAY) >= 0 &&
    clause.search(THE_OTHERS) < 0 &&
    !new RegExp(WRONG_PASSWORD, 'i').test(clause) &&
    !/\b(?:except|unless)\b/i.test(clause) &&
    (clause.includes('\0') ||
      (isBesideOne(at) &&
        !/\b(?:every|any)thing\b/i.test(clause) &&
        hasOnlyLoginWords(clause.replace(TURNS_AWAY, ' ').replace(/\b(?:him|them)\b/gi, ' '), '')));
  return (
    DENIAL.test(plain) ||
    (BARS_A_PAIR.test(plain) && !HAS_PATHS.test(plain)) ||
    (namesNobody && NO_ANONYMOUS.test(plain)) ||
    logins.some((login) => lacksAPassword(sentence, login)) ||
    clauses.some((clause, at) => refuses(clause, at) || withdraws(clause, at))
  );
}

export function countSpelled(sentence: string): number {
  return loginsIn(sentence).filter(({ password }) => password !== null).length;
}

/** A password with no name may belong to one that stands elsewhere in the sentence. */
function mayHaveName(rest: string, protocolWord: string): boolean {
  const plain = spoken(rest).replace(/\bfor\s+(?:an?|my|our|the)\s+(?:[\w-]+\s+){0,2}(?:tests?|demo|project)\b/gi, '');
  const clauses = clausesWithJoints(plain);
  const at = clauses.findIndex((clause) => clause.includes('\0'));
  // A word that code does not know, between the protocol's name and the password or in a short clause beside it.
  const hasProperName = /(?<=[a-z,] )[A-Z][a-z]+\b/.test(
    mentionsIn(plain).reduce((text, one) => text.replace(one.text, ''), plain),
  );
  const near = [clauses[at - 1], clauses[at]?.split('\0')[0], clauses[at + 1]].filter(
    (clause = '', place) => place === 1 || clause.trim().split(/\s+/).length < 3,
  );
  const isKnown = (clause = ''): boolean => {
    const named = mentionsIn(clause).at(-1);
    const own = named ? clause.slice(named.index + named.text.length) : clause;
    return (
      keepsOthersOut(own) ||
      hasOnlyLoginWords(own.replace(/\S+\.\w+|\S*\/\S+|\b(?:thanks|thank you|cache|store)\b|\d+/gi, ' '), protocolWord)
    );
  };
  return (
    /\b(?:for|as|only|user\w*|account|login|called|named?)\s+\S|\b(?:logs?|signs?) in\b|\b(?:his|her)\b|\w['’]s\s+\0/i.test(
      plain,
    ) ||
    hasProperName ||
    !near.every((clause) => isKnown(clause))
  );
}

/** `users` cannot hold a condition, whether it is in the login's clause or starts the next. */
function limitsALogin(clause: string, previous = ''): boolean {
  const followsOne = previous.includes('\0') && /^(?:but\s+)?(?:only|except|unless|until)\b/i.test(clause);
  return (clause.includes('\0') || followsOne) && CONDITION.test(clause);
}

/** "User ann and bob, password x" may give bob that password too. */
function leavesAName(sentence: string, rest: string, [first]: readonly SpelledLogin[]): boolean {
  const endsList =
    first?.name &&
    sentence.startsWith(first.name, first.start) &&
    /\w,?\s+(?:and|or)\s+$/i.test(sentence.slice(0, first.start));
  return (
    Boolean(endsList) ||
    /\b(?:users?|accounts?|logins?)\s+[\w.@-]+(?:,|,?\s+(?:and|or))\s+(?:the\s+)?\0/i.test(
      rest.replace(/\b(?:is|are)\s+\w+|\b(?:access|only|required|tables?)\b/gi, ''),
    )
  );
}

/**
 * The logins, and the sentence with a NUL in the place of each. `users` is absent when anyone may log in.
 * Undefined when it keeps somebody out in words that code cannot read.
 */
export function readLogins(sentence: string, protocolWord = ''): { users?: Users; rest: string } | undefined {
  if (deniesALogin(sentence)) return undefined;
  const users: Users = {};
  const strike = (
    text: string,
    pattern: RegExp,
    take: (whole: string, groups: (string | undefined)[]) => void,
  ): string => {
    const plain = spoken(text);
    return text.replace(pattern, (whole: string, ...groups) => {
      if (plain[groups.at(-2)] !== whole[0]) return whole;
      take(whole, groups);
      return '\0';
    });
  };
  const logins = loginsIn(sentence, protocolWord);
  for (const { name = ANYONE, password } of logins) users[name] = password;
  const isTwice = Object.keys(users).length < logins.length;
  let rest = struck(sentence, logins);
  rest = strike(rest, ALLOWS, (_, [names = '']) => {
    for (const name of names.split(/,?\s+(?:and|or)\s+|,\s*/i)) users[name] ??= null;
  });
  rest = strike(rest, new RegExp(NOBODY, 'gi'), () => {});
  const clauses = clausesWithJoints(rest);
  // Once it is known who gets in, a clause that only says that there is a login adds nothing.
  const unread = clauses.filter(
    (clause) => logins.length === 0 || !(keepsOthersOut(clause) || hasOnlyLoginWords(clause, protocolWord)),
  );
  const isUnsure =
    isTwice ||
    (Object.keys(users).every((name) => name === ANYONE) && isKeptForSomebody(rest)) ||
    leavesAName(sentence, rest, logins) ||
    clauses.some((clause, at) => limitsALogin(outsideQuotes(clause), clauses[at - 1])) ||
    (ANYONE in users && (Object.keys(users).length > 1 || mayHaveName(rest, protocolWord)));
  const left = unread.join('');
  if (
    isUnsure ||
    restrictsLogins(logins.length > 0 ? withoutWordsBeside(left).replace(IMPLIED, ' ').replaceAll('\0', ' ') : left)
  )
    return undefined;
  return rest === sentence ? { rest } : { users, rest };
}

/** The words of a sentence that could be a name or a password. */
export function loginWordsIn(sentence: string, protocolWord: string): string[] {
  const quoted = quotedIn(sentence);
  const bare = outsideQuotes(sentence)
    .split(/[\s"]+/)
    .map((word) => word.replace(/^\(+|(?:'s)?[),;:.]*$/g, ''))
    .flatMap((word) => (/=.*,.*=/.test(word) ? [word] : [...new Set([word, ...word.split(/[/:=]/)])]));
  // Straight after "password" or "user", even a common word may be one.
  const isLikely = (word: string, at: number): boolean =>
    (/^(?:user(?:name)?|password|secret)$/i.test(bare[at - 1] ?? '') && !/^(?:is|with|and|should|set)$/.test(word)) ||
    !(isFiller(word.toLowerCase()) || !word.replace(LOGIN_WORDS, ''));
  return [...new Set([...quoted, ...bare.filter((word, at) => word && word !== protocolWord && isLikely(word, at))])];
}

/** Takes out the clauses that say no more than who logs in, and the passwords in the others. */
export function withoutLogins(sentence: string, users: Users, protocolWord: string): string {
  const passwords = Object.values(users).filter((password) => password !== null);
  const without = (text: string, words: readonly string[], mark: string): string =>
    text.replace(/"[^"]+"|`[^`]+`|(?<!\w)'[^']+'|[^\s"'`,;:/=()]*[^\s"'`,;:/=().]/g, (word) =>
      words.includes(word.replace(/^["'`]|["'`]$/g, '')) ? mark : word,
    );
  const clauses = clausesWithJoints(sentence);
  const isIfWrong = (clause: string): boolean => /^if\b.*,\s*$/i.test(clause) && keepsOthersOut(clause);
  const isAllLogin = (clause: string, at: number): boolean => {
    const left = without(clause, [...passwords, ...Object.keys(users)], ' ');
    const previous = clauses[at - 1] ?? '';
    // "If the password is wrong, ..." stays or goes with what follows it.
    if (isIfWrong(previous)) return !GRANTS.test(clause);
    if (isIfWrong(clause)) return !GRANTS.test(clauses[at + 1] ?? '');
    // "Refuse everything else" and "only one client" are about logins only next to one.
    const isNear = left !== clause || `${previous}${clause}${clauses[at + 1]}`.includes('\0');
    if (!isNear && !ABOUT_LOGINS.test(clause) && !saysNothing(clause, protocolWord)) return false;
    const others = left.replace(LOGIN_WORDS, ' ').replace(protocolWord, '');
    return (
      keepsOthersOut(left) ||
      (!/\w\.\w|\/\w|\bread\b/i.test(others) && !asksForRules(others) && hasOnlyLoginWords(left, protocolWord))
    );
  };
  // A password such as "admin" may also be a word of an answer, in quotes.
  const hide = (clause: string): string =>
    restrictsLogins(clause) || LOGS_IN.test(clause) || !/["`]/.test(clause)
      ? without(
          clause,
          passwords.filter((password) => !(password in users) || restrictsLogins(clause)),
          '[redacted]',
        )
      : clause;
  return joined(
    clauses.filter((clause, at) => !isAllLogin(clause, at)).map((clause) => hide(withoutWordsBeside(clause))),
  );
}
