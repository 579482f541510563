import { type About, rule } from '../../../kit/about.ts';

const login = { username: 'name', password: 'password' };
const message = { from: 'alpha@example.test', to: 'beta@example.test', subject: 'gamma', text: 'first text' };
const select = { type: 'select_mailbox', mailbox: 'INBOX' };

export default {
  summary: 'Mailboxes to read, search and arrange',
  keywords: ['imap4', 'imap4rev1'],
  aliases: { imaps: { implicit_tls: true } },
  supports: [
    'all of IMAP4rev1, with UIDs, ENVELOPE, BODYSTRUCTURE, sections, byte ranges and every SEARCH key',
    'IDLE, UIDPLUS, MOVE, UNSELECT, NAMESPACE, CHILDREN, ID, LITERAL+ and SASL-IR',
    'STARTTLS, and TLS from the first byte',
    'LOGIN, and AUTHENTICATE with PLAIN or LOGIN',
  ],
  lacks: [
    'IMAP4rev2, CONDSTORE, QRESYNC, SORT, THREAD, BINARY, SPECIAL-USE, ACL and QUOTA',
    'CRAM-MD5, SCRAM and OAuth',
    'IDLE in the client',
  ],
  notes: [
    'With no instruction it serves the [mail store](../services/mail.md), which `data` or an SMTP server fills. A handler or the model gives the messages of a mailbox, and code answers every command from them, so sizes, UIDs and content agree. The model is asked once for each login name and mailbox.',
    'It is tested against Dovecot. Known differences: INTERNALDATE is in UTC, and so are the days of BEFORE, ON and SINCE; the line end before a boundary belongs to that boundary, also after an inner multipart; an address with no domain has an empty host; a mailbox starts out subscribed; one that has children cannot be deleted; STORE in a mailbox opened with EXAMINE is refused.',
    'The client opens INBOX if a step needs a mailbox and none is open. A `message_id` is the number that a message had when its mailbox was opened, so deleting one does not renumber the others. A refused step is printed and is no failure. A refused login is one.',
  ],
  peers: { server: ['curl', 'imaplib', 'imapflow'], client: ['Dovecot'] },
  examples: [
    {
      server: {
        sentence:
          'IMAP whose INBOX has a message from alpha@example.test to beta@example.test, about gamma, that says "first text"',
        event_handlers: [
          rule('imap_mailbox_requested', { mailbox: 'INBOX' }, { type: 'send_imap_messages', messages: [message] }),
        ],
      },
      client: {
        sentence: 'open INBOX, and read message 1',
        startup_params: login,
        steps: [select, { type: 'fetch_message', message_id: 1 }],
      },
      prints: 'Subject: gamma\n\nfirst text\n',
    },
    {
      server: {
        sentence: 'IMAP with the mail of a school for wizards',
        startup_params: { users: { name: 'password' } },
      },
      client: {
        sentence: 'find the unread messages in INBOX',
        startup_params: login,
        steps: [select, { type: 'search_messages', criteria: 'UNSEEN' }],
      },
    },
  ],
} satisfies About;
