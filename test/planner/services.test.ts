import { expect, test } from 'vitest';
import { plan } from '../../src/planner/planner.ts';
import { testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';

const MAC = '02:00:00:00:00:05';
const OID = '1.3.6.1.4.1.9.1.0';

test.for([
  {
    sentence: `DHCP with pool 10.0.0.10-20: ${MAC} gets 10.0.0.5`,
    rule: { when: { client_mac: MAC }, do: [{ type: 'send_dhcp_offer', offered_ip: '10.0.0.5' }] },
    steps: [{ type: 'dhcp_get_lease', mac_address: MAC }, { type: 'dhcp_get_lease' }],
    prints: /ACK 10.0.0.5 .*ACK 10.0.0.10 /s,
  },
  {
    sentence: `SNMP agent with the counter 41 at ${OID}`,
    rule: {
      event: 'snmp_request',
      when: { oid: OID },
      do: [{ type: 'send_snmp_response', variables: [{ oid: OID, type: 'counter', value: '41' }] }],
    },
    steps: [{ type: 'send_snmp_walk' }],
    prints: /"SNMP agent".*Counter32: 41\n$/s,
  },
  {
    sentence: 'mDNS: announce the printer Laser on port 631 with ty=Jet',
    rule: {
      event: 'mdns_server_startup',
      when: {},
      do: [
        {
          type: 'register_mdns_service',
          service_type: '_ipp._tcp',
          instance_name: 'Laser',
          port: 631,
          properties: [{ name: 'ty', value: 'Jet' }],
        },
      ],
    },
    steps: [{ type: 'browse_service' }],
    prints: /^Laser._ipp._tcp.local\tnetget.local:631\t127.0.0.1\tty=Jet\n$/,
  },
])('one rule from the model serves: $sentence', async ({ sentence, rule, steps, prints }) => {
  const ollama = await fakeOllama([{ rules: [rule] }]);
  const rig = testEngine({ ollama });
  const [action] = await plan(sentence, {
    log: rig.log,
    model: async () => rig.model,
    signal: new AbortController().signal,
  });
  expect([action.host, action.port]).toEqual([undefined, undefined]);
  const { port } = await rig.serve(action);
  await rig.connect({ protocol: action.protocol, remote_addr: `127.0.0.1:${port}`, steps });
  expect(rig.printed()).toMatch(prints);
  expect(ollama.requests).toHaveLength(1);
});

test('services that the model writes as several rules, in one reply or two, are all announced', async () => {
  const offer = (instance_name, port) => ({
    event: 'mdns_server_startup',
    when: {},
    do: [{ type: 'register_mdns_service', service_type: '_ssh._tcp', instance_name, port }],
  });
  const ollama = await fakeOllama([
    { rules: [offer('One', 2201), offer('Two', 2202)] },
    { rules: [offer('Three', 2203)] },
  ]);
  const rig = testEngine({ ollama });
  const sentence = 'mDNS: announce the shells "One" on port 2201, "Two" on port 2202, and "Three" on port 2203';
  const [{ event_handlers }] = await plan(sentence, {
    log: rig.log,
    model: async () => rig.model,
    signal: new AbortController().signal,
  });
  expect(event_handlers.map(({ handler }) => handler.actions.map(({ port }) => port))).toEqual([[2201, 2202, 2203]]);
});
