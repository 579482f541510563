import { createHash } from 'node:crypto';
import { compose, type Draft } from './draft.ts';
import { type Bytes, detached } from './encodings.ts';
import { tidyFlags } from './flags.ts';
import { ENTRY_BYTES, type Quota } from './quota.ts';

/** A message's bytes, which its copies share and are charged for once. */
interface Content {
  readonly raw: Bytes;
  copies: number;
}

export interface Letter {
  content: Content;
  /** When it arrived, in milliseconds since 1970. */
  time: number;
  flags: readonly string[];
  /** Only this reader sees it, since a handler or a model gave it to them. */
  audience?: string;
  /** In the catch-all account: its recipients that have no account yet. */
  unclaimed?: readonly string[];
  /** In the catch-all account: it is from `data`, and names these recipients. */
  seededFor?: readonly string[];
}

export interface Message extends Letter {
  readonly uid: number;
  readonly size: number;
  /** No session has been told of it yet. */
  isRecent: boolean;
  /** It was removed, and a session that still lists it finds no content. */
  isGone: boolean;
}

const NO_CONTENT: Content = { raw: '', copies: 0 };
const KEY_BYTES = 128;

let lastValidity = 0;

export function letterOf(raw: Bytes, time = Date.now(), flags: readonly string[] = []): Letter {
  return { content: { raw: detached(raw), copies: 0 }, time, flags: tidyFlags(flags) };
}

export function letterFrom(draft: Draft): Letter {
  const { raw, time } = compose(draft);
  return letterOf(raw, time, draft.flags);
}

export function copyOf({ content, time, flags }: Letter): Letter {
  return { content, time, flags };
}

const listBytes = (texts: readonly string[] = []): number => texts.reduce((sum, text) => sum + text.length + 32, 0);
const entryBytes = (letter: Letter): number => ENTRY_BYTES + listBytes(letter.flags) + listBytes(letter.unclaimed);

/** What adding these would be charged. */
export function costOf(letters: readonly Letter[]): number {
  const fresh = new Set(letters.map(({ content }) => content).filter(({ copies }) => copies === 0));
  return (
    [...fresh].reduce((sum, { raw }) => sum + raw.length, 0) + letters.reduce((sum, one) => sum + entryBytes(one), 0)
  );
}

export class Mailbox {
  name: string;
  /** It differs from that of every earlier mailbox, so that no client trusts what it has cached of one. */
  readonly uidValidity: number;
  /** In the order of their UIDs. */
  readonly messages = new Set<Message>();
  readonly watchers = new Set<() => void>();
  uidNext = 1;
  /** Counts changes, so that a session can tell that there has been none. */
  version = 0;
  isSubscribed = true;
  isGone = false;
  /** A client made it, or the model has filled it, so there is nothing to invent. */
  isSettled = false;
  #quota: Quota;
  /** By audience, and then by a digest of the draft. */
  #supplied = new Map<string, Map<string, Message>>();

  constructor(name: string, quota: Quota) {
    this.name = name;
    this.#quota = quota;
    lastValidity = Math.max(lastValidity + 1, Math.floor(Date.now() / 1000));
    this.uidValidity = lastValidity;
    quota.usedBytes += ENTRY_BYTES;
  }

  seenBy(audience: string): Message[] {
    return [...this.messages].filter((message) => (message.audience ?? audience) === audience);
  }

  /** Adds all or none. */
  add(letters: readonly Letter[]): Message[] {
    this.#quota.need(costOf(letters));
    return letters.map((letter) => this.put(letter));
  }

  /** For a caller that has seen to the quota. */
  put(letter: Letter): Message {
    const { content } = letter;
    const message = { ...letter, uid: this.uidNext++, size: content.raw.length, isRecent: true, isGone: false };
    this.#quota.usedBytes += entryBytes(message) + (content.copies++ === 0 ? message.size : 0);
    this.messages.add(message);
    this.#changed();
    return message;
  }

  remove(message: Message): void {
    if (!this.messages.delete(message)) return;
    this.#quota.usedBytes -= entryBytes(message) + (--message.content.copies === 0 ? message.size : 0);
    Object.assign(message, { content: NO_CONTENT, isGone: true });
    this.#changed();
  }

  amend(message: Message, change: Pick<Partial<Letter>, 'flags' | 'unclaimed'>): void {
    if (message.isGone) return;
    this.#quota.usedBytes -= entryBytes(message);
    this.#quota.usedBytes += entryBytes(Object.assign(message, change));
    this.#changed();
  }

  wasSupplied(audience: string): boolean {
    return this.#supplied.has(audience);
  }

  /** Takes a handler's or a model's list. A draft that was listed before keeps its UID and flags, or stays deleted. */
  supply(audience: string, drafts: readonly Draft[]): void {
    const before = this.#supplied.get(audience);
    const listed = new Map<string, Draft>();
    const repeats = new Map<string, number>();
    for (const draft of drafts) {
      const digest = createHash('sha256').update(JSON.stringify(draft)).digest('base64');
      repeats.set(digest, (repeats.get(digest) ?? 0) + 1);
      listed.set(`${digest}${repeats.get(digest)}`, draft);
    }
    const fresh = [...listed].filter(([key]) => !before?.has(key));
    const letters = fresh.map(([, draft]) => ({ ...letterFrom(draft), audience }));
    const growth = (listed.size - (before?.size ?? 0)) * KEY_BYTES + (before ? 0 : ENTRY_BYTES + audience.length);
    if (!before || fresh.length > 0) this.#quota.need(costOf(letters) + growth);
    this.#quota.usedBytes += growth;
    const kept = before ?? new Map<string, Message>();
    for (const [key, message] of kept) if (!listed.has(key) && kept.delete(key)) this.remove(message);
    for (const [at, [key]] of fresh.entries()) kept.set(key, this.put(letters[at] as Letter));
    this.#supplied.set(audience, kept);
  }

  destroy(): void {
    this.isGone = true;
    for (const message of this.messages) this.remove(message);
    for (const [audience, { size }] of this.#supplied)
      this.#quota.usedBytes -= size * KEY_BYTES + ENTRY_BYTES + audience.length;
    this.#supplied.clear();
    this.#quota.usedBytes -= ENTRY_BYTES;
    this.#changed();
  }

  #changed(): void {
    this.version++;
    for (const tell of this.watchers) tell();
  }
}
