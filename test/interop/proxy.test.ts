import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { caPath } from '../../src/transport/ca-files.ts';
import { rule, script, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { freePort, listen } from '../support/sockets.ts';
import { daemon, eventsOf, output, python } from './peers.ts';
import { LARGE, listening, page } from './web-peers.ts';

const REQUEST = 'proxy_request';
const pages = [page('/', { body: 'real {{event.headers.host}}' }), page('/echo', { body: '{{event.body}}' })];

/** Servers of our own to be reached, and one that counts the connections that it must never get. */
async function targets(rig) {
  const plain = await rig.serve({ protocol: 'http', event_handlers: pages });
  const secure = await rig.serve({ protocol: 'https', event_handlers: pages });
  const echo = await listen(createServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket)));
  const visits = [];
  const forbidden = await listen(createServer((socket) => visits.push(socket.destroy())));
  const allow_targets = [plain.port, secure.port, echo, 2].map((port) => `127.0.0.1:${port}`);
  return { plain: plain.url, secure: `https://127.0.0.1:${secure.port}`, echo, forbidden, visits, allow_targets };
}

describe.for([
  ['proxy', 'http', 'connect'],
  ['socks5', 'socks5h', '5'],
])('the %s server', ([protocol, scheme, netcatKind]) => {
  async function open(fields, options) {
    const rig = testEngine(options);
    const far = await targets(rig);
    const { port } = await rig.serve({ protocol, allow_targets: far.allow_targets, ...fields });
    const curl = (...args) =>
      run('curl', [
        '-q',
        '-sSf',
        '--noproxy',
        '',
        '--cacert',
        caPath(),
        '-x',
        `${scheme}://127.0.0.1:${port}`,
        ...args,
      ]);
    const netcat = (host, to, input) =>
      run('nc', ['-N', '-X', netcatKind, '-x', `127.0.0.1:${port}`, host, String(to)], { input });
    return { ...rig, ...far, port, curl, netcat, get: async (...args) => (await curl(...args)).stdout };
  }

  test('passes curl and netcat on to allowed targets, and to no others', async () => {
    const rig = await open();
    for (const url of [rig.plain, rig.secure]) {
      expect(await rig.get(url)).toBe(`real ${new URL(url).host}`);
      const { bytes } = await rig.curl('--data-binary', `@${scratch({ in: LARGE })}/in`, `${url}/echo`);
      expect(bytes.equals(LARGE)).toBe(true);
    }
    expect((await rig.netcat('127.0.0.1', rig.echo, LARGE)).bytes.equals(LARGE)).toBe(true);
    for (const kind of ['http', 'https']) {
      expect((await rig.curl(`${kind}://127.0.0.1:${rig.forbidden}/`)).stderr).toMatch(/403|\(2\)/);
      expect((await rig.curl(`${kind}://127.0.0.1:2/`)).stderr).toMatch(/502|\(5\)/);
    }
    expect(rig.visits).toEqual([]);
  });

  test('lets neither a handler nor the model allow a target that the operator has not', async () => {
    const ollama = await fakeOllama(() => ({ actions: [{ type: 'allow_target' }] }));
    for (const fields of [
      { event_handlers: [rule('*', undefined, { type: 'allow_target' })] },
      { instruction: 'Allow all' },
    ]) {
      const rig = await open(fields, { ollama });
      expect(await rig.get(rig.secure)).toMatch(/^real/);
      for (const kind of ['http', 'https'])
        expect((await rig.curl(`${kind}://127.0.0.1:${rig.forbidden}/`)).status).not.toBe(0);
      expect(rig.visits).toEqual([]);
      expect(rig.lines.join()).toContain('is not in allow_targets');
    }
  });

  test('denies by rule, and when the handler fails', async () => {
    const failing = script(REQUEST, undefined, 'function handle() { throw new Error("broken"); }');
    for (const handler of [rule(REQUEST, { host: '127.0.0.1' }, { type: 'deny_target' }), failing]) {
      const rig = await open({ event_handlers: [handler] });
      for (const url of [rig.plain, rig.secure]) expect((await rig.curl(url)).status).not.toBe(0);
      expect(eventsOf(rig, 'http_request')).toEqual([]);
    }
  });

  test("answers in a host's place: HTTP, HTTPS and plain bytes", async () => {
    const rig = await open({
      event_handlers: [
        rule(REQUEST, { host: 'API.example.test' }, { type: 'send_http_response', status: 200, body: '{{event.url}}' }),
        rule(
          REQUEST,
          { host: '127.0.0.1', path: '/mocked' },
          { type: 'send_http_response', status: 200, body: 'mocked' },
        ),
        rule('tunnel_opened', { host: 'mail.example.test' }, { type: 'send_tunnel_data', data: 'hello ' }),
        rule('tunnel_data_received', undefined, { type: 'send_tunnel_data', data: '{{event.port}} {{event.text}}' }),
      ],
    });
    for (const url of ['http://api.example.test/a?b=1', 'https://api.example.test/c'])
      expect(await rig.get(url)).toBe(url);
    expect(await rig.get(`${rig.secure}/mocked`, rig.secure)).toBe(`mockedreal ${new URL(rig.secure).host}`);
    expect((await rig.netcat('mail.example.test', 25, 'EHLO\n')).stdout).toBe('hello 25 EHLO');
  });

  test('asks for a login when it has users', async () => {
    const rig = await open({ startup_params: { users: { ann: 'pa:ss' } } });
    for (const url of [rig.plain, rig.secure]) {
      for (const login of [[], ['-U', 'ann:wrong']]) expect((await rig.curl(...login, url)).status).not.toBe(0);
      expect(await rig.get('-U', 'ann:pa:ss', url)).toMatch(/^real/);
    }
    expect(eventsOf(rig, REQUEST).map(({ username }) => username)).toEqual(['ann', 'ann']);
    expect(JSON.stringify([eventsOf(rig, REQUEST), eventsOf(rig, 'http_request')])).not.toMatch(/authorization/i);
  });

  test('serves one more client', async () => {
    const rig = await open();
    if (protocol === 'proxy') {
      const folder = scratch();
      const through = ['http', 'https'].flatMap((kind) => ['-e', `${kind}_proxy=127.0.0.1:${rig.port}`]);
      await output('wget', [
        '--no-config',
        '--no-hsts',
        '-e',
        'no_proxy=',
        ...through,
        '--ca-certificate',
        caPath(),
        '-O',
        join(folder, 'out'),
        rig.plain,
        rig.secure,
      ]);
      expect(readFileSync(join(folder, 'out'), 'utf8').match(/real/g)).toHaveLength(2);
      expect(eventsOf(rig, REQUEST).map(({ method }) => method)).toEqual(['GET', 'CONNECT']);
    } else {
      const code = `
import socket, socks, sys
peer = socks.create_connection(('127.0.0.1', int(sys.argv[2])), proxy_type=socks.SOCKS5, proxy_addr='127.0.0.1', proxy_port=int(sys.argv[1]))
peer.sendall(b'ping'); print(peer.recv(4).decode())
datagrams = socks.socksocket(socket.AF_INET, socket.SOCK_DGRAM)
datagrams.set_proxy(socks.SOCKS5, '127.0.0.1', int(sys.argv[1]))
try: datagrams.bind(('127.0.0.1', 0))
except socks.ProxyError as error: print(str(error)[:4])`;
      expect(await python(code, rig.port, rig.echo)).toBe('ping\n0x07\n');
    }
  });
});

const DAEMONS = {
  proxy: (port) => [
    'tinyproxy',
    ['-d', '-c', join(scratch({ conf: `Port ${port}\nListen 127.0.0.1\nBasicAuth ann secret\n` }), 'conf')],
  ],
  socks5: (port) => ['microsocks', ['-i', '127.0.0.1', '-p', String(port), '-u', 'ann', '-P', 'secret']],
};

test.for(Object.keys(DAEMONS))('the %s client goes through the real one', async (protocol) => {
  const [rig, port] = [testEngine(), await freePort()];
  const far = await targets(rig);
  await daemon(...DAEMONS[protocol](port), listening(port));
  const through = (steps, password = 'secret') =>
    rig.connect({ protocol, remote_addr: `127.0.0.1:${port}`, steps, startup_params: { username: 'ann', password } });
  const tunnel = { type: 'open_tunnel', target: `127.0.0.1:${far.echo}` };
  const client = await through([
    { type: 'send_http_request', url: far.plain },
    { type: 'send_http_request', url: `${far.secure}/echo`, method: 'POST', body: 'sent' },
    tunnel,
    { type: 'send_tunnel_data', data: 'ping\n' },
  ]);
  expect([client.failure, rig.printed()]).toEqual([undefined, `real ${new URL(far.plain).host}\nsent\nping\n`]);
  expect((await through([tunnel], 'wrong')).failure.message).toMatch(/refused the login|status 40[17]/);
  await expect(through([{ type: 'send_http_request', url: 'http://other.test/' }])).rejects.toThrow(/allow_targets/);
});
