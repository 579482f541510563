import { mkdirSync, readFileSync, statSync, truncateSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { rule, script, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { scratch } from '../support/scratch.ts';
import { freePort } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { hashOf, LARGE, sha256 } from './file-rigs.ts';
import { keyPair, openssh, sshd } from './openssh.ts';
import { daemon, eventsOf, output, python } from './peers.ts';

const stored = (startup_params) =>
  serve({ protocol: 'ssh', data: scratch({ 'hello.txt': 'hello\n' }), startup_params });
const PARAMIKO = `
import paramiko, sys
transport = paramiko.Transport(('127.0.0.1', int(sys.argv[1])))
transport.connect(username='ada', password='any')
sftp = paramiko.SFTPClient.from_transport(transport)
`;

test('sftp uploads, lists, renames, resumes and removes, and the journal has the hash', async () => {
  const rig = await stored();
  const local = scratch({ 'large.bin': LARGE, 'part.bin': LARGE.subarray(0, 1000) });
  const lines = [
    'mkdir d',
    'cd d',
    'put large.bin',
    'rename large.bin "é b"',
    'chmod 600 "é b"',
    'ls -l',
    'get "é b" back',
  ];
  const more = [
    'put part.bin p',
    'reput large.bin p',
    'reget p part.bin',
    'rm p',
    'df',
    '-rmdir /d',
    '-ln -s /etc/passwd link',
    'cd ../../..',
    'pwd',
  ];
  const result = await openssh(rig.port).sftp([...lines, ...more], local);
  expect(result.status, result.stderr).toBe(0);
  expect(result.stdout).toMatch(/^-rw------- .* 2000001 .* b$/m);
  expect(result.stdout).toContain('Remote working directory: /\n');
  expect(result.stderr).toMatch(/rmdir.*Failure.*symlink.*unsupported/s);
  expect([hashOf(local, 'back'), hashOf(local, 'part.bin')]).toEqual([sha256(LARGE), sha256(LARGE)]);
  expect(eventsOf(rig, 'file_write')[0]).toMatchObject({
    path: '/d/large.bin',
    username: 'ada',
    sha256: sha256(LARGE),
  });
});

describe.for([
  ['over SFTP', []],
  ['in its original mode', ['-O']],
])('scp %s', ([, mode]) => {
  test('copies a tree both ways with its times, and the shell sees it', async () => {
    const client = openssh((await stored()).port);
    const local = scratch({ 'tree/large.bin': LARGE, 'tree/deep/a b.txt': 'k7\n', 'tree/empty': '' });
    for (const name of ['tree/large.bin', 'tree/deep']) utimesSync(join(local, name), 1e9, 1e9);
    expect(await client.scp(...mode, '-rp', join(local, 'tree'), '127.0.0.1:/tmp/')).toMatchObject({
      status: 0,
      stderr: '',
    });
    expect((await client.ssh('cat /tmp/tree/deep/*')).stdout).toBe('k7\n');
    mkdirSync(join(local, 'back'));
    expect(await client.scp(...mode, '-rp', '127.0.0.1:/tmp/tree/*', join(local, 'back'))).toMatchObject({
      status: 0,
      stderr: '',
    });
    await output('diff', ['-r', join(local, 'tree'), join(local, 'back')]);
    expect(['back/large.bin', 'back/deep'].map((name) => statSync(join(local, name)).mtimeMs)).toEqual([1e12, 1e12]);
  });

  test('fails for a file of the host and over the quota, which leaves the earlier file whole', async () => {
    const client = openssh((await stored({ max_store_mb: 1 })).port);
    const local = scratch({ 'large.bin': LARGE });
    const missing = await client.scp(...mode, '127.0.0.1:../../../etc/passwd', local);
    expect([missing.status, missing.stderr]).toEqual([1, expect.stringContaining('No such file')]);
    const full = await client.scp(...mode, join(local, 'large.bin'), '127.0.0.1:hello.txt');
    expect([full.status, full.stderr]).toEqual([1, expect.stringMatching(/No space left|Failure/)]);
    expect((await client.ssh('cat hello.txt')).stdout).toBe('hello\n');
  });

  test('is answered by rules, scripts and the model', async () => {
    const ollama = await fakeOllama(() => ({
      actions: [{ type: 'send_file', content: `invention ${ollama.requests.length}` }],
    }));
    const event_handlers = [
      rule('file_read', { path: '/ruled' }, { type: 'send_file', content: 'rule' }),
      script(
        'file_read',
        { path: '/scripted' },
        'function handle(_, e) { return [{ type: "send_file", content: e.username }] }',
      ),
      rule('file_write', undefined, { type: 'file_error', error: 'denied' }),
      rule('*', undefined, { type: 'ssh_shell_response', response: 'not for files' }),
    ];
    const fields = {
      protocol: 'ssh',
      event_handlers,
      instruction: 'Invent files',
      startup_params: { users: { ada: null } },
    };
    const [client, local] = [openssh((await serve(fields, { ollama })).port), scratch()];
    const names = ['ruled', 'scripted', 'invented'];
    expect(await client.scp(...mode, ...names.map((name) => `127.0.0.1:/${name}`), local)).toMatchObject({
      status: 0,
      stderr: '',
    });
    expect(names.map((name) => readFileSync(join(local, name), 'utf8'))).toEqual(['rule', 'ada', 'invention 1']);
    const refused = await client.scp(...mode, join(local, 'ruled'), '127.0.0.1:/invented');
    expect([refused.status, refused.stderr]).toEqual([1, expect.stringContaining('Permission denied')]);
  });
});

test.for([
  ['scp', 'scp -t /hello.txt', 'C0644 900000 hello.txt\n'],
  ['the shell', 'cat > /hello.txt', ''],
])('an upload by %s that breaks off leaves the earlier file, and frees its space', async ([, command, header]) => {
  const { port, server } = await stored();
  const [client, before] = [openssh(port), server.store.spool.usedBytes];
  const upload = client.begin('ssh', ['127.0.0.1', command]);
  upload.child.stdin.write(header + 'x'.repeat(200_000));
  await until(() => server.store.spool.usedBytes > before + 100_000);
  upload.child.kill('SIGKILL');
  await until(() => server.store.spool.usedBytes === before);
  expect((await client.ssh('cat hello.txt')).stdout).toBe('hello\n');
});

test('paramiko writes at offsets, gets errors for bad packets, and loses an upload that it never closes', async () => {
  const { port, server } = await stored();
  const code = `${PARAMIKO}
with sftp.open('f', 'w') as f: f.write('abcdef'); f.seek(2); f.write('X')
with sftp.open('f', 'a') as f: f.write('g')
sftp.truncate('f', 8)
sftp.posix_rename('f', 'g')
print(sftp.open('g').read(), sftp.listdir('.'))
for attempt in [lambda: sftp._request(3), lambda: sftp._request(99), lambda: sftp._request(4, 'none'), lambda: sftp.open('g', 'wx'), lambda: sftp.stat('/etc/passwd'), lambda: sftp.mkdir('a\\nb')]:
    try: attempt()
    except IOError as error: print(error)
unfinished = sftp.open('hello.txt', 'w'); unfinished.write('partial'); unfinished.flush()
transport.close()`;
  expect((await python(code, port)).split('\n')).toEqual([
    "b'abXdefg\\x00' ['g', 'hello.txt']",
    ...[
      'Bad message',
      'Operation unsupported',
      'Invalid handle',
      'File exists',
      '[Errno 2] No such file or directory',
      'Invalid file name',
      '',
    ],
  ]);
  await until(() => server.peers.size === 0);
  expect(server.store.stat('/hello.txt').size).toBe(6);
});

test('curl reads by SFTP and scp what it uploaded by FTP', async () => {
  const rig = testEngine();
  const [ftp, ssh] = [
    await rig.serve({ protocol: 'ftp', store: 'both' }),
    await rig.serve({ protocol: 'ssh', store: 'both' }),
  ];
  const local = scratch({ 'large.bin': LARGE });
  const curl = (...args) =>
    output('curl', ['-q', '-sSk', '--noproxy', '*', '-u', 'ada:any', ...args], {
      cwd: local,
      env: { PATH: process.env.PATH, HOME: local },
    });
  await curl('-T', 'large.bin', `ftp://127.0.0.1:${ftp.port}/`);
  for (const scheme of ['sftp', 'scp']) {
    await curl('-o', scheme, `${scheme}://127.0.0.1:${ssh.port}/large.bin`);
    await curl('-T', scheme, `${scheme}://127.0.0.1:${ssh.port}/${scheme}.bin`);
    expect([hashOf(local, scheme), eventsOf(rig, 'file_write').at(-1).sha256]).toEqual([sha256(LARGE), sha256(LARGE)]);
  }
});

test("rclone syncs a tree, and checks it with the shell's md5sum", async () => {
  const [rig, key] = [await serve({ protocol: 'ssh' }), await keyPair()];
  const local = scratch({ 'large.bin': LARGE, 'a/b c.txt': 'text' });
  const remote = `:sftp,host=127.0.0.1,port=${rig.port},user=ada,key_file=${key.path}:/copy`;
  for (const verb of ['sync', 'check']) await output('rclone', ['--config', '/dev/null', verb, local, remote]);
  expect(eventsOf(rig, 'ssh_shell_command').map(({ command }) => command)).toContain('md5sum /copy/large.bin');
  expect(rig.server.store.list('/copy').map(({ name }) => name)).toEqual(['a', 'large.bin']);
});

test('200 MB streams both ways in bounded memory', async () => {
  const client = openssh((await stored()).port);
  const local = scratch({ big: LARGE });
  truncateSync(join(local, 'big'), 200_000_000);
  const before = process.memoryUsage().arrayBuffers;
  let most = before;
  const watch = setInterval(() => {
    most = Math.max(most, process.memoryUsage().arrayBuffers);
  }, 10);
  const result = await client.sftp(['put big', 'get big back'], local).finally(() => clearInterval(watch));
  expect(result.status, result.stderr).toBe(0);
  await output('cmp', ['big', 'back'], { cwd: local });
  expect(most - before).toBeLessThan(130_000_000);
});

test.for(['sshd', 'rclone'])('the client uses every file action on %s', async (peer) => {
  const [key, folder, local_path] = [await keyPair(), scratch(), scratch({ 'large.bin': LARGE })];
  const host = await keyPair();
  const server = peer === 'sshd' ? await sshd(key) : { port: await freePort(), host, username: 'ada' };
  const root = peer === 'sshd' ? folder : '';
  const serving = [
    'serve',
    'sftp',
    folder,
    '--addr',
    `127.0.0.1:${server.port}`,
    '--key',
    host.path,
    '--user',
    'ada',
    '--pass',
    'lovelace',
  ];
  if (peer === 'rclone')
    await daemon('rclone', ['--config', '/dev/null', ...serving, '--authorized-keys', ''], 'listening on');
  const login = peer === 'sshd' ? { private_key_path: key.path } : { password: 'lovelace' };
  const rig = testEngine();
  const { failure } = await rig.connect({
    protocol: 'sftp',
    remote_addr: `127.0.0.1:${server.port}`,
    startup_params: { username: server.username, host_key_sha256: server.host.fingerprint, local_path, ...login },
    steps: [
      { type: 'make_folder', path: `${root}/d` },
      { type: 'write_file', path: `${root}/d/é.txt`, content: 'text' },
      { type: 'write_file', path: `${root}/d/a`, local_file: 'large.bin' },
      { type: 'rename_file', path: `${root}/d/a`, new_path: `${root}/b` },
      { type: 'read_file', path: `${root}/b`, local_file: 'back' },
      { type: 'sftp_stat', path: `${root}/b` },
      { type: 'list_files', path: `${root}/d` },
      { type: 'remove_file', path: `${root}/d/é.txt` },
      { type: 'remove_file', path: `${root}/d` },
      { type: 'read_file', path: `${root}/d/é.txt` },
    ],
  });
  expect(failure).toBeUndefined();
  expect(eventsOf(rig, 'file_result').map(({ error }) => error)).toEqual([...Array(9), 'not_found']);
  expect(rig.printed()).toContain('b\t2000001\né.txt\t4\n');
  expect([hashOf(folder, 'b'), hashOf(local_path, 'back')]).toEqual([sha256(LARGE), sha256(LARGE)]);
});
