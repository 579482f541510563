// A few cases of each of the fuzzer's targets, so that none of them rots between its long runs.
import { expect, onTestFinished, test } from 'vitest';
import { Dice } from '../../scripts/fuzz/dice.ts';
import { mutate } from '../../scripts/fuzz/mutate.ts';
import { PARSER_TARGETS } from '../../scripts/fuzz/parser-targets.ts';
import { caseOf } from '../../scripts/fuzz/targets.ts';
import { WIRE_TARGETS } from '../../scripts/fuzz/wire-targets.ts';
import { scratch } from '../support/scratch.ts';

const RUNS = [
  ...PARSER_TARGETS.map((target) => ({ ...target, cases: 150 })),
  // The targets of two protocols are enough to keep the recorder and the mock server working.
  ...WIRE_TARGETS.filter(({ name }) => /^(dns|memcached)-/.test(name)).map((target) => ({ ...target, cases: 20 })),
];

test.for(RUNS)('$name finds no fault in its first $cases cases', async (target) => {
  const session = await target.open(scratch());
  onTestFinished(() => session.close?.());
  const faults = [];
  for (let index = 0; index < target.cases; index++) {
    try {
      await caseOf(target, session, '1', index).run();
    } catch (error) {
      faults.push(`case ${index}: ${error.stack}`);
    }
  }
  expect(faults).toEqual([]);
});

test('a mutation depends on its seed alone', () => {
  const sample = Buffer.from('SET alpha "first text" EX 100');
  const run = () =>
    Array.from({ length: 100 }, (_, seed) => mutate(sample, [sample], new Dice(`${seed}`)).toString('hex'));
  expect(run()).toEqual(run());
  expect(new Set(run()).size).toBeGreaterThan(90);
});
