// Who a sentence lets in, as far as code can be sure of it.
import { anyOf, clausesWithJoints, isFiller, joined, saysNothing } from './clauses.ts';
import { asksForRules } from './data-hints.ts';
import { mentionsIn, outsideQuotes, QUOTED } from './mentions.ts';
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
const NOBODY = new RegExp(
  String.raw`${REFUSING}\s+(?:all|every|any)\s+(?:passwords?|logins?|credentials)(?:\s+attempts?)?(?=\s*(?:[,;.]|$|and\b))|\b(?:all|every) (?:passwords?|logins?)(?: attempts?)? (?:fails?|(?:is|are) (?:rejected|refused|denied))\b|\b(?:nobody|no ?one) (?:can|may) log in(?=\s*(?:[,;.]|$))`,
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
/** Words that lead up to a login that was read, or speak of those that it keeps out. */
const BESIDE_A_LOGIN = new RegExp(
  String.raw`(?:(?:${LOGIN_WORDS.source}|\b(?:with|the|an?|to|by|for|that|which|and|be|so)\b)[\s,:(]+)*\0(?:(?:\s+(?:${LOGIN_WORDS.source}|to\b))+(?=[.?!,;]|$))?|\b(?:wrong|bad|invalid|incorrect)\s+(?:passwords?|credentials)\b|\bpassword[- ]protected\b`,
  'gi',
);
/** A table's columns, up to where a login is spelled out. */
const COLUMNS = new RegExp(
  String.raw`\b(?:tables?|columns?)\b[^.;]*?(?=[.;]|$|\b(?:user(?:name)?|login)\s+${NAME}(?:[/:]\S|,?\s+(?:(?:with|and)\s+)?(?:the\s+)?password\s+(?!and\b)\S))`,
  'gi',
);

/** The part of a sentence in which a word such as "password" is about logging in. */
function spoken(sentence: string): string {
  return outsideQuotes(sentence).replace(COLUMNS, (part) => ' '.repeat(part.length));
}

export function givesPassword(sentence: string): boolean {
  return PASSWORD.test(spoken(sentence).replace(NO_RESTRICTION, ''));
}

/** Whether it keeps anybody out. */
function restrictsLogins(sentence: string): boolean {
  return (
    givesPassword(sentence) ||
    clausesWithJoints(spoken(sentence)).some((one) => LOGS_IN.test(one) && EXCLUSIVE.test(one))
  );
}

/** Whether it has any word about logging in. */
export function speaksOfLogins(sentence: string): boolean {
  return restrictsLogins(sentence) || LOGS_IN.test(spoken(sentence)) || loginsIn(sentence).length > 0;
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

/** It names a login to turn away. `users` can only say who gets in. */
export function deniesALogin(sentence: string): boolean {
  const clauses = clausesWithJoints(spoken(struck(sentence, loginsIn(sentence))));
  // The refusal is in the login's own clause, or in one beside it that has nothing else to refuse.
  const refuses = (clause: string, at: number): boolean =>
    clause.search(TURNS_AWAY) >= 0 &&
    clause.search(THE_OTHERS) < 0 &&
    !new RegExp(WRONG_PASSWORD, 'i').test(clause) &&
    !/\b(?:except|unless)\b/i.test(clause) &&
    (clause.includes('\0') ||
      (`${clauses[at - 1]}${clauses[at + 1]}`.includes('\0') &&
        !/\b(?:every|any)thing\b/i.test(clause) &&
        hasOnlyLoginWords(clause.replace(TURNS_AWAY, ' ').replace(/\b(?:him|them)\b/gi, ' '), '')));
  return DENIAL.test(spoken(sentence)) || clauses.some(refuses);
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
    leavesAName(sentence, rest, logins) ||
    clauses.some((clause, at) => limitsALogin(outsideQuotes(clause), clauses[at - 1])) ||
    (ANYONE in users && (Object.keys(users).length > 1 || mayHaveName(rest, protocolWord)));
  const left = unread.join('');
  if (isUnsure || restrictsLogins(logins.length > 0 ? left.replace(BESIDE_A_LOGIN, ' ') : left)) return undefined;
  return rest === sentence ? { rest } : { users, rest };
}

/** The words of a sentence that could be a name or a password. */
export function loginWordsIn(sentence: string, protocolWord: string): string[] {
  const quoted = [...sentence.matchAll(QUOTED)].map(([whole]) => whole.slice(1, -1));
  const bare = outsideQuotes(sentence)
    .split(/[\s"]+/)
    .map((word) => word.replace(/^\(+|(?:'s)?[),;:.]*$/g, ''))
    .flatMap((word) => [...new Set([word, ...word.split(/[/:=]/)])]);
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
    clauses
      .filter((clause, at) => !isAllLogin(clause, at))
      .map((clause) => hide(clause.replace(BESIDE_A_LOGIN, (words) => (words.includes('\0') ? '\0' : words)))),
  );
}
