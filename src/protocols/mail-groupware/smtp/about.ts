import { type About, rule } from '../../../kit/about.ts';

const MESSAGE = 'smtp_message_received';
const send = (to: string, subject: string) => ({
  type: 'send_email',
  from: 'alpha@example.test',
  to: [to],
  subject,
  body: 'This is the third text.',
});

export default {
  summary: 'Takes mail in, and never relays it',
  keywords: ['esmtp', 'mail server', 'email server', 'mail sink', 'mail catcher'],
  aliases: { smtps: { implicit_tls: true } },
  supports: [
    'EHLO with PIPELINING, SIZE, 8BITMIME, SMTPUTF8 and CHUNKING',
    'STARTTLS, and TLS from the first byte',
    'AUTH PLAIN and LOGIN',
    'a refusal by a handler at the greeting, EHLO, AUTH, MAIL, RCPT, DATA or the message',
  ],
  lacks: ['relaying, queues and bounces', 'DSN and BINARYMIME', 'CRAM-MD5, SCRAM and OAuth', 'SPF, DKIM and DMARC'],
  notes: [
    'With no instruction it accepts every message into the [mail store](../services/mail.md), where IMAP and POP3 servers with the same `store` name serve it. A message that a handler accepts is stored too. Nothing is ever sent on.',
    'A whole message is one event, with its text, HTML and attachments decoded. The stages before it are notices: they reach only a handler that names them, so the model is asked once for each message. When nothing can answer, the peer gets 451. A reply of 421 closes the connection.',
    'Without `users`, any login is accepted and none is needed. Only CRLF.CRLF ends DATA, so with `nc` use `-C`. A bare LF inside a message is stored as CRLF. No Received header is added.',
    'The client sends to the server that it was given, and looks up no MX record. A refused message is printed, with `success` false, and is no failure. A refused login is one.',
  ],
  peers: { server: ['swaks', 'curl', 'smtplib', 'nodemailer'], client: ['aiosmtpd'] },
  examples: [
    {
      server: {
        sentence:
          'SMTP that accepts mail with "first text", and refuses the recipient gamma@example.test with "second text"',
        event_handlers: [
          rule(
            'smtp_recipient_received',
            { address: 'gamma@example.test' },
            { type: 'send_smtp_error', code: 550, message: 'second text' },
          ),
          rule(MESSAGE, undefined, { type: 'send_smtp_ok', message: 'first text' }),
        ],
      },
      client: {
        sentence: 'send "This is the third text." from alpha@example.test to beta@example.test, with the subject delta',
        steps: [send('beta@example.test', 'delta')],
      },
      prints: 'Sent: 250 first text\n',
    },
    {
      server: { sentence: 'SMTP that refuses mail which is not about wizards' },
      client: {
        sentence: 'mail "This is the third text." from alpha@example.test to gamma@example.test, about epsilon',
        steps: [send('gamma@example.test', 'epsilon')],
      },
    },
  ],
} satisfies About;
