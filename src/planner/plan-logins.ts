// Who may log in. Code reads the usual wordings, and a model picks the names and passwords out of any other.
import { z } from 'zod';
import { RunError } from '../base/errors.ts';
import { type Fields, withoutEmpty } from '../base/json.ts';
import type { Log } from '../base/log.ts';
import { parse } from '../kit/parse.ts';
import type { Model } from '../model/model.ts';
import { objectShape } from '../model/shape.ts';
import { findProtocol, loadServer } from '../protocols/registry.ts';
import type { PlannerOptions } from './drafting.ts';
import { readHints } from './hints.ts';
import { mentionsIn } from './mentions.ts';
import {
  ANYONE,
  countSpelled,
  deniesALogin,
  givesPassword,
  loginWordsIn,
  readLogins,
  type Users,
  withoutLogins,
} from './read-logins.ts';
import { admitsAnyone, withoutRemarks } from './remarks.ts';

interface Context {
  sentence: string;
  protocolWord: string;
  /** The protocol's startup parameters. */
  schema: z.ZodObject;
  log: Log;
}

const MAX_LOGINS = 16;
const ADVICE = 'write "user NAME with password WORD" for each who may';
const replySchema = z.object({ users: z.array(z.object({ name: z.string(), value: z.string() })).default([]) });

function unclear(): RunError {
  return new RunError(`Nothing was started, since it is unclear who may log in. To be sure, ${ADVICE}.`);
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
    // Where a password is given, a name with none would let anybody in under that name.
    const sound = logins.filter(({ value }) => !givesPassword(sentence) || value !== ANYONE);
    if (sound.length < Math.max(1, countSpelled(sentence))) throw new Error('it leaves out a login');
    const named = sound.filter(({ name }) => name !== ANYONE);
    return Object.fromEntries(
      (named.length > 0 ? named : sound).map(({ name, value }) => [name, value === ANYONE ? null : value]),
    );
  };
  const { ModelError } = await import('../model/backend.ts');
  return draft(model, lesson, sentence, accept, options, 1).catch((error: unknown) => {
    if (!(error instanceof ModelError) || error.failure !== 'bad_action') throw error;
    throw unclear();
  });
}

export interface Logins {
  /** The startup parameters that say who may log in. */
  params: { users?: Users; clients?: Fields };
  rest: string;
}

function settled(users: Users | undefined, rest: string, { sentence, protocolWord, schema, log }: Context): Logins {
  if (!users) return { params: {}, rest: sentence };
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
  const read = readLogins(sentence, protocolWord);
  if (read) return settled(read.users, read.rest, context);
  if (deniesALogin(sentence)) throw unclear();
  const users = await askForLogins(await useModel(), sentence, loginWordsIn(sentence, protocolWord), options);
  return settled(users, sentence, context);
}

/** The open_server fields for words that get no planning. A small model lets in wrong passwords, so code checks those that it can read. */
export async function instructed(protocol: string, sentence: string, log: Log): Promise<Fields> {
  const { entry } = findProtocol(protocol, 'server');
  const { params: schema, events } = await loadServer(entry);
  if (!('users' in schema.shape)) return { instruction: sentence };
  const named = mentionsIn(sentence).find((mention) => mention.entry === entry);
  const protocolWord = named?.text ?? protocol;
  const read = readLogins(sentence, protocolWord);
  const isAlwaysAsked = Object.values(events).some(({ always }) => always);
  // Elsewhere only `users` makes a peer log in, so a password that is given and not read would guard nothing.
  if (!read && !isAlwaysAsked && countSpelled(sentence) > 0) throw unclear();
  const risk = isAlwaysAsked
    ? 'The model will judge each login, and a small one lets in wrong passwords'
    : 'No peer is made to log in';
  if (!read) log.warn(`${risk}. For code to check logins, ${ADVICE}.`);
  // Where every peer logs in, the model would otherwise judge those whom the words let in.
  if (read && !read.users && isAlwaysAsked && admitsAnyone(sentence))
    return { instruction: sentence, startup_params: { users: { [ANYONE]: null } } };
  const { params, rest } = settled(read?.users, read?.rest ?? sentence, {
    sentence,
    protocolWord,
    schema,
    log,
  });
  // An instruction turns the store off, so words that only lead up to the logins must not become one.
  const asksMore = !read?.users || withoutRemarks(readHints(rest).rest, { protocol: named }).request;
  return withoutEmpty({
    instruction: (asksMore && rest) || undefined,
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
    ...((users.length > 0 || all.length === 0) && { users: Object.fromEntries(users) }),
    ...(clients.length > 0 && { clients: Object.fromEntries(clients.map(([id, secret]) => [id, { secret }])) }),
  };
}
