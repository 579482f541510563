import { describe, expect, test } from 'vitest';
import { Dice } from '../../scripts/fuzz/dice.ts';
import { mutate } from '../../scripts/fuzz/mutate.ts';
import { unlz4 } from '../../src/wire/compression/lz4.ts';
import { unsnappy } from '../../src/wire/compression/snappy.ts';
import { unzstd } from '../../src/wire/compression/zstd.ts';
import { OverLimit, PeerFault } from '../../src/wire/fault.ts';

const TEXT = Array.from({ length: 40 }, (_, at) => `line ${at * at} is ${['odd', 'even'][at % 2]}; `).join('');
/** That text, as the Python package cramjam compresses it. */
const SAMPLES = {
  zstd: 'KLUv/WC2AR0EAJKFDxCw6yCMGEyyBhErlWwEOTgXvlfUddvQUMw8IcMDcZyP/H9R3CLJ2ZiJv0NLjnlxxubVaaegGLMAQyCAo1AKKagQSHv2MyAnGgo9EBAiIIIiKokPFxSdaU0Ts60OyjqyfFQQcivQJqLM3LuLF5f0XcwyeU1FyXQMS6GhTCcAJ7em',
  lz4: 'BCJNGFRArsgAAADxAGxpbmUgMCBpcyBvZGQ7IA8AEDEPAENldmVuEAAaNB8AGzkfACoxNiAAKzI1IQAbMyEAHDRCABs2YgAcOIIALDEwowAdMiMAGzRFAC0xNqkAHDmqAA2rACwyNSMAHDhGACszMmkALTM2MQEMrwAtNDQjABs4RgAsNTJpACs1N4wAHTavABw2IwAdN0YAHDdpAB04jAAcOa8ALjk2gQEM9gAtMTAaASwxMT4BHjFiASwxMoYBLjEzqgEdNM4BEzXyAVB2ZW47IG+d5ogAAAAA+H7GzA==',
  snappy:
    'tgU4bGluZSAwIGlzIG9kZDsgBQ8AMQEPDGV2ZW4NEAA0ARAZHwA5AQ8dHwQxNgERGSAEMjUBEB0hADM6IQAAND5CAAA2OmIAADg+ggAEMTA+owAAMkIjAAA0OkUABDE2PmcABDE5OokAADJCqwAEMjU+IwAAOD5GAAQzMjppAAQzNj6MAAA0Pq8ABDQ0QiMAADg6RgAENTI+aQAENTc6jAAANkKvAAA2PiMAADdCRgAANz5pAAA4QowAADk+rwAAOULSAAQxMD72AAQxMEIaAQQxMT4+AQAxRmIBBDEyPoYBBDEzRqoBADRCzgEwNTIxIGlzIGV2ZW47IA==',
};

describe.for([
  ['zstd', unzstd],
  ['lz4', unlz4],
  ['snappy', unsnappy],
])('%s', ([name, unpack]) => {
  const packed = Buffer.from(SAMPLES[name], 'base64');

  test('unpacks up to its limit, and not a byte more', () => {
    expect(unpack(packed, TEXT.length).toString()).toBe(TEXT);
    expect(() => unpack(packed, TEXT.length - 1)).toThrow(OverLimit);
  });

  test('blames the peer for input that is cut short or spoilt', () => {
    for (let length = 0; length < packed.length; length++)
      expect(() => unpack(packed.subarray(0, length), 1e6)).toThrow(PeerFault);
    const dice = new Dice(name);
    for (let round = 0; round < 600; round++) {
      try {
        unpack(mutate(packed, [packed], dice), 1e5);
      } catch (error) {
        expect(error).toBeInstanceOf(PeerFault);
      }
    }
  });
});

test("snappy takes the blocks of Java's library", () => {
  const block = Buffer.from(SAMPLES.snappy, 'base64');
  const length = Buffer.of(0, 0, block.length >> 8, block.length & 255);
  const head = Buffer.from('\x82SNAPPY\0\0\0\0\x01\0\0\0\x01', 'latin1');
  expect(unsnappy(Buffer.concat([head, length, block, length, block]), 1e6).toString()).toBe(TEXT + TEXT);
});

test('zstd stops at a run of blocks that make too much, or nothing', () => {
  const frame = (block) => Buffer.from(`28b52ffd0000${block.repeat(10_000)}010000`, 'hex');
  expect(() => unzstd(frame('02001041'), 1e6)).toThrow('grows past 1000000 bytes');
  expect(() => unzstd(frame('000000'), 1e6)).toThrow('too many small blocks');
});
