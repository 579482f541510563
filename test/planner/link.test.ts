import { expect, test } from 'vitest';
import { plan } from '../../src/planner/planner.ts';
import { testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';

async function planned(sentence, reply = {}) {
  const ollama = await fakeOllama([reply]);
  const { log, model } = testEngine({ ollama });
  const [action] = await plan(sentence, { log, model: async () => model, signal: new AbortController().signal });
  return { action, prompts: ollama.requests.map(({ messages }) => messages.at(-1).content) };
}

const server = (protocol, name, more) => ({ type: 'open_server', protocol, interface: name, ...more });
const client = (protocol, name, more) => ({
  type: 'open_client',
  protocol,
  interface: name,
  remote_addr: name,
  ...more,
});

test.for([
  ['ARP responder on eth0', server('arp', 'eth0')],
  [
    'run LLDP on interface uplink with mac 02:00:00:00:00:07',
    server('lldp', 'uplink', { mac_address: '02:00:00:00:00:07' }),
  ],
  ['spanning tree on the lan interface', server('stp', 'lan')],
  ['CDP on enp3s0.100', server('cdp', 'enp3s0.100')],
  [
    'datalink on lo with the filter "arp or udp port 53", in promiscuous mode',
    server('datalink', 'lo', { startup_params: { filter: 'arp or udp port 53', promiscuous: true } }),
  ],
  ['arping 192.0.2.9 on eth0', client('arp', 'eth0', { remote_addr: '192.0.2.9' })],
  ['SNMP trap receiver', { type: 'open_server', protocol: 'snmp', startup_params: { trap_receiver: true } }],
  ['LLDP client on veth1', client('lldp', 'veth1')],
  [
    'EAPOL client on eth1 as ann with password "s3cret"',
    client('eapol', 'eth1', { startup_params: { username: 'ann', password: 's3cret' } }),
  ],
  ['ping 192.0.2.9 on eth0', client('icmp', 'eth0', { remote_addr: '192.0.2.9' })],
])('needs no model for %s', async ([sentence, action]) => {
  expect(await planned(sentence)).toEqual({ action, prompts: [] });
});

test.for(['ARP responder', 'ping 192.0.2.9', 'LLDP on all interfaces', 'ARP: 10.0.0.7 is on sw1.example.com'])(
  'never picks an interface for %s',
  async (sentence) => {
    await expect(planned(sentence)).rejects.toThrow('Name the interface');
  },
);

test('leaves addresses to the model as content, and keeps the interface from it', async () => {
  const reply = { type: 'send_arp_reply', mac: '02:00:00:00:00:09' };
  const rules = [{ event: 'arp_request_received', when: { target_ip: '10.0.0.9' }, do: [reply] }];
  const { action, prompts } = await planned('ARP on eth7: 10.0.0.9 is at 02:00:00:00:00:09', { rules });
  expect(action).toMatchObject(server('arp', 'eth7', { event_handlers: [{ handler: { actions: [reply] } }] }));
  expect([action.mac_address, prompts.join().includes('eth7')]).toEqual([undefined, false]);
});

test('drops a refusal of every neighbour, unless the sentence refuses someone', async () => {
  const rules = [
    { event: 'routes_wanted', when: {}, do: [{ type: 'announce_routes', prefixes: ['10.8.0.0/16'] }] },
    { event: 'neighbor_heard', when: {}, do: [{ type: 'refuse_neighbor' }] },
  ];
  const events = async (sentence) =>
    (await planned(sentence, { rules })).action.event_handlers.map(({ event_pattern }) => event_pattern);
  expect(await events('OSPF on eth0, announce 10.8.0.0/16')).toEqual(['routes_wanted']);
  expect(await events('OSPF on eth0, announce 10.8.0.0/16 and reject everyone')).toContain('neighbor_heard');
});

test('drops an optional address that the sentence does not have', async () => {
  const offer = { type: 'send_dhcp_offer', offered_ip: '10.0.0.5', dns_servers: ['10.0.0.53'] };
  const rules = [{ event: 'dhcp_request', when: {}, do: [{ ...offer, router: '10.0.0.1' }] }];
  const { action } = await planned('DHCP: offer everyone 10.0.0.5, and let 10.0.0.53 look their names up', { rules });
  expect(action.event_handlers[0].handler.actions).toEqual([offer]);
});

test('a sentence of logins alone needs no rule, and takes none from the examples', async () => {
  const rules = [{ event: 'tunnel_ping', when: { destination_ip: '10.8.0.77' }, do: [{ type: 'drop_packet' }] }];
  const users = { carol: 'tulip99' };
  const { action } = await planned('OpenVPN server: carol logs in with the password tulip99', {
    users: [{ name: 'carol', value: 'tulip99' }],
    rules,
  });
  expect(action).toEqual({ type: 'open_server', protocol: 'openvpn', startup_params: { users } });
});
