import { expect, test } from 'vitest';
import { rule, serve } from '../../support/engine.ts';
import { dial } from '../../support/sockets.ts';
import { until } from '../../support/waiting.ts';
import { slowModel } from '../slow-model.ts';

const length = (hex, more = 0) => (hex.length / 2 + more).toString(16).padStart(4, '0');
const message = (type, body = '') => `${'ff'.repeat(16)}${length(body, 19)}0${type}${body}`;
/** From AS 65002, with no capabilities. */
const open = ({ version = '04', as = 'fdea', hold = '005a', id = '0a000002', options = '00' } = {}) =>
  message(1, version + as + hold + id + options);
const UP = open() + message(4);
const [ORIGIN, PATH, HOP, PREFIX] = ['40010100', '4002040201fdea', '400304c0000202', '180a0200'];
const update = (attributes, prefixes = PREFIX) => message(2, `0000${length(attributes)}${attributes}${prefixes}`);
const eventsOf = (rig, name) => rig.journal.filter(({ event }) => event === name).map(({ data }) => data);

async function say(rig, hex) {
  const peer = await dial(rig.port);
  peer.socket.write(Buffer.from(hex, 'hex'));
  return { ...peer, heard: () => peer.bytes().toString('hex') };
}

test.for([
  ['a bad marker', `00${open().slice(2)}`, '0101'],
  ['a length under 19', `${'ff'.repeat(16)}001204`, '01020012'],
  ['a length over 4096', `${'ff'.repeat(16)}100102`, '01021001'],
  ['a KEEPALIVE with a body', UP + message(4, '00'), '01020014'],
  ['an unknown type', message(9), '010309'],
  ['version 3', open({ version: '03' }), '02010004'],
  ['AS 0', open({ as: '0000' }), '0202'],
  ['identifier 0', open({ id: '00000000' }), '0203'],
  ['an unknown parameter', open({ options: '020900' }), '0204'],
  ['parameters that are cut short', open({ options: '050200' }), '0200'],
  ['a hold time of 2', open({ hold: '0002' }), '0206'],
  ['a KEEPALIVE first', message(4), '050104'],
  ['an UPDATE before the KEEPALIVE', open() + update(ORIGIN + PATH + HOP), '050202'],
  ['a second OPEN', UP + open(), '0503'],
  ['attributes past the end', UP + message(2, '00000009'), '0301'],
  ['an attribute twice', UP + update(ORIGIN + ORIGIN + PATH + HOP), '0301'],
  ['an unknown well-known attribute', UP + update(`${ORIGIN + PATH + HOP}406300`), '0302406300'],
  ['no next hop', UP + update(ORIGIN + PATH), '030303'],
  ['an optional origin', UP + update(`c0010100${PATH}${HOP}`), '0304c0010100'],
  ['a long origin', UP + update(`4001020000${PATH}${HOP}`), '03054001020000'],
  ['origin 3', UP + update(`40010103${PATH}${HOP}`), '030640010103'],
  ['a multicast next hop', UP + update(`${ORIGIN + PATH}400304e0000001`), '0308400304e0000001'],
  ['half a community', UP + update(`${ORIGIN + PATH + HOP}c008020001`), '0309c008020001'],
  ['a prefix of 33 bits', UP + update(ORIGIN + PATH + HOP, '210a02000000'), '030a'],
  ['a path that is cut short', UP + update(`${ORIGIN}4002040202fdea${HOP}`), '030b'],
  ['a short ROUTE-REFRESH', UP + message(5, '0001'), '07010001'],
])('%s gets its NOTIFICATION, and is counted', async ([, sent, wanted]) => {
  const rig = await serve({ protocol: 'bgp' });
  const peer = await say(rig, sent);
  await peer.ended();
  expect(peer.heard().slice(-message(3, wanted).length)).toBe(message(3, wanted));
  expect([rig.server.malformed, eventsOf(rig, 'routes_learned')]).toEqual([1, []]);
});

test('a route that has been through our own AS is not learned, and a handler can answer one that is', async () => {
  const echo = { type: 'announce_routes', prefixes: ['10.9.9.9/16'], communities: ['no-export'] };
  const rig = await serve({
    protocol: 'bgp',
    event_handlers: [rule('routes_learned', { prefixes: { $contains: '10.2.0.0/24' } }, echo)],
  });
  const peer = await say(
    rig,
    UP + update(`${ORIGIN}4002060202fdeafde9${HOP}`, '180a0300') + update(ORIGIN + PATH + HOP),
  );
  await until(() => peer.heard().endsWith('c00804ffffff01100a09'));
  expect(eventsOf(rig, 'routes_learned').map(({ prefixes }) => prefixes)).toEqual([['10.2.0.0/24']]);
});

test('a failed handler sends nothing at all', async () => {
  const handler = { type: 'script', code: 'throw new Error("broken")' };
  const rig = await serve({ protocol: 'bgp', event_handlers: [{ event_pattern: 'neighbor_heard', handler }] });
  expect(await (await say(rig, UP)).ended()).toBe('');
});

test('a neighbour that gives up on a slow model gets that answer at its next attempt', async () => {
  const { ollama, release, asked } = await slowModel({ type: 'accept_neighbor' });
  const event_handlers = [{ event_pattern: 'neighbor_heard', handler: { type: 'llm', instruction: 'Decide.' } }];
  const rig = await serve({ protocol: 'bgp', event_handlers }, { ollama });
  const first = await say(rig, open());
  await asked();
  first.socket.resetAndDestroy();
  await say(rig, UP);
  await until(() => rig.server.traffic.bytesRead === (open() + UP).length / 2);
  release();
  await until(() => eventsOf(rig, 'neighbor_up').length === 1);
  expect(ollama.requests).toHaveLength(1);
});

test('a refresh that leaves a route out withdraws it', async () => {
  const rig = await serve({ protocol: 'bgp' });
  const peer = await say(rig, UP + update(ORIGIN + PATH + HOP, `${PREFIX}180a0300`));
  await until(() => eventsOf(rig, 'routes_learned').length > 0);
  peer.socket.write(Buffer.from(message(5, '00010101') + update(ORIGIN + PATH + HOP) + message(5, '00010201'), 'hex'));
  expect((await until(() => eventsOf(rig, 'routes_withdrawn')[0])).prefixes).toEqual(['10.3.0.0/24']);
});

test.for([
  [{ prefixes: ['10.1.0.0/33'] }, 'must be a network'],
  [{ prefixes: ['10.1.0.0/24'], next_hop: '2001:db8::1' }, 'same IP version'],
  [{ prefixes: ['10.1.0.0/24'], communities: ['70000:1'] }, 'must be like 65001:100'],
])('a rule with %j is refused at load', async ([fields, wanted]) => {
  const event_handlers = [rule('routes_wanted', undefined, { type: 'announce_routes', ...fields })];
  await expect(serve({ protocol: 'bgp', event_handlers })).rejects.toThrow(wanted);
});

test('a 2-byte neighbour gets AS_TRANS for our 4-byte AS, and the true path in AS4_PATH', async () => {
  const event_handlers = [rule('routes_wanted', undefined, { type: 'announce_routes', prefixes: ['10.2.0.0/24'] })];
  const rig = await serve({ protocol: 'bgp', startup_params: { as: 0xfa56_ea01 }, event_handlers });
  const peer = await say(rig, UP);
  await until(() => peer.heard().includes(update(`${ORIGIN}40020402015ba04003047f000001c011060201fa56ea01`)));
  expect(peer.heard().slice(36, 44)).toBe('01045ba0');
});
