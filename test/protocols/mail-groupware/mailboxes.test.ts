import { once } from 'node:events';
import { connect } from 'node:tls';
import { describe, expect, onTestFinished, test } from 'vitest';
import * as library from '../../../src/index.ts';
import { rule, serve, testEngine } from '../../support/engine.ts';
import { fakeOllama } from '../../support/fake-ollama.ts';
import { allGone, imapTalker, inboxOf, talker, transcript } from '../../support/mail.ts';

const three = ['one', 'two', 'three'].map((subject) => ({ subject }));
const imap = (fields, options) => serve({ protocol: 'imap', ...fields }, options);
const untagged = (reply) => reply.split('\r\n').filter((line) => line.startsWith('* '));

async function subjects(port, name = 'name') {
  const { ask } = await imapTalker(port, `${name} any`);
  await ask('EXAMINE INBOX');
  return (await ask('UID FETCH 1:* BODY[HEADER]')).match(/(?<=^Subject: )\w+/gm) ?? [];
}

async function selected(port) {
  const peer = await imapTalker(port);
  await peer.ask('SELECT INBOX');
  return peer;
}

describe('whose mail it is', () => {
  async function post(fields) {
    const rig = testEngine();
    const smtp = await rig.serve({ protocol: 'smtp', store: 'post' });
    const { port, server } = await rig.serve({ protocol: 'imap', store: 'post', ...fields });
    const send = (subject, ...to) =>
      transcript(
        smtp.port,
        'HELO a',
        'MAIL FROM:<>',
        ...to.map((one) => `RCPT TO:<${one}>`),
        'DATA',
        `Subject: ${subject}`,
        '.',
      );
    return { port, server, send };
  }
  const users = { alpha: null, 'beta@example.test': null };

  test('with users, each has their own, from before and after their first login', async () => {
    const { port, server, send } = await post({ startup_params: { users } });
    await send('early', 'Alpha+tag@any.test', 'beta@example.test');
    expect(await subjects(port, 'alpha')).toEqual(['early']);
    await send('late', 'alpha@example.test', 'alpha@other.test');
    await send('stray', 'beta@other.test');
    expect(await subjects(port, 'alpha')).toEqual(['early', 'late']);
    expect(await subjects(port, 'beta@example.test')).toEqual(['early']);
    expect(inboxOf({ server })).toEqual(['Subject: stray\r\n']);
  });

  test.for([{}, { users, catch_all: true }])('with %j, a login sees all of it', async (startup_params) => {
    const { port, send } = await post({ startup_params });
    await send('any', 'gamma@example.test', 'delta@example.test');
    expect(await subjects(port, 'alpha')).toEqual(['any']);
  });

  test('data goes to the users that it names, or to all when it names none', async () => {
    const data = [
      { subject: 'mine', to: 'A <alpha@example.test>' },
      { subject: 'ours', to: 'list@example.test' },
    ];
    const { port } = await post({ startup_params: { users }, data });
    expect([await subjects(port, 'alpha'), await subjects(port, 'beta@example.test')]).toEqual([
      ['mine', 'ours'],
      ['ours'],
    ]);
  });

  test("a handler's list is one login's alone, and a message that it drops is expunged", async () => {
    let names = ['kept', 'dropped'];
    const handler = ({ username }) => ({
      type: 'send_imap_messages',
      messages: names.map((name) => ({ subject: name + username })),
    });
    const server = await library.serve({
      protocol: 'imap',
      event_handlers: [{ event_pattern: 'imap_mailbox_requested', handler }],
    });
    onTestFinished(() => server.close());
    const { port } = server;
    const first = await selected(port);
    expect(await subjects(port, 'B')).toEqual(['keptB', 'droppedB']);
    names = ['kept'];
    expect(await subjects(port)).toEqual(['keptname']);
    expect(untagged(await first.ask('NOOP'))).toEqual(['* 2 EXPUNGE']);
  });

  test('on_miss has the model fill a mailbox once, and never one that was emptied or deleted', async () => {
    const ollama = await fakeOllama(() => ({ messages: three.slice(0, 1) }));
    const { port } = await imap({ store: true, on_miss: 'model' }, { ollama });
    const { ask } = await selected(port);
    expect(await subjects(port)).toEqual(['one']);
    await ask('STORE 1 FLAGS \\Deleted');
    await ask('CLOSE');
    expect(await subjects(port)).toEqual([]);
    expect(await ask('STATUS Sent (MESSAGES)')).toContain('MESSAGES 1');
    await ask('DELETE Sent');
    expect(await ask('SELECT Sent')).toContain('NO [NONEXISTENT]');
    expect(ollama.requests).toHaveLength(2);
  });
});

describe('imap', () => {
  test("a session hears of another's changes, and its numbers hold during FETCH", async () => {
    const { port } = await imap({ data: three });
    const [first, second] = [await selected(port), await selected(port)];
    await first.ask('STORE 1 FLAGS \\Deleted');
    await first.ask('EXPUNGE');
    await first.ask('STORE 2 FLAGS \\Flagged');
    const reply = await second.ask('FETCH 1:2 UID');
    expect(untagged(reply)).toEqual(['* 2 FETCH (UID 2)', '* 3 FETCH (UID 3 FLAGS (\\Flagged))']);
    expect(reply).toContain('t OK [EXPUNGEISSUED]');
    expect(await second.ask('COPY 1:2 INBOX')).toBe(
      '* 1 EXPUNGE\r\nt NO [EXPUNGEISSUED] Some of the messages no longer exist\r\n',
    );
    await second.say('t IDLE\r\n');
    await first.append('x');
    expect(await second.say('', /RECENT\r\n/)).toMatch(/^\* 3 EXISTS/);
    expect(await second.say('done\r\n')).toMatch(/^t OK/);
  });

  test('an upload that is cut short, too large or over the quota changes nothing', async () => {
    const rig = await imap({ data: three, startup_params: { max_message_mb: 0.02, max_store_mb: 0.02 } });
    const before = inboxOf(rig);
    const { ask, append, say, socket } = await selected(rig.port);
    expect(await ask('APPEND INBOX {999999}')).toMatch(/^t NO \[TOOBIG]/);
    expect(await append('x'.repeat(30_000))).toMatch(/^t NO \[TOOBIG]/);
    expect(await append('x'.repeat(20_000))).toMatch(/^t NO \[OVERQUOTA]/);
    expect(await append('x', 'none')).toMatch(/^t NO \[TRYCREATE]/);
    await say('t APPEND INBOX {5}\r\n');
    socket.end('whole');
    await allGone(rig);
    expect(inboxOf(rig)).toEqual(before);
  });

  test('deleting mail gives back all of its room', async () => {
    const { port, server } = await imap();
    const empty = server.store.quota.usedBytes;
    const { ask, append } = await selected(port);
    await append('x'.repeat(5000), 'INBOX (work)');
    for (const command of ['COPY 1 INBOX', 'MOVE 1 INBOX', 'STORE 1:* +FLAGS (\\Deleted more)']) await ask(command);
    expect(server.store.quota.usedBytes).toBeGreaterThan(empty + 5000);
    await ask('EXPUNGE');
    expect(server.store.quota.usedBytes).toBe(empty);
  });

  test('malformed commands get BAD, and the session goes on', async () => {
    const { ask, say } = await selected((await imap({ data: three })).port);
    const commands = [
      'UID',
      'UID CLOSE',
      'SELECT "a',
      'STATUS INBOX ()',
      'STORE 1 FLAGS (a',
      `SEARCH ${'('.repeat(9000)}`,
      'LOGIN a b',
    ];
    for (const command of [...commands, 'APPEND INBOX "31-Feb-2024 00:00:00 +0000" {1+}\r\nx'])
      expect(await ask(command)).toMatch(/^t BAD/);
    expect(await say('+\r\n')).toMatch(/^\* BAD/);
    expect(await ask('CREATE a//b')).toMatch(/^t NO \[CANNOT]/);
    expect(await say(`t NOOP ${'x'.repeat(70_000)}`)).toMatch(/^\* BYE \[TOOBIG]/);
  });

  test('nothing is served before a login, or changed after EXAMINE', async () => {
    const rig = await imap({ data: [{ subject: 'one', flags: ['\\Deleted'] }] });
    const { ask } = await imapTalker(rig.port, '');
    expect(await ask('SELECT INBOX')).toBe('t BAD Log in first\r\n');
    expect(await ask('APPEND INBOX {99999}')).toMatch(/^t NO \[TOOBIG]/);
    await ask('LOGIN a b');
    await ask('EXAMINE INBOX');
    for (const command of ['STORE 1 FLAGS ()', 'EXPUNGE', 'MOVE 1 INBOX'])
      expect(await ask(command)).toMatch(/^t NO \[READ-ONLY]/);
    await ask('CLOSE');
    expect(inboxOf(rig)).toHaveLength(1);
  });

  test("handlers refuse operations and decide logins, also in NetGet's words", async () => {
    const { port } = await imap({
      data: three,
      event_handlers: [
        rule(
          'imap_auth',
          { username: 'name' },
          { type: 'send_imap_response', tag: '{{event.username}}', status: 'OK' },
        ),
        rule('imap_auth', undefined, { type: 'send_imap_response', response: 'a1 NO never' }),
        rule(
          'imap_operation_requested',
          { command: 'store' },
          { type: 'send_imap_error', code: 'NOPERM', message: 'a\r\nb' },
        ),
        rule('imap_mailbox_requested', { mailbox: 'Ruled' }, { type: 'send_imap_messages', messages: [] }),
      ],
    });
    const { ask } = await imapTalker(port, '');
    expect(await ask('LOGIN other x')).toMatch(/^t NO/);
    await ask('LOGIN name x');
    await ask('SELECT INBOX');
    expect(await ask('STORE 1 FLAGS \\Seen')).toBe('t NO [NOPERM] a b\r\n');
    expect(await ask('SEARCH SEEN')).toMatch(/^\* SEARCH\r\n/);
    expect(await ask('LIST "" *')).toContain('"Ruled"');
  });
});

test.for([
  [
    'imap',
    'a LOGIN a b',
    /^a NO \[PRIVACYREQUIRED]/,
    'b STARTTLS\r\nc LOGIN a b',
    'd SELECT INBOX',
    'd BAD Log in first',
  ],
  ['pop3', 'USER a', /^-ERR/, 'STLS\r\nUSER a\r\nPASS b', 'STAT', '-ERR Log in first'],
])(
  '%s can require TLS, and drops what is sent in the clear behind the switch',
  async ([protocol, login, refusal, injected, next, reply]) => {
    const { socket, say } = await talker((await serve({ protocol, startup_params: { tls_required: true } })).port);
    expect(await say(`${login}\r\n`)).toMatch(refusal);
    await say(`${injected}\r\n`);
    const secure = connect({ socket, rejectUnauthorized: false });
    secure.write(`${next}\r\n`);
    expect(String(await once(secure, 'data'))).toBe(`${reply}\r\n`);
  },
);

test('pop3 removes messages at a whole QUIT, and at no other end', async () => {
  const rig = await serve({ protocol: 'pop3', data: three });
  const { socket } = await talker(rig.port);
  socket.end('USER a\r\nPASS b\r\nDELE 1\r\nQUIT');
  await allGone(rig);
  expect(inboxOf(rig)).toHaveLength(3);
  const other = await talker(rig.port);
  await other.say('USER a\r\nPASS b\r\nSTAT\r\n', /OK 3 \d+\r\n/);
  await transcript(rig.port, 'USER a', 'PASS b', 'DELE 1', 'QUIT');
  expect(inboxOf(rig)).toHaveLength(2);
  expect(await other.say('RETR 1\r\n')).toMatch(/^-ERR/);
  expect(await other.say('TOP 2 0\r\n', /\n\.\r\n/)).toContain('Subject: two');
});
