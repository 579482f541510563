import { expect, test } from 'vitest';
import { slowModel } from '../protocols/slow-model.ts';
import { rule } from '../support/engine.ts';
import { until } from '../support/waiting.ts';
import { dissect } from './lab.ts';
import {
  announce,
  bird,
  eventually,
  frr,
  has,
  lacks,
  manyPrefixes,
  onLinks,
  ourRouter,
  SHOW,
  wants,
  withdraw,
} from './routers.ts';

const birdRip = (link, timers = '', more = []) =>
  bird(
    link,
    `protocol rip near { debug { packets }; ipv4 { import all; export filter { rip_metric = 3; rip_tag = 9; accept; }; }; interface "eth0" { ${timers} }; }`,
    more,
  );
const frrRip = (link) => frr(link, 'ripd', 'router rip; version 2; network eth0; redistribute connected');

async function router({ us }, fields, options) {
  const rig = ourRouter(options);
  return { ...rig, ...(await rig.serve({ protocol: 'rip', interface: us.name, port: 520, ...fields })) };
}

// With the usual period of 30 s, only requests and triggered updates can carry these routes in time.
const served = (start, shown) => async (link) => {
  const event_handlers = [wants(announce(['10.1.0.0/24', ...manyPrefixes(60, 100)], { metric: 4, tag: 7 }))];
  const rig = await router(link, { startup_params: { update_interval_secs: 3600 }, event_handlers });
  const peer = await start(link);
  await has(peer, '10.1.0.0/24', shown);
  await has(peer, '10.100.59.0/24');
  expect(await rig.learns('10.2.0.0/24')).toMatchObject({ neighbor: link.them.ip, next_hop: link.them.ip });
  await Promise.all([rig.push(withdraw('10.1.0.0/24')), peer.stopAnnouncing()]);
  await Promise.all([lacks(peer, '10.1.0.0/24'), rig.loses('10.2.0.0/24')]);
  await rig.engine.close();
  await lacks(peer, '10.100.59.0/24');
  expect(rig.warnings()).toEqual([]);
  await dissect(rig.capture, `rip && ip.src == ${link.us.ip}`);
};

const joined = (start) => async (link) => {
  const [rig, peer] = [ourRouter(), await start(link)];
  await eventually(() => link.far.sh('ip maddress show eth0'), '224.0.0.9');
  const { name } = link.us;
  const client = await rig.connect({
    protocol: 'rip',
    remote_addr: name,
    interface: name,
    steps: [SHOW, announce('10.1.0.0/24')],
  });
  expect(rig.printed()).toContain(`10.2.0.0/24 via ${link.them.ip}, metric `);
  await has(peer, '10.1.0.0/24');
  await client.send(withdraw('10.1.0.0/24'));
  await lacks(peer, '10.1.0.0/24');
};

test('routes go both ways with BIRD and FRR in both roles, outlast a slow model, and time out', () =>
  onLinks(
    served(birdRip, /RIP.metric: 5\s+RIP.tag: 0007/),
    served(frrRip, 'proto rip'),
    joined(birdRip),
    joined(frrRip),
    async (link) => {
      const { ollama, release, asked } = await slowModel(announce('10.3.0.0/24'));
      const event_handlers = [
        wants(announce('10.1.0.0/24')),
        { event_pattern: 'routes_learned', handler: { type: 'llm', instruction: 'React.' } },
      ];
      const rig = await router(
        link,
        { startup_params: { update_interval_secs: 1, route_timeout_secs: 4 }, event_handlers },
        { ollama },
      );
      const peer = await birdRip(link, 'update time 1; timeout time 4;');
      await asked();
      await until(() => peer.stderr().split('Response received').length > 7);
      expect(await peer.route('10.1.0.0/24')).toContain('via');
      release();
      await has(peer, '10.3.0.0/24');
      expect(await rig.learns('10.2.0.0/24')).toMatchObject({ metric: 3, tag: 9 });
      expect(rig.events('neighbor_down')).toEqual([]);
      peer.child.kill('SIGKILL');
      await rig.loses('10.2.0.0/24');
    },
    async (link) => {
      const rig = await router(link, {
        event_handlers: [rule('neighbor_heard', undefined, { type: 'refuse_neighbor' })],
      });
      const peer = await birdRip(link, 'update time 1;');
      await until(() => peer.stderr().split('Sending response').length > 3);
      expect([rig.events('neighbor_heard'), rig.events('routes_learned')]).toEqual([[{ neighbor: link.them.ip }], []]);
    },
  ));
