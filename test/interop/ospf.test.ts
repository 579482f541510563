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
  vanish,
  wants,
  withdraw,
} from './routers.ts';

function birdOspf(link, { options = '', area = 0, more } = {}) {
  const eth0 = `interface "eth0" { hello 1; dead 4; wait 2; retransmit 2; ${options} };`;
  const areas = `area ${area} { stubnet 10.3.0.0/24 { cost 5; }; ${eth0} };`;
  return bird(
    link,
    `protocol ospf v2 near { debug { packets }; ipv4 { import all; export where source = RTS_STATIC; }; ${areas} }`,
    more,
  );
}

const frrOspf = (link, options = 'ip ospf priority 1') =>
  frr(
    link,
    'ospfd',
    `interface eth0; ip ospf hello-interval 1; ip ospf dead-interval 4; ip ospf retransmit-interval 3; ${options}; ip ospf area 0; exit
    router ospf; ospf router-id ${link.them.ip}; timers throttle spf 0 50 200; timers throttle lsa all 1000; redistribute connected`,
  );

const OURS = wants(announce('10.1.0.0/24', { metric: 33 }));

async function router({ us }, startup_params, { event_handlers = [OURS], ...options } = {}) {
  const rig = ourRouter(options);
  return { ...rig, ...(await rig.serve({ protocol: 'ospf', interface: us.name, startup_params, event_handlers })) };
}

async function bothWays(rig, peer) {
  await Promise.all([has(peer, '10.1.0.0/24'), rig.learns('10.2.0.0/24')]);
  await Promise.all([rig.push(withdraw('10.1.0.0/24')), peer.stopAnnouncing()]);
  await Promise.all([lacks(peer, '10.1.0.0/24'), rig.loses('10.2.0.0/24')]);
}

const joined = (start, startup_params) => async (link) => {
  const [rig, peer] = [ourRouter(), await start(link)];
  const client = await rig.connect({
    protocol: 'ospf',
    remote_addr: link.us.name,
    startup_params,
    steps: [announce('10.1.0.0/24'), SHOW],
  });
  expect(client.failure).toBeUndefined();
  expect(rig.printed()).toContain(`Neighbour ${link.them.ip} is up, router_id ${link.them.ip}\n`);
  await until(() => rig.printed().includes(`10.2.0.0/24 via ${link.them.ip}, metric `));
  await has(peer, '10.1.0.0/24');
  await client.close();
  await lacks(peer, '10.1.0.0/24');
};

test(
  'it is Full with BIRD and FRR in every part that a router plays, and routes go both ways',
  () =>
    onLinks(
      // Backup and slave, with the neighbour's intervals.
      async (link) => {
        const [rig, peer] = [await router(link), await birdOspf(link)];
        await has(peer, '10.1.0.0/24', /OSPF-E2.*metric2: 33/s);
        expect(await peer.ask('show ospf neighbors')).toContain('Full/BDR');
        expect(await rig.learns('10.3.0.0/24')).toMatchObject({
          kind: 'intra-area',
          metric: 15,
          next_hop: link.them.ip,
        });
        expect(await rig.learns('10.2.0.0/24')).toMatchObject({
          kind: 'external-2',
          metric: 10_000,
          advertised_by: link.them.ip,
        });
        await bothWays(rig, peer);
        await rig.engine.close();
        expect(rig.warnings()).toEqual([]);
        expect(new Set((await dissect(rig.capture, `ip.src == ${link.us.ip}`, 'ospf.msg')).flat())).toEqual(
          new Set('12345'),
        );
      },
      // Designated router and master, with databases of many packets, and prefixes that share an address.
      async (link) => {
        const prefixes = [...manyPrefixes(400, 100), '10.100.0.0/16', '10.100.0.0/32', '0.0.0.0/0'];
        const rig = await router(
          link,
          { router_id: '222.0.0.1', priority: 9 },
          { event_handlers: [wants(announce(prefixes), announce('10.6.0.0/24', { kind: 'external-1', tag: 9 }))] },
        );
        const peer = await birdOspf(link, { options: 'priority 0;', more: manyPrefixes(400, 10) });
        await eventually(() => peer.ask('show route where source = RTS_OSPF_EXT2 count'), '403 of');
        expect(await peer.ask('show ospf neighbors')).toContain('Full/DR');
        await has(peer, '10.6.0.0/24', /OSPF-E1.*metric1: 30.*tag: 0x00000009/s);
        await rig.learns('10.11.143.0/24');
      },
      async (link) => {
        const rig = await router(link, { network: 'point-to-point', area: 7, router_id: '222.0.0.1' });
        await bothWays(rig, await birdOspf(link, { options: 'type ptp;', area: 7 }));
      },
      async (link) => bothWays(await router(link, { priority: 0 }), await frrOspf(link)),
      joined(birdOspf),
      joined((link) => frrOspf(link, 'ip ospf network point-to-point'), { network: 'point-to-point' }),
      // A restart with no goodbye meets its own LSAs.
      async (link) => {
        const params = { network: 'point-to-point' };
        const [old, peer] = [await router(link, params), await birdOspf(link, { options: 'type ptp;' })];
        await has(peer, '10.1.0.0/24');
        await vanish(link, old);
        expect(await peer.ask('show ospf lsadb')).toContain('10.1.0.');
        await router(link, params, { event_handlers: [wants(announce('10.4.0.0/24'))] });
        await has(peer, '10.4.0.0/24');
        await lacks(peer, '10.1.0.0/24');
      },
      async (link) => {
        const { ollama, release, asked } = await slowModel(announce('10.1.0.0/24'));
        const event_handlers = [
          { event_pattern: 'routes_wanted', handler: { type: 'llm', instruction: 'Announce something.' } },
        ];
        const rig = await router(link, { network: 'point-to-point' }, { event_handlers, ollama });
        const peer = await birdOspf(link, { options: 'type ptp;' });
        await Promise.all([asked(), until(() => rig.events('neighbor_up').length > 0)]);
        const hellos = () => peer.stderr().split('HELLO packet sent').length;
        const before = hellos();
        await until(() => hellos() > before + 5);
        release();
        await has(peer, '10.1.0.0/24');
        expect(rig.events('neighbor_down')).toEqual([]);
        await rig.apply({
          type: 'update_server',
          server_id: rig.id,
          event_handlers: [rule('neighbor_heard', undefined, { type: 'refuse_neighbor' })],
        });
        await eventually(
          () => peer.ask('show ospf neighbors'),
          (text) => !text.includes('Full'),
        );
      },
      async (link) => {
        await birdOspf(link, { options: 'authentication cryptographic; password "word";' });
        await (await router(link)).warns('it uses authentication');
      },
      async (link) => {
        await birdOspf(link, { options: 'type ptp;' });
        const [slow, elsewhere] = [await router(link, { hello_interval_secs: 2 }), await router(link, { area: 1 })];
        await slow.warns('its hello and dead intervals are 1 and 4 s, and ours are 2 and 8 s');
        await elsewhere.warns('it is in area 0.0.0.0 and we are in 0.0.0.1');
        await Promise.all([slow.engine.close(), elsewhere.engine.close()]);
        await (await router(link)).warns('If it treats the link as point-to-point');
      },
    ),
  120_000,
);
