import { z } from 'zod';
import { loginGate } from '../../../kit/login.ts';
import { sendMessages } from '../../../kit/mail-reader.ts';
import { action, closeConnection, notice, request } from '../../../kit/vocabulary.ts';

export const MAILBOX_COMMANDS = ['STAT', 'LIST', 'UIDL', 'RETR', 'TOP', 'DELE'] as const;

const refusals = {
  send_pop3_err: action({ about: 'Refuse.', fields: { message: z.string() } }),
  close_connection: { ...closeConnection, hidden: true },
};

export const events = {
  pop3_mailbox_requested: request({
    about: "A user's command needs the mailbox. Code works out the reply from the messages.",
    fields: {
      username: z.string(),
      command: z.enum(MAILBOX_COMMANDS),
      number: z.int().optional().describe('The message that the command names, from 1.'),
    },
    example: { username: 'name', command: 'LIST' },
    answers: {
      send_pop3_messages: sendMessages,
      send_pop3_ok: action({
        about: 'Go on with the mailbox as it is.',
        fields: { message: z.string().optional() },
        hidden: true,
      }),
      ...refusals,
    },
    one: true,
    keys: ['username', 'command', 'number'],
    normalize: { command: (text) => text.toUpperCase() },
    // One answer serves every command.
    brief: ({ username }) => ({ username }),
    meaning: ({ username }) => ({ username }),
  }),
  pop3_connection_opened: notice({
    about: 'A peer connected. With no answer it gets the usual greeting.',
    fields: {},
    example: {},
    answers: {
      send_pop3_greeting: action({ about: 'Greet the peer.', fields: { message: z.string().optional() } }),
      ...refusals,
    },
    one: true,
    opening: true,
  }),
  pop3_login: { ...loginGate, always: true },
};
