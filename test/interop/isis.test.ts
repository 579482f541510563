import { expect, test } from 'vitest';
import { slowModel } from '../protocols/slow-model.ts';
import { until } from '../support/waiting.ts';
import { dissect } from './lab.ts';
import {
  announce,
  eventually,
  frr,
  has,
  lacks,
  manyPrefixes,
  onLinks,
  ourRouter,
  SHOW,
  vanish,
  wants,
  withdraw,
} from './routers.ts';

const POINT_TO_POINT = 'isis network point-to-point';

const frrIsis = (link, options = 'isis priority 64') =>
  frr(
    link,
    'isisd',
    `router isis one; lsp-gen-interval 1; spf-interval 1; net 49.0001.0000.0000.0002.00; exit
    interface lo; ip router isis one; isis passive; exit
    interface eth0; ip router isis one; ${options}; isis hello-interval 1; isis hello-multiplier 4; isis csnp-interval 2; isis psnp-interval 1`,
  );

const OURS = wants(announce('10.1.0.0/24', { metric: 70_000 }));

async function router({ us }, params, { event_handlers = [OURS], ...options } = {}) {
  const rig = ourRouter(options);
  const startup_params = { hello_interval_secs: 1, hold_time_secs: 4, hostname: 'near', ...params };
  return { ...rig, ...(await rig.serve({ protocol: 'isis', interface: us.name, startup_params, event_handlers })) };
}

async function bothWays(link, rig, peer) {
  await has(peer, '10.1.0.0/24', `via ${link.us.ip} dev eth0 proto isis`);
  expect(await peer.ask('show isis database detail near.00-00')).toMatch(
    /Hostname: near.*10.1.0.0\/24 \(Metric: 70000\)/s,
  );
  expect(await rig.learns('10.2.0.0/24')).toMatchObject({
    next_hop: link.them.ip,
    metric: 20,
    advertised_by: expect.stringMatching(/^far/),
  });
  await Promise.all([rig.push(withdraw('10.1.0.0/24')), peer.stopAnnouncing()]);
  await Promise.all([lacks(peer, '10.1.0.0/24'), rig.loses('10.2.0.0/24')]);
  await rig.engine.close();
  expect(rig.server.malformed).toBe(0);
  return new Set((await dissect(rig.capture, `eth.src == ${link.us.mac}`, 'isis.type')).flat());
}

test(
  'it is up with FRR on a LAN and point to point, in both roles, and routes go both ways',
  () =>
    onLinks(
      async (link) => expect(await bothWays(link, await router(link), await frrIsis(link))).toContain('20'),
      // The designated system at level 1, with an LSP of several fragments.
      async (link) => {
        const rig = await router(
          link,
          { level: 1, priority: 100 },
          { event_handlers: [wants(announce(manyPrefixes(600, 100)))] },
        );
        const peer = await frrIsis(link);
        await has(peer, '10.102.87.0/24');
        expect(await peer.ask('show isis database')).toMatch(/near.00-03.*near.01-00/s);
        await rig.learns('10.2.0.0/24');
        await rig.engine.close();
        await lacks(peer, '10.102.87.0/24');
        expect((await dissect(rig.capture, `eth.src == ${link.us.mac}`, 'isis.type')).flat()).toContain('24');
      },
      async (link) => {
        const types = await bothWays(link, await router(link), await frrIsis(link, POINT_TO_POINT));
        expect([...types]).toEqual(expect.arrayContaining(['17', '20', '25', '27']));
      },
      async (link) => {
        const [rig, peer] = [ourRouter(), await frrIsis(link)];
        const client = await rig.connect({
          protocol: 'isis',
          remote_addr: link.us.name,
          steps: [announce('10.1.0.0/24'), SHOW],
        });
        expect(client.failure).toBeUndefined();
        expect(rig.printed()).toContain(`Neighbour ${link.them.ip} is up, router_id 0000.0000.0002\n`);
        await until(
          () => rig.printed().includes(`10.2.0.0/24 via ${link.them.ip}, metric 20, advertised_by far`),
          45_000,
        );
        await has(peer, '10.1.0.0/24');
        await client.send(withdraw('10.1.0.0/24'));
        await lacks(peer, '10.1.0.0/24');
      },
      async (link) => {
        const [rig, peer] = [await router(link), await frrIsis(link)];
        await peer.ask('configure', 'router isis one', 'metric-style narrow', 'exit', 'interface lo', 'isis metric 33');
        await link.far.sh('ip address add 10.5.0.1/24 dev lo');
        expect(await rig.learns('10.5.0.0/24')).toMatchObject({ metric: 43 });
        expect(await peer.ask('show isis database detail')).toContain('  IP Reachability: 10.5.0.0/24');
      },
      // A slow model, and then a restart with no goodbye, which meets its own LSP.
      async (link) => {
        const { ollama, release, asked } = await slowModel(announce('10.1.0.0/24'));
        const event_handlers = [
          { event_pattern: 'routes_wanted', handler: { type: 'llm', instruction: 'Announce something.' } },
        ];
        const old = await router(link, {}, { event_handlers, ollama });
        const peer = await frrIsis(link, POINT_TO_POINT);
        await asked();
        await eventually(() => peer.ask('show isis neighbor detail'), /State: Up.*Last: ([5-9]|\d\d)s ago/s);
        release();
        await has(peer, '10.1.0.0/24');
        expect(old.events('neighbor_down')).toEqual([]);
        await vanish(link, old);
        expect(await peer.ask('show isis database detail')).toContain('10.1.0.0/24');
        const elsewhere = await router(link, { level: 1, area: '49.0002', network: 'broadcast' });
        await elsewhere.warns('it is in area 49.0001 and we are in 49.0002');
        await elsewhere.engine.close();
        await router(link, {}, { event_handlers: [wants(announce('10.4.0.0/24'))] });
        await has(peer, '10.4.0.0/24');
        await lacks(peer, '10.1.0.0/24');
      },
    ),
  120_000,
);
