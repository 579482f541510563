import { createSocket } from 'node:dgram';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { plan } from '../../../src/planner/planner.ts';
import { takeSettings } from '../../../src/planner/said-settings.ts';
import { readMessage, writeMessage } from '../../../src/protocols/host-config/dhcp/messages.ts';
import { byCode } from '../../../src/protocols/host-config/dhcp/options.ts';
import server from '../../../src/protocols/host-config/dhcp/server.ts';
import { rule, script, serve, testLog } from '../../support/engine.ts';
import { fakeOllama } from '../../support/fake-ollama.ts';
import { scratch } from '../../support/scratch.ts';
import { until } from '../../support/waiting.ts';

const mac = (number) => `02:00:00:00:00:0${number}`;
const ip = (number) => `192.0.2.${number}`;
const US = { server_ip: '127.0.0.1' };

async function open(fields, options) {
  const rig = await serve({ protocol: 'dhcp', ...fields }, options);
  const socket = createSocket('udp4');
  const replies = [];
  let xid = 0;
  socket.on('message', (data) => replies.push(readMessage(data)));
  onTestFinished(() => void socket.close());
  const post = (data) => socket.send(data, rig.port, '127.0.0.1');
  const send = (who, message_type, named = {}, header = {}) => {
    post(writeMessage({ op: 'request', xid: ++xid, chaddr: mac(who), ...header }, byCode({ message_type, ...named })));
    return xid;
  };
  const replyTo = (id) => until(() => replies.find((reply) => reply.xid === id));
  /** The reply in a few words. The store answers in order, so one to a later INFORM shows that there is none. */
  async function ask(...message) {
    const id = send(...message);
    await replyTo(send(0, 'INFORM', {}, { ciaddr: ip(200) }));
    const reply = replies.find((one) => one.xid === id);
    return reply ? `${reply.type} ${reply.yiaddr}`.replace(' 0.0.0.0', '') : 'silence';
  }
  const lease = async (who, number) => [
    await ask(who, 'DISCOVER'),
    await ask(who, 'REQUEST', { ...US, requested_ip: ip(number) }),
  ];
  return { ...rig, post, send, replyTo, replies, ask, lease };
}

test('a NAK goes only where RFC 2131 has one', async () => {
  const { ask, lease } = await open({ startup_params: { pool: '192.0.2.10-20' } });
  expect(await lease(1, 10)).toEqual([`OFFER ${ip(10)}`, `ACK ${ip(10)}`]);
  expect({
    reboot: await ask(1, 'REQUEST', { requested_ip: ip(10) }),
    rebind: await ask(1, 'REQUEST', {}, { ciaddr: ip(10) }),
    notItsOwn: await ask(1, 'REQUEST', { requested_ip: ip(11) }),
    anothers: await ask(2, 'REQUEST', {}, { ciaddr: ip(10) }),
    otherNetwork: await ask(2, 'REQUEST', { requested_ip: '10.0.0.5' }),
    outsideThePool: await ask(2, 'REQUEST', { ...US, requested_ip: ip(99) }),
    stranger: await ask(2, 'REQUEST', { requested_ip: ip(15) }),
    otherServer: await ask(1, 'REQUEST', { server_ip: ip(254), requested_ip: ip(99) }),
    unknownRelay: await ask(2, 'DISCOVER', {}, { giaddr: '10.0.0.1' }),
    inform: await ask(2, 'INFORM', {}, { ciaddr: ip(99) }),
  }).toEqual({
    reboot: `ACK ${ip(10)}`,
    rebind: `ACK ${ip(10)}`,
    notItsOwn: 'NAK',
    anothers: 'NAK',
    otherNetwork: 'NAK',
    outsideThePool: 'NAK',
    stranger: 'silence',
    otherServer: 'silence',
    unknownRelay: 'silence',
    inform: 'ACK',
  });
});

test('an address comes free by release, by expiry and by a lost offer, and only its holder can free it', async () => {
  const { ask, lease, lines } = await open({ startup_params: { pool: ip(10), lease_time: 600 } });
  const offer = `OFFER ${ip(10)}`;
  await lease(1, 10);
  await ask(2, 'RELEASE', US, { ciaddr: ip(10) });
  await ask(2, 'DECLINE', { ...US, requested_ip: ip(10) });
  expect(await ask(2, 'DISCOVER')).toBe('silence');
  expect(lines.join()).toContain('the pool has no address left');
  await ask(1, 'RELEASE', US, { ciaddr: ip(10) });
  expect([await ask(2, 'DISCOVER'), await ask(3, 'DISCOVER')]).toEqual([offer, 'silence']);
  await ask(2, 'REQUEST', { server_ip: ip(254), requested_ip: ip(99) });
  expect(await lease(3, 10)).toEqual([offer, `ACK ${ip(10)}`]);
  const now = Date.now;
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => now() + 590_000);
  onTestFinished(() => clock.mockRestore());
  expect(await ask(4, 'DISCOVER')).toBe('silence');
  clock.mockImplementation(() => now() + 601_000);
  expect(await ask(4, 'DISCOVER')).toBe(offer);
});

test('a reservation is kept for its MAC address, with its settings', async () => {
  const data = join(
    scratch({ 'a.yaml': `${mac(1)}: ${ip(1)}\n02-00-00-00-00-02: {ip: ${ip(99)}, hostname: beta}\n` }),
    'a.yaml',
  );
  const { ask, send, replyTo } = await open({ data });
  expect([await ask(3, 'DISCOVER', { requested_ip: ip(1) }), await ask(1, 'DISCOVER')]).toEqual([
    `OFFER ${ip(2)}`,
    `OFFER ${ip(1)}`,
  ]);
  expect(await replyTo(send(2, 'DISCOVER', { client_id: 'ff01' }))).toMatchObject({
    yiaddr: ip(99),
    named: { hostname: 'beta', client_id: 'ff01' },
  });
  const bad = join(scratch({ 'b.yaml': `${mac(1)}: ${ip(1)}\n${mac(2)}: 192.0.2\n` }), 'b.yaml');
  await expect(open({ data: bad })).rejects.toThrow(/b.yaml:2: .*must be an IPv4 address/);
  await expect(open({ data: { [mac(1)]: ip(1), [mac(2)]: ip(1) } })).rejects.toThrow('for both');
});

test("the model is asked once for a lease, and cannot give away another client's", async () => {
  let release = () => {};
  const held = new Promise((resolve) => (release = resolve));
  const ollama = await fakeOllama(() =>
    held.then(() => ({ actions: [{ type: 'send_dhcp_offer', offered_ip: ip(7), domain_name: 'a.example' }] })),
  );
  const rig = await open({ instruction: 'Be an office' }, { ollama });
  const last = [1, 2, 3].map(() => rig.send(1, 'DISCOVER')).at(-1);
  await until(() => rig.server.traffic.bytesRead === 900);
  release();
  expect((await rig.replyTo(last)).yiaddr).toBe(ip(7));
  for (const request of [[{ ...US, requested_ip: ip(7) }], [{}, { ciaddr: ip(7) }]])
    expect(await rig.replyTo(rig.send(1, 'REQUEST', ...request))).toMatchObject({
      type: 'ACK',
      named: { domain_name: 'a.example' },
    });
  expect(ollama.requests).toHaveLength(1);
  rig.send(2, 'DISCOVER');
  await until(() => rig.journal.some(({ decision }) => decision === 'bad_action'));
  await rig.replyTo(rig.send(1, 'DISCOVER'));
  expect(rig.replies.filter(({ chaddr }) => chaddr === mac(2))).toEqual([]);
});

test("NetGet's actions work, and a handler that fails is silent", async () => {
  const echo = { xid: '{{event.xid}}', client_mac: '{{event.client_mac}}', gateway_ip: '0.0.0.0', server_ip: ip(254) };
  const rig = await open({
    event_handlers: [
      script('dhcp_request', { client_mac: mac(2) }, 'function handle() { throw new Error("no") }'),
      rule('dhcp_request', { message_type: 'Discover' }, { type: 'send_dhcp_offer', offered_ip: '10.0.0.5', ...echo }),
      rule('dhcp_request', { message_type: 'Request' }, { type: 'send_dhcp_ack', assigned_ip: '10.0.0.5', ...echo }),
    ],
  });
  rig.send(2, 'DISCOVER');
  await until(() => rig.journal.length > 0);
  await rig.connect({ protocol: 'dhcp', remote_addr: `127.0.0.1:${rig.port}`, steps: [{ type: 'dhcp_get_lease' }] });
  expect(rig.printed()).toContain(`ACK 10.0.0.5 from ${ip(254)}`);
  expect(rig.replies).toEqual([]);
});

test('options may be overloaded and long, and a reply keeps to the size that its client takes', async () => {
  const rig = await open({ startup_params: { options: [{ code: 43, data: 'x'.repeat(600) }] } });
  const header = { op: 'request', xid: 77, chaddr: mac(1) };
  const field = (text, length) =>
    Buffer.concat([Buffer.of(12, text.length), Buffer.from(text), Buffer.of(255)], length);
  const options = new Map([...byCode({ message_type: 'DISCOVER', hostname: 'al' }), [52, Buffer.of(3)]]);
  rig.post(writeMessage({ ...header, file: field('ph', 128), sname: field('a', 64) }, options));
  expect((await rig.replyTo(77)).options.has(43)).toBe(false);
  expect(rig.journal[0].data.hostname).toBe('alpha');
  expect(rig.lines.join()).toContain('no room for option 43');
  expect((await rig.replyTo(rig.send(1, 'DISCOVER', { max_message_size: 1500 }))).options.get(43)).toHaveLength(600);
});

test.for([
  [
    'DHCP on eth0 with pool 192.0.2.100 to 192.0.2.150, router 192.0.2.1, DNS 192.0.2.53, domain lan.example and 12 hour leases',
    {
      pool: '192.0.2.100-192.0.2.150',
      router: ip(1),
      dns_servers: [ip(53)],
      domain_name: 'lan.example',
      lease_time: 43_200,
    },
  ],
  ['DHCP server on eth0 that hands out addresses from 10.0.0.10-50', { pool: '10.0.0.10-50' }],
  [
    'DHCP server on eth0 for 10.1.0.0/16, name servers 10.1.0.2 and 10.1.0.3',
    { pool: '10.1.0.0/16', dns_servers: ['10.1.0.2', '10.1.0.3'] },
  ],
  [
    'run dhcp on eth0, leasing between 10.0.0.5 and 10.0.0.9 with netmask 255.255.0.0, lease time 10 minutes',
    { pool: '10.0.0.5-10.0.0.9', subnet_mask: '255.255.0.0', lease_time: 600 },
  ],
])('needs no model for: %s', async ([sentence, startup_params]) => {
  expect(await plan(sentence, { log: testLog().log })).toEqual([
    { type: 'open_server', protocol: 'dhcp', interface: 'eth0', startup_params },
  ]);
});

test.for([
  [{ pool: '192.0.2.9-2' }, 'must be a range'],
  [{ pool: '10.0.0.1-10.0.1.9', subnet_mask: '255.255.255.0' }, 'one network'],
  [{ pool: '192.0.2.255' }, 'no address for a host'],
  [{ domain_name: 'a\nb' }, 'must be a name'],
  [{ options: [{ code: 53, data: '' }] }, 'writes itself'],
])('refuses %j', ([startup_params, problem]) => expect(open({ startup_params })).rejects.toThrow(problem));

test.for([
  `offer 192.0.2.77 to ${mac(7)}`,
  `${mac(7)} gets 192.0.2.77 and the router 192.0.2.254`,
  'make up a domain name for each host',
])('leaves to the model: %s', (rest) => {
  expect(takeSettings(rest, server.params, 'dhcp')).toEqual({ params: {}, rest });
});
