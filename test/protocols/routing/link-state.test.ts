// OSPF and IS-IS on a link in memory, with a clock of the test's own: what takes too long to wait for with real daemons.
import { setMaxListeners } from 'node:events';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { Dice } from '../../../scripts/fuzz/dice.ts';
import { mutate } from '../../../scripts/fuzz/mutate.ts';
import { Router } from '../../../src/kit/routing/router.ts';
import { checked } from '../../../src/kit/vocabulary.ts';
import { bytesToSend, makeLsp } from '../../../src/protocols/routing/isis/lsps.ts';
import { LEVELS, LLC } from '../../../src/protocols/routing/isis/packets.ts';
import { params as isisParams } from '../../../src/protocols/routing/isis/settings.ts';
import { IsisSpeaker } from '../../../src/protocols/routing/isis/speaker.ts';
import { LAST_SEQUENCE, makeLsa } from '../../../src/protocols/routing/ospf/lsas.ts';
import * as ospf from '../../../src/protocols/routing/ospf/packets.ts';
import { params as ospfParams } from '../../../src/protocols/routing/ospf/settings.ts';
import { OspfSpeaker } from '../../../src/protocols/routing/ospf/speaker.ts';
import { PeerFault } from '../../../src/wire/fault.ts';
import { decode } from '../../../src/wire/layout.ts';

const PROTOCOLS = {
  ospf: { Speaker: OspfSpeaker, params: ospfParams, isHello: (payload) => payload[1] === 1, lifetime: 3600 },
  isis: { Speaker: IsisSpeaker, params: isisParams, isHello: (payload) => payload[7] < 18, lifetime: 1200 },
};
const pass = (secs) => vi.advanceTimersByTimeAsync(secs * 1000);
const many = (count) => Array.from({ length: count }, (_, at) => `10.${100 + (at >> 8)}.${at & 255}.0/24`);

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function link(name, shared = {}) {
  const { Speaker, params } = PROTOCOLS[name];
  const members = new Map();
  const wire = { loses: () => false, sent: [], warnings: [], join, send };

  function send(from, { destination, payload }) {
    const source = name === 'ospf' ? `192.0.2.${from}` : `02:00:00:00:00:0${from}`;
    wire.sent.push({ from, destination, payload });
    for (const [number, { speaker }] of members) {
      const isForIt = !destination.startsWith('192.') || destination === `192.0.2.${number}`;
      if (number === from || !isForIt || wire.loses(payload, from)) continue;
      setTimeout(() => {
        try {
          speaker.hear({ source, destination, payload });
        } catch (error) {
          wire.warnings.push(error instanceof PeerFault ? error.message : `the connection failed: ${error.stack}`);
        }
      }, 1);
    }
  }

  function join(number, prefixes = [`10.${number}.0.0/24`], given = {}) {
    const life = new AbortController();
    setMaxListeners(0, life.signal);
    const events = [];
    const owner = { signal: life.signal, warn: (message) => wire.warnings.push(message) };
    const router = new Router(owner, { announced: 10_000, learned: 100_000 }, (event) => void events.push(event));
    const socket = {
      mac: `02:00:00:00:00:0${number}`,
      interface: { name: 'eth0', mtu: 1500, ipv4: { address: `192.0.2.${number}`, length: 24 } },
      send: (packet) => life.signal.aborted || send(number, packet),
    };
    const member = {
      events,
      router,
      speaker: new Speaker(router, socket, checked(params).parse({ ...shared, ...given })),
      knows: () => router.learned.all.map(({ prefix }) => prefix).sort(),
      perform: (type, some) => router.announced.perform([{ type, prefixes: some }]),
      crash: () => members.delete(number) && life.abort(),
    };
    member.perform('announce_routes', prefixes);
    members.set(number, member);
    return member;
  }
  return wire;
}

describe.for(Object.keys(PROTOCOLS))('%s', (name) => {
  const { isHello, lifetime } = PROTOCOLS[name];

  test('four routers share their routes, and carry on when the designated one fails', async () => {
    const wire = link(name);
    const [a, b, c, d] = [1, 2, 3, 4].map((number) => wire.join(number));
    await pass(40);
    expect(a.router.learned.all.map(({ prefix, next_hop }) => `${prefix} ${next_hop}`).sort()).toEqual(
      [2, 3, 4].map((number) => `10.${number}.0.0/24 192.0.2.${number}`),
    );
    d.crash();
    await pass(60);
    b.perform('announce_routes', ['10.9.0.0/16']);
    c.perform('withdraw_routes', ['10.3.0.0/24']);
    await pass(3);
    expect([a.knows(), wire.warnings]).toEqual([['10.2.0.0/24', '10.9.0.0/16'], []]);
    expect([a, b, c].map(({ speaker }) => speaker.hasTold())).toEqual([true, true, true]);
  });

  test.for(['broadcast', 'point-to-point'])(
    'a large table gets across a %s link that loses a third',
    async (network) => {
      const [wire, dice] = [link(name, { network }), new Dice(network)];
      wire.loses = (payload) => !isHello(payload) && dice.below(3) === 0;
      const [a, b] = [wire.join(1, many(700)), wire.join(2)];
      await pass(400);
      expect([a.knows(), b.knows().length]).toEqual([['10.2.0.0/24'], 700]);
      a.perform('withdraw_routes', many(699));
      await pass(200);
      expect([b.knows(), wire.warnings]).toEqual([many(700).slice(-1), []]);
    },
  );

  test('routes last while they are refreshed, and age out when only hellos get through', async () => {
    const wire = link(name, { network: 'point-to-point' });
    const [, b] = [wire.join(1), wire.join(2)];
    await pass(lifetime + 60);
    expect(b.events).toEqual(['neighbor_up', 'routes_learned']);
    wire.loses = (payload, from) => from === 1 && !isHello(payload);
    await pass(lifetime + 2);
    expect(b.events).toEqual(['neighbor_up', 'routes_learned', 'routes_withdrawn']);
  });

  test.for(['broadcast', 'point-to-point'])(
    'a restart on a %s link overtakes what its last run left',
    async (network) => {
      const wire = link(name, { network });
      const [b, old] = [wire.join(1), wire.join(2, many(400))];
      await pass(40);
      expect(b.knows()).toHaveLength(400);
      old.crash();
      wire.join(2, ['10.7.0.0/24']);
      await pass(60);
      expect([b.knows(), wire.warnings]).toEqual([['10.7.0.0/24'], []]);
    },
  );

  test('a record in our name with the last sequence number is flushed, and the numbers start again', async () => {
    const wire = link(name, { network: 'point-to-point' });
    const [, b] = [wire.join(1), wire.join(2)];
    await pass(20);
    const own = { type: 'router', id: '192.0.2.1', router: '192.0.2.1' };
    const body = ospf.update.build([makeLsa(own, LAST_SEQUENCE, Buffer.alloc(4)).bytes]);
    const lsp = makeLsp({ types: LEVELS[2], settings: {} }, '0200000000010000', 0xffff_ffff, Buffer.alloc(0));
    for (const from of [1, 2]) {
      const payload =
        name === 'ospf'
          ? ospf.packet.build({ type: 'update', routerId: `192.0.2.${from}`, area: '0.0.0.0', body })
          : Buffer.concat([LLC, bytesToSend(lsp)]);
      wire.send(from, { destination: ospf.ALL_ROUTERS, payload });
    }
    await pass(200);
    expect([b.events.includes('routes_withdrawn'), b.knows()]).toEqual([true, ['10.1.0.0/24']]);
  });

  test('spoilt packets from a neighbour are its fault, and the routes come back', async () => {
    const [wire, dice] = [link(name), new Dice(name)];
    const [a, b] = [wire.join(1), wire.join(2)];
    await pass(40);
    const said = wire.sent.filter(({ payload }, at) => !isHello(payload) || at % 8 === 0);
    const spoil = (bytes) => mutate(bytes, [bytes], dice).subarray(0, 1400);
    for (let count = 0; count < 1500; count++) {
      const { from, destination, payload } = dice.pick(said);
      // OSPF's checksum would stop them all at the door.
      const heard = name === 'ospf' && decode(ospf.packet, payload);
      wire.send(from, {
        destination,
        payload: heard ? ospf.packet.build({ ...heard, body: spoil(heard.body) }) : spoil(payload),
      });
      await pass(0.05);
    }
    await pass(200);
    expect(wire.warnings.length).toBeGreaterThan(100);
    expect(wire.warnings.filter((line) => line.includes('the connection failed'))).toEqual([]);
    expect([a.knows(), b.knows()]).toEqual([['10.2.0.0/24'], ['10.1.0.0/24']]);
  });
});

test('OSPF learns the routes of other areas, and external ones through them', async () => {
  const wire = link('ospf', { network: 'point-to-point' });
  const [a] = [wire.join(1), wire.join(2)];
  await pass(20);
  const mask = '255.255.0.0';
  const external = (isType2, metric, forwarding = '0.0.0.0') =>
    ospf.externalLsa.build({ mask, cost: { isType2, service: 0, metric }, forwarding, tag: 0 });
  const lsas = [
    ['summary', '10.5.0.0', '192.0.2.2', ospf.summaryLsa.build({ mask, metric: 7 })],
    ['boundary', '9.9.9.9', '192.0.2.2', ospf.summaryLsa.build({ mask: '0.0.0.0', metric: 100 })],
    ['external', '10.5.0.0', '9.9.9.9', external(0, 1)],
    ['external', '10.6.0.0', '9.9.9.9', external(0, 3)],
    ['external', '10.7.0.0', '9.9.9.9', external(1, 4, '192.0.2.77')],
    ['external', '10.8.0.0', '8.8.8.8', external(1, 4)],
  ].map(([type, id, router, body]) => makeLsa({ type, id, router }, 1, body).bytes);
  const payload = ospf.packet.build({
    type: 'update',
    routerId: '192.0.2.2',
    area: '0.0.0.0',
    body: ospf.update.build(lsas),
  });
  wire.send(2, { destination: ospf.ALL_ROUTERS, payload });
  await pass(2);
  expect(
    a.router.learned.all.map(({ prefix, kind, metric, next_hop }) => `${prefix} ${kind} ${metric} ${next_hop}`).sort(),
  ).toEqual([
    '10.2.0.0/24 external-2 20 192.0.2.2',
    '10.5.0.0/16 inter-area 17 192.0.2.2',
    '10.6.0.0/16 external-1 113 192.0.2.2',
    '10.7.0.0/16 external-2 4 192.0.2.77',
  ]);
});
