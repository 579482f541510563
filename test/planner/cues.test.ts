import { expect, test } from 'vitest';
import { asksForTheClock, fileFormsIn } from '../../src/planner/cues.ts';

test.for([
  ['/a gives the current date', true],
  ['answer with a timestamp', true],
  ['/a says "the time"', false],
  ['the time is 12:00', false],
  ['the time zone goes in a header', false],
])('%j asks for the clock: %s', ([clause, asks]) => expect(asksForTheClock(clause)).toBe(asks));

test.for([
  ['show rows.json as a table', ['table']],
  ['show rows.csv as a table, and as JSON at /b', ['text', 'table', 'json']],
  ['serve rows.csv at /table', ['text', 'table', 'json']],
])('%j is offered its file as %j', ([sentence, forms]) => expect(fileFormsIn(sentence)).toEqual(forms));
