import fc from 'fast-check';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { readRecords } from '../../src/stores/data/records.ts';
import { Broker, brokerKind } from '../../src/stores/topics/broker.ts';
import { Logs, logsKind } from '../../src/stores/topics/logs.ts';
import { filterProblem, SLASHED } from '../../src/stores/topics/names.ts';
import { DOTTED, subjectsKind } from '../../src/stores/topics/subjects.ts';
import { Tree } from '../../src/stores/topics/tree.ts';
import { scratch } from '../support/scratch.ts';

const options = (maxBytes = 1e6) => ({ maxBytes, warn() {} });

test.for([SLASHED, DOTTED])('a tree matches as the wildcards $one and $rest are defined', (syntax) => {
  const { separator, one, rest } = syntax;
  const matches = ([first, ...filter], topic, isFront = true) => {
    if (isFront && syntax.reserved && topic[0][0] === '$' && [one, rest].includes(first)) return false;
    if (first === rest) return topic.length > 0 || syntax.restMayBeEmpty;
    if (first === undefined || topic.length === 0) return first === topic[0];
    return (first === one || first === topic[0]) && matches(filter, topic.slice(1), false);
  };
  const names = (...levels) => fc.array(fc.constantFrom(...levels), { minLength: 1, maxLength: 3 });
  const filters = names('a', '$b', '', one, rest).filter((levels) => !levels.slice(0, -1).includes(rest));
  const treeOf = (all, gone) => {
    const tree = new Tree(syntax);
    for (const name of [...all, ...gone]) tree.set(name, name);
    for (const name of gone) if (!all.includes(name)) tree.delete(name);
    return tree;
  };
  const sets = (levels) => fc.uniqueArray(levels.map((name) => name.join(separator)));
  const [someFilters, someTopics] = [sets(filters), sets(names('a', '$b', ''))];
  const property = fc.property(someFilters, someFilters, someTopics, someTopics, (wanted, unwanted, topics, gone) => {
    const fits = (filter, topic) => matches(filter.split(separator), topic.split(separator));
    const [byFilter, byTopic] = [treeOf(wanted, unwanted), treeOf(topics, gone)];
    for (const topic of topics)
      expect(byFilter.covering(topic).sort()).toEqual(wanted.filter((each) => fits(each, topic)).sort());
    for (const filter of wanted)
      expect(byTopic.coveredBy(filter).sort()).toEqual(topics.filter((each) => fits(filter, each)).sort());
  });
  fc.assert(property, { seed: 1 });
});

test('tells sound filters from others', () => {
  expect(['#', '+', '+/+/#', '/', 'a//b', '$share/g/#'].filter(filterProblem)).toEqual([]);
  const unsound = ['', 'a#', '#/a', 'a+', '+a', '++', '$share/g', '$share/+/a', 'a\0', '/'.repeat(128)];
  expect(unsound.filter(filterProblem)).toEqual(unsound);
});

test.for([
  [brokerKind, 'a.yaml', 'a/b: 1\na/#: 2\n', "a.yaml:2: a/#: a topic's name must not hold the wildcards"],
  [brokerKind, 'a.json', '{\n"a": 1\n"b": 2}', 'a.json:3: a comma is missing'],
  [brokerKind, 'a.json', '[1]', 'a.json:1: must be a map'],
  [
    logsKind,
    'a.yaml',
    'a:\n  - x\n  - {value: y, partition: 1}\n',
    'a.yaml:3: a[1].partition: must be a whole number from 0 to 0',
  ],
  [logsKind, 'a.yaml', 'a: []\nb: {record: [1]}\n', 'a.yaml:2: b: must be a list of records'],
  [logsKind, 'a.json', '{"a b": []}', "a.json:1: a b: a topic's name must be"],
  [subjectsKind, 'a.json', '{}', 'subjects keep no messages'],
])('names the place of a fault in data: $3', async ([{ holds }, name, text, message]) => {
  await expect(readRecords(name, holds, scratch({ [name]: text }), () => {})).rejects.toThrow(message);
});

test('takes all of the data or none of it', async () => {
  const large = 'x'.repeat(20_000);
  const logs = new Logs(options(10_000));
  await expect(logs.fill(await readRecords({ a: [1], b: [large] }, logsKind.holds))).rejects.toThrow('max_store_mb');
  expect(logs.topics.size).toBe(0);
  await logs.fill(await readRecords({ a: [{ value: 1, unit: 'C' }, { value: null }] }, logsKind.holds));
  expect(logs.topics.get('a')[0].records.map(({ value }) => value)).toEqual(['{"value":1,"unit":"C"}', null]);
});

describe('as time passes', () => {
  beforeEach(() => vi.useFakeTimers());
  afterEach(() => vi.useRealTimers());

  function attend(broker, clientId, isClean = false) {
    const { session, isResumed } = broker.open({ clientId, isLasting: true }, isClean);
    const got = [];
    session.outlet = { window: 9, backlog: 0, send: ({ message }) => got.push(message.payload), evict() {} };
    session.maxBacklog = 1e6;
    session.resume();
    return { session, isResumed, got };
  }

  test('a will waits for its delay or the end of its session, and goes if the client is back', () => {
    const broker = new Broker(options());
    const published = [];
    for (const [name, expirySecs] of Object.entries({ delayed: 99, expired: 5, back: 99, anew: 99 })) {
      const { session } = attend(broker, name);
      broker.leave(session, expirySecs);
      broker.bequeath(session, { delaySecs: 10, bytes: 1, publish: () => published.push(name) });
    }
    attend(broker, 'back');
    attend(broker, 'anew', true);
    vi.advanceTimersByTime(9999);
    expect(published).toEqual(['anew', 'expired']);
    vi.advanceTimersByTime(1e6);
    expect(published).toEqual(['anew', 'expired', 'delayed']);
  });

  test('messages and sessions expire, and give their room back', () => {
    const broker = new Broker(options(10_000));
    const { session } = attend(broker, 'a');
    session.subscribe('#', { qos: 1 });
    broker.leave(session, 60);
    for (const secs of [5, 50])
      broker.publish({
        topic: `t${secs}`,
        payload: `${secs}`,
        qos: 1,
        retain: true,
        expiresAt: Date.now() + secs * 1000,
      });
    expect(broker.publish({ topic: 'big', payload: 'x'.repeat(8000), qos: 0, retain: true })).toBe(false);
    vi.advanceTimersByTime(10_000);
    expect(attend(broker, 'a').got).toEqual(['50']);
    broker.leave(session, 60);
    vi.advanceTimersByTime(60_000);
    const later = attend(broker, 'a');
    broker.sendRetained(later.session.subscribe('#', { qos: 1 }));
    expect([later.isResumed, later.got]).toEqual([false, []]);
    broker.leave(later.session, 0);
    expect([broker.quota.allows(10_000), broker.quota.allows(10_001)]).toEqual([true, false]);
  });

  test('a group drops a member that is silent, or that does not join again', async () => {
    const logs = new Logs(options(100_000));
    const group = logs.group('g');
    const terms = { instanceId: null, clientId: 'c', sessionMs: 10_000, rebalanceMs: 3000, protocolType: 'consumer' };
    const join = (name = 'range') =>
      group.join({ ...terms, memberId: '', protocols: new Map([[name, '']]) }, new AbortController().signal);
    const first = await join();
    await group.sync(first.memberId, 1, new Map());
    expect(await join('other')).toBe('inconsistent');
    const joining = join();
    expect([group.heartbeat(first.memberId, 1), group.mayCommit(first.memberId, 1)]).toEqual([
      'rebalancing',
      undefined,
    ]);
    vi.advanceTimersByTime(3000);
    const { memberId, leader, generation } = await joining;
    expect([leader, generation, group.heartbeat(first.memberId, 1)]).toEqual([memberId, 2, 'unknown member']);
    expect((await group.sync(memberId, 2, new Map([[memberId, 'share']]))).assignment).toBe('share');
    expect([group.mayCommit(memberId, 1), group.mayCommit('', -1)]).toEqual(['old generation', 'unknown member']);
    vi.advanceTimersByTime(10_000);
    expect([logs.groups.size, logs.quota.allows(100_000), logs.quota.allows(100_001)]).toEqual([0, true, false]);
  });
});
