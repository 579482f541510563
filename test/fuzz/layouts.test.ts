// Every layout that a packets.ts exports gets these properties, with nothing added here.
import { describe, expect, test } from 'vitest';
import { Dice } from '../../scripts/fuzz/dice.ts';
import { PeerFault } from '../../src/wire/fault.ts';
import { decode } from '../../src/wire/layout.ts';

const SAMPLES = 200;
const modules = import.meta.glob('../../src/**/packets.ts', { eager: true });
const layouts = Object.entries(modules).flatMap(([path, exported]) =>
  Object.entries(exported)
    .filter(([, value]) => value?.read && value.build && value.sample)
    .map(([name, layout]) => ({ name: `${path.split('/').at(-2)} ${name}`, layout })),
);

/** The samples that fit their lengths, with their bytes. */
function samplesOf(layout, draw) {
  return Array.from({ length: SAMPLES }, () => layout.sample(draw)).flatMap((value) => {
    try {
      return [{ value, bytes: layout.build(value) }];
    } catch (error) {
      if (error instanceof RangeError) return [];
      throw error;
    }
  });
}

describe.for(layouts)('$name', ({ name, layout }) => {
  const drawing = () => {
    const dice = new Dice(name);
    return (bound) => (dice.below(2 ** 24) * 2 ** 24 + dice.below(2 ** 24)) % bound;
  };

  test('reads back what it builds', () => {
    const samples = samplesOf(layout, drawing());
    expect(samples.length).toBeGreaterThan(SAMPLES / 2);
    for (const { value, bytes } of samples) expect(decode(layout, bytes)).toEqual(value);
  });

  test('blames the peer, and nothing else, for bytes that are cut or changed', () => {
    const draw = drawing();
    const slips = [];
    for (const { bytes } of samplesOf(layout, draw)) {
      const changed = [0, 1, 0xff, draw(256)].map((byte) => {
        const copy = Buffer.from(bytes);
        copy[draw(bytes.length || 1)] = byte;
        return copy;
      });
      for (const spoilt of [bytes.subarray(0, draw(bytes.length || 1)), ...changed]) {
        try {
          decode(layout, spoilt);
        } catch (error) {
          if (!(error instanceof PeerFault)) slips.push(`${spoilt.toString('hex')}: ${error}`);
        }
      }
    }
    expect(slips).toEqual([]);
  });
});
