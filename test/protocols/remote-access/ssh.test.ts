import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import ssh2 from 'ssh2';
import { describe, expect, onTestFinished, test } from 'vitest';
import { goStealthy } from '../../../src/base/stealth.ts';
import { plan } from '../../../src/planner/planner.ts';
import { hostKey } from '../../../src/protocols/remote-access/ssh/keys.ts';
import { COMMANDS } from '../../../src/stores/shell/commands/table.ts';
import { rule, serve, testEngine } from '../../support/engine.ts';
import { fakeOllama } from '../../support/fake-ollama.ts';
import { scratch } from '../../support/scratch.ts';
import { dial } from '../../support/sockets.ts';
import { until } from '../../support/waiting.ts';

const COMMAND = 'ssh_shell_command';
const says = (response) => ({ type: 'ssh_shell_response', response });
const ssh = (fields, options) => serve({ protocol: 'ssh', ...fields }, options);

/** A peer that can also send messages of its own making, through `wire`. */
function approach(port, config) {
  const socket = connect(port, '127.0.0.1');
  const client = new ssh2.Client().on('error', () => {});
  onTestFinished(() => void socket.destroy());
  const closed = new Promise((resolve) => socket.on('close', resolve));
  client.connect({ sock: socket, username: 'ada', password: 'any', ...config });
  const isIn = new Promise((resolve) => client.on('ready', () => resolve(true)).on('close', () => resolve(false)));
  const open = (method, ...args) =>
    new Promise((resolve, reject) =>
      client[method](...args, (error, channel) => {
        if (error) return reject(error);
        // The status can arrive in the same read as the channel's grant.
        resolve(Object.assign(channel, { status: new Promise((exited) => channel.on('exit', exited)) }));
      }),
    );
  async function finish(channel, input) {
    channel.end(input);
    const [stdout, stderr] = await Promise.all(
      [channel, channel.stderr].map(async (from) => Buffer.concat(await from.toArray()).toString()),
    );
    return { stdout, stderr, status: await channel.status };
  }
  const run = async (command) => finish(await open('exec', command));
  return { socket, client, wire: client._protocol, closed, isIn, open, finish, run };
}

async function logIn(port, config) {
  const peer = approach(port, config);
  expect(await peer.isIn).toBe(true);
  return peer;
}

describe('the shell', () => {
  test.for([
    ['while :; do :; done', /200000 steps/],
    ['yes > /dev/null', /making 32 MiB/],
    ['x=a; while :; do x=$x$x; done', /no room|too long/],
    ['echo $(yes)', /too long/],
    ['yes | sort', /holding 32 MiB/],
    ['tr "\\0" a < /dev/zero | grep a', /a line is over/],
    ['echo "sh /f | sh /f" > /f; sh /f', /at once|deep/],
    [`echo ${'$('.repeat(5000)}${')'.repeat(5000)}`, /32 deep/],
    ['for i in $(seq 200); do unknown; done', /100 unknown commands/],
    ['seq 2000 | tr -d "\\n" | grep -E "(1?){900}x"', /too much text/],
  ])('stops a line at its limit, and the connection goes on: %#', async ([command, message]) => {
    const peer = await logIn((await ssh()).port);
    const { stderr, status } = await peer.run(command);
    expect([stderr, status === 0]).toEqual([expect.stringMatching(message), false]);
    expect((await peer.run('echo on')).stdout).toBe('on\n');
  });

  test('keeps the earlier file when the quota or a limit ends a redirection', async () => {
    const rig = await ssh({ data: scratch({ f: 'kept' }), startup_params: { max_store_mb: 1 } });
    const peer = await logIn(rig.port);
    expect(await peer.run('head -c 2000000 /dev/zero > f')).toMatchObject({
      status: 1,
      stderr: 'head: No space left on device\n',
    });
    expect((await peer.run('(echo part; echo $(yes)) | cat > f')).status).toBe(1);
    expect((await peer.run('cat f')).stdout).toBe('kept');
  });

  test('names the file that a handler refuses or supplies', async () => {
    const event_handlers = [
      rule('file_write', { path: { $glob: '*.exe' } }, { type: 'file_error', error: 'denied' }),
      rule('file_read', { path: '/ruled' }, { type: 'send_file', content: 'text' }),
    ];
    const peer = await logIn((await ssh({ event_handlers })).port);
    expect((await peer.run('cp ruled a.exe; echo > b.exe; echo > none/c; rm ruled')).stderr.split('\n')).toEqual([
      'cp: /a.exe: Permission denied',
      'sh: b.exe: Permission denied',
      'sh: none/c: No such file or directory',
      'rm: ruled: Permission denied',
      '',
    ]);
  });

  test('counts what a command prints as activity', async () => {
    const rig = await ssh();
    const peer = await logIn(rig.port);
    const channel = await peer.open('exec', 'sleep 0.3; echo late; sleep 100');
    const [session] = rig.server.peers.values();
    const begun = performance.now() - 1000 * session.idleSecs;
    await once(channel, 'data');
    expect(performance.now() - 1000 * session.idleSecs).toBeGreaterThan(begun + 1);
  });

  test("sees nothing of the host's files or variables, and writes none", async () => {
    const folder = scratch({ secret: 'of the host' });
    const peer = await logIn((await ssh({ data: scratch({ f: '' }) })).port);
    const { stdout } = await peer.run(
      `cat ../../${folder}/secret; mkdir -p ${folder}; echo x > ${folder}/made; env | cut -d= -f1`,
    );
    expect(stdout.split('\n')).toEqual(['HOME', 'HOSTNAME', 'LOGNAME', 'PATH', 'PWD', 'SHELL', 'USER', '']);
    expect(existsSync(join(folder, 'made'))).toBe(false);
  });

  test('runs a script from a peer with no terminal, with no prompt', async () => {
    const peer = await logIn((await ssh({ startup_params: { home: '/home/ada' } })).port);
    const lines = 'if true\nthen pwd\nfi\nread word\nhello\necho $word\nexit 4\necho never\n';
    expect(await peer.finish(await peer.open('shell', false), lines)).toEqual({
      stdout: '/home/ada\nhello\n',
      stderr: '',
      status: 4,
    });
  });

  test('refuses a typed line that does not fit, and runs no part of it', async () => {
    const rig = await ssh();
    const peer = await logIn(rig.port);
    const { stdout } = await peer.finish(await peer.open('shell'), `touch ${'f '.repeat(5000)}\rexit\r`);
    expect(stdout).toContain('the line is over 8192 characters');
    expect(rig.server.store.list('/')).toEqual([]);
  });

  test('gives the model an option that it lacks, and with the store off follows its cd', async () => {
    const ollama = await fakeOllama(() => ({ actions: [says('')] }));
    const fields = { instruction: 'A shell', startup_params: { users: { ada: null } } };
    const stored = await logIn((await ssh({ ...fields, store: true }, { ollama })).port);
    expect((await stored.run('ls --inode')).status).toBe(0);
    expect(ollama.requests[0].prompt).toContain('"command":"ls --inode"');
    const invented = await logIn((await ssh(fields, { ollama })).port);
    await invented.finish(await invented.open('shell', false), 'cd /var/log\nls\n');
    expect(ollama.requests.at(-1).prompt).toContain('"command":"ls","username":"ada","cwd":"/var/log"');
  });

  test('has each of its commands in docs/services/shell.md', () => {
    const page = readFileSync(new URL('../../../docs/services/shell.md', import.meta.url), 'utf8');
    expect(
      [...COMMANDS.keys()].filter((name) => !page.includes(`\`${name}\``) && !page.includes(`\`${name} `)),
    ).toEqual([]);
  });
});

describe('a peer', () => {
  test('that signs with another key than the one it names is refused', async () => {
    const [own, other] = await Promise.all(['a', 'b'].map((name) => hostKey(join(scratch(), name))));
    const rig = await ssh({
      startup_params: { authorized_keys: { ada: [`ssh-ed25519 ${own.getPublicSSH().toString('base64')}`] } },
    });
    const withKey = (key) => approach(rig.port, { authHandler: [{ type: 'publickey', username: 'ada', key }] }).isIn;
    expect(await withKey(own)).toBe(true);
    expect(await withKey(Object.assign(own, { sign: (data) => other.sign(data) }))).toBe(false);
  });

  test('gets six passwords', async () => {
    const rig = await ssh({ startup_params: { users: { ada: '6' } } });
    const authHandler = [...'0123456'].map((password) => ({ type: 'password', username: 'ada', password }));
    expect(await approach(rig.port, { authHandler }).isIn).toBe(false);
    expect(rig.journal).toHaveLength(6);
  });

  test('that opens a channel without logging in is dropped', async () => {
    const rig = await ssh();
    const peer = approach(rig.port, { authHandler: () => void peer.wire.session(0, 1000, 1000) });
    await peer.closed;
    expect(rig.lines.join('\n')).toContain('before it had logged in');
  });

  test('that ignores the window is dropped', async () => {
    const rig = await ssh();
    const peer = await logIn(rig.port);
    const { outgoing } = await peer.open('exec', 'sleep 100');
    for (let count = 0; count < 80; count++) peer.wire.channelData(outgoing.id, Buffer.alloc(32_000));
    await peer.closed;
    expect(rig.lines.join('\n')).toContain('window allows');
  });

  test('that offers a huge window and never reads is dropped, having been sent little', async () => {
    const rig = await ssh({ data: scratch({ f: Buffer.alloc(1e6) }), startup_params: { idle_timeout_secs: 1 } });
    const peer = await logIn(rig.port);
    const { outgoing } = await peer.open('exec', 'while :; do cat f; done');
    peer.socket.pause();
    peer.wire.channelWindowAdjust(outgoing.id, 2 ** 31);
    await until(() => rig.server.peers.size === 0);
    expect(rig.server.traffic.bytesWritten).toBeLessThan(30e6);
  });

  test('that sends an oversize SFTP packet loses that channel alone', async () => {
    const peer = await logIn((await ssh()).port);
    const channel = await peer.open('subsys', 'sftp');
    expect((await peer.finish(channel, Buffer.from('ffffffff01', 'hex'))).status).toBe(1);
    expect((await peer.run('true')).status).toBe(0);
  });

  test.for([
    ['C0644 1 ../f\n', 'unexpected filename'],
    ['nonsense\n', 'protocol error'],
  ])("that sends %j to scp gets scp's error", async ([input, message]) => {
    const peer = await logIn((await ssh()).port);
    const { stdout, status } = await peer.finish(await peer.open('exec', 'scp -t /'), input);
    expect([stdout.slice(0, 7), stdout.includes(message), status]).toEqual(['\0\x01scp: ', true, 1]);
  });

  test('is not idle while it waits for the model', async () => {
    const ollama = await fakeOllama(async () => {
      // A silent peer that came later has outlasted the same timeout.
      await (await dial(rig.port)).ended();
      return { actions: [says('late')] };
    });
    const startup_params = { users: { ada: null }, idle_timeout_secs: 1, first_byte_timeout_secs: 1.2 };
    const rig = await ssh({ instruction: 'A shell', startup_params }, { ollama });
    expect((await (await logIn(rig.port)).run('slow')).stdout).toBe('late\n');
  });

  test('gets the last words before a handler closes the connection', async () => {
    const rig = await ssh({
      event_handlers: [rule(COMMAND, undefined, says('bye'), { type: 'close_this_connection' })],
    });
    const peer = await logIn(rig.port);
    expect(await peer.run('quit')).toMatchObject({ stdout: 'bye\n', status: 0 });
    await peer.closed;
  });
});

test("NetGet's sftp_operation and an unusable host key start nothing", async () => {
  await expect(ssh({ event_handlers: [rule('sftp_operation', undefined)] })).rejects.toThrow(/file_read/);
  const host_key_path = join(scratch({ key: 'junk' }), 'key');
  await expect(ssh({ startup_params: { host_key_path } })).rejects.toThrow(/Cannot use the key in/);
});

test("the client keeps a host's first key, and sends no password to another", async () => {
  const rig = testEngine();
  const first = await rig.serve({ protocol: 'ssh' });
  const visit = () => rig.connect({ protocol: 'ssh', remote_addr: `127.0.0.1:${first.port}` });
  await visit();
  await visit();
  await rig.apply({ type: 'close_server', server_id: first.id });
  await rig.serve({ protocol: 'ssh', port: first.port, startup_params: { host_key_path: join(scratch(), 'key') } });
  await expect(visit()).rejects.toThrow(/is not the one in .*known_hosts/);
  expect(rig.journal.filter(({ event }) => event === 'ssh_auth')).toHaveLength(2);
});

describe('the sentence', () => {
  async function planned(sentence, reply) {
    const ollama = await fakeOllama(({ prompt }) =>
      prompt.includes('You play') ? { actions: [says('A saying.')] } : reply,
    );
    const rig = testEngine({ ollama });
    const [action] = await plan(sentence, {
      log: rig.log,
      model: async () => rig.model,
      signal: new AbortController().signal,
    });
    return { action, ollama, ...(await rig.serve({ ...action, port: 0 })) };
  }

  test('about a login, date and fortune gives a server that does all three', async () => {
    const code = "function handle() { return [{type: 'ssh_shell_response', response: new Date().toISOString()}]; }";
    const rules = [
      { event: COMMAND, when: { command: 'date' }, do: [{ type: 'script', code }] },
      { event: COMMAND, when: { command: 'fortune' }, do: [{ type: 'ask_model' }] },
    ];
    const sentence =
      'SSH server on port 2222, user admin with password secret; `date` gives the current time, `fortune` a random saying';
    const { action, port } = await planned(sentence, { rules });
    expect(action).toMatchObject({ protocol: 'ssh', port: 2222, startup_params: { users: { admin: 'secret' } } });
    expect(await approach(port, { username: 'admin' }).isIn).toBe(false);
    const peer = await logIn(port, { username: 'admin', password: 'secret' });
    expect((await peer.run('date')).stdout).toMatch(/^\d{4}-\d\d-\d\dT/);
    expect((await peer.run('fortune')).stdout).toBe('A saying.\n');
  });

  test.for([
    ['SSH server, user a with password bb; the command alpha prints "x"', []],
    ['SSH server: the command alpha prints "x", and uploads are refused', ['file_write']],
  ])('%j is taught only what it can need', async ([sentence, taught]) => {
    const { ollama } = await planned(sentence, {
      rules: [{ event: COMMAND, when: { command: 'alpha' }, do: [says('x')] }],
    });
    expect(['file_write', '"users"'].filter((word) => ollama.requests[0].prompt.includes(word))).toEqual(taught);
  });

  test('that is all about tasks is taught no rules', async () => {
    const tasks = [
      { every_secs: 30, do: [{ type: 'send_ssh_data', data: 'still here' }] },
      { every_secs: 1800, do: [{ type: 'close_idle_connections', idle_secs: 300 }] },
    ];
    const { action, ollama } = await planned(
      'SSH server; every 30 seconds send "still here" to everyone, and close shells idle for 5 minutes',
      { tasks },
    );
    expect(action.scheduled_tasks.map(({ interval_secs }) => interval_secs)).toEqual([30, 1]);
    expect(ollama.requests.map(({ prompt }) => prompt.includes('rules'))).toEqual([false]);
  });

  test('that allows two users admits those alone', async () => {
    const { port, ollama } = await planned('SSH server, allow users alice and bob');
    expect(ollama.requests).toEqual([]);
    expect(await Promise.all(['alice', 'bob', 'eve'].map((username) => approach(port, { username }).isIn))).toEqual([
      true,
      true,
      false,
    ]);
  });
});

// Stealth lasts for the rest of the file.
test('the version line names the product, and in stealth neither it nor the library', async () => {
  const version = async () => (await dial((await ssh()).port)).hears('\r\n');
  expect(await version()).toBe('SSH-2.0-netget\r\n');
  goStealthy();
  expect(await version()).toMatch(/^SSH-2\.0-(?!.*(netget|ssh2))/i);
});
