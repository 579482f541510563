import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { caPath } from '../../src/transport/ca-files.ts';
import { serve, testEngine } from '../support/engine.ts';
import { run, start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { freePort } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { expectClientWorks, expectEveryAnswerer, isLarge, LARGE, ODD_NAME } from './file-rigs.ts';
import { daemon, eventsOf, output, PYTHON, python, selfSigned } from './peers.ts';

const CURL = ['-sS', '--noproxy', '*'];
const curl = (...args) => output('curl', [...CURL, ...args]);
const url = (port, path) => `ftp://127.0.0.1:${port}${path}`;

test('curl is answered by the store, by handlers and by a model', () => {
  const get = (port, path) => curl(url(port, path));
  return expectEveryAnswerer('ftp', { read: get, list: get, startup_params: { users: { '*': null } } });
});

test.for([
  ['EPSV', '127.0.0.1', []],
  ['PASV', '127.0.0.1', ['--disable-epsv']],
  ['EPRT', '127.0.0.1', ['-P', '127.0.0.1']],
  ['PORT', '127.0.0.1', ['-P', '127.0.0.1', '--disable-eprt']],
  ['IPv6', '[::1]', []],
  ['AUTH TLS', '127.0.0.1', ['--ssl-reqd', '-k']],
  ['implicit TLS', '127.0.0.1', ['-k']],
])('curl uploads, resumes and downloads over %s', async ([way, host, flags]) => {
  const isImplicit = way === 'implicit TLS';
  const startup_params = { users: { ada: 'lovelace' }, implicit_tls: isImplicit, tls_required: way.includes('TLS') };
  const rig = await serve({ protocol: 'ftp', host, startup_params });
  const folder = scratch({
    half: LARGE.subarray(0, 1_000_000),
    whole: LARGE,
    down: LARGE.subarray(0, 70_000),
    empty: '',
  });
  const at = `${isImplicit ? 'ftps' : 'ftp'}://ada:lovelace@${host}:${rig.port}/d/f`;
  await curl(...flags, '--ftp-create-dirs', '-T', join(folder, 'half'), at);
  await curl(...flags, '-C', '-', '-T', join(folder, 'whole'), at);
  await curl(...flags, '-C', '-', '-o', join(folder, 'down'), at);
  expect(isLarge(join(folder, 'down'))).toBe(true);
  await curl(...flags, '-T', join(folder, 'empty'), at);
  expect(await curl(...flags, at)).toBe('');
  expect(eventsOf(rig, 'file_write').map(({ size }) => size)).toEqual([1_000_000, LARGE.length, 0]);
  expect((await run('curl', [...CURL, ...flags, at.replace('lovelace', 'wrong')])).status).toBe(67);
});

test('lftp mirrors a tree both ways over verified TLS, passive and then active, and HTTP serves what it uploaded', async () => {
  const rig = testEngine();
  const { port } = await rig.serve({ protocol: 'ftp', store: 'site' });
  const web = await rig.serve({ protocol: 'http', store: 'site' });
  const folder = scratch({ 'up/index.html': '<p>Hi', [`up/a/b/${ODD_NAME}`]: 'odd', 'up/large': LARGE });
  const commands = `set cmd:fail-exit yes; set ftp:ssl-force yes; set ssl:ca-file ${caPath()}; mirror -R up /; mv large moved; set ftp:passive-mode off; mirror / down; cls -l; bye`;
  await curl('--ssl-reqd', '-k', url(port, '/'));
  const printed = await output('lftp', ['--norc', '-u', 'a,b', '-p', `${port}`, '-e', commands, 'localhost'], {
    cwd: folder,
    env: { ...process.env, HOME: folder, LC_ALL: 'C.UTF-8' },
  });
  expect(printed).toMatch(/2000001 .* moved/);
  expect([isLarge(join(folder, 'down/moved')), readFileSync(join(folder, 'down/a/b', ODD_NAME), 'utf8')]).toEqual([
    true,
    'odd',
  ]);
  expect(await curl(web.url)).toBe('<p>Hi');
});

test("ftplib gets the protocol's own errors, and a passive port in range", async () => {
  const data = await freePort();
  const startup_params = { max_store_mb: 1, passive_ports: [data, data], passive_host: '127.0.0.9' };
  const rig = await serve({ protocol: 'ftp', data: { 'a.txt': 'kept', d: { b: '' } }, startup_params });
  const printed = await python(
    `import ftplib, io, sys
ftp = ftplib.FTP(); ftp.connect('127.0.0.1', int(sys.argv[1]))
def code(line):
    try: return ftp.sendcmd(line)[:3]
    except ftplib.Error as error: return str(error)[:3]
print(code('PWD')); ftp.login()
print(ftp.sendcmd('PASV'))
print(*map(code, ['CWD a.txt', 'RMD d', 'DELE d', 'MKD d', 'RNTO x', 'PORT 127,0,0,2,200,1', 'PORT 127,0,0,1,0,80', 'EPRT x', 'WHAT', 'SIZE ../../../etc/passwd', 'MKD a\\x01']))
try: ftp.storbinary('STOR a.txt', io.BytesIO(bytes(5_000_000)))
except (OSError, ftplib.Error) as error: print(str(error)[:3] if isinstance(error, ftplib.Error) else ftp.getline()[:3])
ftp.retrlines('RETR a.txt'); print([(name, facts['type']) for name, facts in ftp.mlsd()], ftp.nlst('*.txt'))`,
    rig.port,
  );
  expect(printed.split('\n')).toEqual([
    '530',
    `227 Entering Passive Mode (127,0,0,9,${data >> 8},${data & 255})`,
    '550 550 550 550 503 504 504 501 500 550 553',
    '552',
    'kept',
    "[('a.txt', 'file'), ('d', 'dir')] ['a.txt']",
    '',
  ]);
});

test('an upload whose client is killed leaves the earlier file whole', async () => {
  const rig = await serve({ protocol: 'ftp', data: { f: 'kept' } });
  const { spool } = rig.server.store;
  const before = spool.usedBytes;
  const uploader = start('curl', [...CURL, '-T', '-', url(rig.port, '/f')]);
  uploader.child.stdin.write(LARGE);
  await until(() => spool.usedBytes > 1_000_000);
  uploader.child.kill('SIGKILL');
  await until(() => rig.server.peers.size === 0 && spool.usedBytes === before);
  expect(await curl(url(rig.port, '/f'))).toBe('kept');
});

test.for([
  ['with TLS', true],
  ['with only LIST and PASV', false],
])('the client works with pyftpdlib, %s', async ([, tls_enabled]) => {
  const [port, { cert, key, pem }] = [await freePort(), await selfSigned()];
  const server = `import sys
from pyftpdlib import authorizers, handlers, servers
handler = handlers.TLS_FTPHandler
handler.authorizer = authorizers.DummyAuthorizer()
handler.authorizer.add_user('ada', 'lovelace', sys.argv[2], perm='elradfmw')
handler.certfile, handler.keyfile = sys.argv[3:5]
handler.tls_data_required = sys.argv[5] == 'true'
if not handler.tls_data_required:
    handler.proto_cmds = {name: one for name, one in handler.proto_cmds.items() if name not in ['MLST', 'MLSD', 'EPSV']}
servers.FTPServer(('127.0.0.1', int(sys.argv[1])), handler).serve_forever()`;
  await daemon(PYTHON, ['-c', server, `${port}`, scratch(), cert, key, `${tls_enabled}`], 'starting FTP');
  await expectClientWorks({
    protocol: 'ftp',
    remote_addr: `127.0.0.1:${port}`,
    startup_params: {
      username: 'ada',
      password: 'lovelace',
      tls_enabled,
      custom_ca_cert_pem: pem,
    },
  });
});
