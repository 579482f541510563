import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import packet from 'dns-packet';
import { expect, onTestFinished, test } from 'vitest';
import { frame } from '../../../src/kit/dns/messages.ts';
import { rule, serve, testEngine } from '../../support/engine.ts';
import { datagrams, dial } from '../../support/sockets.ts';

const query = (name, type = 'A', id = 7) => packet.encode({ type: 'query', id, questions: [{ name, type }] });
const records = (domain, type, value) =>
  rule('dns_query', { domain }, { type: 'send_dns_records', records: [{ type, value }] });
const dns = (...event_handlers) => serve({ protocol: 'dns', event_handlers });
const ask = async ({ port }, message) => packet.decode(await (await datagrams(port)).ask(message));
const raw = (counts, rest) => Buffer.from(`00070000${counts}${rest}`, 'hex');
const ONE = '0001000000000000';

test.for([
  ['A', { ip: '192.0.2.1' }, '192.0.2.1'],
  ['AAAA', { ip: '2001:DB8:0::1' }, '2001:db8::1'],
  ['CNAME', { target: 'b.test.', query_type: 'A' }, 'b.test'],
  ['MX', { exchange: 'mx.test', preference: 0 }, { preference: 0, exchange: 'mx.test' }],
  ['TXT', { text: 'a'.repeat(256) }, [Buffer.alloc(255, 'a'), Buffer.from('a')]],
])("takes NetGet's action for %s", async ([type, fields, data]) => {
  const action = { type: `send_dns_${type.toLowerCase()}_response`, query_id: 1, domain: 'a.test', ttl: 5, ...fields };
  const reply = await ask(await dns(rule('dns_query', undefined, action)), query('A.tesT', type));
  expect(reply).toMatchObject({ id: 7, answers: [{ name: 'A.tesT', type, ttl: 5, data }] });
});

test.for([
  [{ type: 'send_dns_nxdomain', query_id: 1, domain: 'a.test', query_type: 'A' }, 'NXDOMAIN'],
  [{ type: 'send_dns_refused' }, 'REFUSED'],
  [{ type: 'send_dns_response', data: 'ffff80040000000000000000' }, 'NOTIMP'],
  [{ type: 'send_dns_records', records: [{ type: 'A', value: '{{event.domain}}' }] }, 'SERVFAIL'],
])('answers %j with %s', async ([action, rcode]) => {
  expect(await ask(await dns(rule('dns_query', undefined, action)), query('a.test'))).toMatchObject({ id: 7, rcode });
});

test.for([
  ['no question', raw('0000000000000000', '')],
  ['two questions', raw('0002000000000000', '0161000001000101620000010001')],
  ['a question that is cut short', raw(ONE, '016100')],
  ['a pointer to itself', raw(ONE, 'c00c00010001')],
  ['a label of 64 bytes', raw(ONE, `40${'61'.repeat(64)}0000010001`)],
  ['a name of 257 bytes', raw(ONE, `${`3f${'61'.repeat(63)}`.repeat(4)}0000010001`)],
  ['a dot in a label', raw(ONE, '03612e620000010001')],
])('a query with %s gets FORMERR, and is no event', async ([, message]) => {
  const rig = await dns();
  expect(await ask(rig, message)).toMatchObject({ id: 7, rcode: 'FORMERR' });
  expect(rig.journal.filter(({ event }) => event === 'dns_query')).toEqual([]);
});

test('is silent to a response and to a fragment of a header', async () => {
  const peer = await datagrams((await dns()).port);
  await peer.send(packet.encode({ type: 'response', id: 1, questions: [{ name: 'a.test', type: 'A' }] }));
  await peer.send(Buffer.of(0, 2, 0));
  expect(packet.decode(await peer.ask(query('a.test'))).id).toBe(7);
});

test.for(['a'.repeat(63), 'İ'.repeat(31), `${'a'.repeat(61)}é`])(
  'a negative answer under the label %s is well formed',
  async (label) => {
    const reply = await ask(await dns(), query(`x.${label}.test`));
    expect(reply).toMatchObject({ rcode: 'NXDOMAIN', authorities: [{ type: 'SOA', name: `${label}.test` }] });
  },
);

test('repeats a question of an unknown class as it was asked', async () => {
  const message = raw(ONE, '0161000001004d');
  const reply = await (await datagrams((await dns()).port)).ask(message);
  expect([packet.decode(reply).rcode, reply.subarray(12)]).toEqual(['REFUSED', message.subarray(12)]);
});

test.for([
  ['CNAME', `${'a'.repeat(64)}.test`, /1 to 63/],
  ['CNAME', 'a..test', /1 to 63/],
  ['NS', `${'a.'.repeat(127)}a`, /253 in all/],
  ['A', '::1', /IPv4/],
  ['MX', '65536 a.test', /preference host/],
  ['SRV', 'a.test', /priority weight port host/],
])('refuses the %s record %s at load', async ([type, value, problem]) => {
  await expect(dns(records('a.test', type, value))).rejects.toThrow(problem);
});

test('stops following aliases at a loop', async () => {
  const rig = await dns(records('a.test', 'CNAME', 'b.test'), records('b.test', 'CNAME', 'a.test'));
  expect((await ask(rig, query('a.test'))).answers.map(({ data }) => data)).toEqual(['b.test', 'a.test']);
});

test('answers pipelined TCP queries in order after a half-close', async () => {
  const peer = await dial((await dns()).port);
  peer.socket.end(Buffer.concat([1, 2].map((id) => frame(query('a.test', 'A', id)))));
  await peer.ended();
  const bytes = peer.bytes();
  expect([bytes, bytes.subarray(bytes.length / 2)].map((part) => packet.streamDecode(part).id)).toEqual([1, 2]);
});

test('the client passes over responses to another id or another question', async () => {
  const socket = createSocket('udp4').on('message', (message, from) => {
    const { id, questions } = packet.decode(message);
    const send = (data, change) => {
      const answers = [{ name: 'a.test', type: 'A', data }];
      socket.send(packet.encode({ type: 'response', id, questions, answers, ...change }), from.port, from.address);
    };
    send('192.0.2.1', { id: id ^ 1 });
    send('192.0.2.2', { questions: [{ name: 'b.test', type: 'A' }] });
    send('192.0.2.3', { questions: [] });
    send('192.0.2.4');
  });
  await once(socket.bind(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void socket.close());
  const rig = testEngine();
  const steps = [{ type: 'send_dns_query', domain: 'a.test' }];
  await rig.connect({ protocol: 'dns', remote_addr: `127.0.0.1:${socket.address().port}`, steps });
  expect(rig.printed()).toBe('a.test\t0\tA\t192.0.2.4\n');
});
