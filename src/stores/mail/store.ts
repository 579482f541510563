import { RunError } from '../../base/errors.ts';
import type { SeedMail } from '../data/mail.ts';
import type { Seed } from '../data/seed.ts';
import type { Store, StoreKind } from '../store.ts';
import { Account } from './account.ts';
import type { Bytes } from './encodings.ts';
import { fieldsOf, splitMessage } from './headers.ts';
import { copyOf, costOf, type Letter, letterOf, type Mailbox } from './mailbox.ts';
import { ENTRY_BYTES, Quota, StoreFull } from './quota.ts';
import { addressesOf } from './reading.ts';

const MAX_ACCOUNTS = 10_000;

/** The logins that an address belongs to: itself and its local part, each with and without a +tag. */
function loginsFor(address: string): string[] {
  const [, local = '', domain = ''] = /^(.*?)(@[^@]*)?$/s.exec(address.toLowerCase()) ?? [];
  const [untagged = ''] = local.split('+');
  return [...new Set([local + domain, untagged + domain, local, untagged])];
}

interface Personal {
  account: Account;
  login: string;
  /** Every login of the server that made it. */
  neighbours: readonly string[];
}

/** A message from `data` is for the users that it names, or for all when it names none. */
function getsSeed({ login, neighbours }: Personal, recipients: readonly string[]): boolean {
  const named = recipients.flatMap(loginsFor);
  return named.includes(login) || !named.some((name) => neighbours.includes(name));
}

/** Mailboxes in memory. Mail waits in the catch-all account until its recipient has an account. */
export class MailStore implements Store {
  readonly quota: Quota;
  readonly catchAll: Account;
  #personal = new Map<string, Personal>();

  constructor(maxBytes: number) {
    this.quota = new Quota(maxBytes);
    this.catchAll = new Account(this.quota);
  }

  /** A user's own account. The first call takes their waiting mail, and their share of `data`. */
  accountOf(username: string, usernames: readonly string[]): Account {
    const login = username.toLowerCase();
    const known = this.#personal.get(login);
    if (known) return known.account;
    // A full store must still let its users in, to delete mail.
    if (this.#personal.size >= MAX_ACCOUNTS || this.quota.usedBytes > 2 * this.quota.maxBytes) throw new StoreFull();
    const neighbours = usernames.map((name) => name.toLowerCase());
    const personal = { account: new Account(this.quota), login, neighbours };
    this.#personal.set(login, personal);
    for (const mailbox of this.catchAll.mailboxes.values()) this.#claim(personal, mailbox);
    return personal.account;
  }

  /** To every recipient or to none. */
  deliver(raw: Bytes, recipients: readonly string[]): void {
    const letter = letterOf(raw);
    const ownersOf = (address: string): Personal[] =>
      loginsFor(address).flatMap((one) => this.#personal.get(one) ?? []);
    const unclaimed = recipients.filter((address) => ownersOf(address).length === 0);
    const places = [...new Set(recipients.flatMap(ownersOf))].map(({ account }): [Mailbox, Letter] => [
      account.inbox,
      letter,
    ]);
    if (unclaimed.length > 0) places.push([this.catchAll.inbox, { ...letter, unclaimed }]);
    this.quota.need(costOf(places.map(([, one]) => one)));
    for (const [mailbox, one] of places) mailbox.put(one);
  }

  async fill(seed: Seed): Promise<void> {
    const items = seed.filter((item): item is SeedMail => item.kind === 'mail');
    let cost = 0;
    for (const { raw, source } of items) {
      cost += raw.length + (1 + this.#personal.size) * ENTRY_BYTES;
      if (!this.quota.hasRoom(cost)) throw new RunError(`${source} does not fit in the store. Raise max_store_mb.`);
    }
    for (const { raw, time, flags, mailbox } of items) {
      const letter = letterOf(raw, time, flags);
      const seededFor = addressesOf(fieldsOf(splitMessage(letter.content.raw).header), 'to', 'cc', 'bcc');
      this.catchAll.put(mailbox).put({ ...letter, seededFor });
      for (const personal of this.#personal.values())
        if (getsSeed(personal, seededFor)) personal.account.put(mailbox).put(letter);
    }
  }

  /** The journal keeps a closed server in reach for a while, and must not keep its mail with it. */
  async close(): Promise<void> {
    for (const { mailboxes } of [this.catchAll, ...[...this.#personal.values()].map(({ account }) => account)])
      for (const mailbox of mailboxes.values()) mailbox.destroy();
    this.#personal.clear();
  }

  #claim(personal: Personal, mailbox: Mailbox): void {
    for (const message of mailbox.messages) {
      const { seededFor, unclaimed = [] } = message;
      const others = unclaimed.filter((address) => !loginsFor(address).includes(personal.login));
      if (seededFor ? !getsSeed(personal, seededFor) : others.length === unclaimed.length) continue;
      personal.account.put(mailbox.name).put(seededFor ? copyOf(message) : { ...copyOf(message), flags: [] });
      if (seededFor) continue;
      if (others.length > 0) mailbox.amend(message, { unclaimed: others });
      else mailbox.remove(message);
    }
  }
}

export const mailKind: StoreKind<MailStore> = {
  name: 'mail',
  holds: 'mail',
  create: ({ maxBytes }) => new MailStore(maxBytes),
};
