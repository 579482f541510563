import { describe, expect, test } from 'vitest';
import { rule, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { imapTalker, SAMPLES, transcript } from '../support/mail.ts';
import { run } from '../support/programs.ts';
import { dovecot } from './dovecot.ts';
import { eventsOf, python } from './peers.ts';

const messages = [
  { from: 'alpha@example.test', to: 'name@example.test', subject: 'Café', text: 'one\n.two\nthree' },
  { from: 'beta@example.test', to: 'name@example.test', subject: 'Second', text: 'Voilà' },
];
const given = { type: 'send_pop3_messages', messages };
const POPLIB = `
import email, email.policy, poplib, ssl, sys
def connect():
    p = poplib.POP3('127.0.0.1', int(sys.argv[1]))
    p.stls(ssl._create_unverified_context())
    p.user('name'); p.pass_('two words')
    return p
p = connect()
ids = [line.split()[1] for line in p.uidl()[1]]
sizes = [int(line.split()[1]) for line in p.list()[1]]
assert p.stat() == (2, sum(sizes)) and sizes == [p.retr(1)[2], p.retr(2)[2]] and len(set(ids)) == 2
m = email.message_from_bytes(b'\\n'.join(p.retr(2)[1]), policy=email.policy.default)
print(m['subject'], m.get_content(), p.top(1, 2)[1][-2:])
p.dele(2); p.rset(); p.dele(1); p.quit()
print(connect().uidl()[1] == [b'1 ' + ids[1]])`;

describe('the server', () => {
  test.for([
    ['the store', { data: messages }, 0],
    ['a handler', { event_handlers: [rule('pop3_mailbox_requested', undefined, given)] }, 0],
    ['the model', { instruction: 'Play an inbox' }, 1],
  ])('serves poplib and curl from %s', async ([, fields, calls]) => {
    const ollama = await fakeOllama(() => ({ actions: [given] }));
    const { port } = await serve(
      { protocol: 'pop3', startup_params: { users: { name: 'two words' } }, ...fields },
      { ollama },
    );
    expect(await python(POPLIB, port)).toBe("Second Voilà [b'one', b'.two']\nTrue\n");
    const curl = (login) => run('curl', ['-sS', '--noproxy', '*', '-u', login, `pop3://127.0.0.1:${port}/1`]);
    expect((await curl('name:two words')).stdout).toContain('Subject: Second\r\n');
    expect((await curl('name:wrong')).status).toBe(67);
    expect(ollama.requests).toHaveLength(calls);
  });

  test('gives the replies of Dovecot', async () => {
    const rig = testEngine();
    const ours = {};
    for (const protocol of ['imap', 'pop3']) ours[protocol] = (await rig.serve({ protocol, store: 'post' })).port;
    const commands =
      `STAT,LIST,LIST 2,RETR 1,RETR 3,TOP 1 0,TOP 1 2,TOP 1 99,TOP 5 1,DELE 2,DELE 2,RETR 2,LIST 2,LIST,STAT,
      RETR 0,RETR 9,RETR x,TOP 1,RSET,STAT,NOOP,BOGUS,QUIT`.split(/,\s*/);
    const [mine, real] = await Promise.all(
      [ours, (await dovecot()).ports].map(async ({ imap, pop3 }) => {
        const { append } = await imapTalker(imap);
        for (const raw of Object.values(SAMPLES)) await append(raw);
        const lines = await transcript(pop3, 'USER name', 'PASS password', ...commands);
        return lines.map((line) => line.replace(/^(\+OK|-ERR)(?! \d+ \d+$).*/, '$1'));
      }),
    );
    expect(real.length).toBeGreaterThan(100);
    expect(mine).toEqual(real);
  });
});

test('the client reads and deletes mail on Dovecot, over both kinds of TLS', async () => {
  const { ports, pem } = await dovecot();
  const { append } = await imapTalker(ports.imap);
  await append(SAMPLES.plain);
  await append(SAMPLES.encoded);
  const rig = testEngine();
  const open = (protocol, params, ...commands) =>
    rig.connect({
      protocol,
      remote_addr: `127.0.0.1:${ports[protocol]}`,
      startup_params: { username: 'name', password: 'password', custom_ca_cert_pem: pem, ...params },
      steps: commands.map((command) => ({ type: 'send_pop3_command', command })),
    });
  const first = await open('pop3', { use_tls: true }, 'RETR 1', 'RETR 7', 'top 2 9', 'DELE 1');
  await first.close();
  const second = await open('pop3s', {}, 'LIST');
  expect([first.failure, second.failure]).toEqual([undefined, undefined]);
  expect(rig.printed()).toContain(SAMPLES.plain.replaceAll('\r\n', '\n'));
  expect(eventsOf(rig, 'pop3_response_received')).toMatchObject([
    { is_ok: true, message: { subject: 'Plain words' } },
    { is_ok: false },
    { command: 'TOP', message: { text: 'Crème brûlée' } },
    { is_ok: true },
    { response: `+OK 1 messages:\n1 ${SAMPLES.encoded.length}` },
  ]);
  await expect(open('pop3', { password: 'wrong' })).rejects.toThrow('refused the login');
});
