import { expect, test } from 'vitest';
import { prefixField } from '../../src/kit/address-fields.ts';
import { Announced } from '../../src/kit/routing/announced.ts';
import { passesFletcher, signFletcher } from '../../src/kit/routing/fletcher.ts';
import { LinkState } from '../../src/kit/routing/link-state.ts';
import { Router } from '../../src/kit/routing/router.ts';
import { routeLine } from '../../src/kit/routing/routes.ts';
import { shortestPaths } from '../../src/kit/routing/shortest-paths.ts';
import { routingVocabulary } from '../../src/kit/routing/vocabulary.ts';
import { until } from '../support/waiting.ts';

const announce = (...prefixes) => ({ type: 'announce_routes', prefixes });
const route = (at, more) => ({ prefix: `10.${at >> 8}.${at & 255}.0/24`, neighbor: '192.0.2.2', ...more });
const routerOf = (learned, tell) =>
  new Router({ signal: new AbortController().signal, warn() {} }, { announced: 1, learned }, tell);

test('a new answer replaces the last, leaves pushes alone, and keeps to the limit', () => {
  const warnings = [];
  const table = new Announced(3, (message) => warnings.push(message));
  table.restate([announce('10.1.0.9/24', '10.2.0.0/24', '10.3.0.0/24')]);
  table.perform([{ type: 'withdraw_routes', prefixes: ['10.1.0.0/24'] }, announce('10.4.0.0/24', '10.5.0.0/24')]);
  table.restate([announce('10.1.0.0/24', '10.2.0.0/24')]);
  expect([...table.routes.keys()]).toEqual(['10.2.0.0/24', '10.4.0.0/24']);
  expect(warnings).toEqual(['left out 1 of the routes to announce: the limit is 3']);
});

test('what changes while a handler is busy comes in a few batches, less what came and went', async () => {
  const told = [];
  let release = () => {};
  const busy = new Promise((resolve) => {
    release = resolve;
  });
  const { learned } = routerOf(20_000, (event, { count }) => told.push(`${event} ${count}`) && busy);
  learned.add('one', route(0));
  await until(() => told.length === 1);
  for (let at = 1; at <= 12_001; at++) learned.add('one', route(at));
  learned.remove('one', [route(0).prefix, route(1).prefix]);
  release();
  await until(() => told.length === 5);
  expect(told).toEqual([...[1, 5000, 5000, 2000].map((count) => `routes_learned ${count}`), 'routes_withdrawn 1']);
});

test('a model is shown the start of a batch, and its count', () => {
  const { brief } = routingVocabulary({ prefix: prefixField, example: { neighbor: {} } }).server.events.routes_learned;
  const routes = Array.from({ length: 5000 }, (_, at) => route(at));
  expect(brief({ count: 5000, prefixes: routes.map(({ prefix }) => prefix), routes })).toEqual({
    count: 5000,
    routes: routes.slice(0, 20),
  });
});

test('a route with long lists takes the room of several', () => {
  const { learned } = routerOf(3, () => {});
  const long = { as_path: Array(64).fill(1) };
  expect([learned.add('one', route(0, long)), learned.add('two', route(1))]).toEqual([true, false]);
  learned.remove('one');
  expect(learned.add('two', route(1))).toBe(true);
});

test("a peer's hostname cannot break a line", () => {
  expect(routeLine(route(0, { advertised_by: 'a\nb\x1b' }))).toBe(
    '10.0.0.0/24 via 192.0.2.2, advertised_by a\\nb\\u001b',
  );
});

test('the Fletcher checksum finds a change and a swap', () => {
  const bytes = Buffer.from('0102030400000506', 'hex');
  signFletcher(bytes, 4);
  expect([bytes, Buffer.from(bytes).fill(9, 0, 1), Buffer.from(bytes).swap16()].map(passesFletcher)).toEqual([
    true,
    false,
    false,
  ]);
});

test('paths use only links that both ends list, and avoid an overloaded router', () => {
  const vertex = (edges, more) => ({ edges: new Map(Object.entries(edges)), ...more });
  const graph = {
    us: vertex({ lan: 10, busy: 1, deaf: 1 }),
    lan: vertex({ us: 0, a: 0 }, { isNetwork: true }),
    a: vertex({ lan: 5, far: 7 }),
    busy: vertex({ us: 1, far: 1 }, { isOverloaded: true }),
    deaf: vertex({ far: 1 }),
    far: vertex({ a: 1, busy: 1 }),
  };
  const paths = shortestPaths('us', new Map(Object.entries(graph)));
  expect([paths.get('far'), paths.get('busy'), paths.has('deaf')]).toEqual([
    { cost: 17, first: 'a' },
    { cost: 1, first: 'busy' },
    false,
  ]);
});

test("a full link-state database takes no more of others' records, and still takes our own", () => {
  const keeper = { wanted: () => new Map(), isOursAndLive: () => false, compute: () => ({ routes: new Map() }) };
  const [byCount, byBytes] = [1, 2].map(
    () =>
      new LinkState(
        routerOf(1, () => {}),
        keeper,
      ),
  );
  const taken = (database, bytes) =>
    Array.from({ length: 50_010 }, (_, key) => database.put({ key, bytes })).filter(Boolean).length;
  expect([taken(byCount, Buffer.alloc(20)), taken(byBytes, Buffer.alloc(1024))]).toEqual([50_000, 16_384]);
  expect(byCount.put({ key: 'ours', bytes: Buffer.alloc(20), content: Buffer.alloc(0) })).toBe(true);
});
