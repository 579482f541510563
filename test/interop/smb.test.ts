import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { serve, testEngine } from '../support/engine.ts';
import { run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { dial, freePort } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import {
  expectClientWorks,
  handled,
  hashOf,
  invented,
  LARGE,
  POSIX_FAILURES,
  pathsOf,
  sha256,
  stored,
  storedBytes,
} from './file-rigs.ts';
import { daemon, eventsOf, output, python } from './peers.ts';

const USERS = { users: { alice: 'wonderländ' } };
const ALICE = ['-U', 'alice%wonderländ'];

async function smbclient({ port }, commands, { cwd, flags = ['-N'], share = 'share' } = {}) {
  const args = [`//127.0.0.1/${share}`, '-s', '/dev/null', '-p', String(port), ...flags, '-c', commands];
  const { status, stdout, stderr } = await run('smbclient', args, { cwd });
  return { status, text: stdout + stderr };
}

const session = (code) => `
import os, sys, smbclient
port = int(sys.argv[1])
smbclient.register_session('127.0.0.1', username='alice', password='wonderländ', port=port, auth_protocol='ntlm')
at = lambda name: '//127.0.0.1/share/' + name
${code}`;

describe('the server', () => {
  test('smbclient lists, gets, puts, renames and deletes in the store, with one event a transfer', async () => {
    const [rig, cwd] = [await stored('smb'), scratch({ 'up.bin': LARGE, empty: '' })];
    const commands = 'ls; get large.bin; mkdir new; put up.bin new/a.bin; rename new/a.bin b.bin; put empty; ls docs/*';
    const { status, text } = await smbclient(rig, `${commands}; del hello.txt; rmdir new; du`, { cwd });
    expect(status, text).toBe(0);
    expect(text).toMatch(/docs +D +0 .*hello\.txt +A +6 .*large\.bin +A +2000001 .*é and space\.txt +A +5 /s);
    expect(text).not.toContain('NT_STATUS');
    expect([hashOf(cwd, 'large.bin'), sha256(storedBytes(rig, '/b.bin'))]).toEqual([sha256(LARGE), sha256(LARGE)]);
    expect(rig.server.store.list('/').map(({ name }) => name)).toEqual(['b.bin', 'docs', 'empty', 'large.bin']);
    expect([pathsOf(rig, 'file_read'), pathsOf(rig, 'file_write')]).toEqual([['/large.bin'], ['/new/a.bin', '/empty']]);
  });

  test('smbclient gets the status of each refusal, and no path leaves the store', async () => {
    const rig = await stored('smb', { share: 'docs' });
    const commands = 'get nothing; rmdir docs; mkdir docs; get docs; cd hello.txt; get ../../../etc/passwd; ls *.zip';
    const { text } = await smbclient(rig, commands, { cwd: scratch(), share: 'DOCS' });
    expect(text.match(/(?<=NT_STATUS_)\w+/g)).toEqual([
      'OBJECT_NAME_NOT_FOUND',
      'DIRECTORY_NOT_EMPTY',
      'OBJECT_NAME_COLLISION',
      'FILE_IS_A_DIRECTORY',
      'NOT_A_DIRECTORY',
      'OBJECT_NAME_NOT_FOUND',
      'NO_SUCH_FILE',
    ]);
    expect((await smbclient(rig, 'ls')).text).toContain('NT_STATUS_BAD_NETWORK_NAME');
    const shares = await output('smbclient', ['-s', '/dev/null', '-N', '-g', '-L', '127.0.0.1', '-p', `${rig.port}`]);
    expect(shares).toContain('Disk|docs|\nIPC|IPC$|');
  });

  test('a long listing comes whole, also in SMB 2.0.2 after an opening in SMB 1', async () => {
    const names = Array.from({ length: 900 }, (_, index) => `many/${index}.txt`);
    const rig = await stored('smb', {}, Object.fromEntries(names.map((name) => [name, ''])));
    const flags = ['-U%', '-m', 'SMB2_02', '--option=client min protocol=NT1'];
    expect((await smbclient(rig, 'ls many/*.TXT', { flags })).text.match(/\d+\.txt/g)).toHaveLength(900);
  });

  test('NTLMv2 checks passwords, and signing is required of all', async () => {
    const rig = await stored('smb', { users: { ...USERS.users, visitor: null }, require_signing: true });
    const cwd = scratch();
    const flags = [...ALICE, '--client-protection=sign'];
    expect((await smbclient(rig, 'get large.bin; put large.bin copy.bin', { cwd, flags })).status).toBe(0);
    expect(sha256(storedBytes(rig, '/copy.bin'))).toBe(sha256(LARGE));
    expect(eventsOf(rig, 'file_write')[0].username).toBe('alice');
    for (const [refused, status] of [
      [['-U', 'alice%wrong'], 'LOGON_FAILURE'],
      [['-U', 'bob%wonderländ'], 'LOGON_FAILURE'],
      [['-U%'], 'LOGON_FAILURE'],
      [[...ALICE, '--option=client ntlmv2 auth=no'], 'LOGON_FAILURE'],
      [['-U', 'visitor%any'], 'ACCESS_DENIED'],
    ])
      expect(await smbclient(rig, 'ls', { flags: refused })).toEqual({
        status: 1,
        text: expect.stringContaining(status),
      });
  });

  test('handlers answer smbclient', async () => {
    const [rig, cwd] = [await handled('smb'), scratch({ 'a.exe': 'MZ' })];
    const { text } = await smbclient(rig, 'ls docs/*; get docs/ruled.txt -; get scripted.txt -; put a.exe', { cwd });
    expect(text).toContain('from a rule\nyou read /scripted.txt');
    expect(text).toMatch(/ruled\.txt +A +12 .*NT_STATUS_ACCESS_DENIED closing/s);
    expect(rig.server.store.find('/a.exe')).toBeUndefined();
  });

  test('what the model invents is remembered, at its true size', async () => {
    const rig = await invented('smb');
    const { text } = await smbclient(rig, 'get log.txt -; ls; get tides.txt -; get log.txt -', { flags: ['-U%'] });
    expect(text.match(/invention \d/g)).toEqual(['invention 2', 'invention 3', 'invention 2']);
    expect(text).toMatch(/log\.txt +A +12 .*tides\.txt +A +12 /s);
    expect(rig.ollama.requests).toHaveLength(3);
  });

  test('an upload past the quota gets DISK_FULL, and the earlier file stays whole', async () => {
    const rig = await serve({ protocol: 'smb', data: scratch({ a: 'earlier' }), startup_params: { max_store_mb: 1 } });
    const { status, text } = await smbclient(rig, 'put a', { cwd: scratch({ a: LARGE }) });
    expect([status, text]).toEqual([1, expect.stringContaining('NT_STATUS_DISK_FULL')]);
    expect(String(storedBytes(rig, '/a'))).toBe('earlier');
  });

  test('smbprotocol signs, sends compounds, appends, seeks and sets times', async () => {
    const rig = await stored('smb', USERS);
    const code = `
with smbclient.open_file(at('hello.txt'), 'a', port=port) as file: file.write('more')
with smbclient.open_file(at('hello.txt'), 'r+b', port=port) as file:
    file.seek(1); file.write(b'A'); file.seek(0); print(file.read())
smbclient.utime(at('hello.txt'), (86400, 86400), port=port)
smbclient.rename(at('hello.txt'), at('docs/moved.txt'), port=port)
found = smbclient.stat(at('docs/moved.txt'), port=port)
print(found.st_size, found.st_mtime, smbclient.listdir(at('docs'), port=port))
smbclient.remove(at('large.bin'), port=port)
print(smbclient.path.exists(at('large.bin'), port=port))`;
    expect(await python(session(`import smbclient.path${code}`), rig.port)).toBe(
      "b'hAllo\\nmore'\n10 86400.0 ['moved.txt', 'é and space.txt']\nFalse\n",
    );
  });

  test('an upload that breaks off leaves the earlier file whole, and gives its space back', async () => {
    const rig = await stored('smb', USERS);
    const used = rig.server.store.spool.usedBytes;
    const code = `
file = smbclient.open_file(at('hello.txt'), 'wb', buffering=0, port=port)
print(file.write(b'x' * 60000), flush=True)
os._exit(0)`;
    expect(await python(session(code), rig.port)).toBe('60000\n');
    await until(() => rig.server.peers.size === 0);
    expect([String(storedBytes(rig, '/hello.txt')), rig.server.store.spool.usedBytes]).toEqual(['hello\n', used]);
  });

  test('rclone copies a tree up and finds it the same', async () => {
    const [rig, folder] = [await stored('smb', USERS), scratch({ 'a/b.bin': LARGE, 'c.txt': 'c' })];
    const pass = (await output('rclone', ['obscure', USERS.users.alice])).trim();
    const remote = `:smb,host=127.0.0.1,port=${rig.port},user=alice,pass=${pass}:share/up`;
    await output('rclone', ['--config', '', '--retries', '1', 'copy', folder, remote]);
    await output('rclone', ['--config', '', 'check', '--download', folder, remote]);
    expect(sha256(storedBytes(rig, '/up/a/b.bin'))).toBe(sha256(LARGE));
  });
});

describe('the client', () => {
  /** Samba maps every name that it does not know to a guest, and knows only the user who runs the test. */
  async function samba(settings = '') {
    const [folder, port, { username }] = [scratch(), await freePort(), userInfo()];
    const [files, config] = [join(folder, 'files'), join(folder, 'smb.conf')];
    mkdirSync(files);
    const folders = [
      'private dir',
      'lock directory',
      'state directory',
      'cache directory',
      'pid directory',
      'ncalrpc dir',
    ];
    const text = `[global]
      ${folders.map((name) => `${name} = ${folder}`).join('\n')}
      log file = ${folder}/log
      smb ports = ${port}
      interfaces = 127.0.0.1
      bind interfaces only = yes
      load printers = no
      map to guest = bad user
      guest account = ${username}
      ${settings}
      [files]
      path = ${files}
      read only = no
      guest ok = yes`;
    writeFileSync(config, text);
    const input = 'wonderländ\nwonderländ\n';
    await output('pdbedit', ['-s', config, '-a', '-t', '-u', username], { input });
    // It takes a socket on stdin for a peer, and signals its whole process group when it stops.
    await daemon('sh', ['-c', 'exec setsid smbd -F --no-process-group -s "$0" </dev/null', config], () =>
      dial(port).catch(() => false),
    );
    return { files, username, client: { protocol: 'smb', remote_addr: `smb://127.0.0.1:${port}/files` } };
  }

  async function expectWorks(client, files) {
    // Windows allows no angle brackets in a name.
    expect(await expectClientWorks(client, { name: 'é & b 100%+.txt' })).toEqual(POSIX_FAILURES);
    expect(hashOf(files, 'b.bin')).toBe(sha256(LARGE));
  }

  test('works with Samba where signing is required, and fails on a wrong password', async () => {
    const { files, username, client } = await samba('server signing = mandatory');
    await expectWorks({ ...client, startup_params: { username, password: 'wonderländ' } }, files);
    const wrong = testEngine().connect({ ...client, startup_params: { username, password: 'wrong' } });
    await expect(wrong).rejects.toThrow('the server refused the login: NT_STATUS_LOGON_FAILURE');
  });

  test('works with Samba in SMB 2.0.2 anonymously and as a guest, unless it must sign', async () => {
    const { files, client } = await samba('server max protocol = SMB2_02');
    await expectWorks(client, files);
    const guest = { ...client, steps: [{ type: 'write_file', path: '/guest.txt', content: 'here' }] };
    await testEngine().connect({ ...guest, startup_params: { username: 'nobody-known' } });
    expect(readFileSync(join(files, 'guest.txt'), 'utf8')).toBe('here');
    const strict = testEngine().connect({
      ...guest,
      startup_params: { username: 'nobody-known', require_signing: true },
    });
    await expect(strict).rejects.toThrow(/guest|refused the login/);
  });
});
