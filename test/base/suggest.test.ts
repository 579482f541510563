import { expect, test } from 'vitest';
import { choices, editDistance, nearest } from '../../src/base/suggest.ts';

const KNOWN = ['http', 'dns', 'telnet'];

test('swapping two neighbours is one edit', () => {
  expect([editDistance('htpt', 'http'), editDistance('', 'dns'), editDistance('kitten', 'sitting')]).toEqual([1, 3, 3]);
});

test.each([
  ['HTPP', ['http']],
  ['tel', ['telnet']],
  ['gopher', []],
])('%s suggests %j', (name, wanted) => expect(nearest(name, KNOWN)).toEqual(wanted));

test('an error ends with the likely name and the valid ones', () => {
  expect(choices('dsn', KNOWN)).toBe('Did you mean dns? Known: http, dns, telnet');
  expect(choices('x', [])).toBe('None is accepted here');
});

test('a long list is cut at thirty', () => {
  const many = Array.from({ length: 40 }, (_, index) => `name${index}`);
  expect(choices('x', many)).toMatch(/name29, …$/);
});
