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

const TAGS = 'bgp_med = 7; bgp_local_pref = 250; bgp_community.add((65002,9)); bgp_large_community.add((1,2,3));';

function birdBgp(link, { as = 65_002, ours = 65_001, options = '', filter = TAGS, over = 'ip', more } = {}) {
  const channel = `{ import all; export filter { ${filter} accept; }; };`;
  const session = `local ${link.them[over]} as ${as}; neighbor ${link.us[over]} as ${ours}; direct; ${options}`;
  const timers = 'connect delay time 1; connect retry time 1; error wait time 1, 1;';
  return bird(link, `protocol bgp near { ${session} ${timers} ipv4 ${channel} ipv6 ${channel} }`, more);
}

function frrBgp({ us, ...link }, as, ours) {
  return frr(
    link,
    'bgpd',
    `router bgp ${as}; no bgp ebgp-requires-policy; no bgp network import-check; coalesce-time 10
    neighbor ${us.ip} remote-as ${ours}; neighbor ${us.ip} timers connect 1
    address-family ipv4; redistribute connected; exit
    address-family ipv6; neighbor ${us.ip} activate; network 2001:db8:b::/48`,
  );
}

async function speaker({ us }, fields, options) {
  const rig = ourRouter(options);
  return { ...rig, ...(await rig.serve({ protocol: 'bgp', host: us.ip, port: 179, ...fields })) };
}

const OURS = wants(
  announce('10.1.0.0/24', {
    as_path: [4_200_000_009],
    med: 50,
    local_preference: 300,
    communities: ['65001:100', '4:5:6'],
  }),
  announce('2001:db8:a::/48'),
);

test('BIRD and FRR exchange routes with the server: eBGP, iBGP, 4-byte and 2-byte AS numbers, and a large table', () =>
  onLinks(
    async (link) => {
      const rig = await speaker(link, { startup_params: { as: 4_200_000_001 }, event_handlers: [OURS] });
      const peer = await birdBgp(link, { as: 4_200_000_002, ours: 4_200_000_001 });
      await has(
        peer,
        '10.1.0.0/24',
        /as_path: 4200000001 4200000009\n.*med: 50\n.*local_pref: 100\n.*\(65001,100\).*\(4, 5, 6\)/s,
      );
      await has(peer, '2001:db8:a::/48', `next_hop: ${link.us.ip6}`);
      expect(await rig.learns('10.2.0.0/24')).toEqual({
        prefix: '10.2.0.0/24',
        neighbor: link.them.ip,
        next_hop: link.them.ip,
        as_path: [4_200_000_002],
        origin: 'igp',
        med: 7,
        communities: ['65002:9', '1:2:3'],
      });
      expect(await rig.learns('2001:db8:b::/48')).toMatchObject({ next_hop: link.them.ip6 });
      await rig.push(withdraw('2001:db8:a::/48'));
      await lacks(peer, '2001:db8:a::/48');
      await peer.ask('reload in near');
      await until(() => rig.events('routes_wanted').some(({ reason }) => reason === 'request'));
      await peer.ask('disable s6');
      await rig.loses('2001:db8:b::/48');
      await has(peer, '10.1.0.0/24');
      expect(await peer.route('2001:db8:a::/48')).toContain('not found');
      await rig.engine.close();
      await eventually(() => peer.ask('show protocols near'), 'Received: Administrative shutdown');
      expect(rig.warnings()).toEqual([]);
      expect(new Set((await dissect(rig.capture, 'bgp && tcp.srcport == 179', 'bgp.type')).join().split(','))).toEqual(
        new Set('12345'),
      );
    },
    async (link) => {
      const rig = await speaker(link, {
        host: link.us.ip6,
        event_handlers: [OURS],
      });
      const peer = await birdBgp(link, { over: 'ip6' });
      await has(peer, '10.1.0.0/24', `next_hop: ${link.us.ip}\n`);
      await Promise.all([has(peer, '2001:db8:a::/48'), rig.learns('10.2.0.0/24'), rig.learns('2001:db8:b::/48')]);
    },
    async (link) => {
      const rig = await speaker(link, { event_handlers: [OURS] });
      await has(await birdBgp(link, { as: 65_001 }), '10.1.0.0/24', /as_path: 4200000009\n.*local_pref: 300/s);
      expect(await rig.learns('10.2.0.0/24')).toMatchObject({ as_path: [], local_preference: 250 });
    },
    async (link) => {
      const rig = await speaker(link, { event_handlers: [OURS] });
      const peer = await birdBgp(link, { options: 'enable as4 off;', filter: 'bgp_path.prepend(4200000007);' });
      await has(peer, '10.1.0.0/24', 'as_path: 65001 4200000009\n');
      expect(await rig.learns('10.2.0.0/24')).toMatchObject({ as_path: [65_002, 4_200_000_007] });
      await rig.engine.close();
      await dissect(rig.capture, 'bgp && tcp.srcport == 179');
    },
    async (link) => {
      const rig = await speaker(link, { event_handlers: [wants(announce(manyPrefixes(3000, 100)))] });
      const peer = await birdBgp(link, { more: manyPrefixes(11_999, 10) });
      await eventually(() => peer.ask('show route protocol near count'), '3000 of');
      await until(() => rig.events('routes_learned').reduce((sum, { count }) => sum + count, 0) === 12_001);
      expect(rig.events('routes_learned').length).toBeLessThan(50);
    },
    async (link) => {
      const rig = await speaker(link, { event_handlers: [OURS] });
      const peer = await frrBgp(link, 65_002, 65_001);
      await has(peer, '10.1.0.0/24', `via ${link.us.ip}`);
      await has(peer, '2001:db8:a::/48');
      await Promise.all([rig.learns('10.2.0.0/24'), rig.learns('2001:db8:b::/48')]);
      await Promise.all([peer.stopAnnouncing(), rig.push(withdraw('10.1.0.0/24'))]);
      await Promise.all([rig.loses('10.2.0.0/24'), lacks(peer, '10.1.0.0/24')]);
    },
  ));

test('sessions outlast a slow model, and end for a refusal, a silent neighbour or too many routes', () =>
  onLinks(
    async (link) => {
      const { ollama, release, asked } = await slowModel(announce('10.1.0.0/24'));
      const event_handlers = [rule('neighbor_heard', undefined, { type: 'accept_neighbor' })];
      const rig = await speaker(link, { instruction: 'Announce something.', event_handlers }, { ollama });
      const peer = await birdBgp(link, { options: 'hold time 4; debug { packets };' });
      await asked();
      await until(() => peer.stderr().split('Got KEEPALIVE').length > 5);
      release();
      await has(peer, '10.1.0.0/24');
      expect([rig.events('neighbor_up').length, rig.events('neighbor_down')]).toEqual([1, []]);
    },
    async (link) => {
      const rig = await speaker(link, { event_handlers: [OURS] });
      const peer = await birdBgp(link);
      await has(peer, '10.1.0.0/24');
      const event_handlers = [rule('neighbor_heard', { as: 65_002 }, { type: 'refuse_neighbor' })];
      await rig.apply({ type: 'update_server', server_id: rig.id, event_handlers });
      await until(() => /Received: Peer de-configured.*Received: Connection rejected/s.test(peer.stderr()));
    },
    async (link) => {
      const rig = await speaker(link, { startup_params: { hold_time_secs: 3 } });
      const peer = await birdBgp(link);
      await rig.learns('10.2.0.0/24');
      peer.child.kill('SIGSTOP');
      await rig.loses('10.2.0.0/24').finally(() => peer.child.kill('SIGCONT'));
      expect(rig.events('neighbor_down')[0].reason).toContain('4/0 (hold timer expired)');
    },
    async (link) => {
      await speaker(link, { startup_params: { max_routes: 1 } });
      const peer = await birdBgp(link);
      await until(() => peer.stderr().includes('Received: Maximum number of prefixes reached'));
    },
  ));

test('the client exchanges routes with BIRD and FRR, and says why a session fails', () => {
  const connect = async ({ far, them }, rig, fields) => {
    await eventually(() => far.sh('ss -Hltn sport 179'), ':179');
    return rig.connect({
      protocol: 'bgp',
      remote_addr: them.ip,

      ...fields,
    });
  };
  const scene = (start) => async (link) => {
    const [rig, peer] = [ourRouter(), await start(link)];
    const client = await connect(link, rig, { steps: [announce(['10.1.0.0/24', '2001:db8:a::/48']), SHOW] });
    expect(client.failure).toBeUndefined();
    await Promise.all([rig.learns('10.2.0.0/24'), rig.learns('2001:db8:b::/48')]);
    await client.send(SHOW);
    expect(rig.printed()).toContain(`Neighbour ${link.them.ip} is up, as 65001, router_id `);
    expect(rig.printed()).toContain(`\n10.2.0.0/24 via ${link.them.ip}, as_path 65001, origin `);
    await Promise.all([has(peer, '10.1.0.0/24'), has(peer, '2001:db8:a::/48')]);
    await Promise.all([client.send(withdraw('10.1.0.0/24')), peer.stopAnnouncing()]);
    await lacks(peer, '10.1.0.0/24');
    await until(() => rig.printed().includes(`Withdrawn 10.2.0.0/24 from ${link.them.ip}\n`));
  };
  const passiveBird = (link) => birdBgp(link, { as: 65_001, ours: 65_002, options: 'passive;' });
  return onLinks(
    scene(passiveBird),
    async (link) => {
      const peer = await frrBgp(link, 65_001, 65_002);
      await peer.ask(
        'configure',
        'router bgp',
        'address-family ipv4',
        'no redistribute connected',
        'exit',
        'address-family ipv6',
        'no network 2001:db8:b::/48',
      );
      const rig = ourRouter();
      await connect(link, rig, { steps: [SHOW] });
      expect(rig.printed()).toMatch(/No routes\n$/);
    },
    scene((link) => frrBgp(link, 65_001, 65_002)),
    async (link) => {
      await passiveBird(link);
      const client = await connect(link, ourRouter(), { startup_params: { as: 65_003 }, steps: [SHOW] });
      expect(client.failure.message).toContain('it sent NOTIFICATION 2/2 (bad peer AS)');
    },
  );
});
