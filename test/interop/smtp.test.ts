import { createTransport } from 'nodemailer';
import { describe, expect, test } from 'vitest';
import { rule, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { inboxOf, SAMPLES } from '../support/mail.ts';
import { run, start } from '../support/programs.ts';
import { until } from '../support/waiting.ts';
import { ALL_BYTES, eventsOf, output, PYTHON, python, selfSigned } from './peers.ts';

const MESSAGE = 'smtp_message_received';
const ENVELOPE = ['--mail-from', 'alpha@example.test', '--mail-rcpt', 'beta@example.test', '-T', '-'];
const swaks = (port, ...args) =>
  run('swaks', ['-s', `127.0.0.1:${port}`, '--helo', 'client.test', '-f', 'alpha@example.test', ...args]);
const curl = (url, input, ...args) => run('curl', ['-sS', '--noproxy', '*', url, ...ENVELOPE, ...args], { input });

describe('the server', () => {
  test('takes mail from swaks, pipelined, after STARTTLS and each kind of login', async () => {
    const rig = await serve({ protocol: 'smtp', startup_params: { users: { name: 'secret' }, tls_required: true } });
    const send = (...args) => swaks(rig.port, '-t', 'beta@example.test,gamma@example.test', '--pipeline', ...args);
    const login = (kind, password) => ['--tls', '-a', kind, '-au', 'name', '-ap', password, '--h-Subject', kind];
    const results = await Promise.all([
      send(...login('PLAIN', 'secret')),
      send(...login('LOGIN', 'secret')),
      send(...login('PLAIN', 'wrong')),
      send('--tls'),
      send(),
    ]);
    expect(results.map(({ status, stdout }) => [status, /<[*~]\* (\d+ [\d.]+ \w+)/.exec(stdout)?.[1]])).toEqual([
      [0, undefined],
      [0, undefined],
      [28, '535 5.7.8 Authentication'],
      [23, '530 5.7.0 Authentication'],
      [23, '530 5.7.0 Must'],
    ]);
    const about = { to: 'beta@example.test, gamma@example.test', username: 'name', tls: true };
    expect(eventsOf(rig, MESSAGE)).toMatchObject([about, about]);
  });

  test('keeps the very bytes that curl sends, with the name on the AUTH line and over smtps', async () => {
    const { cert, key } = await selfSigned();
    const rig = await serve({ protocol: 'smtps', startup_params: { cert_path: cert, key_path: key } });
    const login = ['--cacert', cert, '--sasl-ir', '--login-options', 'AUTH=LOGIN', '-u', 'name:any'];
    for (const raw of [SAMPLES.plain, SAMPLES.nested])
      expect(await curl(`smtps://127.0.0.1:${rig.port}`, Buffer.from(raw, 'latin1'), ...login)).toMatchObject({
        status: 0,
      });
    expect(inboxOf(rig)).toEqual([SAMPLES.plain, SAMPLES.nested]);
  });

  test('parses what smtplib sends, and lets handlers refuse it at each stage', async () => {
    const refuse = (code) => ({ type: 'send_smtp_error', code, message: `no ${code}` });
    const rig = await serve({
      protocol: 'smtp',
      startup_params: { max_message_mb: 0.01 },
      event_handlers: [
        rule('smtp_hello_received', { domain: 'bad.test' }, refuse(550)),
        rule('smtp_sender_received', { domain: 'bad.test' }, refuse(551)),
        rule('smtp_recipient_received', { address: 'Nobody@example.test' }, refuse(450)),
        rule('smtp_data_requested', { to: 'late@example.test' }, refuse(553)),
        rule(MESSAGE, { subject: { $contains: 'spam' } }, refuse(554)),
      ],
    });
    const code = `
import smtplib, sys
from email.message import EmailMessage
s = smtplib.SMTP('127.0.0.1', int(sys.argv[1]), 'client.test')
print(s.ehlo('bad.test')[0], s.ehlo()[0])
def send(sender, to, text):
    try: print(s.sendmail(sender, to, text))
    except smtplib.SMTPResponseException as error: print(type(error).__name__, error.smtp_code)
send('a@bad.test', 'b@example.test', 'x')
send('a@example.test', 'late@example.test', 'x')
s.rset()
send('a@example.test', 'b@example.test', 'Subject: some spam\\n\\nx')
send('a@example.test', 'b@example.test', 'x' * 20000)
send('', ['nobody@example.test', 'b@example.test'], 'Subject: half\\n\\n.\\n')
m = EmailMessage()
m['From'], m['To'], m['Bcc'], m['Subject'] = 'Zoë <zoë@example.test>', 'b@example.test', 'c@example.test', 'Café ☕'
m.set_content('Voilà\\n')
m.add_alternative('<p>Voilà</p>', subtype='html')
m.add_attachment(bytes(range(256)), maintype='application', subtype='pdf', filename='résumé ' * 12 + '.pdf')
s.send_message(m)
s.quit()`;
    expect((await python(code, rig.port)).split('\n')).toEqual([
      '550 250',
      'SMTPSenderRefused 551',
      'SMTPDataError 553',
      'SMTPDataError 554',
      'SMTPSenderRefused 552',
      "{'nobody@example.test': (450, b'no 450')}",
      '',
    ]);
    expect(inboxOf(rig)).toHaveLength(2);
    expect(eventsOf(rig, MESSAGE).slice(1)).toMatchObject([
      { from: '', recipients: ['b@example.test'], text: '.' },
      {
        from: 'zoë@example.test',
        to: 'b@example.test, c@example.test',
        subject: 'Café ☕',
        text: 'Voilà',
        html: '<p>Voilà</p>',
        attachments: [{ filename: `${'résumé '.repeat(12)}.pdf`, size: 256, data: ALL_BYTES.toString('base64') }],
      },
    ]);
  });

  test('has the model judge each message from nodemailer, with one call', async () => {
    const ollama = await fakeOllama(({ messages }) => ({
      actions: [
        messages.at(-1).content.includes('Prêt')
          ? { type: 'send_smtp_error', code: 550, message: 'Non, désolé' }
          : { type: 'send_smtp_ok' },
      ],
    }));
    const { port } = await serve({ protocol: 'smtp', instruction: 'Refuse offers of loans' }, { ollama });
    const transport = createTransport({
      host: '127.0.0.1',
      port,
      name: 'client.test',
      tls: { rejectUnauthorized: false },
    });
    const send = (subject) => transport.sendMail({ from: 'a@example.test', to: 'b@example.test', subject, text: 'x' });
    expect(await send('Lunch')).toMatchObject({ accepted: ['b@example.test'] });
    await expect(send('Prêt')).rejects.toMatchObject({ response: '550 Non, desole' });
    expect(ollama.requests).toHaveLength(2);
  });

  test('hands what it accepts to IMAP and POP3', async () => {
    const rig = testEngine();
    const ports = {};
    for (const protocol of ['smtp', 'imap', 'pop3'])
      ports[protocol] = (await rig.serve({ protocol, store: 'post' })).port;
    await curl(`smtp://127.0.0.1:${ports.smtp}`, SAMPLES.plain);
    const read = (url) => output('curl', ['-sS', '--noproxy', '*', '-u', 'any:any', url]);
    expect(await read(`imap://127.0.0.1:${ports.imap}/INBOX;UID=1`)).toBe(SAMPLES.plain);
    expect(await read(`pop3://127.0.0.1:${ports.pop3}/1`)).toBe(SAMPLES.plain);
  });
});

const AIOSMTPD = `
import asyncio, email, email.policy, json, ssl, sys
from aiosmtpd.smtp import SMTP, AuthResult
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(sys.argv[1], sys.argv[2])
class Handler:
    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith('nobody'): return '550 unknown'
        envelope.rcpt_tos.append(address)
        return '250 OK'
    async def handle_DATA(self, server, session, envelope):
        m = email.message_from_bytes(envelope.content, policy=email.policy.default)
        print(json.dumps({
            'to': envelope.rcpt_tos, 'from': str(m['from']), 'subject': str(m['subject']), 'bcc': m['bcc'],
            'text': m.get_body(('plain',)).get_content(), 'login': bool(session.authenticated),
            'files': [[part.get_filename(), part.get_content().hex()] for part in m.iter_attachments()],
        }), flush=True)
        return '250 kept'
def check(server, session, envelope, mechanism, data):
    return AuthResult(success=data.password == 'sécret'.encode(), handled=False)
async def main():
    make = lambda: SMTP(Handler(), hostname='own.test', tls_context=context, authenticator=check)
    server = await asyncio.get_running_loop().create_server(make, '127.0.0.1', 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()
asyncio.run(main())`;

test('the client sends to aiosmtpd, with STARTTLS and a login, and goes on after a refusal', async () => {
  const { cert, key, pem } = await selfSigned();
  const server = start(PYTHON, ['-c', AIOSMTPD, cert, key]);
  const remote_addr = `127.0.0.1:${await Promise.race([until(() => Number(server.stdout())), server.exited])}`;
  const rig = testEngine();
  const mail = { type: 'send_email', from: 'a@example.test', to: ['b@example.test'], subject: 'Plain', body: '.\n..x' };
  const rich = {
    ...mail,
    from: '"Zoë, A" <a@example.test>',
    to: 'nobody@example.test, b@example.test',
    bcc: ['c@example.test'],
    subject: `${'Café ☕ '.repeat(20)}\r\nBcc: x`,
    body: `Voilà \n${'x'.repeat(2000)}`,
    html: '<p>x</p>',
    attachments: [{ filename: `${'résumé '.repeat(9)}".bin`, data: ALL_BYTES.toString('hex'), encoding: 'hex' }],
    username: 'name',
    password: 'sécret',
    use_tls: true,
  };
  const open = (startup_params, ...steps) => rig.connect({ protocol: 'smtp', remote_addr, startup_params, steps });
  const client = await open({ custom_ca_cert_pem: pem }, { ...mail, to: ['nobody@example.test'] }, mail, rich);
  expect(client.failure).toBeUndefined();
  const refusal = 'Refused nobody@example.test: 550 unknown\n';
  expect(rig.printed()).toBe(`${refusal}Not sent: 550 unknown\nSent: 250 kept\n${refusal}Sent: 250 kept\n`);
  await until(() => server.stdout().split('\n').length === 4);
  expect(server.stdout().trim().split('\n').slice(1).map(JSON.parse)).toMatchObject([
    { to: ['b@example.test'], subject: 'Plain', text: '.\r\n..x\r\n', login: false },
    {
      to: ['b@example.test', 'c@example.test'],
      from: '"Zoë, A" <a@example.test>',
      subject: `${'Café ☕ '.repeat(20)} Bcc: x`,
      bcc: null,
      text: rich.body.replace('\n', '\r\n'),
      login: true,
      files: [[rich.attachments[0].filename, ALL_BYTES.toString('hex')]],
    },
  ]);
  const login = { username: 'name', password: 'wrong', use_tls: true };
  await expect(open({ ...login, custom_ca_cert_pem: pem })).rejects.toThrow('refused the login: 535');
  await expect(open(login)).rejects.toThrow(/self.signed/);
});
