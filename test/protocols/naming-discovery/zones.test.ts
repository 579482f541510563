import { fileURLToPath } from 'node:url';
import packet from 'dns-packet';
import { expect, test } from 'vitest';
import { dial } from '../../../scripts/fuzz/conversation.ts';
import { commandToTry } from '../../../src/engine/announce.ts';
import { fromWire, reverseName } from '../../../src/kit/dns/records.ts';
import { rule, serve } from '../../support/engine.ts';
import { fakeOllama } from '../../support/fake-ollama.ts';
import { scratch } from '../../support/scratch.ts';
import { datagrams } from '../../support/sockets.ts';
import { until } from '../../support/waiting.ts';

const ZONE = fileURLToPath(new URL('../../interop/example.zone', import.meta.url));
const SOA = '@ SOA ns host 1 2 3 4 5\n';
const query = (name, type = 'A') => packet.encode({ type: 'query', id: 7, questions: [{ name, type }] });
const fromFiles = (files, fields) =>
  serve({ protocol: 'dns', data: Object.keys(files), ...fields }, { root: scratch(files) });

/** The code, the values of the answers, and the owner of an SOA. */
async function ask({ port }, name, type) {
  const { rcode, answers, authorities } = packet.decode(await (await datagrams(port)).ask(query(name, type)));
  return [
    rcode,
    ...answers.map((one) => fromWire(one).value),
    ...authorities.map((one) => `${one.type}:${one.name}`),
  ].join(' ');
}

test('aliases that lead nowhere or in a circle end, and other zones are refused', async () => {
  const rig = await serve({ protocol: 'dns', data: ZONE });
  expect(await ask(rig, 'broken.example.test')).toBe('NXDOMAIN nothing.example.test SOA:example.test');
  expect(await ask(rig, 'web.example.test', 'MX')).toBe('NOERROR mail.example.test SOA:example.test');
  expect(await ask(rig, 'loop1.example.test')).toBe('NOERROR loop2.example.test loop1.example.test');
  expect(await ask(rig, 'other.test')).toBe('REFUSED');
});

test('$TTL outlasts the TTL of one record, and a name with only names under it stops a wildcard', async () => {
  const { port } = await fromFiles({ 'a.test.zone': `$TTL 1h\n${SOA}b.c 60 A 192.0.2.1\n* A 192.0.2.2\n` });
  expect(packet.decode(await (await datagrams(port)).ask(query('X.a.test'))).answers).toMatchObject([
    { name: 'X.a.test', ttl: 3600 },
  ]);
  expect(await ask({ port }, 'x.c.a.test')).toBe('NXDOMAIN SOA:a.test');
});

test('rules come before the zone, also at the end of an alias', async () => {
  const gives = { type: 'send_dns_records', records: [{ type: 'A', value: '192.0.2.200' }] };
  const event_handlers = [
    rule('dns_query', { domain: { $in: ['mail.example.test', 'new.example.test'] }, query_type: 'A' }, gives),
    rule('dns_query', { domain: 'ns1.example.test' }, { type: 'send_dns_nxdomain' }),
  ];
  const rig = await serve({ protocol: 'dns', data: ZONE, event_handlers });
  expect(await ask(rig, 'web.example.test')).toBe('NOERROR mail.example.test 192.0.2.200');
  expect(await ask(rig, 'mail.example.test', 'AAAA')).toBe('NOERROR 2001:db8::25');
  expect(await ask(rig, 'new.example.test', 'AAAA')).toBe('NOERROR SOA:example.test');
  expect(await ask(rig, 'ns1.example.test')).toBe('NXDOMAIN SOA:example.test');
});

test('a hosts file gives addresses and reverse names', async () => {
  const hosts =
    '# names\r\n192.0.2.1\tApp.test app # two\r\n192.0.2.1 later.test\n192.0.2.2 app.test\nfe80::1%lo0 six.test\n0.0.0.0 ads.test';
  const rig = await fromFiles({ names: hosts });
  expect(await ask(rig, 'app.test')).toBe('NOERROR 192.0.2.1 192.0.2.2');
  expect(commandToTry(rig.server)).toMatch(/ app\.test A$/);
  expect(await ask(rig, 'app')).toBe('NOERROR 192.0.2.1');
  expect(await ask(rig, '1.2.0.192.in-addr.arpa', 'PTR')).toBe('NOERROR app.test');
  expect(await ask(rig, `1.${'0.'.repeat(28)}8.e.f.ip6.arpa`, 'PTR')).toBe('NOERROR six.test');
  expect(await ask(rig, reverseName('0.0.0.0'), 'PTR')).toMatch(/^NXDOMAIN SOA/);
  expect(await ask(rig, 'six.test')).toMatch(/^NOERROR SOA/);
  expect(await ask(rig, 'other.example')).toMatch(/^NXDOMAIN SOA/);
});

test('data may be written inline, and an update replaces a name and type, whole or not at all', async () => {
  const data = [
    { 'a.test': ['192.0.2.1', '::1'] },
    { name: '*.b.test', type: 'CNAME', value: 'a.test' },
    { hosts: '192.0.2.3 c.test' },
    { zone: 'd.test. MX 1 a.test.' },
  ];
  const rig = await serve({ protocol: 'dns', data });
  const all = async () => [
    await ask(rig, 'x.b.test'),
    await ask(rig, 'a.test', 'AAAA'),
    await ask(rig, 'c.test'),
    await ask(rig, 'd.test', 'MX'),
  ];
  expect(await all()).toEqual(['NOERROR a.test 192.0.2.1', 'NOERROR ::1', 'NOERROR 192.0.2.3', 'NOERROR 1 a.test']);
  const update = (data) => rig.apply({ type: 'update_server', server_id: rig.id, data });
  await update({ records: [{ name: 'a.test', type: 'A', value: '192.0.2.9' }] });
  await expect(update({ zone: 'c.test. A 192.0.2.4\nc.test. CNAME a.test.' })).rejects.toThrow(
    'data:2: c.test has a CNAME',
  );
  expect(await all()).toEqual(['NOERROR a.test 192.0.2.9', 'NOERROR ::1', 'NOERROR 192.0.2.3', 'NOERROR 1 a.test']);
  await expect(update({ type: 'A', value: '192.0.2.1' })).rejects.toThrow('needs a "name"');
  await expect(update({ name: 'a.test', type: 'A', value: 'x' })).rejects.toThrow('must be an IPv4 address');
});

test("a file's name stands in for $ORIGIN, and a type that is not served is told of", async () => {
  const rig = await fromFiles({
    'db.a.test': `${SOA}www HTTPS 1 . alpn="h2,h3"\n`,
    'b.test.zone': `${SOA}www IN 90 A 192.0.2.2\n`,
  });
  expect([await ask(rig, 'www.a.test'), await ask(rig, 'www.b.test')]).toEqual([
    'NOERROR SOA:a.test',
    'NOERROR 192.0.2.2',
  ]);
  expect(rig.lines.join('\n')).toMatch(/its name gives one: a\.test.*not served: HTTPS/s);
});

test.for([
  ['www A 192.0.2', '192.0.2 must be an IPv4 address'],
  ['www AA 192.0.2.1', 'AA is where the type should be'],
  ['www MX mail', 'MX takes preference, exchange, and has 1'],
  ['www 1x A 192.0.2.1', '1X is not a time'],
  ['www TXT "open', 'a quote is not closed'],
  ['www TXT ( a\nb', 'a "(" is not closed'],
  ['@ CNAME other.test.', 'a.test has a CNAME'],
  ['@ SOA ns host 2 2 3 4 5', 'a.test has an SOA already'],
  ['b.test. A 192.0.2.1', 'b.test is outside the zone a.test'],
  ['a..b A 192.0.2.1', 'a..b is not a domain name'],
  ['$INCLUDE other.zone', '$INCLUDE is not supported'],
])('names the line of %j', async ([line, problem]) => {
  await expect(fromFiles({ 'a.test.zone': `${SOA}\n${line}\n` })).rejects.toThrow(`a.test.zone:3: ${problem}`);
});

test('other faults of data are told', async () => {
  await expect(fromFiles({ hosts: '192.0.2.1 a\n192.0.2 b\n' })).rejects.toThrow(
    'hosts:2: 192.0.2 is not an IP address',
  );
  await expect(fromFiles({ names: SOA })).rejects.toThrow('names:1: a name is relative, and no $ORIGIN');
  await expect(fromFiles({ hosts: '# none\n' })).rejects.toThrow('hosts holds no records');
  await expect(serve({ protocol: 'dns', data: ZONE, startup_params: { max_store_mb: 0.001 } })).rejects.toThrow(
    'over max_store_mb',
  );
});

test('what the model invents is kept, for the asked name alone', async () => {
  const records = [
    { type: 'A', value: '192.0.2.8' },
    { type: 'NS', value: 'other.test' },
  ];
  const ollama = await fakeOllama(() => ({ records }));
  const rig = await serve({ protocol: 'dns', data: ZONE, on_miss: 'model' }, { ollama });
  const replies = [
    await ask(rig, 'new.example.test'),
    await ask(rig, 'new.example.test'),
    await ask(rig, 'new.example.test', 'NS'),
  ];
  expect([replies, ollama.requests.length]).toEqual([
    ['NOERROR 192.0.2.8', 'NOERROR 192.0.2.8', 'NOERROR SOA:example.test'],
    1,
  ]);
});

test('DoH tells a bad request from a DNS error, and says how long a reply may be kept', async () => {
  const { url } = await serve({ protocol: 'doh', data: ZONE, startup_params: { tls_enabled: false } });
  const get = (name) => fetch(`${url}/dns-query?dns=${query(name).toString('base64url')}`);
  const post = (body, type = 'application/dns-message') =>
    fetch(`${url}/dns-query`, { method: 'POST', body, headers: { 'Content-Type': type } });
  const replies = await Promise.all([
    get('www.example.test'),
    get('missing.example.test'),
    fetch(`${url}/other`),
    fetch(`${url}/dns-query?dns=*`),
    fetch(`${url}/dns-query`, { method: 'PUT' }),
    post(query('a.test'), 'text/plain'),
    post('short'),
    post(Buffer.alloc(70_000)),
  ]);
  expect(replies.map(({ status }) => status)).toEqual([200, 200, 404, 400, 405, 415, 400, 413]);
  expect(replies.slice(0, 2).map(({ headers }) => headers.get('cache-control'))).toEqual(['max-age=60', 'max-age=300']);
});

test('the DoH client falls back to HTTP/1.1, and fails on an HTTP error', async () => {
  const reply = packet.encode({ type: 'response', id: 0, questions: [{ name: 'a.test', type: 'A' }] });
  const headers = { 'Content-Type': 'application/dns-message' };
  const answer = { type: 'send_http_response', status: 200, headers, body: reply.toString('hex'), encoding: 'hex' };
  const rig = await serve({
    protocol: 'https',
    startup_params: { http2: false },
    event_handlers: [rule('*', { path: '/dns-query' }, answer)],
  });
  const steps = [{ type: 'send_dns_query', domain: 'a.test' }];
  const connect = (path) =>
    rig.connect({ protocol: 'doh', remote_addr: `https://127.0.0.1:${rig.port}${path}`, steps });
  expect([(await connect('')).failure, rig.printed()]).toEqual([undefined, 'a.test A: no records\n']);
  expect((await connect('/other')).failure.message).toContain('/other answers with HTTP status 404');
});

test('DoT lets go of a peer that resets in the middle of a query, however long it may idle', async () => {
  const { server } = await serve({ protocol: 'dot', startup_params: { idle_timeout_secs: 3600 } });
  const { socket, tcp, closed } = dial(server);
  socket.resume().write(Buffer.of(0, 30, 1), () => tcp.resetAndDestroy());
  await closed;
  await until(() => server.peers.size === 0);
});
