import { expect, test } from 'vitest';
import { describeBytes, keepEncoding, toBytes } from '../../src/kit/bytes.ts';
import { wholeText } from '../../src/kit/whole-text.ts';

test('bytes are text only when all are printable', () => {
  expect(describeBytes(Buffer.from(' é\r\n'))).toEqual({ data: ' é\r\n', encoding: 'utf8', text: 'é' });
  expect(describeBytes(Buffer.from('a\x1b'))).toEqual({ data: '611b', encoding: 'hex' });
  expect(describeBytes(Buffer.of(0xff))).toEqual({ data: 'ff', encoding: 'hex' });
});

test.for([
  ['6869', undefined, '6869'],
  ['0x68 69', 'hex', 'hi'],
  ['aGk=', 'base64', 'hi'],
  ['aGk', 'base64', 'hi'],
])('%s in %s is %s', ([data, encoding, text]) => {
  expect(String(toBytes(data, encoding))).toBe(text);
});

test.for([
  ['686', 'hex'],
  ['68zz', 'hex'],
  ['aGk!', 'base64'],
  ['aGkaa', 'base64'],
])('%s is not %s', ([data, encoding]) => {
  expect(() => toBytes(data, encoding)).toThrow(`is not ${encoding}`);
});

test("only an exact copy with no encoding of its own takes the event's", () => {
  const encodingOf = (action) => keepEncoding(action, { data: '00', encoding: 'hex' }).encoding;
  const actions = [{ data: '00' }, { data: '00!' }, { data: '00', encoding: 'utf8' }];
  expect(actions.map(encodingOf)).toEqual(['hex', undefined, 'utf8']);
});

test('text is never cut inside a character', async () => {
  const chunks = ['61e2', '82', 'ac62'].map((hex) => Buffer.from(hex, 'hex'));
  const read = wholeText({ read: async () => chunks.shift() });
  expect([String(await read()), String(await read()), await read()]).toEqual(['a', '€b', undefined]);
});
