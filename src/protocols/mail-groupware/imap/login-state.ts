// What the commands of a logged-in session work with, and how they fail.
import { catchAllParam, type MailReader } from '../../../kit/mail-reader.ts';
import { mailServerParams, maxMessageParam, type ServerWire } from '../../../kit/mail-server.ts';
import { replyText } from '../../../kit/mail-wire.ts';
import type { Answer, Peer } from '../../../kit/peer.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import type { Action, FieldsOf } from '../../../kit/vocabulary.ts';
import { mailboxName } from '../../../stores/mail/account.ts';
import { detached } from '../../../stores/mail/encodings.ts';
import { FLAG, MAX_FLAGS } from '../../../stores/mail/flags.ts';
import type { Mailbox } from '../../../stores/mail/mailbox.ts';
import type { MailStore } from '../../../stores/mail/store.ts';
import { decodeName } from './names.ts';
import type { Selection } from './selection.ts';
import { BadSyntax, type Cursor } from './syntax.ts';
import type { events, Verdict } from './vocabulary.ts';

const MAX_WRITTEN_NAME_LENGTH = 1000;

export const params = { catch_all: catchAllParam, max_message_mb: maxMessageParam, ...mailServerParams };
export type ImapPeer = Peer<typeof events, ParamsOf<typeof params>, MailStore>;

export interface LoginState {
  readonly peer: ImapPeer;
  readonly wire: ServerWire;
  readonly reader: MailReader;
  selection: Selection | undefined;
}

/** The command is answered NO, with this text. */
export class Refused extends Error {}

/** A handler has closed the connection. */
export class Dismissed extends Error {}

export function withCode({ code, message }: { code?: string; message?: string }, usual: string): string {
  return `${code ? `[${code}] ` : ''}${replyText(message ?? '') || usual}`;
}

/** The action that lets a command go on. It throws for any other answer, and for silence to a request. */
export function granted<A extends Action>(answer: Answer<A>, needsAnswer = true): A | undefined {
  const action = answer.ok ? answer.actions[0] : undefined;
  if (!answer.ok || (needsAnswer && !action))
    throw new Refused(`[UNAVAILABLE] Service ${answer.ok ? 'unavailable' : answer.reason}`);
  const verdict = action as Verdict | undefined;
  if (verdict?.type === 'send_imap_error') throw new Refused(withCode(verdict, 'Refused'));
  if (verdict?.type === 'close_connection') throw new Dismissed();
  return action;
}

type Operation = Omit<FieldsOf<typeof events.imap_operation_requested>, 'username'>;

/** Gives handlers their chance to refuse. */
export async function permit({ peer, reader }: LoginState, operation: Operation): Promise<void> {
  granted(await peer.ask('imap_operation_requested', { username: reader.username, ...operation }), false);
}

export function readPattern(cursor: Cursor): string {
  const written = cursor.space().text();
  if (written.length > MAX_WRITTEN_NAME_LENGTH) throw new BadSyntax('The name is too long');
  return decodeName(written);
}

export function readName(cursor: Cursor): string {
  return mailboxName(readPattern(cursor));
}

export function existing({ reader }: LoginState, name: string, code = 'NONEXISTENT'): Mailbox {
  const mailbox = reader.account.mailboxes.get(name);
  if (!mailbox) throw new Refused(`[${code}] No such mailbox`);
  return mailbox;
}

/** In parentheses, or bare up to the end of the command. \Recent is the server's, and is passed over. */
export function readFlags(cursor: Cursor): string[] {
  const next = (): string => cursor.need(/[^ ()\r]+/y, 'a flag')[0];
  const isBare = !cursor.sees('(');
  const written = isBare ? [next()] : cursor.list(next);
  while (isBare && cursor.match(/ +(?=[^ ])/y)) written.push(next());
  const flags = written.filter((flag) => flag.toLowerCase() !== '\\recent');
  if (!flags.every((flag) => FLAG.test(flag))) throw new BadSyntax('Invalid flag');
  if (flags.length > MAX_FLAGS) throw new Refused(`[LIMIT] A message has ${MAX_FLAGS} flags at most`);
  return flags.map(detached);
}
