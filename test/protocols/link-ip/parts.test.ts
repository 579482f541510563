// What needs no interface. The rest is in the interop suite.
import { setMaxListeners } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { MAX_NEIGHBORS, Neighbors } from '../../../src/kit/beacon/neighbors.ts';
import { keepAsking } from '../../../src/kit/station.ts';
import { compileFilter } from '../../../src/protocols/link-ip/datalink/filter.ts';
import { fragmentsOf, Reassembly } from '../../../src/protocols/link-ip/icmp/fragments.ts';
import { OverLimit, PeerFault } from '../../../src/wire/fault.ts';
import { garbage } from '../../conformance/addresses.ts';
import { testEngine } from '../../support/engine.ts';

function ownerOnFakeTime() {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const ending = new AbortController();
  setMaxListeners(0, ending.signal);
  return { signal: ending.signal, warn: expect.fail, end: () => ending.abort() };
}

test.for([
  ['udp port', 'needs a port number at its end'],
  ['host example.com', 'in place of "example.com"'],
  ['(arp', 'needs ")"'],
  ['arp udp', 'needs "and" or "or"'],
  ['ip[8] > 1', 'needs one of'],
  ['constructor', 'needs one of'],
])('the filter %s is refused', ([filter, problem]) => {
  expect(() => compileFilter(filter)).toThrow(problem);
});

test('fragments make their datagram in any order, and a flood of them is bounded', () => {
  const packet = { source: '10.0.0.1', destination: '10.0.0.2', protocol: 1, ttl: 9, id: 7, payload: garbage(1, 5000) };
  const [first, ...others] = fragmentsOf(packet, 1500);
  const pieces = new Reassembly();
  expect([...others.reverse(), others[0], first].map((one) => pieces.add(one)).filter(Boolean)).toEqual([packet]);
  for (const piece of others) pieces.add(piece);
  for (let id = 100; id < 164; id++) pieces.add({ ...first, id });
  expect(pieces.add(first)).toBeUndefined();
  expect(() => pieces.add({ ...first, fragment: { offset: 65_528, hasMore: false } })).toThrow(PeerFault);
});

test('neighbours are news once, expire, and are limited in number', async () => {
  const [owner, lost] = [ownerOnFakeTime(), []];
  const neighbors = new Neighbors(owner, ({ name }, reason) => lost.push(`${name} ${reason}`));
  const note = (key, holdSecs, name = key) => neighbors.note({ key, holdSecs, neighbor: { name } });
  expect([note('a', 10), note('a', 10), note('a', 10, 'A'), note('b', 10), note('b', 0)].map(Boolean)).toEqual([
    true,
    false,
    true,
    true,
    false,
  ]);
  await vi.advanceTimersByTimeAsync(10_000);
  expect(lost).toEqual(['b farewell', 'A expired']);
  for (let count = 0; count < MAX_NEIGHBORS; count++) note(`${count}`, 10);
  expect(() => note('more', 10)).toThrow(OverLimit);
  owner.end();
  expect(vi.getTimerCount()).toBe(0);
});

test('a server asks again while the model fails, and drops an answer that an update has overtaken', async () => {
  const [owner, asked, taken] = [ownerOnFakeTime(), [], []];
  let update = () => {};
  const own = { ...owner, onChange: (changed) => (update = changed) };
  keepAsking(
    own,
    () => new Promise((answer) => asked.push(answer)),
    (actions) => taken.push(actions),
  );
  const answer = (at, result) => vi.advanceTimersByTimeAsync(1).then(() => asked[at](result));
  await answer(0, { ok: false, by: 'model' });
  await vi.advanceTimersByTimeAsync(30_001);
  update();
  await answer(2, { ok: true, actions: ['new'] });
  await answer(1, { ok: true, actions: ['old'] });
  await vi.advanceTimersByTimeAsync(60_000);
  expect([asked.length, taken]).toEqual([3, [undefined, ['new']]]);
});

test.for([
  [{ interface: 'eth0; reboot' }, 'must be the name of a network interface'],
  [{ interface: 'eth0', mac_address: '01:00:5e:00:00:01' }, 'must be the address of one station'],
  [{ interface: 'eth0', startup_params: { filter: 'udp port' } }, 'filter: needs a port number'],
])('a document with %j is refused', async ([fields, problem]) => {
  await expect(testEngine().apply({ type: 'open_server', protocol: 'datalink', ...fields })).rejects.toThrow(problem);
});

test('away from Linux the message says what is needed', async () => {
  const platform = vi.spyOn(process, 'platform', 'get').mockReturnValue('darwin');
  onTestFinished(() => platform.mockRestore());
  await expect(testEngine().apply({ type: 'open_server', protocol: 'arp', interface: 'en0' })).rejects.toThrow(
    'needs Linux',
  );
});
