import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { caPath } from '../../src/transport/ca-files.ts';
import { rule, serve } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { freePort } from '../support/sockets.ts';
import { ALL_BYTES, daemon, eventsOf, output, python, selfSigned } from './peers.ts';
import { curl, LARGE, listening, nginx, page, request, responsesFrom } from './web-peers.ts';

const event_handlers = [
  page('/hello', {
    body: 'Hi {{event.version}}',
    headers: { Connection: 'close', 'X-Twice': ['a', 'b'], 'X-Name': 'é' },
  }),
  page('/echo', { body: '{{event.body}}' }),
  page('/empty', { status: 204, body: 'never sent' }),
  rule('http_request', { path: '/stream' }, { type: 'send_http_stream', chunks: ['one ', 'two'], interval_ms: 20 }),
];
const H2C = '--http2-prior-knowledge';

describe('the http2 server', () => {
  const site = (fields, options) => serve({ protocol: 'http2', event_handlers, ...fields }, options);

  test('answers curl in h2c, and in HTTP/1.1 on the same port', async () => {
    const { url } = await site();
    const text = await curl(H2C, '-i', `${url}/hello`);
    expect(text).toMatch(/^HTTP\/2 200.*x-twice: a, b\r\nx-name: é\r\n.*Hi HTTP\/2\.0$/s);
    expect(text).not.toMatch(/connection/i);
    expect(await curl(`${url}/hello`)).toBe('Hi HTTP/1.1');
    expect(await curl(H2C, '-I', `${url}/hello`)).toMatch(/content-length: 11\r\n.*\r\n\r\n$/s);
    expect(await curl(H2C, '-w', '%{http_code}', `${url}/empty`)).toBe('204');
    for (const version of [H2C, '--http1.1']) expect(await curl(version, `${url}/stream`)).toBe('one two');
  });

  test('agrees on h2 by ALPN, and carries a large body both ways', async () => {
    const { port } = await site({ protocol: 'h2' });
    const folder = scratch({ in: LARGE });
    const args = [
      '--cacert',
      caPath(),
      '--data-binary',
      `@${folder}/in`,
      '-o',
      `${folder}/out`,
      '-w',
      '%{http_version}',
    ];
    expect(await curl(...args, `https://127.0.0.1:${port}/echo`)).toBe('2');
    expect(readFileSync(join(folder, 'out')).equals(LARGE)).toBe(true);
  });

  test('refuses a body over the limit, and serves on', async () => {
    const { url } = await site({ startup_params: { max_body_bytes: 1000 } });
    const stats = await output('nghttp', ['-ns', '-d', join(scratch({ in: Buffer.alloc(2000) }), 'in'), `${url}/echo`]);
    expect(stats).toMatch(/ 413 /);
    expect(await output('nghttp', [`${url}/hello`])).toBe('Hi HTTP/2.0');
  });

  test("takes NetGet's names, and pushes to nghttp", async () => {
    const pushed = { type: 'push_resource', path: '/style.css', body: 'pushed;' };
    const handler = rule('http2_request', { uri: '/?a=1' }, pushed, {
      type: 'send_http2_response',
      status: 200,
      body: 'page;',
    });
    const { url } = await site({ event_handlers: [handler] });
    expect((await output('nghttp', [`${url}/?a=1`])).split(';').sort()).toEqual(['', 'page', 'pushed']);
    expect(await output('nghttp', ['--no-push', `${url}/?a=1`])).toBe('page;');
  });

  test('answers a rule while the model is busy with another stream of the connection', async () => {
    let release = () => {};
    const released = new Promise((resolve) => {
      release = resolve;
    });
    const ollama = await fakeOllama(() =>
      released.then(() => ({ actions: [{ type: 'send_http_response', status: 200, body: 'slow' }] })),
    );
    const rig = await site({ instruction: 'Be a site' }, { ollama });
    rig.engine.journal.listen(release);
    expect(await output('nghttp', [`${rig.url}/invented`, `${rig.url}/hello`])).toBe('Hi HTTP/2.0slow');
    expect(new Set(rig.journal.map(({ connection_id }) => connection_id)).size).toBe(1);
  });

  test('serves h2load 2,000 requests on many streams', async () => {
    const report = await output('h2load', ['-n', '2000', '-c', '4', '-m', '100', `${(await site()).url}/hello`]);
    expect(report).toContain('2000 succeeded, 0 failed');
  });
});

describe('the http2 client', () => {
  const responses = responsesFrom('http2');

  test('reads from nginx over TLS, and reconnects after its GOAWAY', async () => {
    const tls = await selfSigned();
    const address = await nginx({ tls, http2: true, more: 'keepalive_requests 3;' });
    const put = request('/seen/é?q=1', {
      type: 'send_http2_request',
      method: 'PUT',
      body: 'héllo',
      headers: { 'X-Name': 'v' },
    });
    const steps = [
      request('/large.bin'),
      put,
      request('/empty'),
      request('/count'),
      request('/large.bin', { method: 'HEAD' }),
    ];
    const [large, seen, empty, count, head] = await responses(`https://${address}`, steps, {
      custom_ca_cert_pem: tls.pem,
    });
    expect(large).toMatchObject({ http_version: 'HTTP/2.0', body_bytes: LARGE.length });
    expect([seen.body, empty.status_code, count.body, head.body]).toEqual([
      `PUT /seen/%C3%A9?q=1 ${address} 6 v`,
      204,
      '1',
      '',
    ]);
  });

  test('reads from nghttpd in h2c', async () => {
    const port = await freePort();
    await daemon(
      'nghttpd',
      ['--no-tls', '-a', '127.0.0.1', '-d', scratch({ 'all.bin': ALL_BYTES }), String(port)],
      listening(port),
    );
    const [found, missing] = await responses(`127.0.0.1:${port}`, [request('/all.bin'), request('/none')]);
    expect([found.body, missing.status_code]).toEqual([ALL_BYTES.toString('base64'), 404]);
  });

  test('says so when the server has only HTTP/1.1', async () => {
    await expect(responses(await nginx(), [request('/count')])).rejects.toThrow(/does not speak HTTP\/2/);
  });
});

const AIOQUIC = `
import asyncio, sys
from aioquic.asyncio import connect, QuicConnectionProtocol
from aioquic.h3.connection import H3Connection
from aioquic.h3.events import HeadersReceived
from aioquic.quic.configuration import QuicConfiguration

class Client(QuicConnectionProtocol):
    def __init__(self, *args, **more):
        super().__init__(*args, **more)
        self.http, self.heard = H3Connection(self._quic), asyncio.Queue()
    def quic_event_received(self, event):
        for one in self.http.handle_event(event): self.heard.put_nowait(one)
    async def fetch(self, method, path, body=b''):
        stream = self._quic.get_next_available_stream_id()
        head = [(b':method', method), (b':scheme', b'https'), (b':authority', b'localhost'), (b':path', path)]
        self.http.send_headers(stream, head, end_stream=not body)
        if body: self.http.send_data(stream, body, end_stream=True)
        self.transmit()
        headers, data = {}, b''
        while True:
            event = await self.heard.get()
            if isinstance(event, HeadersReceived): headers.update(event.headers)
            else: data += event.data
            if event.stream_ended: return headers, data

async def main():
    settings = QuicConfiguration(alpn_protocols=['h3'], server_name='localhost', cafile=sys.argv[2])
    async with connect('127.0.0.1', int(sys.argv[1]), configuration=settings, create_protocol=Client) as client:
        headers, data = await client.fetch(b'GET', b'/hello')
        print(headers[b':status'].decode(), headers[b'x-name'].decode(), data.decode())
        body = bytes(range(256)) * 2048
        print((await client.fetch(b'POST', b'/echo', body))[1] == body)
        print((await client.fetch(b'GET', b'/stream'))[1].decode())
        print((await client.fetch(b'GET', b'/empty'))[0][b':status'].decode())
asyncio.run(main())
`;

describe('http3', () => {
  const gtls = (port, ...paths) => {
    const folder = scratch();
    const urls = paths.map((path) => `https://localhost:${port}${path}`);
    const args = ['-q', '--exit-on-all-streams-close', '--download', folder, '127.0.0.1', String(port), ...urls];
    return run('gtlsclient', args).then(() => paths.map((path) => readFileSync(join(folder, path), 'utf8')));
  };

  test('one instruction serves all three versions', async () => {
    const ollama = await fakeOllama(() => ({
      actions: [{ type: 'send_http_response', status: 200, body: 'invented' }],
    }));
    const rig = await serve({ protocol: 'http3', instruction: 'Be a site' }, { ollama });
    const url = `https://127.0.0.1:${rig.port}/a`;
    expect(await curl('--cacert', caPath(), '--http1.1', '-i', url)).toMatch(
      new RegExp(`Alt-Svc: h3=":${rig.port}".*invented$`, 's'),
    );
    expect(await curl('--cacert', caPath(), '--http2', url)).toBe('invented');
    expect(await gtls(rig.port, '/a')).toEqual(['invented']);
    expect(eventsOf(rig, 'http_request').map(({ version }) => version)).toEqual(['HTTP/1.1', 'HTTP/2.0', 'HTTP/3.0']);
  });

  test("the server gives ngtcp2 the store's files side by side", async () => {
    const large = 'x'.repeat(3_000_000);
    const { port } = await serve({ protocol: 'http3', data: scratch({ 'small.txt': 'small', 'large.txt': large }) });
    const [small, whole] = await gtls(port, '/small.txt', '/large.txt');
    expect([small, whole === large]).toEqual(['small', true]);
  });

  test('the server answers aioquic from rules', async () => {
    const { port } = await serve({ protocol: 'http3', event_handlers });
    expect(await python(AIOQUIC, port, caPath())).toBe('200 é Hi HTTP/3.0\nTrue\none two\n204\n');
  });

  test("the client reads from ngtcp2's server, once it trusts it", async () => {
    const [port, { key, cert }] = [await freePort(), await selfSigned()];
    const args = ['-q', '-d', scratch({ 'large.bin': LARGE }), '127.0.0.1', String(port), key, cert];
    await daemon('gtlsserver', args, async () => Boolean(await output('ss', ['-Hlun', `sport = :${port}`])));
    const responses = responsesFrom('http3');
    const [found, missing] = await responses(`127.0.0.1:${port}`, [request('/large.bin'), request('/none')], {
      accept_invalid_certs: true,
    });
    expect([found.http_version, found.body === LARGE.toString('base64'), missing.status_code]).toEqual([
      'HTTP/3.0',
      true,
      404,
    ]);
    await expect(responses(`127.0.0.1:${port}`, [request('/')])).rejects.toThrow(/certificate is not trusted/);
  });
});
