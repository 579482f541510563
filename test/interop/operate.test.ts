import { join } from 'node:path';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { caPath } from '../../src/transport/ca-files.ts';
import { rule, serve } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { NETGET, startNetget } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { dial, freePort } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { daemon, output, PYTHON, python } from './peers.ts';

const says = (body) => ({ type: 'send_http_response', status: 200, body });

test("Prometheus's own parser reads the metrics", async () => {
  const { port, ready } = await startNetget([
    '--no-model',
    '--server',
    'http',
    '--port',
    '0',
    '--metrics',
    '127.0.0.1:0',
  ]);
  await (await fetch(`http://127.0.0.1:${port}`)).text();
  const code = `import sys\nfrom prometheus_client.parser import text_string_to_metric_families as read
print(*[f'{f.name}:{f.type}:{f.samples[-1].value:g}' for f in read(sys.argv[1]) if 'exchange' in f.name])`;
  expect(await python(code, await (await fetch(ready.metrics_url)).text())).toBe(
    'netget_exchanges:counter:1 netget_exchange_duration_seconds:histogram:1\n',
  );
});

test.for(['send-proxy', 'send-proxy-v2'])(
  'behind HAProxy with %s, HTTP and HTTPS see the true source',
  async (option) => {
    for (const scheme of ['http', 'https']) {
      const rig = await serve({
        protocol: scheme,
        event_handlers: [rule('*', undefined, says('hi'))],
        startup_params: { proxy_protocol: true },
      });
      const port = await freePort();
      const config = `defaults\n timeout connect 9s\n timeout client 9s\n timeout server 9s\nlisten in\n bind 127.0.0.1:${port}\n server one 127.0.0.1:${rig.port} ${option}\n`;
      await daemon('haproxy', ['-db', '-f', join(scratch({ config }), 'config')], () => dial(port).catch(() => false));
      const trust = scheme === 'https' ? ['--cacert', caPath()] : [];
      expect(
        await output('curl', [
          '-sS',
          '--noproxy',
          '*',
          '--interface',
          '127.0.0.9',
          ...trust,
          `${scheme}://127.0.0.1:${port}`,
        ]),
      ).toBe('hi');
      expect(rig.journal[0].peer).toMatch(/^127\.0\.0\.9:/);
    }
  },
);

test('UDP replies to a network other than loopback are limited', async () => {
  const document = JSON.stringify([
    {
      type: 'open_server',
      protocol: 'udp',
      host: '0.0.0.0',
      port: 9000,
      startup_params: { max_replies_per_sec: 0.01 },
      event_handlers: [rule('*', undefined, { type: 'send_udp_response', data: 'pong' })],
    },
  ]);
  // The server answers in order, so once loopback has its reply, every earlier one that will come is there.
  const code = `import socket, subprocess, sys
for address in ['127.0.0.1/8', '192.0.2.1/24', '192.0.2.2/24', '198.51.100.1/24']:
    subprocess.run(['ip', 'address', 'replace', address, 'dev', 'lo'], check=True)
subprocess.run(['ip', 'link', 'set', 'lo', 'up'], check=True)
server = subprocess.Popen(sys.argv[1:], stderr=subprocess.PIPE)
def sent(host, count):
    s = socket.socket(type=socket.SOCK_DGRAM); s.bind((host, 0)); s.settimeout(30)
    for _ in range(count): s.sendto(b'ping', (host, 9000))
    return s
try:
    while b'Try:' not in (server.stderr.readline() or sys.exit('it did not start')): pass
    for host in ['192.0.2.1', '192.0.2.2', '198.51.100.1', '127.0.0.1']:
        s = sent(host, 20); sent('127.0.0.1', 1).recv(9); s.setblocking(False); count = 0
        try:
            while s.recv(9): count += 1
        except BlockingIOError: print(count, end=' ')
finally: server.terminate()`;
  expect(await output('unshare', ['-rn', PYTHON, '-c', code, process.execPath, NETGET, '--no-model', document])).toBe(
    '1 0 1 20 ',
  );
});

test('two replicas share a budget, answers and a journal through Redis, and outlive its loss', async () => {
  const [redisPort, folder] = [await freePort(), scratch()];
  const startRedis = async () => {
    const settings = [
      '--port',
      redisPort,
      '--bind',
      '127.0.0.1',
      '--dir',
      folder,
      '--appendonly',
      'yes',
      '--requirepass',
      'hunter22',
    ];
    return daemon('redis-server', settings.map(String), () => dial(redisPort).catch(() => false));
  };
  const redis = await startRedis();
  const ollama = await fakeOllama(() => ({ actions: [says(`call ${ollama.requests.length}`)] }));
  const server = {
    type: 'open_server',
    protocol: 'http',
    port: 0,
    instruction: 'a site',
    event_handlers: [rule('*', { path: '/rule' }, says('fixed'))],
  };
  const flags = [
    '--ollama-url',
    ollama.url,
    '--state',
    `redis://:hunter22@127.0.0.1:${redisPort}`,
    '--llm-token-limit',
    '360',
    '--llm-token-window',
    '600',
    '--metrics',
    '0',
  ];
  const [a, b] = await Promise.all([1, 2].map(() => startNetget([...flags, JSON.stringify([server])])));
  const get = async ({ port }, path) =>
    (await output('curl', ['-s', '--noproxy', '*', '-H', 'Host: site', `127.0.0.1:${port}${path}`])).trim();
  const stateIs = (up) =>
    until(async () =>
      (
        await Promise.all(
          [a, b].map(async ({ ready }) =>
            (await (await fetch(ready.metrics_url)).text()).includes(`netget_state_up ${up}`),
          ),
        )
      ).every(Boolean),
    );
  await stateIs(1);
  expect([await get(a, '/x'), await get(b, '/x'), await get(b, '/y')]).toEqual(['call 1', 'call 1', 'call 2']);

  redis.child.kill();
  await redis.exited;
  await stateIs(0);
  expect([await get(a, '/rule'), await get(b, '/z')]).toEqual(['fixed', 'Service unavailable']);

  await startRedis();
  await stateIs(1);
  expect([await get(a, '/y'), await get(a, '/z'), await get(b, '/w')]).toEqual([
    'call 2',
    'call 3',
    'Service overloaded',
  ]);
  const reader = new Redis(redisPort, '127.0.0.1', { password: 'hunter22' });
  onTestFinished(() => reader.disconnect());
  // A line whose sending was cut off may be there twice.
  const entries = async () =>
    new Map(
      (await reader.xrange('netget:1:journal', '-', '+')).map(([, [, replica, , line]]) => [
        `${replica} ${JSON.parse(line).id}`,
        JSON.parse(line).data.path,
      ]),
    );
  await until(async () => (await entries()).size === 8);
  expect([...(await entries()).values()].sort().join(' ')).toBe('/rule /w /x /x /y /y /z /z');
  expect(await reader.get('netget:1:tokens')).toBe('360');
  a.child.kill();
  expect(await a.exited).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/shared state does not answer.*shared state is back/s),
  });
  expect(a.stderr()).not.toContain('hunter22');
});
