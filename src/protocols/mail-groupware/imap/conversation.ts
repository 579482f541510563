// A client's commands and their responses.
import { type ClientWire, MAX_REPLY_BYTES } from '../../../kit/mail-client.ts';
import { Gathered } from '../../../kit/mail-wire.ts';
import { type Bytes, fromText, toText } from '../../../stores/mail/encodings.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import { isQuotable, literalAfter, nstring } from './syntax.ts';

const MAX_RESPONSES = 200_000;

/** Text of a command, or a literal. */
export type Piece = string | { literal: Bytes };

export interface Completion {
  isOk: boolean;
  /** The tagged response, without its tag. */
  status: string;
  /** Each without its "* ", and with its literals in place. */
  untagged: Bytes[];
}

export function stringPiece(text: string): Piece {
  const bytes = fromText(text);
  return isQuotable(bytes) ? nstring(bytes) : { literal: bytes };
}

export class Conversation {
  readonly wire: ClientWire;
  capabilities: string[] = [];
  #tags = 0;
  #bytesLeft = MAX_REPLY_BYTES;
  /** The ids of expunged messages, in order. An id is a number as it was when the mailbox was opened. */
  #gone: number[] = [];

  constructor(wire: ClientWire) {
    this.wire = wire;
  }

  forgetNumbers(): void {
    this.#gone = [];
  }

  idOf(number: number): number {
    return this.#gone.reduce((id, gone) => (gone <= id ? id + 1 : id), number);
  }

  /** What the server now calls a message, unless it is gone. */
  numberOf(id: number): number | undefined {
    return this.#gone.includes(id) ? undefined : id - this.#gone.filter((gone) => gone < id).length;
  }

  async response(): Promise<Bytes> {
    const gathered = new Gathered();
    for (;;) {
      const line = await this.wire.replyLine();
      const literal = literalAfter(line);
      this.#bytesLeft -= line.length + (literal?.length ?? 0);
      if (this.#bytesLeft < 0) throw new OverLimit(`a reply is over ${MAX_REPLY_BYTES} bytes`);
      gathered.add(line);
      // The text of a status may end in braces, and is no literal for that.
      if (!literal || (gathered.length === line.length && !/^\* (?!OK|NO|BAD|BYE|PREAUTH)/i.test(line))) break;
      gathered.add('\r\n');
      if (!(await this.wire.counted(literal.length, gathered))) this.wire.got(undefined);
    }
    const text = gathered.bytes;
    const offered = /^(?:\* CAPABILITY |[^ ]+ (?:OK|PREAUTH) \[CAPABILITY )([^\]]*)/i.exec(text.slice(0, 4096))?.[1];
    if (offered) this.capabilities = offered.split(' ').filter(Boolean);
    const expunged = /^\* (\d{1,10}) EXPUNGE$/i.exec(text)?.[1];
    if (expunged) this.#expunge(Number(expunged));
    return text;
  }

  can(capability: string): boolean {
    return this.capabilities.some((name) => name.toUpperCase() === capability);
  }

  async command(...pieces: Piece[]): Promise<Completion> {
    const tag = `a${++this.#tags}`;
    const untagged: Bytes[] = [];
    this.#bytesLeft = MAX_REPLY_BYTES;
    let pending = `${tag} `;
    for (const piece of pieces) {
      if (typeof piece === 'string') {
        pending += piece;
        continue;
      }
      await this.wire.send(`${pending}{${piece.literal.length}}\r\n`);
      const early = await this.#until(tag, untagged);
      if (early) return early;
      pending = piece.literal;
    }
    await this.wire.send(`${pending}\r\n`);
    const completion = await this.#until(tag, untagged);
    if (!completion) throw new PeerFault('the server wants more than the command has');
    return completion;
  }

  /** Undefined means that the server asks for the rest. */
  async #until(tag: string, untagged: Bytes[]): Promise<Completion | undefined> {
    while (untagged.length < MAX_RESPONSES) {
      const text = await this.response();
      if (text.startsWith('+')) return undefined;
      const [, from, status = ''] = /^([^ ]+) (OK|NO|BAD)(?= |$)/i.exec(text) ?? [];
      if (from === tag)
        return { isOk: status.toUpperCase() === 'OK', status: toText(text.slice(tag.length + 1)), untagged };
      if (!text.startsWith('* ')) throw new PeerFault('the reply is not IMAP');
      untagged.push(text.slice(2));
    }
    throw new OverLimit(`a reply is over ${MAX_RESPONSES} lines`);
  }

  #expunge(number: number): void {
    if (this.#gone.length >= MAX_RESPONSES) throw new OverLimit(`over ${MAX_RESPONSES} messages were expunged`);
    const id = this.idOf(number);
    this.#gone.splice(this.#gone.findLastIndex((gone) => gone < id) + 1, 0, id);
  }
}
