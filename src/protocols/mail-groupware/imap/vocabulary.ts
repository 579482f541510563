import { z } from 'zod';
import { loginGate } from '../../../kit/login.ts';
import { briefMessage, exampleMessage, messageFields } from '../../../kit/mail-message.ts';
import { sendMessages } from '../../../kit/mail-reader.ts';
import type { Legacy } from '../../../kit/server.ts';
import { type ActionOf, action, closeConnection, hidden, notice, request } from '../../../kit/vocabulary.ts';
import { isMailboxName, mailboxName } from '../../../stores/mail/account.ts';

const words = {
  code: hidden(
    z
      .string()
      .regex(/^[ -\\^-~]{1,200}$/, 'must be a response code such as NOPERM, with no brackets')
      .optional(),
  ),
};
const send_imap_ok = action({ about: 'Let it go ahead.', fields: { message: z.string().optional(), ...words } });
const refusals = {
  send_imap_error: action({ about: 'Refuse.', fields: { message: z.string(), ...words } }),
  close_connection: { ...closeConnection, hidden: true },
};
const verdicts = { send_imap_ok, ...refusals };
const asItIs = { ...send_imap_ok, about: 'Go on with what is there.', hidden: true };

export type Verdict = ActionOf<typeof verdicts>;

const username = z.string();
const normalize = { mailbox: mailboxName, command: (text: string) => text.toUpperCase() };
const listed = z.preprocess(
  (given) => (typeof given === 'object' && given && 'name' in given ? given.name : given),
  z.string().refine((name) => isMailboxName(mailboxName(name)), 'is not a name for a mailbox'),
);

export const events = {
  imap_mailbox_requested: request({
    about: 'A user opens a mailbox. Code answers FETCH, SEARCH and the rest from its messages.',
    fields: { username, mailbox: z.string(), command: hidden(z.enum(['SELECT', 'EXAMINE', 'STATUS'])) },
    example: { username: 'name', mailbox: 'INBOX', command: 'SELECT' },
    answers: { send_imap_messages: sendMessages, send_imap_ok: asItIs, ...refusals },
    one: true,
    keys: ['mailbox', 'username'],
    normalize,
  }),
  imap_list_requested: request({
    cue: /mailboxes|folders|\blist/i,
    about: 'A user asks which mailboxes there are.',
    fields: { username },
    example: { username: 'name' },
    answers: {
      send_imap_list: action({ about: 'Name the mailboxes.', fields: { mailboxes: z.array(listed).max(1000) } }),
      send_imap_ok: asItIs,
      ...refusals,
    },
    one: true,
    keys: ['username'],
  }),
  imap_message_appended: request({
    cue: /append|upload|sav|quota|full/i,
    about: 'A user uploads a message.',
    fields: { username, mailbox: z.string(), flags: z.array(z.string()), ...messageFields, size: hidden(z.int()) },
    example: { username: 'name', mailbox: 'INBOX', flags: [], ...exampleMessage, size: 0 },
    answers: verdicts,
    one: true,
    keys: ['mailbox', 'subject'],
    normalize: { mailbox: mailboxName },
    caseless: ['headers'],
    brief: briefMessage,
  }),
  imap_operation_requested: notice({
    cue: /fetch|delet|cop[yi]|mov|search|stor|expunge|flag|mark|fail|error|read.?only/i,
    about: 'A user reads or changes messages or mailboxes. With no answer it goes ahead.',
    fields: {
      username,
      command: z.enum(['FETCH', 'SEARCH', 'STORE', 'COPY', 'MOVE', 'EXPUNGE', 'CREATE', 'DELETE', 'RENAME']),
      mailbox: z.string(),
      uids: z.array(z.int()).optional().describe('The messages that it names, up to 1,000.'),
      flags: z.array(z.string()).optional().describe('For STORE.'),
      mode: z.enum(['add', 'remove', 'replace']).optional().describe('For STORE.'),
      target: z.string().optional().describe('The other mailbox of COPY, MOVE or RENAME.'),
    },
    example: { username: 'name', command: 'FETCH', mailbox: 'INBOX', uids: [1] },
    answers: verdicts,
    one: true,
    keys: ['command', 'mailbox'],
    normalize,
  }),
  imap_connection: notice({
    about: 'A peer connected. With no answer it gets the usual greeting.',
    fields: {},
    example: {},
    answers: {
      send_imap_greeting: action({
        about: 'Greet the peer.',
        fields: {
          message: z.string().optional(),
          hostname: hidden(z.string().optional()),
          capabilities: hidden(z.array(z.string()).optional().describe('Ignored: the server lists what it can do.')),
        },
      }),
      ...refusals,
    },
    one: true,
    opening: true,
  }),
  imap_auth: {
    ...loginGate,
    answers: {
      ...loginGate.answers,
      send_imap_ok: { ...send_imap_ok, about: 'As accept_login.', hidden: true },
      send_imap_error: { ...refusals.send_imap_error, about: 'As refuse_login.', hidden: true },
    },
    always: true,
  },
};

export const legacy: Legacy = {
  send_imap_response({ status, message, code, response }) {
    const [, written = response ? 'NO' : 'OK', text] = /^(?:\S+ )?(OK|NO|BAD)\b ?(.*)/i.exec(String(response)) ?? [];
    const isOk = String(status ?? written).toUpperCase() === 'OK';
    return {
      type: isOk ? 'send_imap_ok' : 'send_imap_error',
      message: message ?? text ?? '',
      ...(code ? { code } : {}),
    };
  },
};
