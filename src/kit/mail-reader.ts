// How IMAP and POP3 come by a user's mail: from the store, or from a list that a handler or a model gives.
import { z } from 'zod';
import { type Account, isMailboxName } from '../stores/mail/account.ts';
import { type Draft, draftSchema } from '../stores/mail/draft.ts';
import { letterFrom } from '../stores/mail/mailbox.ts';
import type { MailStore } from '../stores/mail/store.ts';
import type { Missing } from './peer.ts';
import { action } from './vocabulary.ts';

const messages = z.array(draftSchema).max(10_000);

export const catchAllParam = z
  .boolean()
  .optional()
  .describe('Every login sees the one catch-all account. It is the default unless there are `users`.');

export const sendMessages = action({
  about: 'Give every message in the mailbox, oldest first.',
  fields: { messages },
});

/** One login's way to its mail. */
export class MailReader {
  readonly username: string;
  readonly account: Account;
  /** What a handler or a model gives one login of one protocol, no other sees. */
  readonly audience: string;

  /** Throws StoreFull when there is no room for a new account. */
  constructor(
    protocol: string,
    username: string,
    { store, params }: { store: MailStore; params: { users?: object; catch_all?: boolean } },
  ) {
    this.username = username;
    this.audience = `${protocol} ${username}`;
    const isShared = params.catch_all ?? !params.users;
    this.account = isShared ? store.catchAll : store.accountOf(username, Object.keys(params.users ?? {}));
  }

  supply(name: string, drafts: readonly Draft[]): void {
    this.account.ensure(name).supply(this.audience, drafts);
  }

  /** Whether the model has nothing to add. Asked twice, it would give other sizes for the same UIDs. */
  knows(name: string): boolean {
    const mailbox = this.account.mailboxes.get(name);
    return mailbox ? mailbox.isSettled || mailbox.wasSupplied(this.audience) : !this.#canInvent(name);
  }

  /** A mailbox that has never held mail, for the model to fill under `on_miss`. */
  missing(name: string): Missing | undefined {
    const isUntouched = (): boolean => !this.knows(name) && (this.account.mailboxes.get(name)?.uidNext ?? 1) === 1;
    if (!isUntouched()) return undefined;
    return {
      what: `a few messages in the mailbox ${JSON.stringify(name)}`,
      schema: z.object({ messages }),
      keep: (invented) => {
        if (!isUntouched()) return;
        const mailbox = this.account.ensure(name);
        mailbox.add((invented.messages as Draft[]).map(letterFrom));
        mailbox.isSettled = true;
      },
    };
  }

  #canInvent(name: string): boolean {
    return isMailboxName(name) && !this.account.graves.has(name);
  }
}
