import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isIn, Keyspace, prefixSpan } from '../../src/stores/revisions/keyspace.ts';
import { serve } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';

const ALL = prefixSpan('');
const pairs = (entries) => entries.map(({ key, value }) => [key, String(value)]);

test('every revision reads as it was, and a write that fails leaves nothing', () => {
  const key = fc.string({ unit: fc.constantFrom('a', 'b', '\xff'), minLength: 1, maxLength: 2 });
  const writes = fc.array(
    fc.record({ steps: fc.array(fc.tuple(key, fc.boolean()), { maxLength: 4 }), fails: fc.boolean() }),
  );
  const property = fc.property(writes, (all) => {
    const keys = new Keyspace(1e9, () => {});
    const past = new Map([[1, new Map()]]);
    for (const [index, { steps, fails }] of all.entries()) {
      const next = new Map(past.get(keys.revision));
      const work = () => {
        for (const [name, isPut] of steps) {
          if (isPut) keys.put(name, Buffer.from(String(index)));
          else keys.remove(prefixSpan(name));
          for (const other of next.keys()) if (!isPut && other.startsWith(name)) next.delete(other);
          if (isPut) next.set(name, String(index));
        }
        if (fails) throw new Error('undone');
      };
      if (fails) expect(() => keys.write(work)).toThrow('undone');
      else past.set(keys.write(work) ?? keys.revision, next);
    }
    for (const [revision, held] of past)
      expect(pairs(keys.range(ALL, revision))).toEqual([...held].sort(([a], [b]) => (a < b ? -1 : 1)));
  });
  fc.assert(property, { seed: 1 });
});

test('a prefix of the highest bytes has no end', () => {
  expect([isIn(prefixSpan('\xff'), '\xff\xffa'), isIn(prefixSpan('a\xff'), 'b')]).toEqual([true, false]);
});

test('a full store refuses a write, and its past is compacted to stay within its share', () => {
  const keys = new Keyspace(10_000, () => {});
  const put = (name, bytes) => keys.write(() => keys.put(name, Buffer.alloc(bytes)));
  for (let count = 0; count < 1000; count++) put('a', 100);
  expect([...keys.since(0)].length).toBeLessThan(10);
  expect(() => keys.range(ALL, 2)).toThrow('compacted');
  expect(() => put('b', 10_000)).toThrow('no space');
  expect([keys.revision, keys.range(ALL).length]).toEqual([1001, 1]);
});

test('a bad key in data is refused with its line', async () => {
  const data = scratch({ 'keys.yaml': 'a: 1\n"": b\n' });
  await expect(serve({ protocol: 'etcd', data })).rejects.toThrow(/keys.yaml:2: .*a key cannot be empty/);
});
