import { join } from 'node:path';
import { ImapFlow } from 'imapflow';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Cursor } from '../../src/protocols/mail-groupware/imap/syntax.ts';
import { rule, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { imapTalker, SAMPLES, transcript } from '../support/mail.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { dovecot } from './dovecot.ts';
import { eventsOf, output, python } from './peers.ts';

const messages = [
  { from: 'alpha@example.test', to: 'name@example.test', subject: 'Café', text: 'one' },
  { from: 'beta@example.test', to: 'name@example.test', subject: 'Second', text: 'Voilà' },
];
const given = { type: 'send_imap_messages', messages };
const listed = { type: 'send_imap_list', mailboxes: ['INBOX', 'Sent'] };
const curl = (url, ...args) => output('curl', ['-sS', '--noproxy', '*', '-u', 'name:two words', url, ...args]);

const IMAPLIB = `
import email, email.policy, imaplib, re, ssl, sys
def connect():
    m = imaplib.IMAP4('127.0.0.1', int(sys.argv[1]))
    m.starttls(ssl._create_unverified_context())
    m.login('name', 'two words')
    return m
m = connect()
print([line.split()[-1] for line in m.list()[1]], m.select()[1])
m.literal = 'café'.encode()
print(m.search('UTF-8', 'SUBJECT')[1])
head, raw = m.uid('FETCH', '2', '(RFC822.SIZE RFC822)')[1][0]
assert int(re.search(rb'SIZE (\\d+)', head)[1]) == len(raw)
print(email.message_from_bytes(raw, policy=email.policy.default).get_content().strip(), m.search(None, 'UNSEEN')[1])
m.store('1', '+FLAGS', '\\\\Deleted')
print(m.expunge()[1], m.append('INBOX', None, None, b'Subject: Third\\n\\nx\\n')[0], m.logout()[0])
m = connect()
m.select()
print(m.uid('SEARCH', 'ALL')[1], m.uid('FETCH', '2', 'BODY[]')[1][0][1] == raw)`;

describe('the server', () => {
  const handlers = [rule('imap_mailbox_requested', undefined, given), rule('imap_list_requested', undefined, listed)];
  test.for([
    ['the store', { data: [...messages, { subject: 'Old', mailbox: 'Sent' }] }, 0],
    ['handlers', { event_handlers: handlers }, 0],
    ['the model', { instruction: 'Play a mail server' }, 3],
  ])('serves imaplib and curl from %s', async ([, fields, calls]) => {
    const ollama = await fakeOllama([listed, given, { type: 'send_imap_ok' }].map((action) => ({ actions: [action] })));
    const { port } = await serve(
      { protocol: 'imap', startup_params: { users: { name: 'two words' } }, ...fields },
      { ollama },
    );
    expect((await python(IMAPLIB, port)).split('\n')).toEqual([
      `[b'INBOX', b'"Sent"'] [b'2']`,
      "[b'1']",
      "Voilà [b'1']",
      "[b'1'] OK BYE",
      "[b'2 3'] True",
      '',
    ]);
    expect(await curl(`imap://127.0.0.1:${port}/INBOX;UID=3;SECTION=HEADER;PARTIAL=0.12`)).toBe('Subject: Thi');
    expect(ollama.requests).toHaveLength(calls);
  });

  test("takes curl's upload over imaps", async () => {
    const url = `imaps://127.0.0.1:${(await serve({ protocol: 'imaps' })).port}/INBOX`;
    await curl(url, '-k', '-T', join(scratch({ message: SAMPLES.plain }), 'message'));
    expect(await curl(`${url};MAILINDEX=1`, '-k')).toBe(SAMPLES.plain);
  });

  test('wakes an idling imapflow when SMTP takes a message, and serves its attachment', async () => {
    const rig = testEngine();
    const smtp = await rig.serve({ protocol: 'smtp', store: 'post' });
    const { port } = await rig.serve({ protocol: 'imap', store: 'post' });
    const auth = { user: 'name', pass: 'any' };
    const client = new ImapFlow({ host: '127.0.0.1', port, auth, logger: false, tls: { rejectUnauthorized: false } });
    const counts = [];
    client.on('exists', ({ count }) => counts.push(count)).on('error', () => {});
    onTestFinished(() => client.close());
    await client.connect();
    await client.mailboxOpen('INBOX');
    void client.idle();
    await until(() => smtp.server.store.catchAll.inbox.watchers.size === 1);
    await transcript(smtp.port, 'HELO a', 'MAIL FROM:<>', 'RCPT TO:<b@example.test>', 'DATA', `${SAMPLES.nested}.`);
    await until(() => counts.includes(1));
    const { envelope, bodyStructure } = await client.fetchOne('1', { envelope: true, bodyStructure: true });
    expect([envelope.subject, bodyStructure.childNodes[1].dispositionParameters.filename]).toEqual([
      'Report',
      'résumé.pdf',
    ]);
    expect(Buffer.concat(await (await client.download('1', '2')).content.toArray()).toString('hex')).toBe('000102ff');
    await client.mailboxCreate('Reçus/2024');
    await client.messageMove('1', 'Reçus/2024');
    expect((await client.list()).map(({ path }) => path)).toEqual(['INBOX', 'Reçus', 'Reçus/2024']);
    expect(await client.status('Reçus/2024', { messages: true })).toMatchObject({ messages: 1 });
    await client.logout();
  });
});

const SECTIONS = `,HEADER,TEXT,1,1.MIME,1.1,1.2,1.2.MIME,2,2.MIME,3,3.MIME,3.HEADER,3.TEXT,3.1,3.1.MIME,3.2,4,
  3.HEADER.FIELDS (From),HEADER.FIELDS (subject "TO" None),HEADER.FIELDS.NOT (Date Content-Type)`.split(/,\s*/);
const SEARCHES = `ALL,2:*,*,4:2,SEEN,UNSEEN,FLAGGED,NOT FLAGGED,KEYWORD work,UNKEYWORD Work,UID 2:3,UID 99:*,FROM alpha,
  FROM "Alpha One",TO gamma,CC undisclosed,BCC hidden,SUBJECT PLAIN,SUBJECT "and \\"more",HEADER X-Tag second,
  HEADER X-Tag "",HEADER None "",BODY numbers,BODY treasure,BODY Plain,TEXT Plain,TEXT Forwarded,LARGER 400,SMALLER 400,
  ON 2-Feb-2024,BEFORE 3-Feb-2024,SINCE "3-Feb-2024",SENTON 5-Feb-2024,SENTBEFORE 7-Feb-2024,SENTSINCE 1-Mar-2024,
  OR SEEN (FROM alpha SUBJECT report),NOT (OR 1 2) 1:4,CHARSET UTF-8 BODY {8+}\r\nBR\xc3\x9bL\xc3\x89E,
  CHARSET UTF-8 FROM {6+}\r\nren\xc3\xa9e,CHARSET NONE BODY x,BOGUS,OR ALL,ON 1-Foo-2024,(ALL`.split(/,\s*/);
const COMMANDS = [
  'STATUS INBOX (MESSAGES UIDNEXT UNSEEN)',
  'FETCH 1 FLAGS',
  'SELECT none',
  'SELECT inbox',
  ...['FAST', 'ALL', 'FULL', 'BODYSTRUCTURE', '(UID RFC822.HEADER)'].flatMap((items) =>
    [1, 2, 3, 4, 5].map((number) => `FETCH ${number} ${items}`),
  ),
  ...SECTIONS.map((section) => `FETCH 3 BODY.PEEK[${section}]`),
  ...['', 'HEADER', 'TEXT', '1', '1.MIME', 'HEADER.FIELDS (X-Tag)'].map((section) => `FETCH 1,5 body.peek[${section}]`),
  'FETCH 4 (BODY.PEEK[1] BODY.PEEK[1.1] BODY.PEEK[1.HEADER] BODY.PEEK[2])',
  'FETCH 1 (BODY.PEEK[]<5.10> BODY.PEEK[TEXT]<20.999> BODY.PEEK[1]<999.1>)',
  ...['0 UID', '6 UID', '1 BOGUS', '1 BODY[X]', '1 (UID', '1 BODY.PEEK[]<1>', '1:2:3 UID'].map(
    (rest) => `FETCH ${rest}`,
  ),
  ...['2,4:* FLAGS', '99 FLAGS', '99:* FLAGS'].map((rest) => `UID FETCH ${rest}`),
  'FETCH 1 RFC822.TEXT',
  'FETCH 1 RFC822',
  'STORE 2:3 +FLAGS (\\flagged Work)',
  'UID STORE 3 -FLAGS \\Flagged',
  'STORE 4 FLAGS.SILENT (\\Seen \\Answered)',
  'STORE 1 +FLAGS (\\Bogus)',
  ...SEARCHES.map((keys) => `SEARCH ${keys}`),
  'COPY 1 none',
  'CREATE "A &AOk-/b"',
  'CREATE "A &AOk-/b"',
  'COPY 2:3 "A &AOk-/b"',
  'RENAME "A &AOk-/b" c',
  'LIST "" c%',
  'LIST "" ""',
  'STATUS c (MESSAGES UIDNEXT)',
  'STORE 2,4 +FLAGS.SILENT (\\Deleted)',
  'UID EXPUNGE 4:5',
  'EXPUNGE',
  'UID MOVE 1 c',
  'UID SEARCH ALL',
  'EXAMINE c',
  'FETCH 1 BODY[TEXT]',
  'FETCH 1:* (FLAGS INTERNALDATE)',
  'CLOSE',
  'DELETE c',
  'DELETE c',
  'DELETE INBOX',
];

/** The data of a reply and its status, without the free text, the order of items and flags, or quotes against literals. */
function meaningOf(reply) {
  const cursor = new Cursor(reply);
  const lines = [];
  while (!cursor.isAtEnd) {
    const [, number] = cursor.match(/\* (\d+) FETCH /y) ?? [];
    const items = number && cursor.list(() => cursor.value());
    if (items?.includes('FLAGS')) items[items.indexOf('FLAGS') + 1].sort();
    const line = cursor.match(/(.*)\r\n/y)[1];
    if (items)
      lines.push([number, Object.fromEntries(items.flatMap((name, at) => (at % 2 ? [] : [[name, items[at + 1]]])))]);
    else if (line.startsWith('t ')) lines.push(line.split(' ')[1]);
    else if (!/^\* (?:OK|FLAGS|\d+ RECENT)/.test(line)) lines.push(line.replaceAll('"', ''));
  }
  return lines;
}

test('the replies are those of Dovecot', async () => {
  const [ours, real] = await Promise.all(
    [(await serve({ protocol: 'imap' })).port, (await dovecot()).ports.imap].map(async (port) => {
      const { ask, append } = await imapTalker(port);
      for (const [at, raw] of Object.values(SAMPLES).entries())
        await append(raw, `INBOX "0${at + 1}-Feb-2024 12:00:00 +0100"`);
      const replies = [];
      for (const command of COMMANDS) replies.push([command, meaningOf(await ask(command))]);
      return replies;
    }),
  );
  expect(real.filter(([, lines]) => lines.at(-1) === 'OK').length).toBeGreaterThan(100);
  for (const [at, reply] of real.entries()) expect.soft(ours[at]).toEqual(reply);
});

test('the client works on Dovecot, over both kinds of TLS', async () => {
  const { ports, pem } = await dovecot();
  const { append } = await imapTalker(ports.imap);
  for (const raw of Object.values(SAMPLES)) await append(raw);
  const rig = testEngine();
  const open = (protocol, params, ...steps) =>
    rig.connect({
      protocol,
      remote_addr: `127.0.0.1:${ports[protocol]}`,
      startup_params: { username: 'name', password: 'password', custom_ca_cert_pem: pem, ...params },
      steps,
    });
  const on = (type, message_id, more) => ({ type, message_id, ...more });
  const search = (criteria) => ({ type: 'search_messages', criteria });
  const first = await open(
    'imap',
    { use_tls: true },
    search('SUBJECT "café crème"'),
    on('delete_message', '1'),
    on('mark_as_read', 2),
    on('mark_as_read', 4),
    on('mark_as_unread', 4),
    on('fetch_message', 3),
    on('fetch_message', 1),
    on('fetch_message', 2, { parts: 'BODY.PEEK[HEADER]' }),
    search('UNSEEN'),
    { type: 'send_imap_command', command: 'CREATE Re&AOc-us' },
    { type: 'append_message', mailbox: 'Reçus', subject: 'Kept', text: 'Voilà' },
  );
  const select = (mailbox) => ({ type: 'select_mailbox', mailbox });
  const second = await open(
    'imaps',
    {},
    { type: 'list_mailboxes' },
    select('none'),
    select('Reçus'),
    on('fetch_message', 1),
  );
  expect([first.failure, second.failure]).toEqual([undefined, undefined]);
  expect(eventsOf(rig, 'imap_search_results')).toEqual([{ message_ids: [2] }, { message_ids: [3, 4, 5] }]);
  expect(eventsOf(rig, 'imap_message_fetched')).toMatchObject([
    {
      message_id: '3',
      from: 'alpha@example.test',
      body: 'Voilà the numbers',
      attachments: [{ filename: 'résumé.pdf' }, {}],
    },
    { message_id: '2', subject: 'Café crème and "more"', body: '' },
    { message_id: '1', subject: 'Kept', body: 'Voilà' },
  ]);
  expect(eventsOf(rig, 'imap_mailboxes_listed')[0].mailboxes.sort()).toEqual(['INBOX', 'Reçus']);
  const refused = eventsOf(rig, 'imap_command_completed').filter(({ success }) => !success);
  expect(refused.map(({ action }) => action)).toEqual(['fetch_message', 'select_mailbox']);
  expect(rig.printed()).toContain('Reçus: 1 message\n');
  await expect(open('imap', { password: 'wröng' })).rejects.toThrow('refused the login');
});
