import { z } from 'zod';
import { type Fields, isFields, own } from '../base/json.ts';
import { HIDDEN } from '../base/secrets.ts';
import type { Answer, Peer } from './peer.ts';
import { action, type EventSpec } from './vocabulary.ts';

const fields = { username: z.string(), password: z.string() };
const answers = {
  accept_login: action({ about: 'Let the user in.' }),
  refuse_login: action({ about: 'Turn the user away.' }),
};

/** The gate of every protocol with passwords. The answer chain checks it against `users`. */
export const loginGate: EventSpec<typeof fields, typeof answers> = {
  kind: 'gate',
  about: 'A peer tries to log in.',
  fields,
  example: { username: 'name', password: 'password' },
  answers,
  one: true,
};

export const loginParams = {
  users: z
    .record(z.string(), z.string().nullable())
    .optional()
    .describe('Names and their passwords. A null password accepts any, and the name * stands for all others.'),
};

/** What `users` asks of this name: a password, null for any, or undefined when it may not log in. */
export function passwordFor(users: Fields, name: string): unknown {
  return own(users, Object.hasOwn(users, name) ? name : '*');
}

/**
 * Asks a gate for a server whose data may hold passwords. `inData` is the data's verdict, or undefined where it has no
 * say. It counts for the names that `users` lacks, and after the handlers that name the gate.
 */
export async function askLogin(peer: Peer, event: string, login: Fields, inData: boolean | undefined): Promise<Answer> {
  const { users } = peer.params;
  const isSettled = isFields(users) ? passwordFor(users, String(login.username)) !== undefined : peer.isHandled(event);
  const admits = isSettled ? undefined : inData;
  // The log knows the passwords of `users` alone, so one from the data is kept out of the event.
  return peer.ask(event, admits ? { ...login, password: HIDDEN } : login, {
    admits,
    store: () => (inData === undefined ? undefined : [{ type: inData ? 'accept_login' : 'refuse_login' }]),
  });
}
