import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { rule, script, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { scratch } from '../support/scratch.ts';
import { listen } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { keyPair, openssh, sshd } from './openssh.ts';
import { eventsOf, output, python } from './peers.ts';

const COMMAND = 'ssh_shell_command';
const users = { ada: 'lovelace' };
const says = (response, more) => ({ type: 'ssh_shell_response', response, ...more });
const ssh = (fields, options) => serve({ protocol: 'ssh', startup_params: { users }, ...fields }, options);
const verdicts = (rig) =>
  rig.journal
    .filter(({ event }) => event === 'ssh_auth')
    .map(({ data, actions }) => `${data.username} ${data.auth_type} ${actions[0]?.type}`);

describe('logins', () => {
  test.for(['password', 'keyboard-interactive'])('by %s are checked and journalled', async (method) => {
    const rig = await ssh();
    const options = { PreferredAuthentications: method };
    expect(await openssh(rig.port, { options }).ssh('whoami')).toMatchObject({ status: 0, stdout: 'ada\n' });
    expect(await openssh(rig.port, { options, password: 'guess' }).ssh('whoami')).toMatchObject({
      status: 255,
      stdout: '',
    });
    expect(verdicts(rig)).toEqual([`ada ${method} accept_login`, `ada ${method} refuse_login`]);
    expect(eventsOf(rig, 'ssh_auth').map(({ password }) => password)).toEqual(['[redacted]', 'guess']);
  });

  test('by key work for each kind, and only for the name that has the key', async () => {
    const [stranger, ...keys] = await Promise.all(['ed25519', 'ed25519', 'ecdsa', 'rsa'].map((type) => keyPair(type)));
    const rig = await ssh({ startup_params: { authorized_keys: { ada: keys.map(({ line }) => line) } } });
    const logins = [...keys.map((key) => ({ key })), { key: stranger }, { key: keys[0], user: 'bob' }, {}];
    const results = await Promise.all(logins.map((login) => openssh(rig.port, login).ssh('true')));
    expect(results.map(({ status }) => status)).toEqual([0, 0, 0, 255, 255, 255]);
    expect(eventsOf(rig, 'ssh_auth')).toContainEqual({
      username: 'ada',
      auth_type: 'publickey',
      key_fingerprint: stranger.fingerprint,
    });
  });

  test('names with no password get in with anything, and no other name does', async () => {
    const { port } = await ssh({ startup_params: { users: { alice: null, bob: null, ...users } } });
    const key = await keyPair();
    const logins = [{ user: 'alice' }, { user: 'bob', key }, { user: 'eve' }, { user: 'eve', key }, { key }];
    const results = await Promise.all(logins.map((login) => openssh(port, login).ssh('true')));
    expect(results.map(({ status }) => status)).toEqual([0, 0, 255, 255, 255]);
  });

  test("are decided by a handler with NetGet's action, or by the model", async () => {
    const code =
      'function handle(_, event) { return [{ type: "ssh_auth_decision", allowed: event.username === "ada" }] }';
    const ollama = await fakeOllama(({ prompt }) => ({
      actions: [{ type: prompt.includes('"ada"') ? 'accept_login' : 'refuse_login' }],
    }));
    const rigs = [
      await serve({ protocol: 'ssh', event_handlers: [script('ssh_auth', undefined, code)] }),
      await serve({ protocol: 'ssh', instruction: 'Let one user in' }, { ollama }),
    ];
    const results = await Promise.all(
      rigs.flatMap(({ port }) => ['ada', 'eve'].map((user) => openssh(port, { user }).ssh('exit 66'))),
    );
    expect(results.map(({ status }) => status)).toEqual([66, 255, 66, 255]);
  });
});

test('the host key outlasts the server, and one that is given is used', async () => {
  const scan = async ({ port }) =>
    (await output('ssh-keyscan', ['-t', 'ed25519,rsa', '-p', String(port), '127.0.0.1'])).trim().split(' ')[2];
  const first = await ssh();
  const before = await scan(first);
  await first.engine.close();
  expect(await scan(await ssh())).toBe(before);
  const key = await keyPair('rsa');
  expect(await scan(await ssh({ startup_params: { host_key_path: key.path } }))).toBe(key.line.split(' ')[1]);
});

test('a command gets its output, errors and status from handlers, the store and the model, in that order', async () => {
  const ollama = await fakeOllama(() => ({ actions: [says('```text\nA saying.\n```')] }));
  const event_handlers = [rule(COMMAND, { command: 'uname' }, says('Plan 9', { stderr: 'odd', exit_status: 7 }))];
  const data = scratch({ 'docs/a.txt': 'one\n' });
  const rig = await ssh({ event_handlers, data, instruction: 'A small machine' }, { ollama });
  const client = openssh(rig.port);
  expect(await client.ssh('uname')).toMatchObject({ stdout: 'Plan 9\n', stderr: 'odd\n', status: 7 });
  expect(await client.ssh('cat docs/a.txt -; uname | wc -c; ls none', 'two\n')).toMatchObject({
    stdout: 'one\ntwo\n7\n',
    status: 2,
  });
  expect(ollama.requests).toEqual([]);
  expect((await client.ssh('cd docs; echo hint | fortune > b; tr a-z A-Z < b')).stdout).toBe('A SAYING.\n');
  expect(ollama.requests[0].prompt).toContain(
    '{"command":"fortune","username":"ada","cwd":"/docs","files":["a.txt"],"input":"hint\\n"}',
  );
});

test('a command that nothing can answer fails', async () => {
  const [bare, broken] = [
    await ssh(),
    await ssh({ instruction: 'A shell' }, { ollama: { url: 'http://127.0.0.1:2' } }),
  ];
  expect(await openssh(bare.port).ssh('fortune -s')).toMatchObject({
    status: 127,
    stderr: 'sh: fortune: command not found\n',
  });
  expect(await openssh(broken.port).ssh('fortune')).toMatchObject({
    status: 1,
    stdout: '',
    stderr: '[netget] unavailable\n',
  });
});

describe('a terminal', () => {
  test('edits, completes and recalls lines, and feeds a command', async () => {
    const event_handlers = [rule('ssh_banner', undefined, { type: 'ssh_send_banner', banner: 'Welcome' })];
    const rig = await ssh({ event_handlers, data: scratch({ 'docs/note.txt': 'noted\n' }) });
    const terminal = openssh(rig.port).terminal();
    await terminal.shows('Welcome\r\nada@server:/$ ');
    terminal.type('cd do\t\r');
    await terminal.shows('ada@server:/docs$ ');
    terminal.type('junk\x15cho ac\x1b[Db\x05é\x7f\x01e\r');
    await terminal.shows('\r\nabc\r\nada@server:/docs$ ');
    terminal.type('\x1b[Ad\r');
    await terminal.shows('\r\nabcd\r\n');
    terminal.type('cat >> note.txt\rtyped\r\x04echo "$(cat note.txt)\r"\r');
    await terminal.shows('noted\r\ntyped\r\n\r\n');
    terminal.type('exit 3\r');
    expect((await terminal.exited).status).toBe(3);
    expect(
      eventsOf(rig, COMMAND)
        .map(({ command }) => command)
        .slice(0, 3),
    ).toEqual(['cd docs/', 'echo abc', 'echo abcd']);
  });

  test('echoes while the model thinks, is not idle meanwhile, and cancels it with Ctrl+C', async () => {
    const ollama = await fakeOllama(() => new Promise(() => {}));
    const rig = await ssh({ instruction: 'A shell' }, { ollama });
    const terminal = openssh(rig.port).terminal();
    terminal.type('fortune\r');
    await until(() => ollama.requests.length > 0);
    await rig.apply({ type: 'close_idle_connections', server_id: rig.id, idle_secs: 0 });
    terminal.type('typed ahead');
    await terminal.shows('typed ahead');
    terminal.type('\x03');
    await terminal.shows('^C\r\nada@server:/$ ');
    terminal.type('\x04');
    expect((await terminal.exited).status).toBe(130);
    expect(rig.journal.at(-1)).toMatchObject({ event: COMMAND, decision: 'cancelled' });
  });

  test('hears a broadcast task with its line kept, and is closed by an idle task', async () => {
    const rig = await ssh();
    const terminal = openssh(rig.port).terminal();
    await terminal.shows('$ ');
    terminal.type('half');
    await terminal.shows('$ half');
    const task = (task_id, action) =>
      rig.apply({ type: 'schedule_task', task_id, server_id: rig.id, interval_secs: 0.05, actions: [action] });
    await task('wall', { type: 'broadcast', action: says('Going down') });
    await terminal.shows('Going down\r\nada@server:/$ half');
    await task('sweep', { type: 'close_idle_connections', idle_secs: 0.1 });
    expect((await terminal.exited).status).toBe(255);
  });
});

test('forwarding is refused and logged, and reaches nothing', async () => {
  let reached = 0;
  const target = `127.0.0.1:${await listen(createServer(() => reached++))}`;
  const rig = await ssh();
  const attempt = (...args) => openssh(rig.port).begin('ssh', [...args, '127.0.0.1'], { input: '' }).exited;
  expect((await attempt('-W', target)).status).toBe(255);
  expect((await attempt('-N', '-o', 'ExitOnForwardFailure=yes', '-R', `127.0.0.1:0:${target}`)).status).toBe(255);
  expect(eventsOf(rig, 'ssh_forward_refused').map(({ kind, target }) => `${kind} ${target}`)).toEqual([
    `direct-tcpip ${target}`,
    'tcpip-forward 127.0.0.1:0',
  ]);
  expect(rig.lines.filter((line) => line.includes('refused forwarding'))).toHaveLength(2);
  expect(reached).toBe(0);
});

test('a transfer survives new keys, with each kind of cipher', async () => {
  const { port } = await ssh();
  for (const Ciphers of ['aes256-gcm@openssh.com', 'aes128-ctr']) {
    const { stdout } = await openssh(port, { options: { Ciphers, RekeyLimit: '200K' } }).ssh(
      'cat',
      'x'.repeat(3_000_000),
    );
    expect(stdout.length).toBe(3_000_000);
  }
});

test('paramiko falls back from a key to a password, runs commands side by side, and is held to ten', async () => {
  const rig = await ssh();
  const code = `
import paramiko, sys
client = paramiko.SSHClient()
client.set_missing_host_key_policy(paramiko.AutoAddPolicy())
client.connect('127.0.0.1', int(sys.argv[1]), 'ada', 'lovelace', paramiko.ECDSAKey.generate(), allow_agent=False, look_for_keys=False)
runs = [client.exec_command(f'cat; echo e{n} >&2; exit {n}') for n in range(10)]
try: client.exec_command('true')
except paramiko.ChannelException as error: print(error.code)
stdin, out, err = runs[4]
stdin.write('in'); stdin.close()
print(out.read(), err.read(), out.channel.recv_exit_status())
client.close()`;
  expect(await python(code, rig.port)).toBe("4\nb'in' b'e4\\n' 4\n");
  expect(verdicts(rig)).toEqual(['ada publickey refuse_login', 'ada password accept_login']);
});

test('the client runs commands on sshd, and checks its host key', async () => {
  const key = await keyPair('rsa', 'open sesame');
  const { port, host, username } = await sshd(key);
  const rig = testEngine();
  const connect = (params, steps = []) =>
    rig.connect({
      protocol: 'ssh',
      remote_addr: `127.0.0.1:${port}`,
      startup_params: { username, private_key_path: key.path, private_key_passphrase: 'open sesame', ...params },
      steps,
    });
  await connect({ host_key_sha256: host.fingerprint }, [
    { type: 'execute_command', command: 'cat; echo err >&2; exit 5', input: 'in' },
  ]);
  expect(eventsOf(rig, 'ssh_output_received')).toMatchObject([
    { output: 'in', stderr: expect.stringMatching(/err\n$/), exit_code: 5 },
  ]);
  await expect(connect({ host_key_sha256: key.fingerprint })).rejects.toThrow(`its host key is ${host.fingerprint}`);

  const known = (line) => join(scratch({ hosts: `[127.0.0.1]:${port} ${line}\n` }), 'hosts');
  const known_hosts_path = known(host.line);
  await output('ssh-keygen', ['-H', '-f', known_hosts_path]);
  expect(readFileSync(known_hosts_path, 'utf8')).toMatch(/^\|1\|/);
  await connect({ known_hosts_path });
  await expect(connect({ known_hosts_path: known((await keyPair()).line) })).rejects.toThrow(/is not the one in/);
  await expect(connect({ known_hosts_path, username: 'no-such-user' })).rejects.toThrow(/the login was refused/);
  expect(eventsOf(rig, 'ssh_connected').map(({ host_key_verified }) => host_key_verified)).toEqual([true, true]);
});
