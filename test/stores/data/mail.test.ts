import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { readMail } from '../../../src/stores/data/mail.ts';
import { readMessage } from '../../../src/stores/mail/reading.ts';
import { MailStore } from '../../../src/stores/mail/store.ts';
import { crlf } from '../../support/mail.ts';
import { scratch } from '../../support/scratch.ts';

const EML = 'Date: Mon, 5 Feb 2024 10:00:00 +0100\nSubject: Café\n\nVoilà\n';
const read = (entry, files = {}, note = () => {}) => readMail(entry, scratch(files), note);
const summary = (items) => items.map(({ mailbox, raw, flags }) => [mailbox, readMessage(raw).subject, ...flags]);

test.for([
  ['LF', EML],
  ['CRLF', crlf(EML)],
  ['CR', EML.replaceAll('\n', '\r')],
  ['a byte order mark and empty lines first', `\ufeff\n\n${EML}`],
  ['no last line end', EML.trimEnd()],
  ['UTF-16', Buffer.from(`\ufeff${EML}`, 'utf16le')],
  ['gzip', gzipSync(EML)],
])('a message saved with %s has the same bytes', async ([, content]) => {
  const raw = Buffer.from(crlf(EML)).toString('latin1');
  expect(await read('a.eml', { 'a.eml': content })).toMatchObject([
    { mailbox: 'INBOX', raw, time: Date.UTC(2024, 1, 5, 9) },
  ]);
});

test('an mbox is split at its separators alone, with flags and quoted lines restored', async () => {
  const from = 'From a@example.test Mon Feb  5 10:00:00 2024\n';
  const body = '>From here\n>>From there\n\nFrom now on\nP.S.: more\n';
  const items = await read('box', {
    box: `${from}Subject: one\nStatus: RO\nX-Status: F\n\n${body}\n${from}Subject: two\n\nx\n\n`,
  });
  expect(summary(items)).toEqual([
    ['INBOX', 'one', '\\Seen', '\\Flagged'],
    ['INBOX', 'two'],
  ]);
  expect(items.map(({ raw }) => readMessage(raw).text)).toEqual([
    'From here\n>From there\n\nFrom now on\nP.S.: more',
    'x',
  ]);
});

test('folders are mailboxes, files are in the order of their numbers, and strangers are named', async () => {
  const notes = [];
  const files = {
    'm/10.eml': 'Subject: ten',
    'm/2.eml': 'Subject: two',
    'm/notes.txt': 'Note: not mail',
    'm/.DS_Store': 'x',
    'm/Work/2024/a.yaml': '- {subject: written, body: x}',
  };
  expect(summary(await read('m', files, (note) => notes.push(note)))).toEqual([
    ['INBOX', 'two'],
    ['INBOX', 'ten'],
    ['Work/2024', 'written'],
  ]);
  expect(notes).toEqual(['m: not read: notes.txt.']);
});

test('a Maildir has its flags and its folders', async () => {
  const files = {
    'm/cur/1:2,FS': 'Subject: a',
    'm/new/2': 'Subject: b',
    'm/tmp/3': 'Subject: c',
    'm/.Sent/cur/4': 'Subject: d',
  };
  expect(summary(await read('m', files)).sort()).toEqual([
    ['INBOX', 'a', '\\Seen', '\\Flagged'],
    ['INBOX', 'b'],
    ['Sent', 'd'],
  ]);
});

test.for([
  ['a.eml', { 'a.eml': 'Dear all,\n' }, 'a.eml is not mail'],
  ['a.eml', { 'a.eml': '' }, 'a.eml is empty'],
  ['a.msg', { 'a.msg': Buffer.from('d0cf11e0', 'hex') }, 'Outlook'],
  ['none.eml', {}, 'Cannot read none.eml'],
  ['m', { 'm/a.txt': 'x' }, 'm holds no .eml or mbox file'],
  ['a.json', { 'a.json': '{"messages": [{"subject": 5}]}' }, 'a.json: messages[0].subject: must be text'],
  [{ subjet: 'x' }, {}, /subjet: unknown field.*subject/],
  [{ date: '01/02/2024' }, {}, 'date: must be a date such as'],
  [
    { attachments: [{ filename: 'a', data: 'zz', encoding: 'hex' }] },
    {},
    'attachments[0].data: is not in its encoding',
  ],
])('bad data is refused with its place: %j', async ([entry, files, message]) => {
  await expect(read(entry, files)).rejects.toThrow(message);
});

test('data that does not fit leaves the store as it was', async () => {
  const store = new MailStore(5000);
  const items = await read({ messages: [{ text: 'x' }, { text: 'x '.repeat(4000) }] });
  await expect(store.fill(items)).rejects.toThrow('Raise max_store_mb');
  expect(store.catchAll.inbox.messages.size).toBe(0);
});
