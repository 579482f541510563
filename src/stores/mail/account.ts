import { copyOf, Mailbox } from './mailbox.ts';
import { ENTRY_BYTES, type Quota, StoreFull } from './quota.ts';

export const INBOX = 'INBOX';
const MAX_NAME_LENGTH = 255;
const MAX_MAILBOXES = 1000;

/** INBOX has no case (RFC 3501, 5.1), and a slash at the end only says that children will follow. */
export function mailboxName(written: string): string {
  return written.replace(/^inbox(?=\/|$)/i, INBOX).replace(/(?<=.)\/$/, '');
}

export function isMailboxName(name: string): boolean {
  return name.length <= MAX_NAME_LENGTH && !/[\p{Cc}*%]/u.test(name) && !name.split('/').includes('');
}

/** One user's mailboxes. A slash separates levels, and each mailbox's parents exist. */
export class Account {
  readonly mailboxes = new Map<string, Mailbox>();
  readonly inbox: Mailbox;
  /** Names that were deleted or renamed, which nothing invents again. It keeps the latest. */
  readonly graves = new Set<string>();
  /** A handler or a model has named its mailboxes. */
  wasListed = false;
  #quota: Quota;

  constructor(quota: Quota) {
    this.#quota = quota;
    this.inbox = this.put(INBOX);
  }

  /** The mailbox, which is made with its parents if need be. */
  ensure(name: string): Mailbox {
    this.#needRoomFor(name);
    return this.put(name);
  }

  /** For a caller that has seen to the quota. */
  put(name: string): Mailbox {
    for (const level of this.#lacking(name)) this.mailboxes.set(level, new Mailbox(level, this.#quota));
    return this.mailboxes.get(name) as Mailbox;
  }

  below({ name }: Mailbox): Mailbox[] {
    return [...this.mailboxes.values()].filter((other) => other.name.startsWith(`${name}/`));
  }

  delete(mailbox: Mailbox): void {
    this.#bury(mailbox.name);
    mailbox.destroy();
  }

  /** Its children go with it. INBOX stays, and only its messages go (RFC 3501, 6.3.5). */
  rename(mailbox: Mailbox, name: string): void {
    this.#needRoomFor(name);
    if (mailbox === this.inbox) {
      const target = Object.assign(this.put(name), { isSettled: true });
      for (const message of mailbox.messages) {
        target.put({ ...copyOf(message), audience: message.audience });
        mailbox.remove(message);
      }
      return;
    }
    const { length } = mailbox.name;
    const moving = [mailbox, ...this.below(mailbox)];
    for (const moved of moving) this.#bury(moved.name);
    for (const moved of moving) {
      moved.name = name + moved.name.slice(length);
      this.mailboxes.set(moved.name, moved);
    }
    this.put(name);
  }

  #lacking(name: string): string[] {
    const levels = name.split('/');
    return levels.map((_, at) => levels.slice(0, at + 1).join('/')).filter((level) => !this.mailboxes.has(level));
  }

  #needRoomFor(name: string): void {
    const { length } = this.#lacking(name);
    if (length === 0) return;
    if (this.mailboxes.size + length > MAX_MAILBOXES) throw new StoreFull();
    this.#quota.need(length * ENTRY_BYTES);
  }

  #bury(name: string): void {
    this.mailboxes.delete(name);
    if (this.graves.has(name)) return;
    this.graves.add(name);
    if (this.graves.size <= MAX_MAILBOXES) this.#quota.usedBytes += ENTRY_BYTES;
    else this.graves.delete(this.graves.values().next().value as string);
  }
}
