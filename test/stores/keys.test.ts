import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { waitFor } from '../../src/stores/keys/blocking.ts';
import { quoteWord, splitLine } from '../../src/stores/keys/command-line.ts';
import { COMMANDS, runCommand } from '../../src/stores/keys/commands/table.ts';
import { compileGlob } from '../../src/stores/keys/glob.ts';
import { fromText, NO_ARRAY, OK } from '../../src/stores/keys/reply.ts';
import { SortedSet } from '../../src/stores/keys/sorted-set.ts';
import { KeyStore } from '../../src/stores/keys/store.ts';

function open(maxBytes = 2 ** 28) {
  const store = new KeyStore(maxBytes);
  const run = (line) => {
    const [name, ...args] = splitLine(fromText(line));
    store.tick();
    const reply = runCommand(store.main, COMMANDS.get(name), args);
    store.settle();
    return reply;
  };
  return { store, run };
}

function stopClock() {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
}

const range = (length) => Array.from({ length }, (_, index) => index);
const key = (name, type, value, more) => ({ kind: 'key', source: 'data', key: name, type, value, ...more });
const script = (text) => ({ kind: 'script', source: 'seed.redis', text });

describe('filling', () => {
  test('takes keys of every type, as UTF-8', async () => {
    const { store, run } = open();
    await store.fill([
      key('é', 'string', 'ü', { ttlSecs: 50 }),
      key('l', 'list', ['a', 'b']),
      key('s', 'set', ['a', 'a']),
      key('h', 'hash', [['f', 'v']]),
      key('z', 'zset', [
        ['m', 2],
        ['n', 1],
      ]),
      key('empty', 'list', [], { ttlSecs: 5 }),
    ]);
    const reads = ['STRLEN é', 'TTL é', 'LRANGE l 0 -1', 'SCARD s', 'HGET h f', 'ZRANGE z 0 -1', 'DBSIZE'];
    expect(reads.map(run)).toEqual([2, 50n, ['a', 'b'], 1, 'v', ['n', 'm'], 5]);
  });

  test('runs a script, with comments, quotes and databases', async () => {
    const { store, run } = open();
    await store.fill([script("# note\r\nset a \"x\\ty \\xff\"\r\n\r\nSELECT 2\nRPUSH l 'it\\'s' #1\n")]);
    expect(run('GET a')).toBe('x\ty \xff');
    expect(store.databases[2].get('l', 'list').slice()).toEqual(["it's", '#1']);
  });

  test.for([
    ['SET a 1\n\nLPUSH a 1', /^seed.redis, line 3: WRONGTYPE/],
    ['SET a "1', /line 1: unbalanced quotes/],
    ['SET a 1\nFROB a', /line 2: unknown command 'FROB'/],
    ['SELECT 99', /line 1: DB index/],
    [`SET a ${'x'.repeat(2000)}\nSET b 1`, /line 2: the store is full. Raise max_store_mb/],
  ])('names the line of a failure: %#', async ([text, problem]) => {
    await expect(open(1000).store.fill([script(text)])).rejects.toThrow(problem);
  });

  test('drops an invention for a key that exists, or ever did', async () => {
    stopClock();
    const { store, run } = open();
    [
      'SET flushed 1',
      'FLUSHALL',
      'SET kept 1',
      'DEL deleted',
      'SET expired 1 PX 5',
      'RPUSH emptied 1',
      'LPOP emptied',
    ].map(run);
    vi.advanceTimersByTime(5);
    const names = ['kept', 'flushed', 'deleted', 'expired', 'emptied', 'new'];
    await store.fill(names.map((name) => key(name, 'string', 'made', { onlyIfAbsent: true })));
    expect(run(`MGET ${names.join(' ')}`)).toEqual(['1', null, null, null, null, 'made']);
  });
});

describe('space', () => {
  test('is all given back', () => {
    const { store, run } = open();
    const lines =
      'SET a 1 EX 9; APPEND a bc; RPUSH l a b c; LSET l 0 long; HSET h f v f longer; SADD s a b; ZADD z 1 a 2 a';
    `${lines}; COPY h i; RENAME i a; SUNIONSTORE t s`.split('; ').map(run);
    expect(store.usedBytes).toBeGreaterThan(1000);
    'LTRIM l 1 0; HDEL h f; SPOP s 5; ZPOPMIN z; DEL a t'.split('; ').map(run);
    expect([run('DBSIZE'), store.usedBytes]).toEqual([0, 0]);
  });

  test('runs out for writes that add, until keys expire', () => {
    stopClock();
    const { run } = open(1000);
    run(`SET big ${'x'.repeat(1000)} EX 1`);
    expect(run('SADD s a').text).toBe("OOM command not allowed when used memory > 'maxmemory'.");
    expect(['STRLEN big', 'DEL other'].map(run)).toEqual([1000, 0]);
    vi.advanceTimersByTime(1000);
    expect(run('SET a 1')).toBe(OK);
  });

  test.for(['SETRANGE a 16777216 x', 'SETBIT a 134217728 1', 'SRANDMEMBER s -9999999999', `KEYS ${'a'.repeat(1025)}`])(
    'is not spent on a request past a limit: %#',
    (line) => expect(open().run(line).kind).toBe('error'),
  );
});

describe('scans', () => {
  test('give every key that stays, while others come and go', () => {
    const { run } = open();
    for (const index of range(500)) run(`MSET stays${index} 1 goes${index} 1`);
    const seen = [];
    for (let cursor = '0', round = 0; round === 0 || cursor !== '0'; round++) {
      const [next, page] = run(`SCAN ${cursor} MATCH stays* COUNT 7`);
      seen.push(...page);
      cursor = next;
      run(`RENAME goes${round} new${round}`);
    }
    expect(seen).toEqual(range(500).map((index) => `stays${index}`));
  });

  test('start again once they have been forgotten', () => {
    const { run } = open();
    run('MSET a 1 b 1 c 1');
    const [cursor] = run('SCAN 0 COUNT 1');
    expect(run(`SCAN ${cursor} COUNT 1`)[1]).toEqual(['b']);
    for (const _ of range(1024)) run('SCAN 0 COUNT 1');
    expect(run(`SCAN ${cursor}`)).toEqual(['0', ['a', 'b', 'c']]);
  });
});

test('blocked commands are served in order of arrival, and through a move', async () => {
  stopClock();
  const { store, run } = open();
  const lines = ['BLPOP b 0', 'BLPOP a 0', 'BLMOVE a b LEFT LEFT 0', 'BZPOPMIN a 1', 'BLPOP a 2'];
  const replies = lines.map((line) => waitFor(store.main, run(line)).reply);
  expect(run('RPUSH a 1 2')).toBe(2);
  vi.advanceTimersByTime(2000);
  expect(await Promise.all(replies)).toEqual([['b', '2'], ['a', '1'], '2', NO_ARRAY, NO_ARRAY]);
  expect([run('DBSIZE'), store.main.waiters.size]).toEqual([0, 0]);
});

test('random members are distinct unless the count is negative', () => {
  const { run } = open();
  run(`SADD s ${range(50).join(' ')}`);
  expect(new Set(run('SRANDMEMBER s 40')).size).toBe(40);
  expect(run('SRANDMEMBER s -80')).toHaveLength(80);
  expect(new Set([...run('SPOP s 20').items, ...run('SMEMBERS s').items]).size).toBe(50);
});

test('decimal fractions add up as they do in Redis', () => {
  const { run } = open();
  expect(['0.1', '0.2', '-5e3'].map((by) => run(`INCRBYFLOAT n ${by}`))).toEqual(['0.1', '0.3', '-4999.7']);
});

test('a large sorted set keeps its order and ranks', () => {
  const zset = new SortedSet();
  for (const step of range(20_000)) {
    if (step % 5 === 0) zset.delete(`m${(step * 31) % 4001}`);
    else zset.set(`m${(step * 7919) % 4001}`, (step * 13) % 97);
  }
  const sorted = [...zset.scores].sort(([a, x], [b, y]) => x - y || (a < b ? -1 : 1)).map(([member]) => member);
  expect(zset.slice(700, 2500).map(({ member }) => member)).toEqual(sorted.slice(700, 2500));
  expect(sorted.map((member) => zset.rank(member))).toEqual(range(sorted.length));
});

test.for([
  ['h?l[a-m]o*', 'hello there', true],
  ['h[^e]llo', 'hello', false],
  ['a\\*', 'ab', false],
  ['', '', true],
  [`${'ab'.repeat(40)}*c`, `${'ab'.repeat(50)}c`, true],
  [`${'*a'.repeat(500)}b`, 'a'.repeat(100_000), false],
])('a pattern matches or does not: %#', ([pattern, text, matches]) => {
  expect(compileGlob(pattern)(text)).toBe(matches);
});

test('any word survives quoting', () => {
  const words = [
    '',
    'a b',
    '"\'\\',
    fromText('é à\n'),
    '\\x41',
    ...range(256).map((byte) => String.fromCharCode(byte)),
  ];
  expect(splitLine(fromText(words.map(quoteWord).join(' ')))).toEqual(words);
});
