// A person's login at an identity provider.
import { z } from 'zod';
import type { Fields } from '../../base/json.ts';
import { clip } from '../../base/text.ts';
import type { AccountStore } from '../../stores/accounts/store.ts';
import type { HttpResponse } from '../../transport/http-server.ts';
import { askLogin, loginGate } from '../login.ts';
import type { Missing, Peer } from '../peer.ts';
import type { Events } from '../vocabulary.ts';
import { type LoginForm, loginPage } from './pages.ts';
import { unavailable, type Visit } from './visit.ts';

const MAX_NAME_LENGTH = 320;
const MAX_PASSWORD_LENGTH = 1024;
const OWN_FIELDS = ['username', 'password', 'cancel', 'user_code'];

type AccountsPeer = Peer<Events, Fields, AccountStore>;

export const signInGate = { ...loginGate, about: 'Someone gives a name and a password.', always: true };

/** It throws when nothing answers the gate. */
export async function isAdmitted(
  peer: AccountsPeer,
  gate: string,
  form: ReadonlyMap<string, string>,
): Promise<boolean> {
  const [username = '', password = ''] = [form.get('username'), form.get('password')];
  if (!username || username.length > MAX_NAME_LENGTH || password.length > MAX_PASSWORD_LENGTH) return false;
  const answer = await askLogin(peer, gate, { username, password }, peer.store.admits(username, password));
  if (!answer.ok) throw unavailable(answer);
  return answer.actions[0]?.type === 'accept_login';
}

/** Who has signed in, or the page to show instead, or that the person gave up. A password in a URL never counts. */
export async function signIn(
  peer: AccountsPeer,
  gate: string,
  { form }: Visit,
  shown: Omit<LoginForm, 'carried'>,
): Promise<{ username: string } | { page: HttpResponse } | { isCancelled: true }> {
  if (form.has('cancel')) return { isCancelled: true };
  const login = { ...shown, carried: [...form].filter(([name]) => !OWN_FIELDS.includes(name)) };
  const username = form.get('username');
  if (username === undefined) return { page: loginPage(login) };
  if (await isAdmitted(peer, gate, form)) return { username };
  return { page: loginPage(login, clip(username, MAX_NAME_LENGTH), 'The username or the password is wrong.') };
}

/** For `on_miss`: the claims of someone who has logged in, and whom the data lacks. */
export function missingAccount({ store }: AccountsPeer, username: string): Missing | undefined {
  if (!username || store.claimsOf(username)) return undefined;
  return {
    what: 'the claims of this user, such as name and email',
    schema: z.object({ claims: z.record(z.string(), z.string()) }),
    keep: ({ claims }) => store.keepInvention(username, claims as Fields),
  };
}
