// What code can tell of a client's sentence: its login, and commands that are written out in full.
import type { Fields } from '../base/json.ts';
import type { ClientDefinition } from '../kit/client.ts';
import { type Action, isHidden } from '../kit/vocabulary.ts';
import { IP, NAME } from './address.ts';
import { anyOf, clausesWithJoints, isFiller, joined } from './clauses.ts';
import { outsideQuotes } from './mentions.ts';
import { LOGIN_WORDS, spelledLogins } from './spelled-logins.ts';

const VERB = String.raw`(?:send|run|execute|issue)\s+`;
/** An errand runs to the server's address or the sentence's end. It holds no login, though SQL has "as" and "password" too. */
const ERRAND = new RegExp(
  String.raw`(?<!\b(?:password|user|username|as|is|database)\s+)${anyOf('send run execute issue select insert update create drop list show set add store save put upload download write publish change reset delete remove find what who')}.*?(?=(?:${IP}|${NAME}):\d|[.?!]\s|$)`,
  'gis',
);
const WRITES_ACCOUNTS = /\b(?:create|insert|add|update|select|set|change|reset)\b/i;
const VALUE = String.raw`(?:"([^"]*)"|'([^']*)'|(\S*[^\s,;.?)]))`;
const USER = ['username', 'user'];
const NAMED: [parameters: string[], lead: string][] = [
  [
    USER,
    String.raw`(?:(?:log\s*in\s+)?as\s+(?!(?:an?|the(?!\s+user))\s)(?:(?:the\s+)?user\s+)?|(?:with\s+)?user(?:name)?\s+)`,
  ],
  [
    ['database'],
    String.raw`(?:(?:with|using|use|to|in|on)\s+)?(?:the\s+)?(?:database|db)\s+(?!(?:and|at|on|as|with|server|is)\b)`,
  ],
];
const BEFORE_A_LOGIN = /(?:\b(?:with|using|and|the|my|as|is|are|wants|needs|requires)\s+)*\0/gi;
const IN_URL = /(?<=\b(?!https?:)[a-z]+:\/\/)(?:([^\s:@/]*)(?::([^\s/]*))?@)?([^\s/,]+)(?:\/([\w-]+))?/i;
const NEXT_STEP = new RegExp(
  String.raw`[,;]?\s+(?:and\s+)?then\s+(?:${VERB})?|(?:[,;]\s+(?:and\s+)?|\s+and\s+)${VERB}`,
  'g',
);
/** Among a command's words these mean that the sentence goes on in English. */
const PROSE =
  /,\s+[a-z]+\s+(?:the|it|me)\b|\s(?:and|every|each|if|until|unless|when|after|times|twice|to|the|against|with|for|again|please|command|query)(?:\s|$)/;

function decoded(text: string | undefined): string | undefined {
  return text && new URLSearchParams(`v=${text.replaceAll('+', '%2B').replaceAll('&', '%26')}`).get('v')?.toString();
}

function withoutErrands(sentence: string): string {
  return outsideQuotes(sentence).replace(ERRAND, (errand) => ' '.repeat(errand.length));
}

/** The startup parameters that a sentence gives, in words or in a URL, and the sentence without them. */
export function takeLogin(sentence: string, { params }: ClientDefinition): { params: Fields; rest: string } {
  const hasDatabase = 'database' in params.shape;
  if (!hasDatabase && !('password' in params.shape)) return { params: {}, rest: sentence };
  const found: Fields = {};
  const put = (names: string[], value: string | undefined): void => {
    const name = names.find((one) => one in params.shape);
    const isNumber = name && value && !params.shape[name].safeParse(value).success && /^\d+$/.test(value);
    if (name && value) found[name] = isNumber ? Number(value) : value;
  };
  let rest = sentence.replace(IN_URL, (whole, user, password, host, database, at) => {
    const isOwn = withoutErrands(sentence)[at] === whole[0] || !/:\d/.test(sentence.slice(0, at));
    if (!isOwn || outsideQuotes(sentence)[at] !== whole[0] || !(hasDatabase || user !== undefined)) return whole;
    put(['password'], decoded(password));
    put(USER, decoded(user));
    put(['database'], decoded(database));
    return hasDatabase || !database ? host : `${host}/${database}`;
  });
  const strike = (start: number, end: number): void => {
    rest = `${rest.slice(0, start)}\0${rest.slice(end)}`;
  };
  const login =
    spelledLogins(rest, withoutErrands(rest))[0] ??
    spelledLogins(rest, outsideQuotes(rest)).find(
      ({ start }) =>
        /^(?:as|log|sign)/i.test(rest.slice(start)) ||
        (/[,(]\s*$/.test(rest.slice(0, start)) && !WRITES_ACCOUNTS.test(outsideQuotes(rest))),
    );
  if (login) {
    put(USER, login.name);
    put(['password'], login.password ?? undefined);
    strike(login.start, login.end);
  }
  // Elsewhere, "as" may name a file, so only a password shows that there is a login.
  const isLogin = hasDatabase || login;
  for (const [names, lead] of NAMED.filter(([names]) => (names === USER ? isLogin && !login?.name : hasDatabase))) {
    const plain = withoutErrands(rest);
    const said = [...rest.matchAll(new RegExp(String.raw`(?<=\s)${lead}${VALUE}`, 'gi'))].find(
      ({ index }) => plain[index] !== ' ',
    );
    if (!said) continue;
    put(names, said[1] ?? said[2] ?? said[3]);
    strike(said.index, said.index + said[0].length);
  }
  const clauses = clausesWithJoints(rest.replace(BEFORE_A_LOGIN, '\0'));
  const isAllLogin = (clause: string): boolean =>
    /^\W*$/.test(clause.replace(LOGIN_WORDS, '')) && clause.includes('\0');
  return { params: found, rest: joined(clauses.filter((clause) => !isAllLogin(clause))) };
}

/** The action that takes one command as text, and its field. */
function commandAction({ actions }: ClientDefinition): [type: string, field: string] | undefined {
  for (const [type, { schema }] of Object.entries(actions)) {
    const fields = Object.entries((schema as ClientDefinition['params']).shape ?? {}).filter(
      ([, one]) => !isHidden(one),
    );
    const name = fields.length === 1 ? fields[0]?.[0] : undefined;
    if (name === 'command' || name === 'query') return [type, name];
  }
  return undefined;
}

/** The steps of a sentence that only spells out commands, in quotes or in capitals: "send SET a 1, then GET a". */
export function spelledSteps(sentence: string, definition: ClientDefinition, protocolWord = ''): Action[] | undefined {
  const [type, field] = commandAction(definition) ?? [];
  const first = new RegExp(String.raw`\b${VERB}`, 'i').exec(outsideQuotes(sentence));
  if (!type || !field || !first) return undefined;
  const before = sentence.slice(0, first.index).toLowerCase().replace(protocolWord.toLowerCase(), '');
  if (!before.split(/[\s,.:;]+/).every((word) => !word || isFiller(word))) return undefined;
  const said = sentence.slice(first.index + first[0].length).trim();
  // "... against the MySQL server" is no part of the last command.
  const [place = '', name] =
    /\s+(?:against|on|in|at|to)\s+(?:(?:the|my|our)\s+)?(\S+?)(?:\s+(?:server|database))?\.?$/.exec(said) ?? [];
  const text = name === protocolWord ? said.slice(0, -place.length) : said;
  const joints = [...outsideQuotes(text).matchAll(NEXT_STEP)];
  const starts = [0, ...joints.map((joint) => joint.index + joint[0].length)];
  const commands = starts.map((start, at) => {
    const part = text.slice(start, joints[at]?.index);
    if (/^" *"\.?$/.test(outsideQuotes(part))) return part.replace(/\.$/, '').slice(1, -1);
    return /^[A-Z]{2,}(?:\s|$)/.test(part) && !PROSE.test(outsideQuotes(part)) && !part.endsWith('.')
      ? part
      : undefined;
  });
  return commands.every(Boolean) ? commands.map((command) => ({ type, [field]: command })) : undefined;
}
