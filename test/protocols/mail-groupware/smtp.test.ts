import { once } from 'node:events';
import { createServer } from 'node:net';
import { connect } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import * as library from '../../../src/index.ts';
import { rule, serve, testEngine } from '../../support/engine.ts';
import { allGone, inboxOf, SAMPLES, talker, transcript } from '../../support/mail.ts';
import { dial, listen } from '../../support/sockets.ts';

const OPENING = ['HELO a', 'MAIL FROM:<a@example.test>', 'RCPT TO:<b@example.test>'];
const smtp = (fields) => serve({ protocol: 'smtp', ...fields });
const codes = async ({ port }, ...lines) => (await transcript(port, ...lines)).map((line) => Number.parseInt(line, 10));
const mail = { type: 'send_email', from: 'a@example.test', to: ['b@example.test'], subject: 's', body: 'x' };

test('a test can wait for a message, parsed', async () => {
  const server = await library.serve({ protocol: 'smtp' });
  onTestFinished(() => server.close());
  const waiting = server.waitFor('smtp_message_received', {
    to: 'b@example.test',
    subject: 'Report',
    text: { $contains: 'Voilà' },
  });
  await transcript(server.port, ...OPENING, 'DATA', `${SAMPLES.nested}.`);
  expect((await waiting).event).toMatchObject({
    html: '<p>the <b>numbers</b></p>',
    headers: { to: 'beta@example.test' },
    attachments: [
      { filename: 'résumé.pdf', content_type: 'application/pdf', content_id: 'pdf@example.test', data: 'AAEC/w==' },
      { content_type: 'message/rfc822' },
    ],
  });
});

test('malformed commands, and those out of turn, get their own errors', async () => {
  const script = [
    ['MAIL FROM:<a@b>', 503],
    ['HELO', 501],
    ['HELO a', 250],
    ['\xff\0', 500],
    ['RCPT TO:<a@b>', 503],
    ['DATA', 503],
    ['AUTH CRAM-MD5', 504],
    ['AUTH PLAIN !', 501],
    [`AUTH PLAIN ${btoa('other\0name\0x')}`, 501],
    ['MAIL FROM:<a b@c>', 501],
    ['MAIL FROM:<a@b> RET=FULL', 555],
    ['mail from: a@b body=8bitmime', 250],
    ['MAIL FROM:<a@b>', 503],
    ['DATA', 554],
    ['RCPT TO:<>', 501],
    ['RCPT TO:<a@elsewhere.test>', 550],
    ['RCPT TO:<@relay.test:"a> b"@Example.test>', 250],
    ['RCPT TO:<postmaster>', 250],
    ['x'.repeat(20_000), 500],
  ];
  const rig = await smtp({ startup_params: { domains: ['example.test'] } });
  expect(await codes(rig, ...script.map(([line]) => line))).toEqual(script.map(([, code]) => code));
});

test.for(['\n.\n', '\n.\r\n', '\r\n.\n', '\r.\r', '\r.\r\n'])('%j does not end a message', async (ending) => {
  const rig = await smtp();
  const inner = `${OPENING.slice(1).join('\r\n')}\r\nDATA\r\nsecond`;
  expect(await codes(rig, ...OPENING, 'DATA', `first${ending}${inner}`, '.')).toEqual([250, 250, 250, 354, 250]);
  expect(inboxOf(rig)).toEqual([expect.stringContaining(inner)]);
});

test('what is sent in the clear behind STARTTLS never runs, and the session starts afresh', async () => {
  const { socket, say } = await talker((await smtp()).port);
  for (const line of OPENING) await say(`${line}\r\n`);
  await say('STARTTLS\r\nHELO injected\r\n');
  const secure = connect({ socket, rejectUnauthorized: false });
  secure.write('MAIL FROM:<a@b>\r\n');
  expect(String(await once(secure, 'data'))).toBe('503 5.5.1 Send EHLO first\r\n');
});

test('a message that is cut short is not kept, and earlier ones stay', async () => {
  const rig = await smtp();
  await codes(rig, ...OPENING, 'DATA', 'whole', '.', ...OPENING, 'DATA', 'half');
  await codes(rig, ...OPENING, 'BDAT 4', 'ab', 'BDAT 99 LAST', 'half');
  await allGone(rig);
  expect(inboxOf(rig)).toEqual(['whole\r\n']);
});

test('chunks make one message, and a refused chunk is not read as commands', async () => {
  const rig = await smtp();
  expect(await codes(rig, 'BDAT 6', 'QUIT', ...OPENING, 'BDAT 3', '.', 'DATA', 'BDAT 3 LAST', 'b')).toEqual([
    503, 250, 250, 250, 250, 503, 250,
  ]);
  expect(inboxOf(rig)).toEqual(['.\r\nb\r\n']);
});

test('the size limit gives 552 and a full store 452, and the session goes on', async () => {
  const rig = await smtp({ startup_params: { max_message_mb: 0.01, max_store_mb: 0.015 } });
  const send = (size) => [...OPENING, 'DATA', 'x'.repeat(size), '.'];
  const replies = await codes(rig, ...[11_000, 200_000, 9000, 9000, 10].flatMap(send));
  expect(replies.filter((_, at) => at % 5 === 4)).toEqual([552, 552, 250, 452, 250]);
  expect(inboxOf(rig)).toHaveLength(2);
});

test('a handler that says nothing, or fails, does not accept mail', async () => {
  const fails = {
    event_pattern: 'smtp_recipient_received',
    match: { domain: 'bad.test' },
    handler: { type: 'script', code: 'throw 1' },
  };
  const rig = await smtp({ event_handlers: [rule('smtp_message_received', undefined), fails] });
  expect((await codes(rig, ...OPENING, 'RCPT TO:<a@bad.test>', 'DATA', '.')).slice(3)).toEqual([451, 354, 451]);
  expect(inboxOf(rig)).toEqual([]);
});

test.for([
  [{ type: 'send_smtp_greeting', hostname: 'mx.test', message: 'hello' }, '220 mx.test hello\r\n221 2.0.0 Bye\r\n'],
  [{ type: 'send_smtp_error', code: 554, message: 'go\r\n250 away' }, '554-go\r\n554 250 away\r\n'],
])('a handler greets or turns away: %j', async ([action, heard]) => {
  const peer = await dial((await smtp({ event_handlers: [rule('smtp_connection_opened', undefined, action)] })).port);
  peer.socket.write('QUIT\r\n');
  expect(await peer.ended()).toBe(heard);
});

test('three wrong passwords end the connection', async () => {
  const rig = await smtp({ startup_params: { users: { name: 'secret' } } });
  const attempt = (password) => `AUTH PLAIN ${btoa(`\0name\0${password}`)}`;
  expect(await codes(rig, 'HELO a', ...['a', 'b', 'c', 'secret'].map(attempt))).toEqual([250, 535, 535, 535, 421]);
});

test("NetGet's TLS parameters work", async () => {
  const { port } = await smtp({ startup_params: { enable_tls: true, tls_common_name: 'mx.test' } });
  const socket = connect({ host: '127.0.0.1', port, rejectUnauthorized: false });
  onTestFinished(() => socket.destroy());
  expect(String(await once(socket, 'data'))).toMatch(/^220 /);
  expect(socket.getPeerCertificate().subject.CN).toBe('mx.test');
});

test.for([
  ['smtp', 'smtp_message_received'],
  ['imap', 'imap_mailbox_requested'],
  ['pop3', 'pop3_mailbox_requested'],
])('a handler for %s_command is refused with the event to use', async ([protocol, event]) => {
  await expect(serve({ protocol, event_handlers: [rule(`${protocol}_command`, undefined)] })).rejects.toThrow(
    `Use ${event}`,
  );
});

test('the client refuses an address that would add a command, and sends no password where TLS was asked for', async () => {
  let heard = '';
  const port = await listen(
    createServer((socket) =>
      socket
        .on('data', (data) => {
          heard += data;
          socket.write('250-a\r\n250 AUTH PLAIN\r\n');
        })
        .write('220 a\r\n'),
    ),
  );
  const open = (fields) => testEngine().connect({ protocol: 'smtp', remote_addr: `127.0.0.1:${port}`, ...fields });
  await expect(open({ steps: [{ ...mail, to: ['b@example.test>\r\nRCPT TO:<c@example.test'] }] })).rejects.toThrow(
    'to: must be like',
  );
  await expect(open({ startup_params: { username: 'a', password: 'b', use_tls: true } })).rejects.toThrow(
    'does not offer TLS',
  );
  expect(heard).toBe('EHLO localhost\r\n');
});

test('the client reports each refusal of a pipelined message, and stays in step', async () => {
  const no = { type: 'send_smtp_error', message: 'no' };
  const rig = await smtp({
    event_handlers: [
      rule('smtp_sender_received', { domain: 'bad.test' }, no),
      rule('smtp_recipient_received', { domain: 'bad.test' }, no),
    ],
  });
  const steps = [{ ...mail, from: 'a@bad.test' }, { ...mail, to: 'b@bad.test' }, mail];
  await rig.connect({ protocol: 'smtp', remote_addr: `127.0.0.1:${rig.port}`, steps });
  expect(rig.printed()).toBe(
    'Not sent: 550 no\nRefused b@bad.test: 550 no\nNot sent: 550 no\nSent: 250 2.0.0 Message accepted\n',
  );
});
