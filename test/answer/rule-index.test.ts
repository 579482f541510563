import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileMatch, matches } from '../../src/answer/match.ts';
import { RuleIndex } from '../../src/answer/rule-index.ts';
import { events } from '../../src/kit/web/vocabulary.ts';

const value = fc.constantFrom('/a', '/ab', '/b', '/%61', '', '1.10', '1.1', 1.1, 5, '5', true, 'true', null);
const glob = fc.constantFrom('/a*', '/*b', '*', '/?', '1*', '/%61*');
const condition = fc.oneof(
  value,
  fc.record({ $glob: glob }),
  fc.record({ $in: fc.array(fc.oneof(value, fc.record({ $glob: glob })), { maxLength: 3 }) }),
  fc.record({ $glob: glob, $not: value }),
  fc.record({ $not: value }),
);
const match = fc.record({ path: condition, 'json.a': condition }, { requiredKeys: [] });
const event = fc.record({ path: value, json: fc.record({ a: fc.oneof(value, fc.constant(['5'])) }) });

test('the index finds the rule that trying each in turn finds', async () => {
  const same = async (written, samples, start) => {
    const rules = await Promise.all(
      written.map(async (one) => ({ conditions: await compileMatch(one, events.http_request) })),
    );
    const index = new RuleIndex(rules);
    for (const fields of samples) {
      expect(index.first({ fields }, start)).toBe(
        rules.findIndex(({ conditions }, at) => at >= start && matches(conditions, fields)),
      );
    }
  };
  const selective = match.filter((one) => Object.keys(one).length > 0);
  const rules = fc.array(fc.oneof({ arbitrary: selective, weight: 20 }, match), { minLength: 6, maxLength: 30 });
  await fc.assert(fc.asyncProperty(rules, fc.array(event, { minLength: 10 }), fc.nat(3), same), {
    seed: 1,
    numRuns: 300,
  });
});
