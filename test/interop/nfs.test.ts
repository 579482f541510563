import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { script, serve, testEngine } from '../support/engine.ts';
import { run, start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { listen } from '../support/sockets.ts';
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
import { daemon, output, PYTHON, python } from './peers.ts';

const url = ({ port }, path) => `nfs://127.0.0.1${path}?nfsport=${port}&mountport=${port}`;
/** libnfs takes all before the last slash for the export, which must not be empty. */
const file = (rig, path) => url(rig, `/${path}`);

/** The library behind the tools, which has the calls that they lack. A call gives a negative errno when it fails. */
const library = (code) => `
import ctypes, errno, os, sys
from ctypes import byref, c_uint64 as u64, c_void_p
lib = ctypes.CDLL('libnfs.so.13')
lib.nfs_init_context.restype = lib.nfs_parse_url_dir.restype = c_void_p
context = c_void_p(lib.nfs_init_context())
def nfs(name, *args):
    result = getattr(lib, 'nfs_' + name)(context, *[a.encode() if isinstance(a, str) else a for a in args])
    return errno.errorcode[-result] if name != 'parse_url_dir' and result < 0 else result
def opened(path, flags):
    handle = c_void_p()
    assert (nfs('create', path, flags, 0o644, byref(handle)) if flags & os.O_CREAT else nfs('open', path, flags, byref(handle))) == 0
    return handle
def write(handle, offset, data): return nfs('pwrite', handle, u64(offset), u64(len(data)), data)
nfs('parse_url_dir', sys.argv[1])
assert nfs('mount', '127.0.0.1', '/') == 0
${code}`;

describe('the server', () => {
  test('libnfs lists, reads and writes the store, with one event a transfer', async () => {
    const [rig, folder] = [await stored('nfs'), scratch({ 'up.bin': LARGE, empty: '' })];
    expect(await output('nfs-ls', ['-R', url(rig, '/')])).toMatch(/^-rw.* 5 docs\/é and space\.txt$/m);
    await output('nfs-cp', [file(rig, '/large.bin'), join(folder, 'down.bin')]);
    await output('nfs-cp', [join(folder, 'up.bin'), url(rig, '/docs/up.bin')]);
    await output('nfs-cp', [join(folder, 'empty'), file(rig, '/empty')]);
    await until(() => rig.server.store.find('/empty'));
    expect([hashOf(folder, 'down.bin'), sha256(storedBytes(rig, '/docs/up.bin'))]).toEqual([
      sha256(LARGE),
      sha256(LARGE),
    ]);
    expect([pathsOf(rig, 'file_read'), pathsOf(rig, 'file_write')]).toEqual([
      ['/large.bin'],
      ['/docs/up.bin', '/empty'],
    ]);
  });

  test('a long listing comes whole, from one event', async () => {
    const names = Array.from({ length: 900 }, (_, index) => `many/${index}.txt`);
    const rig = await stored('nfs', {}, Object.fromEntries(names.map((name) => [name, ''])));
    expect(new Set((await output('nfs-ls', [url(rig, '/many')])).match(/\d+\.txt/g)).size).toBe(900);
    expect(pathsOf(rig, 'file_list')).toEqual(['/many']);
  });

  test('rpcinfo finds the three programs, and is told their versions', async () => {
    const { port } = await stored('nfs');
    const ask = (program) => [
      '-c',
      'PATH=$PATH:/usr/sbin exec rpcinfo "$@"',
      'sh',
      '-T',
      'tcp',
      '-a',
      `127.0.0.1.${port >> 8}.${port & 255}`,
      program,
    ];
    for (const [program, version] of Object.entries({ 100000: 2, 100003: 3, 100005: 3 }))
      expect(await output('sh', ask(program))).toBe(`program ${program} version ${version} ready and waiting\n`);
  });

  test('libnfs changes the tree, keeps a handle across a rename, and gets the error of each refusal', async () => {
    const rig = await stored('nfs');
    const code = `
handle = opened('/hello.txt', os.O_RDWR)
print(nfs('mkdir', '/new'), nfs('rename', '/hello.txt', '/new/moved.txt'), nfs('rename', '/new', '/newer'))
print(write(handle, 1, b'A'), nfs('ftruncate', handle, u64(4)), nfs('fchmod', handle, 0o600), nfs('close', handle))
print(nfs('mkdir', '/docs'), nfs('rmdir', '/docs'), nfs('unlink', '/docs'), nfs('unlink', '/none'), nfs('rmdir', '/large.bin'))
print(nfs('symlink', '/etc/passwd', '/link') != 0, nfs('unlink', '/large.bin'))`;
    expect(await python(library(code), url(rig, '/'))).toBe(
      '0 0 0\n1 0 0 0\nEEXIST ENOTEMPTY EISDIR ENOENT ENOTDIR\nTrue 0\n',
    );
    expect([String(storedBytes(rig, '/newer/moved.txt')), rig.server.store.stat('/newer/moved.txt').mode]).toEqual([
      'hAll',
      0o600,
    ]);
    expect(rig.server.store.list('/').map(({ name }) => name)).toEqual(['docs', 'newer']);
    expect((await run('nfs-cat', [url(rig, '/../../etc/passwd')])).stderr).toContain('MNT3ERR_NOENT');
  });

  test('stable writes are one upload, which is kept once the client falls quiet', async () => {
    const rig = await stored('nfs');
    const code = `
handle = opened('/synced', os.O_CREAT | os.O_WRONLY | os.O_SYNC)
for block in range(20): write(handle, block * 8192, b'x' * 8192)
sys.stdin.read()`;
    start(PYTHON, ['-c', library(code), url(rig, '/')]);
    await until(() => rig.server.store.find('/synced')?.size === 20 * 8192);
    expect([pathsOf(rig, 'file_write'), rig.server.peers.size]).toEqual([['/synced'], 1]);
  });

  test('stable writes and an emptied file outlast the reset that libnfs ends with, also when a script decides', async () => {
    const accepts = script('file_write', undefined, "const handle = () => [{ type: 'accept_change' }]");
    const rig = await serve({ protocol: 'nfs', data: scratch({ a: 'earlier' }), event_handlers: [accepts] });
    const code = `
write(opened('/synced', os.O_CREAT | os.O_WRONLY | os.O_SYNC), 0, b'x' * 8192)
opened('/a', os.O_WRONLY | os.O_TRUNC)`;
    await python(library(code), url(rig, '/'));
    await until(() => rig.server.peers.size === 0);
    expect(['/synced', '/a'].map((path) => rig.server.store.find(path)?.size)).toEqual([8192, 0]);
  });

  test('an upload that breaks off leaves the earlier file whole, and gives its space back', async () => {
    const rig = await stored('nfs');
    const used = rig.server.store.spool.usedBytes;
    const code = `print(write(opened('/hello.txt', os.O_WRONLY | os.O_TRUNC), 0, b'x' * 100000))`;
    expect(await python(library(code), url(rig, '/'))).toBe('100000\n');
    await until(() => rig.server.peers.size === 0);
    expect([String(storedBytes(rig, '/hello.txt')), rig.server.store.spool.usedBytes]).toEqual(['hello\n', used]);
  });

  test('past the quota every later write gets NOSPC too, and the earlier file stays whole', async () => {
    const rig = await serve({ protocol: 'nfs', data: scratch({ a: 'earlier' }), startup_params: { max_store_mb: 1 } });
    const code = `
handle = opened('/a', os.O_WRONLY | os.O_TRUNC)
print(write(handle, 0, b'x' * 600000), write(handle, 600000, b'x' * 600000) != 600000, write(handle, 0, b'x') != 1, nfs('fsync', handle))`;
    expect(await python(library(code), url(rig, '/'))).toBe('600000 True True ENOSPC\n');
    await until(() => rig.server.peers.size === 0);
    expect(String(storedBytes(rig, '/a'))).toBe('earlier');
  });

  test('handlers answer libnfs', async () => {
    const rig = await handled('nfs');
    expect(await output('nfs-ls', [url(rig, '/docs')])).toMatch(/ 12 ruled\.txt\n/);
    expect(await output('nfs-cat', [url(rig, '/docs/ruled.txt')])).toBe('from a rule\n');
    expect(await output('nfs-cat', [file(rig, '/scripted.txt')])).toBe('you read /scripted.txt');
    const code = `
handle = opened('/a.exe', os.O_CREAT | os.O_WRONLY)
print(write(handle, 0, b'MZ'), nfs('fsync', handle))`;
    expect(await python(library(code), url(rig, '/'))).toBe('2 EACCES\n');
    expect(rig.server.store.find('/a.exe')).toBeUndefined();
  });

  test('what the model invents is remembered, at its true size', async () => {
    const rig = await invented('nfs');
    expect(await output('nfs-cat', [file(rig, '/log.txt')])).toBe('invention 1\n');
    expect((await output('nfs-ls', [url(rig, '/')])).match(/\d+ \w+\.txt/g).sort()).toEqual([
      '12 log.txt',
      '12 tides.txt',
    ]);
    expect(await output('nfs-cat', [file(rig, '/tides.txt')])).toBe('invention 2\n');
    expect(await output('nfs-cat', [file(rig, '/log.txt')])).toBe('invention 1\n');
    expect(rig.ollama.requests).toHaveLength(2);
  });
});

describe('the client', () => {
  const GANESHA = `
    NFS_CORE_PARAM { Protocols = 3; Enable_UDP = false; Enable_NLM = false; Enable_RQUOTA = false; MNT_Port = 20048; }
    NFSv4 { Graceless = true; RecoveryRoot = /run/recovery; }
    MEM { Inode_Size = 2097152; }
    EXPORT {
      Export_Id = 1; Path = /files; Pseudo = /files; Protocols = 3; Transports = TCP;
      Access_Type = RW; Squash = No_Root_Squash; FSAL { Name = MEM; }
    }`;

  /** Ganesha will not start unless it can register, and rpcbind needs a real root. This says yes to every call. */
  async function registrar(path) {
    const yes = Buffer.from('000000010000000000000000000000000000000000000001', 'hex');
    const server = createServer((socket) => {
      socket.on('error', () => {});
      socket.on('data', (call) => socket.write(Buffer.concat([Buffer.of(0x80, 0, 0, 28), call.subarray(4, 8), yes])));
    });
    await once(server.listen(path), 'listening');
    onTestFinished(() => void server.close());
  }

  /** It runs on a private network, whose /run is `folder`. Socket files lead in. */
  async function ganesha() {
    const folder = scratch();
    writeFileSync(join(folder, 'ganesha.conf'), GANESHA);
    await registrar(join(folder, 'rpcbind.sock'));
    const script = `ip link set lo up && mount --bind "$0" /run
      for port in 2049 20048; do socat UNIX-LISTEN:/run/$port,fork TCP:127.0.0.1:$port,nodelay & done
      exec ganesha.nfsd -F -L STDERR -f /run/ganesha.conf -p /run/ganesha.pid`;
    const namespaces = ['-rnmp', '--kill-child'];
    const { child } = await daemon('unshare', [...namespaces, 'sh', '-c', script, folder], 'NFS SERVER INITIALIZED');
    onTestFinished(() => void child.kill('SIGKILL'));
    const leadIn = async (port) => {
      await until(() => existsSync(join(folder, port)));
      return listen(
        createServer({ noDelay: true }, (near) =>
          near.pipe(connect(join(folder, port)).on('error', () => {})).pipe(near),
        ),
      );
    };
    return { port: await leadIn('2049'), mount_port: await leadIn('20048') };
  }

  test('works with NFS-Ganesha, and says which export it cannot mount', async () => {
    const { port, mount_port } = await ganesha();
    const client = (path) => ({
      protocol: 'nfs',
      remote_addr: `nfs://127.0.0.1:${port}${path}`,
      startup_params: { mount_port, uid: 0, gid: 0 },
    });
    expect(await expectClientWorks(client('/files'))).toEqual(POSIX_FAILURES);
    await expect(testEngine().connect(client('/other'))).rejects.toThrow('cannot mount /other: Permission denied');
  });
});
