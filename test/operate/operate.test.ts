import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { connect as connectTcp, createServer } from 'node:net';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { describe, expect, test } from 'vitest';
import { PAIRS } from '../../scripts/pairs.ts';
import { exampleActions } from '../../src/manual/protocol-page.ts';
import { loadServer } from '../../src/protocols/registry.ts';
import { readProxyHeader } from '../../src/transport/proxy-protocol.ts';
import { speaksTls } from '../conformance/addresses.ts';
import { rule, serve } from '../support/engine.ts';
import { netget, startNetget } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { dial, listen } from '../support/sockets.ts';

const HTTP = ['--no-model', '--server', 'http', '--port', '0'];
const v2 = (hex) => Buffer.from(`0d0a0d0a000d0a515549540a${hex}`, 'hex');

test('metrics count exchanges and bytes, and the health check passes', async () => {
  const { port, ready } = await startNetget([...HTTP, '--metrics', '0']);
  for (const path of ['/a', '/b']) await (await fetch(`http://127.0.0.1:${port}${path}`)).text();
  const text = await (await fetch(ready.metrics_url)).text();
  expect(text).toContain(
    'netget_exchanges_total{protocol="http",role="server",event="http_request",decision="answered",answered_by="store"} 2\n',
  );
  expect(text).toContain('netget_exchange_duration_seconds_bucket{answered_by="store",le="+Inf"} 2\n');
  expect(text).toMatch(/^netget_sent_bytes_total\{server_id="1",protocol="http"\} [1-9]\d\d$/m);
  expect(await (await fetch(new URL('/healthz', ready.metrics_url))).text()).toBe('ok\n');
  expect(await netget([...HTTP, '--metrics', 'a b'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--metrics takes'),
  });
  expect((await netget([...HTTP, '--metrics', new URL(ready.metrics_url).host])).status).toBe(1);
});

test('the journal rotates between lines, and keeps the latest files', async () => {
  const folder = scratch();
  const flags = ['--journal', join(folder, 'j'), '--journal-max-mb', '0.002', '--journal-keep', '2'];
  const { port, child, exited } = await startNetget([...HTTP, ...flags]);
  for (let count = 0; count < 30; count++) await (await fetch(`http://127.0.0.1:${port}/`)).text();
  child.kill();
  await exited;
  expect(readdirSync(folder).sort()).toEqual(['j', 'j.1', 'j.2']);
  const texts = ['j.2', 'j.1', 'j'].map((name) => readFileSync(join(folder, name), 'utf8'));
  const ids = texts
    .join('')
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line).id);
  expect(ids).toEqual(ids.map((_, at) => 31 - ids.length + at));
  expect(Math.max(...texts.map(({ length }) => length))).toBeLessThanOrEqual(2000);
});

describe('the PROXY protocol', () => {
  test.for([
    [Buffer.from('PROXY TCP4 192.0.2.1 192.0.2.2 5 80\r\n'), { host: '192.0.2.1', port: 5 }],
    [Buffer.from('PROXY TCP6 2001:0DB8:0::1 ::1 5 80\r\n'), { host: '2001:db8::1', port: 5 }],
    [Buffer.from('PROXY UNKNOWN\r\n'), undefined],
    [v2('21110010c0000201c00002020005005004000100'), { host: '192.0.2.1', port: 5 }],
    [v2(`2121002420010db8${'0'.repeat(23)}1${'0'.repeat(32)}00050050`), { host: '2001:db8::1', port: 5 }],
    [v2('20000000'), undefined],
  ])('reads header %#, and waits for all of it', ([header, source]) => {
    expect(readProxyHeader(Buffer.concat([header, Buffer.from('rest')]))).toEqual({ length: header.length, source });
    for (let length = 1; length < header.length; length++)
      expect(readProxyHeader(header.subarray(0, length))).toBeUndefined();
  });

  test.for([
    'GET / HTTP/1.1\r\n',
    'PROXY TCP4 ::1 ::1 5 80\r\n',
    'PROXY TCP4 1.1.1.1 1.1.1.1 99999 1\r\n',
    `PROXY ${'x'.repeat(200)}`,
    v2('2111000400000000'),
    v2('2111ffff'),
    v2('11110000'),
  ])('drops a peer with the bad header %#', async (header) => {
    const rig = await serve({ protocol: 'http', startup_params: { proxy_protocol: true } });
    const peer = await dial(rig.port);
    peer.socket.write(header);
    expect([await peer.ended(), rig.journal]).toEqual(['', []]);
  });

  test('keeps what came with the header', async () => {
    const event_handlers = [rule('tcp_data_received', undefined, { type: 'send_tcp_data', data: '{{event.data}}' })];
    const rig = await serve({ protocol: 'tcp', event_handlers, startup_params: { proxy_protocol: true } });
    const peer = await dial(rig.port);
    peer.socket.end('PROXY TCP4 192.0.2.1 192.0.2.2 5 80\r\nhello');
    expect(await peer.ended()).toBe('hello');
    expect(rig.journal[0].peer).toBe('192.0.2.1:5');
  });
});

describe('--stealth', () => {
  test("keeps the product's name out of every example's traffic, refusals included", { timeout: 300_000 }, async () => {
    const entries = [];
    for (const entry of PAIRS.filter(({ local, client }) => !local && client))
      if (!(await loadServer(entry)).listeners[0].isDatagram) entries.push(entry);
    const examples = await Promise.all(
      entries.map(async ({ name, about }) => exampleActions(name, (await about()).default.examples[0], 0)),
    );
    const servers = examples.flatMap(([server]) => [server, { ...server, event_handlers: [], store: false }]);
    const { ready } = await startNetget(['--no-model', '--stealth', JSON.stringify(servers)]);
    const seen = [];
    const clients = [];
    for (const [at, { port }] of ready.servers.entries()) {
      const relay = createServer((near) => {
        const far = connectTcp(port, '127.0.0.1');
        for (const [from, to] of [
          [near, far],
          [far, near],
        ])
          from
            .on('data', (chunk) => seen.push(chunk))
            .on('error', () => to.destroy())
            .pipe(to);
      });
      const client = examples[at >> 1][1];
      const startup_params = {
        ...client.startup_params,
        reply_timeout_secs: 2,
        ...(speaksTls(await loadServer(entries[at >> 1])) && { accept_invalid_certs: true }),
      };
      clients.push({ ...client, startup_params, remote_addr: `127.0.0.1:${await listen(relay)}` });
    }
    await netget(['--no-model', '--stealth', JSON.stringify(clients)]);
    const wire = Buffer.concat(seen).toString('latin1');
    expect(wire.match(/unavailable/g).length).toBeGreaterThan(4);
    expect(wire).not.toMatch(/netget/i);
  });

  test('keeps it out of what the examples over UDP print', async () => {
    const actions = [];
    for (const entry of PAIRS.filter(({ local, client }) => !local && client))
      if ((await loadServer(entry)).listeners[0].isDatagram)
        actions.push(...exampleActions(entry.name, (await entry.about()).default.examples[0], 0));
    const servers = actions.filter(({ type }) => type === 'open_server');
    const { ready } = await startNetget(['--no-model', '--stealth', JSON.stringify(servers)]);
    const clients = actions
      .filter(({ type }) => type === 'open_client')
      .map((client, at) => ({ ...client, remote_addr: ready.servers[at].address }));
    // In stealth a certificate signs itself.
    for (const [at, client] of clients.entries())
      if ((await loadServer(PAIRS.find(({ name }) => name === servers[at].protocol))).framesTls)
        client.startup_params = { ...client.startup_params, accept_invalid_certs: true };
    const { stdout } = await netget(['--no-model', '--stealth', JSON.stringify(clients)]);
    expect(stdout).toContain('host.local');
    expect(stdout).not.toMatch(/netget/i);
  });

  test('signs a certificate with no CA', async () => {
    const { port } = await startNetget(['--no-model', '--stealth', '--server', 'https', '--port', '0']);
    const socket = connect({ port, host: '127.0.0.1', rejectUnauthorized: false });
    await once(socket, 'secureConnect');
    const { raw, issuer } = socket.getPeerCertificate();
    socket.destroy();
    expect([issuer.CN, /netget/i.test(raw.toString('latin1'))]).toEqual(['localhost', false]);
  });
});
