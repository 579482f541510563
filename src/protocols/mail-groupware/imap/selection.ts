import type { Bytes } from '../../../stores/mail/encodings.ts';
import { hasFlag, SYSTEM_FLAGS, tidyFlags } from '../../../stores/mail/flags.ts';
import type { Mailbox, Message } from '../../../stores/mail/mailbox.ts';
import { type Ranges, settled } from './sequences.ts';
import { BadSyntax } from './syntax.ts';

const MAX_LISTED_FLAGS = 200;

export type Numbered = [number: number, message: Message];

/** A mailbox as one session has been told of it. Its numbers change only as that session hears of changes. */
export class Selection {
  readonly mailbox: Mailbox;
  readonly isReadOnly: boolean;
  #audience: string;
  #known: Message[] = [];
  /** The flags that the peer believes each known message to have. */
  #told = new Map<Message, readonly string[]>();
  #recent = new Set<Message>();
  #version = -1;

  constructor(mailbox: Mailbox, audience: string, isReadOnly: boolean) {
    this.mailbox = mailbox;
    this.isReadOnly = isReadOnly;
    this.#audience = audience;
    this.#takeArrivals();
  }

  get count(): number {
    return this.#known.length;
  }

  get lastUid(): number {
    return this.#known.at(-1)?.uid ?? 0;
  }

  get all(): Numbered[] {
    return this.#known.map((message, at) => [at + 1, message]);
  }

  isRecent(message: Message): boolean {
    return this.#recent.has(message);
  }

  /** The untagged responses to SELECT. */
  describe(): Bytes {
    const flags = tidyFlags([...SYSTEM_FLAGS, ...new Set(this.#known.flatMap((message) => message.flags))]);
    const listed = flags.slice(0, MAX_LISTED_FLAGS).join(' ');
    const unseen = this.#known.findIndex((message) => !hasFlag(message.flags, '\\Seen')) + 1;
    return [
      `FLAGS (${listed})`,
      `OK [PERMANENTFLAGS (${this.isReadOnly ? '' : `${listed} \\*`})] Flags`,
      `${this.count} EXISTS`,
      `${this.#recent.size} RECENT`,
      ...(unseen ? [`OK [UNSEEN ${unseen}] First unseen`] : []),
      `OK [UIDVALIDITY ${this.mailbox.uidValidity}] UIDs valid`,
      `OK [UIDNEXT ${this.mailbox.uidNext}] Next UID`,
    ]
      .map((line) => `* ${line}\r\n`)
      .join('');
  }

  /** A UID that does not exist is passed over, and a message number that does not is an error. */
  find(ranges: Ranges, byUid: boolean): Numbered[] {
    const wanted = settled(ranges, byUid ? this.lastUid : this.count);
    if (!byUid && wanted.some(([low, high]) => low < 1 || high > this.count)) throw new BadSyntax('No such message');
    const found: Numbered[] = [];
    for (const [low, high] of wanted) {
      const [from, to] = byUid ? [this.#countBelow(low), this.#countBelow(high + 1)] : [low - 1, high];
      for (let at = from; at < to; at++) found.push([at + 1, this.#known[at] as Message]);
    }
    return found;
  }

  /** For a change that the command's own response tells of, so that it is no news. */
  setFlags(message: Message, flags: readonly string[]): void {
    const wasCurrent = this.#version === this.mailbox.version;
    this.mailbox.amend(message, { flags });
    if (wasCurrent) this.#version = this.mailbox.version;
  }

  /** A message's flags for a response, which the peer then knows. */
  tellFlags(message: Message): string {
    this.#told.set(message, message.flags);
    return `(${[...message.flags, ...(this.isRecent(message) ? ['\\Recent'] : [])].join(' ')})`;
  }

  /** What has changed since the last call. During FETCH, STORE and SEARCH numbers must hold (RFC 3501, 7.4.1). */
  news(mayRenumber: boolean): Bytes {
    if (this.#version === this.mailbox.version) return '';
    const lines: string[] = [];
    if (mayRenumber) {
      this.#version = this.mailbox.version;
      for (const [number, message] of this.all.reverse()) {
        if (!message.isGone) continue;
        lines.push(`${number} EXPUNGE`);
        this.#told.delete(message);
        this.#recent.delete(message);
      }
      this.#known = this.#known.filter(({ isGone }) => !isGone);
    }
    for (const [at, message] of this.#known.entries()) {
      const told = this.#told.get(message);
      if (!message.isGone && told !== message.flags && String(told) !== String(message.flags))
        lines.push(`${at + 1} FETCH (UID ${message.uid} FLAGS ${this.tellFlags(message)})`);
    }
    if (this.#takeArrivals()) lines.push(`${this.count} EXISTS`, `${this.#recent.size} RECENT`);
    return lines.map((line) => `* ${line}\r\n`).join('');
  }

  #countBelow(uid: number): number {
    let [from, to] = [0, this.count];
    while (from < to) {
      const middle = (from + to) >> 1;
      if ((this.#known[middle] as Message).uid < uid) from = middle + 1;
      else to = middle;
    }
    return from;
  }

  #takeArrivals(): boolean {
    const { lastUid } = this;
    const arrivals = this.mailbox.seenBy(this.#audience).filter(({ uid }) => uid > lastUid);
    for (const message of arrivals) {
      this.#known.push(message);
      this.#told.set(message, message.flags);
      if (message.isRecent) this.#recent.add(message);
      if (!this.isReadOnly) message.isRecent = false;
    }
    return arrivals.length > 0;
  }
}
