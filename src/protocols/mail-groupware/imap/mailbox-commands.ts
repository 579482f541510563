// The commands of the authenticated state (RFC 3501, 6.3). Each may give the text of its OK.
import { maxMessageBytes } from '../../../kit/mail-server.ts';
import { INBOX, isMailboxName, mailboxName } from '../../../stores/mail/account.ts';
import { withCrlf } from '../../../stores/mail/encodings.ts';
import { hasFlag } from '../../../stores/mail/flags.ts';
import { costOf, letterOf, type Mailbox, type Message } from '../../../stores/mail/mailbox.ts';
import { readMessage } from '../../../stores/mail/reading.ts';
import {
  existing,
  granted,
  type LoginState,
  permit,
  Refused,
  readFlags,
  readName,
  readPattern,
} from './login-state.ts';
import { encodeName, nameMatches } from './names.ts';
import { Selection } from './selection.ts';
import { BadSyntax, type Cursor, nstring } from './syntax.ts';

type Command = (state: LoginState, cursor: Cursor, name: string) => Promise<string | undefined>;

const AS_IT_IS = [{ type: 'send_imap_ok' }] as const;
const NO_SUCH = [{ type: 'send_imap_error', code: 'NONEXISTENT', message: 'No such mailbox' }] as const;
const FULL = [{ type: 'send_imap_error', code: 'OVERQUOTA', message: 'The mail store is full' }] as const;
const STATUS = new Map<string, (mailbox: Mailbox, messages: Message[]) => number>([
  ['MESSAGES', (_, messages) => messages.length],
  ['RECENT', (_, messages) => messages.filter(({ isRecent }) => isRecent).length],
  ['UNSEEN', (_, messages) => messages.filter(({ flags }) => !hasFlag(flags, '\\Seen')).length],
  ['UIDNEXT', ({ uidNext }) => uidNext],
  ['UIDVALIDITY', ({ uidValidity }) => uidValidity],
]);

const onWire = (name: string): string => (name === INBOX ? name : nstring(encodeName(name)));

function lastName(cursor: Cursor): string {
  const name = readName(cursor);
  cursor.end();
  return name;
}

async function open(state: LoginState, mailbox: string, command: 'SELECT' | 'EXAMINE' | 'STATUS'): Promise<Mailbox> {
  const { peer, reader } = state;
  if (!isMailboxName(mailbox)) return existing(state, mailbox);
  const asItIs = () => (reader.account.mailboxes.has(mailbox) ? AS_IT_IS : NO_SUCH);
  const answer = await peer.ask(
    'imap_mailbox_requested',
    { username: reader.username, mailbox, command },
    {
      store: asItIs,
      missing: () => reader.missing(mailbox),
      remembered: () => (reader.knows(mailbox) ? asItIs() : undefined),
    },
  );
  const action = granted(answer);
  if (action?.type === 'send_imap_messages') reader.supply(mailbox, action.messages);
  return existing(state, mailbox);
}

const select: Command = async (state, cursor, command) => {
  const name = lastName(cursor);
  const isReadOnly = command === 'EXAMINE';
  state.selection = undefined;
  const mailbox = await open(state, name, isReadOnly ? 'EXAMINE' : 'SELECT');
  state.selection = new Selection(mailbox, state.reader.audience, isReadOnly);
  await state.wire.send(state.selection.describe());
  return `[${isReadOnly ? 'READ-ONLY' : 'READ-WRITE'}] ${command} completed`;
};

const status: Command = async (state, cursor) => {
  const name = readName(cursor);
  const items = [...new Set(cursor.space().list(() => cursor.keyword()))];
  cursor.end();
  if (items.length === 0 || !items.every((item) => STATUS.has(item))) throw new BadSyntax('Invalid status items');
  const mailbox = await open(state, name, 'STATUS');
  const messages = mailbox.seenBy(state.reader.audience);
  const values = items.map((item) => `${item} ${STATUS.get(item)?.(mailbox, messages)}`);
  await state.wire.send(`* STATUS ${onWire(name)} (${values.join(' ')})\r\n`);
  return undefined;
};

/** Makes the mailboxes that a handler or a model names, and those that rules give messages for. */
async function learnNames({ peer, reader: { account, username } }: LoginState): Promise<void> {
  const remembered = () => (account.wasListed ? AS_IT_IS : undefined);
  const action = granted(await peer.ask('imap_list_requested', { username }, { store: () => AS_IT_IS, remembered }));
  const ruled = peer.namedInRules('imap_mailbox_requested', 'mailbox').filter((mailbox) => {
    const foreseen = peer.foresee('imap_mailbox_requested', { username, mailbox, command: 'SELECT' });
    return foreseen === 'live' || foreseen?.[0]?.type === 'send_imap_messages';
  });
  const given = action?.type === 'send_imap_list' ? action.mailboxes : undefined;
  for (const name of [...ruled, ...(given ?? [])].map(mailboxName))
    if (isMailboxName(name) && !account.graves.has(name)) account.ensure(name);
  if (given) account.wasListed = true;
}

const list: Command = async (state, cursor, command) => {
  const [reference, wanted] = [readPattern(cursor), readPattern(cursor)];
  cursor.end();
  const { wire, reader } = state;
  if (wanted === '') {
    if (command === 'LIST') await wire.send('* LIST (\\Noselect) "/" ""\r\n');
    return undefined;
  }
  await learnNames(state);
  const pattern = (reference + wanted).replace(/^inbox(?=$|[/*%])/i, INBOX);
  const mailboxes = [...reader.account.mailboxes.values()];
  const parents = new Set(mailboxes.map(({ name }) => name.slice(0, Math.max(name.lastIndexOf('/'), 0))));
  for (const { name, isSubscribed } of mailboxes) {
    await wire.pace();
    if (!nameMatches(pattern, name) || (command === 'LSUB' && !isSubscribed)) continue;
    await wire.send(`* ${command} (\\Has${parents.has(name) ? '' : 'No'}Children) "/" ${onWire(name)}\r\n`);
  }
  return undefined;
};

function needFree({ reader }: LoginState, name: string): void {
  if (reader.account.mailboxes.has(name)) throw new Refused('[ALREADYEXISTS] The mailbox exists');
  if (!isMailboxName(name)) throw new Refused('[CANNOT] Invalid mailbox name');
}

const create: Command = async (state, cursor) => {
  const mailbox = lastName(cursor);
  await permit(state, { command: 'CREATE', mailbox });
  needFree(state, mailbox);
  state.reader.account.ensure(mailbox).isSettled = true;
  return undefined;
};

const remove: Command = async (state, cursor) => {
  const name = lastName(cursor);
  await permit(state, { command: 'DELETE', mailbox: name });
  const { account } = state.reader;
  const mailbox = existing(state, name);
  if (mailbox === account.inbox) throw new Refused('[CANNOT] INBOX cannot be deleted');
  if (account.below(mailbox).length > 0) throw new Refused('[HASCHILDREN] Delete the mailboxes inside it first');
  if (state.selection?.mailbox === mailbox) state.selection = undefined;
  account.delete(mailbox);
  return undefined;
};

const rename: Command = async (state, cursor) => {
  const [name, target] = [readName(cursor), lastName(cursor)];
  await permit(state, { command: 'RENAME', mailbox: name, target });
  const { account } = state.reader;
  const mailbox = existing(state, name);
  needFree(state, target);
  if (name !== INBOX) {
    if (target.startsWith(`${name}/`)) throw new Refused('[CANNOT] A mailbox cannot go inside itself');
    for (const child of account.below(mailbox)) needFree(state, target + child.name.slice(name.length));
  }
  account.rename(mailbox, target);
  return undefined;
};

const subscribe: Command = async (state, cursor, command) => {
  existing(state, lastName(cursor)).isSubscribed = command === 'SUBSCRIBE';
  return undefined;
};

const append: Command = async (state, cursor) => {
  const { peer, reader } = state;
  const name = readName(cursor);
  const flags = cursor.match(/ +(?=\()/y) ? readFlags(cursor) : [];
  const time = cursor.match(/ +(?=")/y) ? cursor.time() : Date.now();
  cursor.need(/ +(?=\{)/y, 'a message as a literal');
  const sent = cursor.string();
  cursor.end();
  if (sent.length > maxMessageBytes(peer.params)) throw new Refused('[TOOBIG] The message is too large');
  if (sent === '') throw new Refused('The message is empty');
  existing(state, name, 'TRYCREATE');
  const letter = letterOf(withCrlf(sent), time, flags);
  const { raw } = letter.content;
  const answer = await peer.ask(
    'imap_message_appended',
    () => ({
      username: reader.username,
      mailbox: name,
      flags: [...letter.flags],
      ...readMessage(raw),
      size: raw.length,
    }),
    { store: () => (peer.store.quota.hasRoom(costOf([letter])) ? AS_IT_IS : FULL), bytes: raw.length * 2 },
  );
  granted(answer);
  const mailbox = existing(state, name, 'TRYCREATE');
  return `[APPENDUID ${mailbox.uidValidity} ${mailbox.add([letter])[0]?.uid}] APPEND completed`;
};

const namespace: Command = async ({ wire }, cursor) => {
  cursor.end();
  await wire.send('* NAMESPACE (("" "/")) NIL NIL\r\n');
  return undefined;
};

export const MAILBOX_COMMANDS = new Map<string, Command>([
  ['SELECT', select],
  ['EXAMINE', select],
  ['STATUS', status],
  ['LIST', list],
  ['LSUB', list],
  ['CREATE', create],
  ['DELETE', remove],
  ['RENAME', rename],
  ['SUBSCRIBE', subscribe],
  ['UNSUBSCRIBE', subscribe],
  ['APPEND', append],
  ['NAMESPACE', namespace],
]);
