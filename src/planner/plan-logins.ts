// Who may log in. Code reads the usual wordings, and a model picks the names and passwords out of any other.
import { z } from 'zod';
import { RunError } from '../base/errors.ts';
import { type Fields, withoutEmpty } from '../base/json.ts';
import type { Log } from '../base/log.ts';
import { parse } from '../kit/parse.ts';
import type { Model } from '../model/model.ts';
import { objectShape } from '../model/shape.ts';
import { findProtocol, loadServer } from '../protocols/registry.ts';
import { clausesOf, joined, saysNothing } from './data-hints.ts';
import type { PlannerOptions } from './drafting.ts';
import { isFiller } from './hints.ts';
import { outsideQuotes } from './mentions.ts';

/** A name's password, or null for any. The name * stands for all others. */
type Users = Record<string, string | null>;

interface Context {
  sentence: string;
  protocolWord: string;
  /** The protocol's startup parameters. */
  schema: z.ZodObject;
  log: Log;
}

const MAX_LOGINS = 16;
const ANYONE = '*';
const NAME = String.raw`[\w.@-]*\w`;
const SECRET = String.raw`(?:"([^"]+)"|(?!(?:for|and|of|is|or|column|hash\w*|auth\w*|login|prompts?|protect\w*)\b)(\S*[^\s,;.)]))`;
/** "User ann", "the client is ann" or "only ann can log in". */
const NAMED = String.raw`(?:(?:the\s+)?(?:only\s+)?\b(?:user(?:name)?|login|account|client(?:[ _]id)?)(?:\s*[:=]\s*|\s+(?:is\s+)?)"?(${NAME})"?|\b(?!(?:any|every|users?|clients?|must|to|who|that|can|may)(?:one|body)?\b)(${NAME})\s+(?:(?:can|may)\s+)?(?:log|sign)s? in)`;
const SPELLED = new RegExp(
  String.raw`(?:\b(?:for|with|only|requir\w+)\s+)?(?:${NAMED}(?:,?\s+(?:(?:with|and|using)\s+)?|\s*/\s*)(?:the\s+)?(?:password|passwd|pass|pw|(?:client[ _])?secret)|(?<=(?:with|requir\w+|by|behind|,)\s+)(?:the\s+)?password)(?:\s*[:=]\s*|\s+(?:is\s+)?)${SECRET}`,
  'gi',
);
/** "Login ann/secret", where the pair comes straight after the word. */
const PAIR =
  /\b(?:log(?:s|ging)? ?in|logins?|lets? in|credentials|account|user)(?:\s+(?:only|is|are|as|with))*:?\s+([a-z][\w.@-]*)[/:](?!\/)([^\s,;]*[^\s,;.)])/gi;
const ALLOWS = new RegExp(
  String.raw`\b(?:only\s+)?(?:allow|admit|accept)(?:s|ing)?\s+(?:only\s+)?(?:the\s+)?users?\s+(${NAME}(?:(?:,\s*${NAME})*,?\s+(?:and|or)\s+${NAME})?)(?:\s+only)?(?:\s+with any password)?(?=\s*(?:[,;.]|$))`,
  'gi',
);
const OPEN =
  /\b(?:no|any|whatever|every|all|without(?: a)?) (?:user(?:name)?s?(?: and |\/| or |, ?)(?:any )?)?(?:passw(?:or)?ds?|credentials)\b/gi;
const PASSWORD =
  /(?<![\w/.-])(?:passw(?:or)?ds?|passphrase|credentials|pw|secret(?=:?\s+(?:is\s+)?(?:"|\S*\d))|(?:client|with|and|the|its) secret(?=\s+\S))(?![\w/-]|\.\w)/i;
const LOGS_IN =
  /\b(?:log(?:s|ging)? ?in|logins?|lets? in|signs? in|authenticat\w+)\b(?!\s+(?:banner|prompt|attempt|message|page))/i;
const EXCLUSIVE = /\b(?:only|nobody else|no ?one else)\b/i;
const LOGIN_WORDS =
  /\b(?:only|just|log(?:s|ging)? ?in|logins?|lets?|in|signs?|auth\w*|pass\w*|pw|secrets?|credentials|users?|usernames?|names?|accounts?|clients?|id|protected|behind|requir\w+|needs?|must|can|may|allow\w*|accept\w*|admit\w*|valid|is|are|has|whose|his|her|their|one|two|three|single|nobody|no ?one|else|others?|every(?:one|body|thing)|any(?:one|body|thing)|all|wrong|rejects?|rejected|refuses?|refused|denied|or|token)\b/gi;

const replySchema = z.object({ users: z.array(z.object({ name: z.string(), value: z.string() })).default([]) });

/** The part of a sentence in which a word such as "password" is about logging in, and not a column's name. */
function spoken(sentence: string): string {
  return outsideQuotes(sentence).replace(/\b(?:tables?|columns?)\b[^.;]*/gi, (part) => ' '.repeat(part.length));
}

/** Whether it keeps anybody out. */
function restrictsLogins(sentence: string): boolean {
  const plain = spoken(sentence).replace(OPEN, '');
  return PASSWORD.test(plain) || clausesOf(plain).some((clause) => LOGS_IN.test(clause) && EXCLUSIVE.test(clause));
}

/** Each login's place is left marked with a NUL. */
function strikeSpelled(sentence: string): { users: Users; rest: string } {
  const users: Users = {};
  const strike = (text: string, pattern: RegExp, take: (groups: (string | undefined)[]) => void): string =>
    text.replace(pattern, (whole: string, ...groups) => {
      if (spoken(text)[groups.at(-2)] !== whole[0]) return whole;
      take(groups);
      return '\0';
    });
  let rest = strike(sentence, SPELLED, ([user, subject, quoted, bare]) => {
    users[user ?? subject ?? ANYONE] = quoted ?? String(bare);
  });
  rest = strike(rest, PAIR, ([name = '', password = '']) => {
    users[name] = password;
  });
  rest = strike(rest, ALLOWS, ([names = '']) => {
    for (const name of names.split(/,?\s+(?:and|or)\s+|,\s*/i)) users[name] ??= null;
  });
  return { users, rest };
}

export function spellsLogin(sentence: string): boolean {
  return strikeSpelled(sentence).rest !== sentence;
}

/** The words of a sentence that could be a name or a password. */
function wordsIn(sentence: string, protocolWord: string): string[] {
  const quoted = [...sentence.matchAll(/"([^"]+)"/g)].map(([, text]) => String(text));
  const bare = outsideQuotes(sentence)
    .split(/[\s"]+/)
    .map((word) => word.replace(/^[('`]+|(?:'s)?[)'`,;:.]*$/g, ''))
    .flatMap((word) => [...new Set([word, ...word.split(/[/:=]/)])]);
  // Straight after "password" or "user", even a common word may be one.
  const isLikely = (word: string, at: number): boolean =>
    /^(?:user(?:name)?|password|secret)$/i.test(bare[at - 1] ?? '') ||
    !(isFiller(word.toLowerCase()) || !word.replace(LOGIN_WORDS, ''));
  return [...new Set([...quoted, ...bare.filter((word, at) => word && word !== protocolWord && isLikely(word, at))])];
}

async function askForLogins(model: Model, sentence: string, words: string[], options: PlannerOptions): Promise<Users> {
  const { draft } = await import('./drafting.ts');
  const login = objectShape({
    name: { kind: 'enum', values: [...words, ANYONE] },
    value: { kind: 'enum', values: [...words, ANYONE] },
  });
  const example = (text: string, ...logins: [string, string][]) => ({
    sentence: text,
    plan: { users: logins.map(([name, value]) => ({ name, value })) },
  });
  const lesson = {
    shape: objectShape({ users: { kind: 'array', items: login, max: MAX_LOGINS } }),
    system: [
      'List each login that the request allows, as JSON. "value" is its password or secret. Write * where the request gives none.',
    ],
    examples: [
      example(
        'A server where alpha gets in with beta7, and gamma with the password delta',
        ['alpha', 'beta7'],
        ['gamma', 'delta'],
      ),
      example('A server that wants the password zeta9, and greets its peers', [ANYONE, 'zeta9']),
      example('A server for the account epsilon, whose secret is theta', ['epsilon', 'theta']),
    ],
  };
  const accept = (reply: unknown): Users => {
    const logins = parse(replySchema, reply).users.filter(
      ({ name, value }) =>
        [name, value].every((text) => text === ANYONE || words.includes(text)) && (name !== ANYONE || value !== ANYONE),
    );
    const hasPassword = PASSWORD.test(spoken(sentence).replace(OPEN, ''));
    // Where a password is given, a name with none would let anybody in under that name.
    const sound = logins.filter(({ value }) => !hasPassword || value !== ANYONE);
    if (sound.length < Math.max(1, [...spoken(sentence).matchAll(SPELLED)].length))
      throw new Error('it leaves out a login');
    const named = sound.filter(({ name }) => name !== ANYONE);
    return Object.fromEntries(
      (named.length > 0 ? named : sound).map(({ name, value }) => [name, value === ANYONE ? null : value]),
    );
  };
  const { ModelError } = await import('../model/backend.ts');
  return draft(model, lesson, sentence, accept, options, 1).catch((error: unknown) => {
    if (!(error instanceof ModelError) || error.failure !== 'bad_action') throw error;
    throw new RunError(
      'Nothing was started, since it is unclear who may log in. Write it as "user NAME with password WORD".',
    );
  });
}

/** Takes out the clauses that say no more than who logs in, and the passwords in the others. */
function withoutLogins(sentence: string, users: Users, protocolWord: string): string {
  const passwords = Object.values(users).filter((password) => password !== null);
  const without = (text: string, words: readonly string[], mark: string): string =>
    text.replace(/"[^"]+"|[^\s"'`,;:/=()]*[^\s"'`,;:/=().]/g, (word) =>
      words.includes(word.replace(/^"|"$/g, '')) ? mark : word,
    );
  const isAllLogin = (clause: string): boolean => {
    const left = without(clause, [...passwords, ...Object.keys(users)], ' ').replace(LOGIN_WORDS, ' ');
    return !/\w\.\w|\/\w/.test(left) && saysNothing(left.replace(/'s\b|[/=]/g, ' '), protocolWord);
  };
  const others = clausesOf(sentence).filter((clause) => !isAllLogin(clause));
  const hide = (clause: string): string =>
    restrictsLogins(clause) || LOGS_IN.test(clause) ? without(clause, passwords, '[redacted]') : clause;
  return joined(others.map(hide));
}

/** What code alone makes of a sentence's logins. Undefined when it keeps somebody out in words that code cannot read. */
function readLogins(sentence: string): { users: Users; rest: string } | undefined {
  const spelled = strikeSpelled(sentence);
  // A password with no name may belong to one that stands elsewhere in the sentence.
  const mayHaveName =
    ANYONE in spelled.users &&
    ([...sentence.matchAll(SPELLED)].length > 1 ||
      /\b(?:for|as|only|user\w*|account|login)\s+\S|\b(?:logs?|signs?) in\b/i.test(spoken(spelled.rest)));
  return mayHaveName || restrictsLogins(spelled.rest) ? undefined : spelled;
}

export interface Logins {
  /** The startup parameters that say who may log in. */
  params: { users?: Users; clients?: Fields };
  rest: string;
}

function settled(users: Users, rest: string, { sentence, protocolWord, schema, log }: Context): Logins {
  if (Object.keys(users).length === 0) return { params: {}, rest: sentence };
  log.secrets.addFrom({ users });
  return {
    params: 'clients' in schema.shape ? clientsApart(users, sentence) : { users },
    rest: withoutLogins(rest, users, protocolWord),
  };
}

/** A sentence that keeps anybody out and cannot be read starts nothing. */
export async function takeLogins(
  useModel: () => Promise<Model>,
  context: Context,
  options: PlannerOptions,
): Promise<Logins> {
  const { sentence, protocolWord } = context;
  const read = readLogins(sentence);
  const users =
    read?.users ?? (await askForLogins(await useModel(), sentence, wordsIn(sentence, protocolWord), options));
  return settled(users, read?.rest ?? sentence, context);
}

/** The open_server fields for words that get no planning. A small model lets in wrong passwords, so code checks those that it can read. */
export async function instructed(protocol: string, sentence: string, log: Log): Promise<Fields> {
  const { params: schema } = await loadServer(findProtocol(protocol, 'server').entry);
  if (!('users' in schema.shape)) return { instruction: sentence };
  const read = readLogins(sentence);
  if (!read)
    log.warn(
      'The model will judge each login, and a small one lets in wrong passwords. To have code check them, write "user NAME with password WORD".',
    );
  const { params, rest } = settled(read?.users ?? {}, read?.rest ?? sentence, {
    sentence,
    protocolWord: protocol,
    schema,
    log,
  });
  return withoutEmpty({
    instruction: rest || undefined,
    startup_params: Object.keys(params).length > 0 ? params : undefined,
  });
}

/** To an OAuth provider, what has a secret is a client, and what has a password is a user. */
function clientsApart(logins: Users, sentence: string): Logins['params'] {
  const isClient = ([, password]: [string, string | null]): boolean =>
    password !== null &&
    (!/\bpassword/i.test(sentence) || /secret\W+(?:is\W+)?$/i.test(sentence.slice(0, sentence.lastIndexOf(password))));
  const all = Object.entries(logins);
  const clients = /\b(?:client|secret)/i.test(sentence) ? all.filter(isClient) : [];
  const users = all.filter((login) => !clients.includes(login));
  return {
    ...(users.length > 0 && { users: Object.fromEntries(users) }),
    ...(clients.length > 0 && { clients: Object.fromEntries(clients.map(([id, secret]) => [id, { secret }])) }),
  };
}
