import { expect, test } from 'vitest';
import { z } from 'zod';
import { parse } from '../../src/kit/parse.ts';
import { checked } from '../../src/kit/vocabulary.ts';

const schema = checked({ status: z.int().max(599), kind: z.enum(['A', 'MX']).optional(), text: z.string().optional() });

test('takes what the writer evidently meant', () => {
  expect(parse(schema, { status: '200', kind: 'mx', text: null })).toEqual({ status: 200, kind: 'MX' });
  expect(parse(schema, { status: 1, text: 5 }, { scalarsAsText: true })).toEqual({ status: 1, text: '5' });
});

test.for([
  [{}, 'is required'],
  [{ staus: 200 }, /unknown field.*status/],
  [{ status: 600 }, 'must be at most 599, not 600'],
  [{ status: 1, text: 1.1 }, 'must be text, not 1.1. Put it in quotes'],
  [{ status: 1, kind: 'B' }, 'must be A or MX, not "B"'],
])('explains what is wrong with %j', ([input, problem]) => {
  expect(() => parse(schema, input)).toThrow(problem);
});
