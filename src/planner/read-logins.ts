// Who a sentence lets in, as far as code can be sure of it.
import { asksForRules, clausesOf, joined, saysNothing } from './data-hints.ts';
import { isFiller } from './hints.ts';
import { outsideQuotes, QUOTED } from './mentions.ts';

/** A name's password, or null for any. With no entry, nobody gets in. */
export type Users = Record<string, string | null>;
/** The name that stands for all others. */
export const ANYONE = '*';

const NO_NAME = String.raw`(?:with|and|or|is|the|i|you|we|they|it|any\w*|every\w*|users?|clients?|people|must|to|who|that|can|may|names?|access)\b(?![.@-])`;
const NAME = String.raw`(?!${NO_NAME})[\w.@-]*\w`;
const PASSWORD_WORD = '(?:password|passwd|pass|pwd?|(?:client[ _])?secret)';
/** A bare word counts only where its clause ends or turns, since in "password should be" it is none. */
const SECRET = String.raw`(?:["'\x60“]([^"'\x60”]+)["'\x60”]|(?!(?:for|and|of|is|or|columns?|fields?|hash\w*|auth\w*|login|prompts?|protect\w*|required|set|should|must)\b(?!\S*\d))([^\s"'\x60“]*[^\s"'\x60“,;.:)])(?=[,;.:)]*$|[,;.:)]+\s|\s+(?:and|but|or|where|which|that|serving|sharing|with|who|only|on)\b))`;
/** "User ann", "the client is ann" or "only ann can log in". */
const NAMED = String.raw`(?:(?:the\s+)?(?:only\s+)?\b(?:user(?:name)?|login|account|client(?:[ _]id)?)(?:\s*[:=]\s*|\s+(?:is\s+)?)["'\x60]?(${NAME})["'\x60]?|(?<![\w.@-])(${NAME})\s+(?:(?:can|may)\s+)?(?:log|sign)s? in)`;
const SPELLED = new RegExp(
  String.raw`(?:\b(?:for|with|only|requir\w+)\s+)?(?:${NAMED}(?:,?\s+(?:(?:with|and|using)\s+)?|\s*/\s*)(?:the\s+)?${PASSWORD_WORD}|(?<=(?:with|requir\w+|by|behind|,)\s+)(?:the\s+)?password|\brequirepass)(?:\s*[:=]\s*|\s+(?:is\s+)?)${SECRET}`,
  'gi',
);
const PAIR = String.raw`(?!read/)([a-z][\w.@-]*)[/:](?!/)([^\s,;]*[^\s,;.)])`;
/** "Login ann/secret and bob/other", where the first pair comes straight after the word. */
const PAIRS = new RegExp(
  String.raw`\b(?:log(?:s|ging)? ?in|logins?|lets? in|credentials|accounts?|users?|user(?:name)? and password|(?<=server\s)for(?=\s+\w+:[a-z]\S*$))(?:\s+(?:only|is|are|as|with))*:?\s+${PAIR}(?:(?:,|,? and|,? or)\s+${PAIR})*`,
  'gi',
);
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
  String.raw`${REFUSING}\s+(?:the\s+)?(?:user(?:name)?|login|password|account)\s+(?!attempts?\b)\w`,
  'i',
);
const NO_RESTRICTION =
  /\b(?:no|any|whatever|every|all|without(?: an?)?|(?:log|record|captur|collect)\w*(?: the| all)?) (?:user(?:name)?s?(?: and |\/| or |, ?)(?:any )?)?(?:passw(?:or)?ds?|credentials)\b/gi;
const PASSWORD =
  /(?<![\w/.-])(?:passw(?:or)?ds?|passphrase|requirepass|credentials|pwd?(?=:?\s+\S*\d)|(?:requir\w+|needs?) auth(?=\s+\S*\d)|authenticates? as|secret(?=:?\s+(?:is\s+)?(?:"|\S*\d))|(?:client|with|and|the|its) secret(?=\s+\S))(?![\w/-]|\.\w)/i;
const LOGS_IN =
  /\b(?:log(?:s|ging)? ?in|logins?|lets? in|signs? in|allowed in|authenticat\w+)\b(?!\s+(?:banner|prompt|attempt|message|page))/i;
const EXCLUSIVE = /\b(?:only|nobody else|no ?one else)\b/i;
const LOGIN_WORDS =
  /\b(?:where|only|just|gets? in|enter|log(?:s|ging)? ?in|logins?|lets?|in|signs?|auth\w*|pass\w*|pwd?|secrets?|credentials|users?|usernames?|names?|accounts?|clients?|id|protected|behind|requir\w+|needs?|must|should|can|may|allow\w*|accept\w*|admit\w*|valid|is|are|has|whose|his|her|their|i|you|one|two|three|single|nobody|no ?one|else|others?|every(?:one|body|thing)|any(?:one|body|thing)|all|wrong|rejects?|rejected|refuses?|refused|denied|or|token)\b/gi;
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
  return givesPassword(sentence) || clausesOf(spoken(sentence)).some((one) => LOGS_IN.test(one) && EXCLUSIVE.test(one));
}

/** It names a login to turn away. `users` can only say who gets in. */
export function deniesALogin(sentence: string): boolean {
  return DENIAL.test(spoken(sentence));
}

export function countSpelled(sentence: string): number {
  const plain = spoken(sentence);
  return [...sentence.matchAll(SPELLED)].filter(({ 0: whole, index }) => plain[index] === whole[0]).length;
}

/** A password with no name may belong to one that stands elsewhere in the sentence. */
function mayHaveName(rest: string): boolean {
  const plain = spoken(rest);
  const before = /(\w+),? (?:with )?\0/.exec(plain)?.[1]?.toLowerCase() ?? '';
  const isOwnWord =
    plain.toLowerCase().indexOf(before) === plain.search(/\w/) ||
    isFiller(before) ||
    /^(?:protected|by|behind|requir\w+|sql|json|csv|ya?ml)$/.test(before);
  return (
    /\b(?:for|as|only|user\w*|account|login)\s+\S|\b(?:logs?|signs?) in\b/i.test(plain) ||
    (/,\s+\w+ (?:with )?\0/.test(plain) && !isOwnWord)
  );
}

/**
 * The logins, and the sentence with a NUL in the place of each. `users` is absent when anyone may log in.
 * Undefined when it keeps somebody out in words that code cannot read.
 */
export function readLogins(sentence: string): { users?: Users; rest: string } | undefined {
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
  let rest = strike(sentence, PAIRS, (whole) => {
    for (const [, name = '', password = ''] of whole.matchAll(new RegExp(`(?<=\\s)${PAIR}`, 'gi')))
      users[name] = password;
  });
  rest = strike(rest, SPELLED, (_, [user, subject, quoted, bare]) => {
    users[user ?? subject ?? ANYONE] = quoted ?? String(bare);
  });
  rest = strike(rest, ALLOWS, (_, [names = '']) => {
    for (const name of names.split(/,?\s+(?:and|or)\s+|,\s*/i)) users[name] ??= null;
  });
  rest = strike(rest, new RegExp(NOBODY, 'gi'), () => {});
  const isUnsure =
    ANYONE in users && (Object.keys(users).length > 1 || countSpelled(sentence) > 1 || mayHaveName(rest));
  if (isUnsure || restrictsLogins(rest)) return undefined;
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
  const isAllLogin = (clause: string): boolean => {
    const left = without(clause, [...passwords, ...Object.keys(users)], ' ').replace(LOGIN_WORDS, ' ');
    return (
      !/\w\.\w|\/\w|\bread\b/i.test(left) &&
      !asksForRules(left.replace(protocolWord, '')) &&
      saysNothing(left.replace(/'s\b|[/=]/g, ' '), protocolWord)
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
    clausesOf(sentence)
      .filter((clause) => !isAllLogin(clause))
      .map(hide),
  );
}
