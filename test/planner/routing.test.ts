import { expect, test } from 'vitest';
import { plan } from '../../src/planner/planner.ts';
import { rule, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';

const ANNOUNCE = { type: 'announce_routes', prefixes: ['10.1.0.0/24'] };

async function planned(sentence) {
  const ollama = await fakeOllama([{ rules: [{ event: 'routes_wanted', when: {}, do: [ANNOUNCE] }] }]);
  const { log, model } = testEngine({ ollama });
  const [action] = await plan(sentence, { log, model: async () => model, signal: new AbortController().signal });
  return { action, calls: ollama.requests.length };
}

test.for([
  ['BGP speaker AS 65001 that announces 10.1.0.0/24', { protocol: 'bgp', startup_params: { as: 65_001 } }],
  ['OSPF on eth0, announce 10.1.0.0/24', { protocol: 'ospf', interface: 'eth0' }],
  ['RIP on eth0, announce 10.1.0.0/24', { protocol: 'rip', interface: 'eth0' }],
  ['IS-IS router on eth0 that announces 10.1.0.0/24', { protocol: 'isis', interface: 'eth0' }],
  ['IS-IS on eth0: broadcast routes to the net 10.1.0.0/24', { protocol: 'isis', interface: 'eth0' }],
  ['BGP that announces 10.1.0.0/24 and refuses AS 65009', { protocol: 'bgp' }],
  ['BGP that announces 10.1.0.0/24, with no sessions for AS 65009 or AS 65010', { protocol: 'bgp' }],
])('"%s" comes to one rule', async ([sentence, wanted]) => {
  const event_handlers = [rule('routes_wanted', undefined, ANNOUNCE)];
  expect((await planned(sentence)).action).toEqual({ type: 'open_server', ...wanted, event_handlers });
});

test.for([
  [
    'BGP on port 1179, AS4200000001, router id 10.0.0.1, hold time 30 seconds, remote AS 65002',
    { as: 4_200_000_001, router_id: '10.0.0.1', hold_time_secs: 30, remote_as: 65_002 },
  ],
  ['BGP client to 127.0.0.1:1179, AS 65007', { as: 65_007 }],
  ['RIP on eth0 with updates every 5 s', { update_interval_secs: 5 }],
  [
    'OSPF router on eth0, area 0.0.0.1, point-to-point, hello interval 2, dead interval 9',
    { area: '0.0.0.1', network: 'point-to-point', hello_interval_secs: 2, dead_interval_secs: 9 },
  ],
  ['OSPF client on eth0, area 7, priority 0, 1 s hellos', { area: 7, priority: 0, hello_interval_secs: 1 }],
  [
    'IS-IS on eth0, NET 49.0002.0000.0000.00ab.00, level 1, hostname r1',
    { area: '49.0002', system_id: '0000.0000.00ab', level: 1, hostname: 'r1' },
  ],
  ['isis client on eth0, system id 0000.0000.0007, area 49.0003', { system_id: '0000.0000.0007', area: '49.0003' }],
])('"%s" needs no model', async ([sentence, wanted]) => {
  const { action, calls } = await planned(sentence);
  expect([action.startup_params, calls]).toEqual([wanted, 0]);
});

test.for([
  ['BGP AS 5000000000', 'cannot be as'],
  ['IS-IS on eth0, level 1-2', 'cannot be level'],
])('"%s" is refused', ([sentence, wanted]) => expect(planned(sentence)).rejects.toThrow(wanted));
