import { describe, expect, test } from 'vitest';
import { rule, script, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { run, start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { freePort } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { daemon, eventsOf } from './peers.ts';

const env = { PATH: process.env.PATH, ETCDCTL_API: '3' };
const at = (port) => ['--endpoints', `127.0.0.1:${port}`, '--command-timeout', '30s', '--dial-timeout', '30s'];
const etcdctl = (port, words, input) => run('etcdctl', [...at(port), ...words.split(' ')], { env, input: input ?? '' });
const said = async (...args) => (await etcdctl(...args)).stdout;

async function realEtcd() {
  const [port, peerPort] = [await freePort(), await freePort()];
  const [url, peer] = [port, peerPort].map((one) => `http://127.0.0.1:${one}`);
  const peers = [
    '--listen-peer-urls',
    peer,
    '--initial-advertise-peer-urls',
    peer,
    '--initial-cluster',
    `default=${peer}`,
  ];
  const quick = ['--heartbeat-interval', '20', '--election-timeout', '100'];
  await daemon(
    'etcd',
    ['--data-dir', scratch(), '--listen-client-urls', url, '--advertise-client-urls', url, ...peers, ...quick],
    'serving insecure client requests',
  );
  return port;
}

/** Commands for etcdctl. After a | comes its input, with ; for a line end. */
const SCENES = `
put a 1
put a 2 --prev-kv
put b/1 z
put b/2 y
put b0 x
put é ü
get a
get none
get a --rev 2
get a --rev 99
get b/ --prefix
get b --from-key --limit 2
get a b0 --keys-only
get b --prefix --sort-by VALUE --order DESCEND
get a --from-key --sort-by MODIFY --order DESCEND --limit 1
get a --from-key --sort-by VERSION
put a --ignore-value
put none --ignore-value
put a 3 --lease 1234
txn |value("a") = "2";;put a 4;put c 5;get a;;put a 0;;
txn |mod("a") < "3";;put a 5;;del c;get c;;
txn |version("none") = "0";create("a") > "1";;del b/ --prefix --prev-kv;;;
txn |value("none") != "x";;put d 1;;;
txn |;put a 1;put a 2;;;
txn |;put a 1;del a;;;
txn |;put e 1;put f 1 --lease 99;;;
get e
del none
del a --prev-kv
put a again
get a --from-key --rev 7
compaction 6
compaction 6
compaction 99
get a --rev 5
get a --rev 6
watch a --rev 3
lease revoke 77
lease timetolive 77
del a --from-key
get a --from-key`
  .trim()
  .split('\n');

describe('the server, to etcdctl', () => {
  test('answers as etcd does', async () => {
    const ports = [(await serve({ protocol: 'etcd' })).port, await realEtcd()];
    for (const scene of SCENES) {
      const [words, input] = scene.split(' |');
      const [ours, theirs] = await Promise.all(
        ports.map(async (port) => {
          const { status, stdout, stderr } = await etcdctl(port, `-w json ${words}`, input?.replaceAll(';', '\n'));
          // The headers within a transaction are partial in etcd.
          const outer = /"revision":(\d+)/.exec(stdout)?.[1];
          const body = stdout
            .replace(/"header":\{[^}]*\},?/gi, '')
            .replace(/"(?:cluster_id|member_id|raft_term)":\d+,?/g, '');
          return {
            scene,
            status,
            outer: words.startsWith('watch') || outer,
            body,
            error: /^Error:.*/m.exec(stderr)?.[0],
          };
        }),
      );
      expect(ours).toEqual(theirs);
    }
  });

  test('watches from the past and on, and sees a lease end', async () => {
    const { port } = await serve({
      protocol: 'etcd',
      data: scratch({ 'keys.yaml': '/app/a: one\n/app/b: {n: 1}\n/other: x' }),
    });
    const watcher = start('etcdctl', [...at(port), 'watch', '--prefix', '/app/', '--rev', '1', '--prev-kv'], { env });
    const grant = async (secs) => (await said(port, `lease grant ${secs}`)).split(' ')[1];
    const lasting = await grant(600);
    await etcdctl(port, `put /app/a two --lease ${lasting}`);
    expect(await said(port, `lease keep-alive --once ${lasting}`)).toContain('TTL(600)');
    expect(await said(port, `lease timetolive --keys ${lasting}`)).toMatch(/TTL\(600s\).*keys\(\[\/app\/a\]\)/);
    expect(await said(port, 'lease list')).toBe(`found 1 leases\n${lasting}\n`);
    await etcdctl(port, `put /app/a --ignore-value --lease ${await grant(2)}`);
    await until(() => watcher.stdout().includes('DELETE\n/app/a\ntwo\n/app/a\n\n'));
    expect(watcher.stdout()).toMatch(
      /^PUT\n\/app\/a\none\nPUT\n\/app\/b\n\{"n":1\}\nPUT\n\/app\/a\none\n\/app\/a\ntwo\n/,
    );
  });

  test('lets one holder at a time have a lock, and says that it is healthy', async () => {
    const { port } = await serve({ protocol: 'etcd' });
    const lock = () => start('etcdctl', [...at(port), 'lock', 'door'], { env });
    const first = lock();
    await until(first.stdout);
    const second = lock();
    await until(async () => (await said(port, 'get door --prefix --keys-only')).match(/door/g).length === 2);
    expect(second.stdout()).toBe('');
    first.child.kill('SIGINT');
    await until(second.stdout);
    for (const words of ['endpoint health', 'endpoint status', 'member list'])
      expect((await etcdctl(port, words)).status).toBe(0);
  });

  test('lets handlers refuse a write, in a transaction too, and refuses when one fails', async () => {
    const event_handlers = [
      rule('etcd_put', { key: { $glob: '/locked/*' } }, { type: 'send_etcd_error', message: 'read only' }),
      script('etcd_delete', undefined, 'function handle() { throw new Error("secret"); }'),
    ];
    const { port } = await serve({ protocol: 'etcd', event_handlers, data: { kept: 'yes' } });
    expect((await etcdctl(port, 'txn', '\nput free 1\nput /locked/a 1\n\n\n')).stderr).toContain(
      'PermissionDenied desc = read only',
    );
    expect((await etcdctl(port, 'del kept')).stderr).toMatch(/^Error: .*unavailable$/m);
    expect(await said(port, 'get / --from-key')).toBe('kept\nyes\n');
  });

  test('checks logins', async () => {
    const { port } = await serve({ protocol: 'etcd', startup_params: { users: { ann: 'secret' } } });
    expect((await etcdctl(port, 'put a 1')).stderr).toContain('user name is empty');
    expect((await etcdctl(port, '--user ann:wrong put a 1')).stderr).toContain('authentication failed');
    expect(await said(port, '--user ann:secret put a 1')).toBe('OK\n');
  });

  test('keeps what the model invents, and never invents what was deleted', async () => {
    const ollama = await fakeOllama(() => ({ value: 'invented' }));
    const { port } = await serve({ protocol: 'etcd', on_miss: 'model' }, { ollama });
    const heard = [];
    for (const words of ['get a', 'get a', 'del a', 'get a']) heard.push(await said(port, words));
    expect([heard, ollama.requests.length]).toEqual([['a\ninvented\n', 'a\ninvented\n', '1\n', ''], 1]);
  });
});

test('the client reads, writes and watches in etcd', async () => {
  const [rig, port] = [testEngine(), await realEtcd()];
  const put = (key, value, more) => ({ type: 'etcd_put', key, value, ...more });
  const steps = [
    put('/é/a', 'one'),
    put('/é/a', 'no', { if_absent: true }),
    put('/é/a', 'two', { if_value: 'one' }),
    put('/é/b', '00ff', { encoding: 'hex', ttl_secs: 600 }),
    { type: 'etcd_get', key: '/é/', prefix: true },
    { type: 'etcd_delete', key: '/é/a' },
    { type: 'etcd_watch', key: '/é/a', start_revision: 1, count: 3 },
    put('', 'x'),
    { type: 'etcd_watch', key: '/later' },
  ];
  const client = await rig.connect({ protocol: 'etcd', remote_addr: `127.0.0.1:${port}`, steps });
  await etcdctl(port, 'put /later now');
  await until(() => eventsOf(rig, 'etcd_key_changed').length === 4);
  expect(client.failure).toBeUndefined();
  expect(rig.printed().split('\n')).toEqual([
    ...['OK', 'not written', 'OK', 'OK', '/é/a two', '/é/b 00ff', '1', 'put /é/a one', 'put /é/a two', 'delete /é/a'],
    ...['INVALID_ARGUMENT: etcdserver: key is not provided', 'put /later now', ''],
  ]);
  expect(await said(port, 'lease list')).toMatch(/^found 1 leases/);
});
