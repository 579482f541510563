import fc from 'fast-check';
import { expect, test } from 'vitest';
import { globMatches } from '../../src/base/glob.ts';

test.each([
  ['*', '', true],
  ['/api/*', '/api/a/b', true],
  ['/api/*', '/apix', false],
  ['*.test', 'a.test.x', false],
  ['a.c', 'abc', false],
  ['?', '', false],
  ['?', '😀', true],
  ['??', '😀', false],
  [`${'*a'.repeat(30)}b`, 'a'.repeat(200), false],
])('%s against %s is %s', (pattern, text, fits) => expect(globMatches(pattern, text)).toBe(fits));

test('agrees with a regular expression', () => {
  const from = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
  fc.assert(
    fc.property(from('a', '😀', '*', '?'), from('a', '😀', '*', '\n'), (pattern, text) => {
      const expression = new RegExp(`^${pattern.replaceAll('?', '.').replaceAll('*', '.*')}$`, 'su');
      return globMatches(pattern, text) === expression.test(text);
    }),
    { numRuns: 2000 },
  );
});
