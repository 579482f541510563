import { z } from 'zod';
import { loginGate } from '../../../kit/login.ts';
import { briefMessage, exampleMessage, messageFields } from '../../../kit/mail-message.ts';
import { type ActionOf, action, closeConnection, hidden, notice, request } from '../../../kit/vocabulary.ts';

const answers = {
  send_smtp_ok: action({ about: 'Accept it.', fields: { message: z.string().optional() } }),
  send_smtp_error: action({
    about: 'Refuse it, with 550 unless another code is asked for.',
    fields: {
      code: z
        .int()
        .min(400)
        .max(599)
        .default(550)
        .describe('A 4xx code refuses it only for now.')
        .meta({ model: 'required' }),
      message: z.string(),
    },
  }),
  close_connection: { ...closeConnection, hidden: true },
};
const greetings = {
  send_smtp_greeting: action({
    about: 'Greet the peer.',
    fields: { hostname: z.string().optional(), message: z.string().optional() },
  }),
  send_smtp_error: answers.send_smtp_error,
  close_connection: answers.close_connection,
};

export type Verdict = ActionOf<typeof answers & typeof greetings>;

const lower = (text: string): string => text.toLowerCase();
const username = hidden(z.string().optional().describe('Who has logged in.'));
const address = {
  address: z.string().describe('In lower case.'),
  domain: z.string(),
  username,
};
const stage = {
  answers,
  one: true,
  keys: ['address', 'domain'],
  normalize: { address: lower, domain: lower },
} as const;

export const events = {
  smtp_message_received: request({
    about: 'A peer sent a whole message. Its from and to are those of the envelope.',
    fields: {
      ...messageFields,
      recipients: hidden(z.array(z.string()).describe('`to`, as a list.')),
      raw: hidden(z.string().describe('The whole message, as text.')),
      size: hidden(z.int()),
      username,
      tls: hidden(z.boolean()),
    },
    example: { ...exampleMessage, recipients: [exampleMessage.to], raw: '', size: 0, tls: false },
    answers,
    one: true,
    keys: ['subject', 'from', 'to', 'text'],
    caseless: ['headers'],
    brief: ({ recipients: _, ...event }) => briefMessage(event),
  }),
  smtp_connection_opened: notice({
    about: 'A peer connected. With no answer it gets the usual greeting.',
    fields: {},
    example: {},
    answers: greetings,
    one: true,
    opening: true,
  }),
  smtp_hello_received: notice({
    cue: /helo|ehlo|hello/i,
    about: 'A peer names itself, with EHLO or HELO. With no answer it is accepted.',
    fields: { domain: z.string() },
    example: { domain: 'example.test' },
    answers,
    one: true,
    normalize: { domain: lower },
  }),
  smtp_login: loginGate,
  smtp_sender_received: notice({
    cue: /\bfrom\b|sender|sent by/i,
    about: 'A peer names the sender, with MAIL FROM. With no answer it is accepted.',
    fields: address,
    example: { address: 'alpha@example.test', domain: 'example.test' },
    ...stage,
  }),
  smtp_recipient_received: notice({
    about: 'A peer names a recipient, with RCPT TO. With no answer it is accepted.',
    fields: { ...address, from: z.string() },
    example: { address: 'beta@example.test', domain: 'example.test', from: 'alpha@example.test' },
    ...stage,
  }),
  smtp_data_requested: notice({
    cue: /\bdata\b/i,
    about: 'A peer is about to send the message, with DATA or BDAT. With no answer it may.',
    fields: { from: z.string(), to: z.string(), username },
    example: { from: 'alpha@example.test', to: 'beta@example.test' },
    answers,
    one: true,
  }),
};
