import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { serve } from '../support/engine.ts';
import { run, start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { dial, freePort } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { expectClientWorks, expectEveryAnswerer, isLarge, LARGE, ODD_NAME } from './file-rigs.ts';
import { daemon, output } from './peers.ts';

const alone = (more) => ({ cwd: scratch(), env: { PATH: process.env.PATH, HOME: scratch(), ...more } });
const rclone = (port, ...args) =>
  output('rclone', ['--webdav-url', `http://127.0.0.1:${port}`, '--retries', '1', ...args], alone());

test('rclone is answered by the store, by handlers and by a model', () =>
  expectEveryAnswerer('webdav', {
    read: (port, path) => rclone(port, 'cat', `:webdav:${path}`),
    list: (port, path) => rclone(port, 'lsf', `:webdav:${path}`),
  }));

test("it passes litmus's basic, copymove, props and http suites, behind a login", async () => {
  const { url } = await serve({ protocol: 'webdav', startup_params: { users: { ada: 'lovelace' } } });
  const printed = await output('litmus', [`${url}/`, 'ada', 'lovelace'], alone({ TESTS: 'basic copymove props http' }));
  expect(printed.match(/ 0 failed\. 100\.0%/g)).toHaveLength(4);
  expect((await fetch(url)).status).toBe(401);
});

test('rclone syncs both ways', async () => {
  const { port } = await serve({ protocol: 'webdav' });
  const [up, down] = [scratch({ [`a/b/${ODD_NAME}`]: 'odd', large: LARGE, gone: '' }), scratch()];
  await rclone(port, 'sync', up, ':webdav:/tree');
  rmSync(join(up, 'gone'));
  writeFileSync(join(up, 'a/b', ODD_NAME), 'changed');
  await rclone(port, 'sync', up, ':webdav:/tree');
  await rclone(port, 'sync', ':webdav:/tree', down);
  await output('diff', ['-r', up, down]);
  expect([isLarge(join(down, 'large')), readFileSync(join(down, 'a/b', ODD_NAME), 'utf8')]).toEqual([true, 'changed']);
});

test('cadaver lists, puts and reads', async () => {
  const { url } = await serve({ protocol: 'webdav', data: { 'a.txt': 'first' } });
  const { stdout } = await run('cadaver', [url], {
    ...alone(),
    cwd: scratch({ up: 'second' }),
    input: 'put up\nls\ncat a.txt\n',
  });
  expect(stdout).toMatch(/a\.txt +5 [\s\S]* up +6 [\s\S]*first/);
});

test('an upload that is over the quota, or breaks off, leaves the earlier file whole', async () => {
  const rig = await serve({ protocol: 'webdav', data: { f: 'kept' }, startup_params: { max_store_mb: 2 } });
  const { spool } = rig.server.store;
  const before = spool.usedBytes;
  const put = ['-s', '--noproxy', '*', '-o', '/dev/null', '-w', '%{http_code}', `${rig.url}/f`, '-T'];
  expect((await run('curl', [...put, join(scratch({ LARGE }), 'LARGE')])).stdout).toBe('507');
  const uploader = start('curl', [...put, '-']);
  uploader.child.stdin.write(LARGE.subarray(0, 1_000_000));
  await until(() => spool.usedBytes > 500_000);
  uploader.child.kill('SIGKILL');
  await until(() => rig.server.peers.size === 0 && spool.usedBytes === before);
  expect(await (await fetch(`${rig.url}/f`)).text()).toBe('kept');
  expect(rig.lines.filter((line) => line.includes('the connection failed'))).toEqual([]);
});

test("the client works with rclone's server", async () => {
  const port = await freePort();
  const args = [
    'serve',
    'webdav',
    scratch(),
    '--config',
    '/dev/null',
    '--addr',
    `127.0.0.1:${port}`,
    '--user',
    'ada',
    '--pass',
    'lovelace',
    '--baseurl',
    '/dav',
  ];
  await daemon('rclone', args, () => dial(port).catch(() => false));
  await expectClientWorks({
    protocol: 'webdav',
    remote_addr: `http://127.0.0.1:${port}/dav`,
    startup_params: { username: 'ada', password: 'lovelace' },
  });
});
