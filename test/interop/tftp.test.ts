import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { testEngine } from '../support/engine.ts';
import { run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { datagrams, freePort } from '../support/sockets.ts';
import { handled, hashOf, invented, LARGE, pathsOf, sha256, stored, storedBytes } from './file-rigs.ts';
import { daemon, output } from './peers.ts';

const CURL = { notFound: 68, denied: 69, diskFull: 70 };
const hpa = ({ port }, cwd, mode, ...command) =>
  output('tftp', ['-m', mode, '127.0.0.1', String(port), '-c', ...command], { cwd });
const curl = ({ port }, path, ...flags) =>
  run('curl', ['-sS', '--path-as-is', ...flags, `tftp://127.0.0.1:${port}/${path}`]);
const atftp = ({ port }, cwd, ...flags) => run('atftp', [...flags, '127.0.0.1', String(port)], { cwd });

/** A relay that loses the datagrams with these numbers, counted both ways, and sends each that follows one twice. */
async function lossy({ port }, losses) {
  const [near, far] = [createSocket('udp4'), createSocket('udp4')];
  let [count, client, server] = [0, 0, port];
  const pass = (socket, message, to) => {
    if (losses.includes(++count)) return;
    for (let copies = losses.includes(count - 1) ? 2 : 1; copies > 0; copies--) socket.send(message, to, '127.0.0.1');
  };
  near.on('message', (message, from) => {
    client = from.port;
    pass(far, message, message[1] <= 2 ? port : server);
  });
  far.on('message', (message, from) => {
    server = from.port;
    pass(near, message, client);
  });
  await Promise.all([near, far].map((socket) => once(socket.bind(0, '127.0.0.1'), 'listening')));
  onTestFinished(() => void [near.close(), far.close()]);
  return { port: near.address().port };
}

describe('the server', () => {
  test.for([false, true])('tftp-hpa gets and puts in both modes (single_port: %s)', async (single_port) => {
    const rig = await stored('tftp', { single_port }, { 'even.bin': LARGE.subarray(0, 1024) });
    const cwd = scratch({ 'up.bin': LARGE, 'up.txt': 'a\nb\rc\n', empty: '' });
    for (const name of ['large.bin', 'even.bin']) await hpa(rig, cwd, 'binary', 'get', name);
    await hpa(rig, cwd, 'binary', 'put', 'up.bin', 'new/up.bin');
    await hpa(rig, cwd, 'binary', 'put', 'empty');
    await hpa(rig, cwd, 'ascii', 'put', 'up.txt');
    await hpa(rig, cwd, 'ascii', 'get', 'up.txt', 'down.txt');
    expect([hashOf(cwd, 'large.bin'), sha256(storedBytes(rig, '/new/up.bin'))]).toEqual([sha256(LARGE), sha256(LARGE)]);
    expect(readFileSync(join(cwd, 'even.bin'))).toEqual(LARGE.subarray(0, 1024));
    expect([storedBytes(rig, '/up.txt'), readFileSync(join(cwd, 'down.txt'))].map(String)).toEqual([
      'a\nb\rc\n',
      'a\nb\rc\n',
    ]);
    expect(pathsOf(rig, 'file_read')).toEqual(['/large.bin', '/even.bin', '/up.txt']);
    expect(pathsOf(rig, 'file_write')).toEqual(['/new/up.bin', '/empty', '/up.txt']);
  });

  test('atftp is granted its options, and block numbers wrap', async () => {
    const bytes = LARGE.subarray(0, 16 * 66_000);
    const [rig, cwd] = [await stored('tftp', {}, { wraps: bytes }), scratch()];
    const options = ['blksize 16', 'windowsize 16', 'tsize enable', 'timeout 2'].flatMap((one) => ['--option', one]);
    expect((await atftp(rig, cwd, ...options, '-g', '-r', 'wraps')).status).toBe(0);
    expect((await atftp(rig, cwd, ...options, '-p', '-l', 'wraps', '-r', 'back')).status).toBe(0);
    expect(sha256(storedBytes(rig, '/back'))).toBe(sha256(bytes));
    const { stderr } = await atftp(rig, cwd, ...options, '--trace', '-g', '-r', 'hello.txt');
    for (const granted of ['blksize: 16', 'windowsize: 16', 'tsize: 6', 'timeout: 2'])
      expect(/received OACK.*/.exec(stderr)[0]).toContain(granted);
  });

  test('transfers come whole past lost and doubled datagrams, with one event each', async () => {
    const bytes = LARGE.subarray(0, 9000);
    const [rig, cwd] = [await stored('tftp', {}, { small: bytes }), scratch({ up: bytes })];
    const [quick, window] = [
      ['--tftp-timeout', '1'],
      ['--option', 'windowsize 4'],
    ];
    const results = await Promise.all([
      atftp(await lossy(rig, [2, 7]), cwd, ...quick, '-g', '-r', 'small', '-l', 'plain'),
      atftp(await lossy(rig, [5, 14]), cwd, ...quick, ...window, '-g', '-r', 'small', '-l', 'windowed'),
      atftp(await lossy(rig, [5, 12]), cwd, ...quick, '-p', '-l', 'up', '-r', 'plain'),
      atftp(await lossy(rig, [4, 15]), cwd, ...quick, ...window, '-p', '-l', 'up', '-r', 'windowed'),
    ]);
    expect(results.map(({ status }) => status)).toEqual([0, 0, 0, 0]);
    for (const name of ['plain', 'windowed'])
      expect([hashOf(cwd, name), sha256(storedBytes(rig, `/${name}`))]).toEqual([sha256(bytes), sha256(bytes)]);
    expect([pathsOf(rig, 'file_read').length, pathsOf(rig, 'file_write').length]).toEqual([2, 2]);
  });

  test('curl reads in large blocks, and gets the error of each refusal', async () => {
    const [rig, folder] = [await stored('tftp', { max_store_mb: 3 }, { empty: '' }), scratch({ up: LARGE })];
    expect(sha256((await curl(rig, 'large.bin', '--tftp-blksize', '65464')).bytes)).toBe(sha256(LARGE));
    expect(await curl(rig, 'empty')).toMatchObject({ status: 0, stdout: '' });
    expect((await curl(rig, '../../etc/passwd')).status).toBe(CURL.notFound);
    expect((await curl(rig, 'docs')).status).toBe(CURL.denied);
    for (const flags of [[], ['--tftp-no-options']])
      expect((await curl(rig, 'hello.txt', '-T', join(folder, 'up'), ...flags)).status).toBe(CURL.diskFull);
    expect(String(storedBytes(rig, '/hello.txt'))).toBe('hello\n');
  });

  test('handlers answer curl and tftp-hpa', async () => {
    const [rig, cwd] = [await handled('tftp'), scratch({ 'a.exe': 'MZ' })];
    expect((await curl(rig, 'docs/ruled.txt')).stdout).toBe('from a rule\n');
    await hpa(rig, cwd, 'binary', 'get', 'scripted.txt');
    expect(readFileSync(join(cwd, 'scripted.txt'), 'utf8')).toBe('you read /scripted.txt');
    expect((await curl(rig, 'a.exe', '-T', join(cwd, 'a.exe'))).status).toBe(CURL.denied);
    expect(rig.server.store.find('/a.exe')).toBeUndefined();
  });

  test('what the model invents is remembered', async () => {
    const [rig, cwd] = [await invented('tftp'), scratch()];
    expect((await curl(rig, 'log.txt')).stdout).toBe('invention 1\n');
    await hpa(rig, cwd, 'binary', 'get', 'log.txt');
    expect([readFileSync(join(cwd, 'log.txt'), 'utf8'), rig.ollama.requests.length]).toEqual(['invention 1\n', 1]);
  });
});

describe('the client', () => {
  async function tftpd(folder, ...flags) {
    const port = await freePort();
    const probe = await datagrams(port);
    const args = ['-L', '-c', '-u', userInfo().username, '-a', `127.0.0.1:${port}`, ...flags, folder];
    await daemon('in.tftpd', args, () => probe.send('\0\x01none\0octet\0').then(() => probe.received.length > 0));
    return { port };
  }

  test.for([
    ['takes options', [], []],
    ['refuses options', ['-r', 'blksize', '-r', 'tsize'], []],
    ['is behind a lossy link', [], [4, 9]],
  ])('works with a tftpd-hpa that %s', async ([, flags, losses]) => {
    const [folder, local_path] = [scratch(), scratch({ up: LARGE })];
    const server = await tftpd(folder, ...flags);
    const { port } = losses.length > 0 ? await lossy(server, losses) : server;
    const rig = testEngine();
    const { failure } = await rig.connect({
      protocol: 'tftp',
      remote_addr: `127.0.0.1:${port}`,
      startup_params: { local_path, window_size: 4 },
      steps: [
        { type: 'write_file', path: `${folder}/a`, local_file: 'up' },
        { type: 'read_file', path: `${folder}/a`, local_file: 'down' },
        { type: 'stat_file', path: `${folder}/a` },
        { type: 'read_file', path: `${folder}/none` },
      ],
    });
    expect(failure?.message).toBeUndefined();
    expect([hashOf(folder, 'a'), hashOf(local_path, 'down')]).toEqual([sha256(LARGE), sha256(LARGE)]);
    expect(rig.printed()).toContain(`a\t2000001\n${folder}/none: No such file or directory\n`);
  });
});
