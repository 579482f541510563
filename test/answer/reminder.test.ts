import { expect, test } from 'vitest';
import { reminder } from '../../src/answer/reminder.ts';

const INSTRUCTION = 'Be a shop. `who` lists the staff, `price` a made-up price; for /a, tell a joke, and /b is a poem';

test.for([
  ['price --tax', '`price` a made-up price;'],
  ['/a', 'for /a, tell a joke'],
  ['/b', '/b is a poem'],
  ['/', INSTRUCTION],
  ['shop', INSTRUCTION],
  [7, INSTRUCTION],
])('an event about %j is reminded of %j', ([subject, expected]) => {
  expect(reminder({ spec: { keys: ['subject'] }, fields: { subject } }, INSTRUCTION)).toBe(expected);
});
