import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeCbor, encodeCbor } from '../../src/wire/cbor.ts';
import { PeerFault } from '../../src/wire/fault.ts';
import { buffers, holds } from '../fuzz/properties.ts';

test.each([
  [23, '17'],
  [24, '1818'],
  [1000, '1903e8'],
  [1_000_000, '1a000f4240'],
  [1_000_000_000_000, '1b000000e8d4a51000'],
  [-1000, '3903e7'],
  ['ü', '62c3bc'],
  [[false, true, null], '83f4f5f6'],
  [new Map(['aa', 'b', -1, 24, 1].map((key) => [key, 0])), 'a50100181800200061620062616100'],
])('%j is written in its canonical form', (value, hex) => {
  expect(encodeCbor(value).toString('hex')).toBe(hex);
  expect(decodeCbor(Buffer.from(hex, 'hex'))).toEqual(value);
});

test.each([
  ['deep nesting', `${'81'.repeat(9)}00`],
  ['a huge count', '9affffffff00'],
  ['a number past 2^53', '1bffffffffffffffff'],
  ['an indefinite length', '9fff'],
  ['a repeated key', 'a201000100'],
  ['a tag', 'c000'],
  ['a float', 'f93c00'],
  ['text that is not UTF-8', '61ff'],
  ['trailing bytes', '0000'],
])('%s is refused', (_, hex) => {
  expect(() => decodeCbor(Buffer.from(hex, 'hex'))).toThrow(PeerFault);
});

test('what is written reads back', () => {
  const key = fc.oneof(fc.maxSafeInteger(), fc.string({ unit: 'binary' }));
  const leaf = fc.oneof(key, fc.boolean(), buffers());
  const map = fc.array(fc.tuple(key, fc.oneof(leaf, fc.array(leaf)))).map((pairs) => new Map(pairs));
  return holds(map, (value) => void expect(decodeCbor(encodeCbor(value))).toEqual(value));
});
