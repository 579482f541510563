// Who a connection is, and what that lets it do.
import { z } from 'zod';
import { isPasswordOf } from '../../../base/stored-password.ts';
import { askLogin, loginParams, passwordFor } from '../../../kit/login.ts';
import type { Answer, Peer } from '../../../kit/peer.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { startTlsParams } from '../../../kit/tls-params.ts';
import type { Entry } from '../../../stores/directory/entry.ts';
import { dnKey, dnText, parseDn } from '../../../stores/directory/names.ts';
import { DirectoryError, unlessRefused } from '../../../stores/directory/result.ts';
import type { DirectoryStore } from '../../../stores/directory/store.ts';
import type { Source } from './search.ts';
import type { events } from './vocabulary.ts';

const MEBIBYTE = 1024 * 1024;

export const params = {
  users: loginParams.users.describe(
    'DNs or bare names, and their passwords. A null password accepts any, and the name * stands for all others.',
  ),
  anonymous_access: z
    .enum(['none', 'read', 'write'])
    .optional()
    .describe(
      'The default is none with `users`, read where the data or a handler decides logins, and otherwise write.',
    ),
  max_message_bytes: z
    .int()
    .min(1024)
    .max(16 * MEBIBYTE)
    .default(MEBIBYTE)
    .describe('A larger request ends its connection.'),
  implicit_tls: z.boolean().default(false).describe('Speak TLS from the first byte, in place of StartTLS.'),
  ...startTlsParams,
};

export type LdapPeer = Peer<typeof events, ParamsOf<typeof params>, DirectoryStore>;

export class Access implements Source {
  /** Empty while the peer is anonymous. */
  dn = '';
  /** The key of the entry whose password let it in. Any other login is the operator's, and sees all. */
  #entry: string | undefined;
  #peer: LdapPeer;

  constructor(peer: LdapPeer) {
    this.#peer = peer;
  }

  get store(): DirectoryStore {
    return this.#peer.store;
  }

  get #anonymous(): 'none' | 'read' | 'write' {
    const { anonymous_access, users } = this.#peer.params;
    if (anonymous_access) return anonymous_access;
    if (users && users['*'] !== null) return 'none';
    return this.store.holdsPasswords || this.#peer.isHandled('ldap_bind') ? 'read' : 'write';
  }

  require(right: 'read' | 'write'): void {
    if (!this.dn && this.#anonymous !== 'write' && this.#anonymous !== right)
      throw new DirectoryError('insufficientAccessRights', `bind first: an anonymous peer may not ${right}`);
  }

  showsPasswordOf({ key }: Entry): boolean {
    return this.dn ? (this.#entry ?? key) === key : this.#anonymous === 'write';
  }

  reset(): void {
    this.dn = '';
    this.#entry = undefined;
  }

  /** `name` may be no DN, as in Active Directory's name@domain. */
  async bind(name: string, password: Buffer, message_id: number): Promise<[isAccepted: boolean, Answer]> {
    const dn = unlessRefused(() => parseDn(name));
    const [key, text] = dn ? [dnKey(dn), dnText(dn)] : [undefined, name];
    const { users = {} } = this.#peer.params;
    const listed = Object.keys(users).find((one) => key && unlessRefused(() => dnKey(parseDn(one))) === key);
    const username = listed ?? dn?.[0]?.pairs[0]?.[1] ?? name;
    const stored = this.store.tree.entries.get(key ?? '')?.attributes.get('userpassword')?.values ?? [];
    const inData =
      this.store.holdsPasswords || stored.length > 0 ? stored.some((one) => isPasswordOf(one, password)) : undefined;
    const login = { username, password: password.toString(), dn: text };
    const fields = { ...login, message_id, version: 3, auth_type: 'simple', anonymous: false };
    const answer = await askLogin(this.#peer as Peer, 'ldap_bind', fields, inData);
    const [action] = answer.ok ? answer.actions : [];
    const isAccepted = action?.type === 'accept_login' || action?.success === true;
    if (isAccepted) {
      this.dn = text;
      this.#entry = inData && passwordFor(users, username) === undefined ? key : undefined;
    }
    return [isAccepted, answer];
  }
}
