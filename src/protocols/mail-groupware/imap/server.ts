import { checkMailServer, curlFor, overMail } from '../../../kit/mail-server.ts';
import { defineServer } from '../../../kit/server.ts';
import { mailKind } from '../../../stores/mail/store.ts';
import { type ImapPeer, params } from './login-state.ts';
import { Session } from './session.ts';
import { events, legacy } from './vocabulary.ts';

export default defineServer({
  port: ({ implicit_tls }) => (implicit_tls ? 993 : 143),
  params,
  checkParams: checkMailServer,
  // A client may idle for 30 minutes (RFC 3501, 5.4).
  timeouts: [300, 1860],
  events,
  legacy,
  retired: {
    imap_command:
      'Use imap_mailbox_requested to give the messages, imap_list_requested for mailboxes, and imap_operation_requested to refuse a command',
  },
  store: mailKind,
  listeners: [
    overMail((peer: ImapPeer, wire) => new Session(peer, wire).run(), {
      busy: '* BYE [UNAVAILABLE] Too many connections\r\n',
      overLimit: (problem) => `* BYE [TOOBIG] Closing: ${problem}\r\n`,
    }),
  ],
  tryWith: (address, given) => curlFor('imap', address, given, '/INBOX;MAILINDEX=1'),
});
