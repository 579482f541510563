import { type About, rule } from '../../../kit/about.ts';

const login = { username: 'name', password: 'password' };
const message = { from: 'alpha@example.test', to: 'beta@example.test', subject: 'gamma', text: 'first text' };
const send = (command: string) => ({ type: 'send_pop3_command', command });

export default {
  summary: 'An inbox to download',
  keywords: ['post office protocol'],
  aliases: { pop3s: { implicit_tls: true } },
  supports: [
    'STAT, LIST, UIDL, RETR, TOP, DELE, RSET, NOOP and CAPA, with pipelining',
    'USER and PASS, and AUTH with PLAIN or LOGIN',
    'STLS, and TLS from the first byte',
  ],
  lacks: ['APOP, CRAM-MD5, SCRAM and OAuth', 'a lock on the mailbox: several sessions may have it open'],
  notes: [
    'With no instruction it serves INBOX of the [mail store](../services/mail.md), which `data` or an SMTP server fills. A handler or the model gives the messages, and code answers every command from them, so sizes, ids and content agree. The model is asked once for each login name.',
    "A session's list of messages is fixed at its first command on the mailbox. Deletions take effect at QUIT, and a connection that ends in any other way removes nothing. RETR marks a message \\Seen for IMAP.",
    'The client sends QUIT when it closes, so its DELE steps take effect. An `-ERR` reply to a step is printed and is no failure. A refusal of `username` and `password` is one.',
  ],
  peers: { server: ['curl', 'poplib'], client: ['Dovecot'] },
  examples: [
    {
      server: {
        sentence:
          'POP3 with a message from alpha@example.test to beta@example.test, about gamma, that says "first text"',
        event_handlers: [
          rule('pop3_mailbox_requested', undefined, { type: 'send_pop3_messages', messages: [message] }),
        ],
      },
      client: { sentence: 'download message 1', startup_params: login, steps: [send('RETR 1')] },
      prints: '\nfirst text\n',
    },
    {
      server: {
        sentence: 'POP3 with the mail of a school for wizards',
        startup_params: { users: { name: 'password' } },
      },
      client: { sentence: 'list the messages', startup_params: login, steps: [send('LIST')] },
    },
  ],
} satisfies About;
