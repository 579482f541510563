import { expect, test } from 'vitest';
import { fromEraSeconds, skewOf, toEraSeconds } from '../../src/kit/clock-offset.ts';

test.for([
  ['10 minutes fast', 600],
  ['Ten Minutes Slow', -600],
  ['twenty-five seconds ahead', 25],
  ['sixteen days in the past', -16 * 86_400],
  ['half an hour behind', -1800],
  ['an hour and 5 mins too fast', 3900],
  ['slow by 1.5h', -5400],
  ['+1h30m', 5400],
  ['-250ms', -0.25],
  ['none', 0],
  ['0', 0],
  ['1970-01-01T00:01', 60],
  ['1970-01-01T01:00+01:00', 0],
])('reads "%s" as %d s', ([offset, seconds]) => {
  expect(skewOf({ offset }, 0)).toBe(seconds * 1000);
});

test.for([
  '10',
  '10 minutes',
  'fast',
  '-10 minutes fast',
  '3 months slow',
  '69 years fast',
  '2030-13-01',
  '1950-01-01',
])('does not guess at "%s"', (offset) => expect(() => skewOf({ offset })).toThrow(/^must/));

test('32 bits of seconds go past 2036', () => {
  expect([toEraSeconds(0), toEraSeconds(2_085_978_496)]).toEqual([2_208_988_800, 0]);
  expect([fromEraSeconds(2_208_988_800), fromEraSeconds(0)]).toEqual([0, 2_085_978_496]);
});
