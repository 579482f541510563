import type { Dice } from './dice.ts';

const MAX_BYTES = 256 * 1024;
const EDGE_BYTES = [0, 1, 2, 3, 4, 0x0a, 0x0d, 0x20, 0x3f, 0x40, 0x7f, 0x80, 0xc0, 0xfb, 0xfc, 0xfd, 0xfe, 0xff];
export const EDGE_NUMBERS = `0 -0 1 -1 2 0.5 -2.5 255 256 65535 65536 2147483647 2147483648 -2147483649 4294967296
  9007199254740993 9223372036854775807 -9223372036854775808 18446744073709551616 1e308 1e999 1e-999 NaN inf -inf`.split(
  /\s+/,
);
const EDGE_WORDS = [
  ...`__proto__ constructor toString null true [] {} "" '' é 😀 % %00 %ff \\ \\u0000 \\ud800 {{event}} * ?`.split(' '),
  ...['{"toString":1}', '[[]]', '[null]', '\0', '\r\n', '\ufeff', ''],
];
const OPENERS = [
  '(',
  '[',
  '{"a":',
  '*1\r\n',
  '- ',
  '"',
  "'",
  '/*',
  '\\',
  ' ',
  '-',
  '9',
  'a.',
  '{{',
  '\n',
  ';',
  '0',
  '$',
  ',',
];
const WORD = /"[^"\n]{0,40}"|'[^'\n]{0,40}'|\w+/g;

type Change = (bytes: Buffer, at: number, dice: Dice, other: Buffer) => Buffer;

function splice(bytes: Buffer, at: number, dropped: number, added: Buffer | string): Buffer {
  return Buffer.concat([bytes.subarray(0, at), Buffer.from(added), bytes.subarray(at + dropped)]);
}

function sliceOf(bytes: Buffer, dice: Dice): Buffer {
  const from = dice.below(bytes.length);
  return bytes.subarray(from, from + 1 + dice.below(40));
}

function find(bytes: Buffer, pattern: RegExp, dice: Dice): { at: number; text: string } {
  const found = dice.pick([...bytes.toString('latin1').matchAll(pattern)]);
  return { at: found?.index ?? 0, text: found?.[0] ?? '' };
}

function replace(bytes: Buffer, pattern: RegExp, dice: Dice, added: Buffer | string): Buffer {
  const { at, text } = find(bytes, pattern, dice);
  return splice(bytes, at, text.length, added);
}

/** These keep the length, so the message still passes a framing check. */
const IN_PLACE: Change[] = [
  (bytes, at, dice) => splice(bytes, at, 1, Buffer.of((bytes[at] ?? 0) ^ (1 << dice.below(8)))),
  (bytes, at, dice) => splice(bytes, at, 1, Buffer.of((bytes[at] ?? 0) + dice.below(9) - 4)),
  (bytes, at, dice) => splice(bytes, at, 1, Buffer.of(dice.pick(EDGE_BYTES))),
  (bytes, at, dice) => splice(bytes, at, 1, dice.bytes(1)),
  (bytes, at, dice) => {
    const end = Math.min(bytes.length, at + dice.pick([2, 3, 4, 8]));
    return Buffer.from(bytes).fill(dice.pick([0, 0x7f, 0xff]), at, end);
  },
];

/** These keep most of a text's grammar, so they reach what lies behind its parser. */
const BY_WORD: Change[] = [
  (bytes, _, dice) => replace(bytes, /-?\d+(\.\d+)?/g, dice, dice.pick(EDGE_NUMBERS)),
  (bytes, _, dice) => replace(bytes, WORD, dice, dice.pick(dice.pick([EDGE_WORDS, EDGE_NUMBERS]))),
  (bytes, _, dice, other) => replace(bytes, WORD, dice, Buffer.from(find(other, WORD, dice).text, 'latin1')),
];

const RESIZING: Change[] = [
  (bytes, at) => bytes.subarray(0, at),
  (bytes, at, dice) => splice(bytes, at, 1 + dice.below(16), ''),
  (bytes, at, dice) => splice(bytes, at, 0, dice.bytes(1 + dice.below(8))),
  (bytes, at, dice) => splice(bytes, at, 0, dice.pick(EDGE_WORDS)),
  (bytes, at, dice, other) => splice(bytes, at, 0, sliceOf(other, dice)),
  (bytes, at, dice) => splice(bytes, at, 0, dice.pick(OPENERS).repeat(dice.pick([1, 3, 70, 300, 20_000, 120_000]))),
  (bytes, _, dice) => {
    const at = dice.below(bytes.length);
    const part = bytes.subarray(at, at + 1 + dice.below(24));
    return splice(bytes, at, 0, Buffer.alloc(part.length * dice.pick([1, 2, 100, 3000]), part.length ? part : 0));
  },
];

/** `bytes` with a few faults in it. Some are pieces of the other samples in `corpus`. */
export function mutate(bytes: Buffer, corpus: readonly Buffer[], dice: Dice): Buffer {
  let result = bytes;
  for (let count = dice.pick([1, 1, 1, 2, 2, 3, 6]); count > 0; count--) {
    const change = dice.pick(dice.pick([IN_PLACE, BY_WORD, RESIZING]));
    result = change(result, dice.below(result.length), dice, dice.pick(corpus)).subarray(0, MAX_BYTES);
  }
  return result;
}

export function mutateText(corpus: readonly string[], dice: Dice): string {
  return mutate(Buffer.from(dice.pick(corpus)), [Buffer.from(dice.pick(corpus))], dice).toString();
}
