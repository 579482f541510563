import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  bdecodeDict,
  bdecodeFirst,
  bencode,
  Dict,
  MAX_BENCODE_BYTES,
  MAX_BENCODE_DEPTH,
  MAX_BENCODE_VALUES,
} from '../../src/wire/bencode.ts';
import { OverLimit, PeerFault } from '../../src/wire/fault.ts';

const bytes = fc.uint8Array({ maxLength: 12 }).map((array) => Buffer.from(array));
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    bytes,
    fc.maxSafeInteger(),
    fc.bigInt(2n ** 53n, 2n ** 64n),
    fc.array(tie('value'), { maxLength: 4 }),
    fc
      .array(
        fc.tuple(
          bytes.map((key) => key.toString('latin1')),
          tie('value'),
        ),
        { maxLength: 4 },
      )
      .map((entries) => new Dict(entries)),
  ),
}));
const read = (text) => bdecodeFirst(Buffer.from(text))[0];

test('writes the examples of BEP 3, with keys in the order of their bytes', () => {
  const written = ['spam', -3, 0, ['spam', 'eggs'], { spam: 'eggs', cow: 'moo' }, { 9: 1, 10: 2, no: undefined }];
  expect(written.map((one) => String(bencode(one)))).toEqual([
    '4:spam',
    'i-3e',
    'i0e',
    'l4:spam4:eggse',
    'd3:cow3:moo4:spam4:eggse',
    'd2:10i2e1:9i1ee',
  ]);
});

test('reads back what it writes, and leaves what follows', () => {
  const property = fc.property(value, bytes, (one, after) => {
    expect(bdecodeFirst(Buffer.concat([bencode(one), after]))).toEqual([one, after]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('blames the peer for any value that is cut short, and nobody else for a changed byte', () => {
  const property = fc.property(value, fc.nat(), fc.nat(255), (one, place, byte) => {
    const whole = bencode(one);
    expect(() => bdecodeFirst(whole.subarray(0, place % whole.length))).toThrow(PeerFault);
    whole[place % whole.length] = byte;
    try {
      bdecodeFirst(whole);
    } catch (error) {
      expect(error).toBeInstanceOf(PeerFault);
    }
  });
  fc.assert(property, { seed: 2, numRuns: 1000 });
});

test.for(['i-0e', 'i03e', 'ie', 'i1.5e', '03:abc', '-1:', '99999999999999999999:a', 'di1ei1ee', 'd1:ai1e1:ai2ee'])(
  'refuses %s',
  (text) => expect(() => read(text)).toThrow(PeerFault),
);

test('caps depth, size and the number of values', () => {
  const nested = (depth) => 'l'.repeat(depth) + 'e'.repeat(depth);
  expect(read(nested(MAX_BENCODE_DEPTH))).toHaveLength(1);
  const over = [
    nested(MAX_BENCODE_DEPTH + 1),
    `${MAX_BENCODE_BYTES}:${'a'.repeat(MAX_BENCODE_BYTES)}`,
    `l${'le'.repeat(MAX_BENCODE_VALUES)}e`,
  ];
  for (const text of over) expect(() => read(text)).toThrow(OverLimit);
});

test('keeps the bytes of a dictionary whose keys are out of order', () => {
  expect(String(bdecodeDict(Buffer.from('d4:infod1:bi1e1:ai2eee')).dict('info').source)).toBe('d1:bi1e1:ai2ee');
});
