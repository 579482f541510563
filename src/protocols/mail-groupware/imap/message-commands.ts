// The commands of the selected state (RFC 3501, 6.4). Each may give the text of its OK.
import { hasFlag, MAX_FLAGS, tidyFlags } from '../../../stores/mail/flags.ts';
import { copyOf } from '../../../stores/mail/mailbox.ts';
import { type Part, parseMessage } from '../../../stores/mail/mime.ts';
import { type Fetched, plainItem, readItems } from './fetch.ts';
import { existing, type LoginState, permit, Refused, readFlags, readName } from './login-state.ts';
import { Candidate, CHARSETS, readSearch } from './search.ts';
import type { Numbered, Selection } from './selection.ts';
import { formatSet, readRanges } from './sequences.ts';
import type { Cursor } from './syntax.ts';

const MAX_EVENT_UIDS = 1000;
const BATCH_BYTES = 64 * 1024;
const KEYWORD_BYTES = 96;
const SOME_GONE = '[EXPUNGEISSUED] Some of the messages no longer exist';

interface Call {
  state: LoginState;
  selection: Selection;
  cursor: Cursor;
  name: string;
  byUid: boolean;
}

type Command = (call: Call) => Promise<string | undefined>;

function about({ selection }: Call, found: readonly Numbered[]): { mailbox: string; uids: number[] } {
  return { mailbox: selection.mailbox.name, uids: found.slice(0, MAX_EVENT_UIDS).map(([, { uid }]) => uid) };
}

function messagesOf({ selection, cursor, byUid }: Call): Numbered[] {
  return selection.find(readRanges(cursor.space()), byUid);
}

function needWritable({ isReadOnly }: Selection): void {
  if (isReadOnly) throw new Refused('[READ-ONLY] The mailbox was opened with EXAMINE');
}

const fetch: Command = async (call) => {
  const { state, selection, cursor, byUid } = call;
  const found = messagesOf(call);
  const asked = readItems(cursor.space());
  cursor.end();
  await permit(state, { command: 'FETCH', ...about(call, found) });
  const marksSeen = !selection.isReadOnly && asked.some((item) => item.marksSeen);
  let [pending, lacksSome] = ['', false];
  for (const [number, message] of found) {
    lacksSome ||= message.isGone;
    if (message.isGone) continue;
    const isMarked = marksSeen && !hasFlag(message.flags, '\\Seen');
    if (isMarked) selection.setFlags(message, tidyFlags([...message.flags, '\\Seen']));
    const implied = [...(byUid ? ['UID'] : []), ...(isMarked ? ['FLAGS'] : [])].map(plainItem);
    const items = new Map([...implied, ...asked].map((item) => [item.name, item]));
    const { raw } = message.content;
    let root: Part | undefined;
    const fetched: Fetched = {
      message,
      raw,
      flags: () => selection.tellFlags(message),
      root: () => (root ??= parseMessage(raw)),
    };
    pending += `* ${number} FETCH (`;
    for (const [at, item] of [...items.values()].entries()) {
      pending += `${at > 0 ? ' ' : ''}${item.name} ${item.value(fetched)}`;
      if (pending.length > BATCH_BYTES) {
        await state.wire.send(pending);
        pending = '';
      }
      await state.wire.pace();
      if (state.wire.stream.closed) return undefined;
    }
    pending += ')\r\n';
  }
  await state.wire.send(pending);
  return lacksSome ? SOME_GONE : undefined;
};

const search: Command = async ({ state, selection, cursor, byUid }) => {
  const charset = cursor.match(/ +CHARSET(?= )/iy) ? cursor.space().string().toUpperCase() : 'UTF-8';
  if (!CHARSETS.includes(charset)) throw new Refused(`[BADCHARSET (${CHARSETS.join(' ')})] Unknown charset`);
  const test = readSearch(cursor.space(), charset, selection);
  cursor.end();
  await permit(state, { command: 'SEARCH', mailbox: selection.mailbox.name });
  let found = '';
  for (const [number, message] of selection.all) {
    await state.wire.pace();
    if (state.wire.stream.closed) break;
    if (!message.isGone && test(new Candidate(number, message))) found += ` ${byUid ? message.uid : number}`;
  }
  await state.wire.send(`* SEARCH${found}\r\n`);
  return undefined;
};

const store: Command = async (call) => {
  const { state, selection, cursor, byUid } = call;
  const found = messagesOf(call);
  const [, sign, silent] = cursor.space().need(/([+-]?)FLAGS(\.SILENT)?/iy, 'FLAGS, +FLAGS or -FLAGS');
  const flags = tidyFlags(readFlags(cursor.space()));
  cursor.end();
  needWritable(selection);
  const mode = sign === '+' ? 'add' : sign === '-' ? 'remove' : 'replace';
  await permit(state, { command: 'STORE', ...about(call, found), flags, mode });
  const changed = (before: readonly string[]): string[] =>
    mode === 'remove' ? before.filter((flag) => !hasFlag(flags, flag)) : tidyFlags([...(sign ? before : []), ...flags]);
  const present = found.filter(([, { isGone }]) => !isGone);
  const results = present.map(([, message]) => changed(message.flags));
  if (results.some(({ length }) => length > MAX_FLAGS))
    throw new Refused(`[LIMIT] A message has ${MAX_FLAGS} flags at most`);
  // System flags cost next to nothing, and a full store must still let a message be marked \Deleted.
  const keywords = mode === 'remove' ? 0 : flags.filter((flag) => flag[0] !== '\\').length;
  if (keywords > 0) state.peer.store.quota.need(keywords * present.length * KEYWORD_BYTES);
  const lines = present.map(([number, message], at) => {
    selection.setFlags(message, results[at] as string[]);
    return `* ${number} FETCH (${byUid ? `UID ${message.uid} ` : ''}FLAGS ${selection.tellFlags(message)})\r\n`;
  });
  if (!silent) await state.wire.send(lines.join(''));
  return present.length < found.length ? SOME_GONE : undefined;
};

const copy: Command = async (call) => {
  const { state, selection, cursor, name } = call;
  const found = messagesOf(call);
  const target = readName(cursor);
  cursor.end();
  const isMove = name === 'MOVE';
  if (isMove) needWritable(selection);
  await permit(state, { command: isMove ? 'MOVE' : 'COPY', ...about(call, found), target });
  const mailbox = existing(state, target, 'TRYCREATE');
  const messages = found.map(([, message]) => message);
  if (messages.some(({ isGone }) => isGone)) throw new Refused(SOME_GONE);
  if (messages.length === 0) return undefined;
  const letters = messages.map((message) => ({ ...copyOf(message), audience: message.audience }));
  // A move takes no more room, so it works in a full store.
  const copies = isMove ? letters.map((letter) => mailbox.put(letter)) : mailbox.add(letters);
  const sets = [messages, copies].map((some) => formatSet(some.map(({ uid }) => uid)));
  const done = `[COPYUID ${mailbox.uidValidity} ${sets.join(' ')}] ${name} completed`;
  if (!isMove) return done;
  for (const message of messages) selection.mailbox.remove(message);
  await state.wire.send(`* OK ${done}\r\n`);
  return undefined;
};

async function removeDeleted(call: Call, among: readonly Numbered[]): Promise<void> {
  const doomed = among.filter(([, { flags, isGone }]) => !isGone && hasFlag(flags, '\\Deleted'));
  if (doomed.length > 0) await permit(call.state, { command: 'EXPUNGE', ...about(call, doomed) });
  for (const [, message] of doomed) if (hasFlag(message.flags, '\\Deleted')) call.selection.mailbox.remove(message);
}

const expunge: Command = async (call) => {
  const among = call.byUid ? messagesOf(call) : call.selection.all;
  call.cursor.end();
  needWritable(call.selection);
  await removeDeleted(call, among);
  return undefined;
};

const close: Command = async (call) => {
  call.cursor.end();
  if (call.name === 'CLOSE' && !call.selection.isReadOnly) await removeDeleted(call, call.selection.all);
  call.state.selection = undefined;
  return undefined;
};

const check: Command = async ({ cursor }) => void cursor.end();

export const UID_COMMANDS = new Map<string, Command>([
  ['FETCH', fetch],
  ['SEARCH', search],
  ['STORE', store],
  ['COPY', copy],
  ['MOVE', copy],
  ['EXPUNGE', expunge],
]);

export const MESSAGE_COMMANDS = new Map([...UID_COMMANDS, ['CLOSE', close], ['UNSELECT', close], ['CHECK', check]]);
