import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { caPath } from '../../src/transport/ca-files.ts';
import { issueCertificate } from '../../src/transport/local-ca.ts';
import { serve } from '../support/engine.ts';
import { run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { freePort } from '../support/sockets.ts';
import { ALL_BYTES, daemon, selfSigned } from './peers.ts';
import { CURL, curl, LARGE, listening, nginx, page, request, responsesFrom, WGET, wget } from './web-peers.ts';

const event_handlers = [
  page('/hello', { body: 'Hi there' }),
  page('/framed', { body: 'whole', headers: { 'Content-Length': '2', 'Transfer-Encoding': 'chunked' } }),
  page('/empty', { status: 204, body: 'never sent' }),
  page('/moved', { status: 302, headers: { Location: '/hello' } }),
  page('/echo', { body: '{{event.body}}' }),
];
const site = (fields) => serve({ protocol: 'http', event_handlers, ...fields });

describe('the server, to curl', () => {
  test('keeps one connection through 200, 204 and 404', async () => {
    const { url } = await site();
    const urls = ['hello', 'empty', 'missing', 'hello'].map((path) => `${url}/${path}`);
    expect(await curl('-w', '|%{http_code} %{num_connects}\n', ...urls)).toBe(
      'Hi there|200 1\n|204 0\nNot Found\n|404 0\nHi there|200 0\n',
    );
  });

  test("drops a rule's framing headers", async () => {
    const text = await curl('-i', '--compressed', `${(await site()).url}/framed`);
    expect(text.match(/^(content-length|transfer-encoding):.*/gim)).toEqual(['content-length: 5']);
    expect(text).toMatch(/\r\n\r\nwhole$/);
  });

  test('answers HEAD with the length and no body', async () => {
    const { url } = await site();
    const text = await curl('-I', '-w', 'connects %{num_connects}\n', `${url}/hello`, `${url}/hello`);
    expect(text.match(/content-length: \d+|connects \d|Hi there/g)).toEqual([
      'content-length: 8',
      'connects 1',
      'content-length: 8',
      'connects 0',
    ]);
  });

  test.for([
    ['with a length', []],
    ['in chunks', ['-H', 'Transfer-Encoding: chunked']],
    ['after 100 Continue', ['-H', 'Expect: 100-continue', '--expect100-timeout', '600']],
    ['with an offer of HTTP/2', ['--http2']],
    ['over HTTP/1.0', ['--http1.0']],
  ])('echoes a large binary body sent %s', async ([, args]) => {
    const { url } = await site();
    const { status, bytes } = await run('curl', [...CURL, ...args, '--data-binary', '@-', `${url}/echo`], {
      input: LARGE,
    });
    expect([status, bytes.length, bytes.equals(LARGE)]).toEqual([0, LARGE.length, true]);
  });

  test('passes over an offer of HTTP/2, and keeps the connection', async () => {
    const { url } = await site();
    const text = await curl('--http2', '-d', 'body', '-w', '|%{num_connects}\n', `${url}/echo`, `${url}/echo`);
    expect(text).toBe('body|1\nbody|0\n');
  });

  test('refuses an upload over max_body_bytes with 413', async () => {
    const { url } = await site({ startup_params: { max_body_bytes: 1000 } });
    const args = [...CURL, '-H', 'Expect:', '-w', '%{http_code}', '--data-binary', '@-', `${url}/echo`];
    expect((await run('curl', args, { input: LARGE })).stdout).toBe('413');
  });
});

describe('the server, to wget', () => {
  test('redirects on one connection', async () => {
    const { stdout, stderr } = await run('wget', [...WGET, `${(await site()).url}/moved`], {
      env: { ...process.env, LC_ALL: 'C' },
    });
    expect(stdout).toBe('Hi there');
    expect(stderr).toContain('Reusing existing connection');
  });

  test('echoes a binary body', async () => {
    const file = join(scratch({ body: LARGE }), 'body');
    const { bytes } = await run('wget', [...WGET, `--post-file=${file}`, `${(await site()).url}/echo`]);
    expect(bytes.equals(LARGE)).toBe(true);
  });

  test('answers HEAD, and reports a missing page', async () => {
    const { url } = await site();
    expect(await wget('--spider', `${url}/hello`)).toBe('');
    expect((await run('wget', [...WGET, `${url}/missing`])).status).toBe(8);
  });
});

describe.for([
  ['curl', curl, '--cacert'],
  ['wget', wget, '--ca-certificate'],
])('%s', ([, get, trust]) => {
  test('reaches the server over IPv6', async () => {
    expect(await get(`http://[::1]:${(await site({ host: '::1' })).port}/hello`)).toBe('Hi there');
  });

  test.for(['localhost', '127.0.0.1'])('trusts the local CA for %s', async (name) => {
    const { port } = await site({ startup_params: { tls_enabled: true } });
    expect(await get(trust, caPath(), `https://${name}:${port}/hello`)).toBe('Hi there');
  });

  test('is shown the certificate in cert_path', async () => {
    const { cert, key } = await selfSigned();
    const { port } = await site({ startup_params: { cert_path: cert, key_path: key } });
    expect(await get(trust, cert, `https://127.0.0.1:${port}/hello`)).toBe('Hi there');
  });
});

const responses = responsesFrom('http');

describe('the client, to nginx', () => {
  test('reads binary, chunked and bodiless responses on one connection', async () => {
    const [binary, chunked, head, empty, missing, count] = await responses(await nginx(), [
      request('/large.bin'),
      request('/chunked.html'),
      request('/large.bin', { method: 'HEAD' }),
      request('/empty'),
      request('/missing'),
      request('/count'),
    ]);
    expect(binary).toMatchObject({ body_is_binary: true, body_bytes: LARGE.length });
    expect(chunked).toMatchObject({ body: 'one GET two', headers: { 'transfer-encoding': 'chunked' } });
    expect(head).toMatchObject({ body: '', headers: { 'content-length': `${LARGE.length}` } });
    expect([empty.status_code, missing.status_code, count.body]).toEqual([204, 404, '6']);
  });

  test('reconnects when the server ends a kept connection', async () => {
    const all = await responses(await nginx({ more: 'keepalive_requests 2;' }), Array(5).fill(request('/count')));
    expect(all.map(({ body }) => body)).toEqual(['1', '2', '1', '2', '1']);
  });

  test('sends a method, a path, headers and a length over IPv6', async () => {
    const address = await nginx({ host: '[::1]' });
    const step = request('/seen/é b?q=1', { method: 'put', body: 'héllo', headers: { 'Content-Length': '1' } });
    const [{ body }] = await responses(address, [step], { default_headers: { 'X-Name': 'value' } });
    expect(body).toBe(`PUT /seen/%C3%A9%20b?q=1 ${address} 6 value`);
  });

  test('trusts a certificate from the local CA', async () => {
    const folder = scratch(await issueCertificate({ commonName: 'peer', names: ['127.0.0.1'], validityDays: 1 }));
    const address = await nginx({ tls: { cert: join(folder, 'cert'), key: join(folder, 'key') } });
    const all = await responses(`https://${address}`, [request('/count'), request('/count')]);
    expect(all.map(({ body }) => body)).toEqual(['1', '2']);
  });

  test("refuses a stranger's certificate until it is told to trust it", async () => {
    const tls = await selfSigned();
    const url = `https://${await nginx({ tls })}`;
    await expect(responses(url, [request('/count')])).rejects.toThrow(/custom_ca_cert_pem/);
    for (const params of [{ custom_ca_cert_pem: tls.pem }, { accept_invalid_certs: true }])
      expect(await responses(url, [request('/count')], params)).toMatchObject([{ body: '1' }]);
  });
});

test('the client reads files and a body that ends with the connection from busybox httpd', async () => {
  const port = await freePort();
  const folder = scratch({
    'index.html': 'front page',
    'all.bin': ALL_BYTES,
    'cgi-bin/echo': '#!/bin/sh\nprintf "Content-Type: text/plain\\r\\n\\r\\n"\nhead -c "$CONTENT_LENGTH"\n',
  });
  chmodSync(join(folder, 'cgi-bin/echo'), 0o755);
  await daemon('busybox', ['httpd', '-f', '-p', `127.0.0.1:${port}`, '-h', folder], listening(port));
  const steps = [
    request('/'),
    request('/all.bin'),
    request('/cgi-bin/echo', { method: 'POST', body: { a: 1 } }),
    request('/no'),
  ];
  expect(await responses(`127.0.0.1:${port}`, steps)).toMatchObject([
    { status_code: 200, body: 'front page' },
    { encoding: 'base64', body: ALL_BYTES.toString('base64') },
    { json: { a: 1 } },
    { status_code: 404 },
  ]);
});
