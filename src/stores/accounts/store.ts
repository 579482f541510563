import { RunError } from '../../base/errors.ts';
import type { Fields } from '../../base/json.ts';
import { isPasswordOf } from '../../base/stored-password.ts';
import type { Seed } from '../data/seed.ts';
import type { Store, StoreKind } from '../store.ts';
import { type Account, accountsFormat, areClaimsTooLarge } from './format.ts';

const ACCOUNT_OVERHEAD_BYTES = 256;

const sizeOf = (account: Account): number => ACCOUNT_OVERHEAD_BYTES + JSON.stringify(account).length;

/** The people that an identity provider knows. */
export class AccountStore implements Store {
  holdsPasswords = false;
  #accounts = new Map<string, Account>();
  #bytes = 0;
  #maxBytes: number;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** All of it goes in, or none. An account replaces the one of its name. */
  async fill(seed: Seed): Promise<void> {
    const accounts = new Map(this.#accounts);
    for (const item of seed)
      for (const account of item.kind === 'records' ? (item.records as Account[]) : [])
        accounts.set(account.username, account);
    const bytes = [...accounts.values()].reduce((sum, account) => sum + sizeOf(account), 0);
    if (bytes > this.#maxBytes) throw new RunError('The accounts do not fit in max_store_mb.');
    this.#accounts = accounts;
    this.#bytes = bytes;
    this.holdsPasswords ||= [...accounts.values()].some(({ password }) => password !== undefined);
  }

  claimsOf(username: string): Fields | undefined {
    return this.#accounts.get(username)?.claims;
  }

  /** Undefined while no account has a password. */
  admits(username: string, password: string): boolean | undefined {
    const stored = this.#accounts.get(username)?.password;
    // An unknown name costs the same work as a wrong password.
    return this.holdsPasswords ? isPasswordOf(stored ?? '', password) && Boolean(stored) : undefined;
  }

  keepInvention(username: string, claims: Fields): void {
    const account = { username, password: undefined, claims };
    if (this.#accounts.has(username)) return;
    if (areClaimsTooLarge(claims) || this.#bytes + sizeOf(account) > this.#maxBytes)
      throw new RunError('the claims do not fit in the store');
    this.#bytes += sizeOf(account);
    this.#accounts.set(username, account);
  }

  async close(): Promise<void> {
    this.#accounts.clear();
  }
}

export const accountsKind: StoreKind<AccountStore> = {
  name: 'accounts',
  holds: accountsFormat,
  create: ({ maxBytes }) => new AccountStore(maxBytes),
};
