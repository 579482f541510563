import { dotted } from '../../../kit/mail-wire.ts';
import type { Bytes } from '../../../stores/mail/encodings.ts';
import { tidyFlags } from '../../../stores/mail/flags.ts';
import { splitMessage } from '../../../stores/mail/headers.ts';
import type { Mailbox, Message } from '../../../stores/mail/mailbox.ts';

function firstLines(body: Bytes, count: number): Bytes {
  let end = 0;
  for (let left = count; left > 0 && end < body.length; left--) end = body.indexOf('\n', end) + 1 || body.length;
  return body.slice(0, end);
}

/** A session's view of a mailbox. Its numbers never change, and nothing is removed before QUIT (RFC 1939, 6). */
export class Maildrop {
  #mailbox: Mailbox;
  #messages: Message[];
  #deleted = new Set<Message>();

  constructor(mailbox: Mailbox, audience: string) {
    this.#mailbox = mailbox;
    this.#messages = mailbox.seenBy(audience);
  }

  /** The reply to STAT, LIST, UIDL, RETR, TOP or DELE. */
  perform(command: string, number: number | undefined, lines = 0): Bytes {
    const describe = (message: Message): string =>
      command === 'UIDL' ? `${this.#mailbox.uidValidity}.${message.uid}` : String(message.size);
    if (number === undefined) {
      const kept = [...this.#messages.entries()].filter(([, message]) => !this.#deleted.has(message));
      if (command === 'STAT') return `+OK ${kept.length} ${kept.reduce((sum, [, { size }]) => sum + size, 0)}\r\n`;
      return `+OK ${kept.length} messages\r\n${kept.map(([at, one]) => `${at + 1} ${describe(one)}\r\n`).join('')}.\r\n`;
    }
    const message = this.#messages[number - 1];
    if (!message) return '-ERR No such message\r\n';
    if (this.#deleted.has(message)) return '-ERR Message is deleted\r\n';
    if (command === 'LIST' || command === 'UIDL') return `+OK ${number} ${describe(message)}\r\n`;
    if (command === 'DELE') {
      this.#deleted.add(message);
      return '+OK Marked for deletion\r\n';
    }
    if (message.isGone) return '-ERR Another session has removed the message\r\n';
    if (command === 'TOP') {
      const { header, body } = splitMessage(message.content.raw);
      return `+OK\r\n${dotted(header + firstLines(body, lines))}`;
    }
    this.#mailbox.amend(message, { flags: tidyFlags([...message.flags, '\\Seen']) });
    return `+OK ${message.size} octets\r\n${dotted(message.content.raw)}`;
  }

  reset(): void {
    this.#deleted.clear();
  }

  commit(): void {
    for (const message of this.#deleted) this.#mailbox.remove(message);
  }
}
