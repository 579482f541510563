import { createHash, randomUUID } from 'node:crypto';
import { isIPv4 } from 'node:net';
import { crc32 } from 'node:zlib';
import { fail } from '../../errors.ts';
import { toInteger } from '../../values/convert.ts';
import { BLOB, INT, isNumeric, TEXT, UNSIGNED } from '../../values/types.ts';
import { type Definitions, MANY, plain, reading, typeAt } from './definition.ts';

const digest = (algorithm: string, bytes: Buffer): string => createHash(algorithm).update(bytes).digest('hex');
const inBase = (value: bigint, base: number): string => BigInt.asUintN(64, value).toString(base).toUpperCase();
const bytesOfHex = (hex: string): Buffer => Buffer.from(hex.length % 2 ? `0${hex}` : hex, 'hex');

function convertBase(text: string, from: number, to: number): string | null {
  if ([from, to].some((base) => Math.abs(base) < 2 || Math.abs(base) > 36)) return null;
  let value = 0n;
  for (const char of text.replace(/^-/, '').slice(0, 64)) {
    const digit = Number.parseInt(char, Math.abs(from));
    if (Number.isNaN(digit)) break;
    value = value * BigInt(Math.abs(from)) + BigInt(digit);
  }
  if (text[0] === '-') value = -value;
  return to < 0 ? BigInt.asIntN(64, value).toString(-to).toUpperCase() : inBase(value, to);
}

export const ENCODINGS: Definitions = {
  HEX: [
    1,
    1,
    (args) =>
      isNumeric(typeAt(args, 0))
        ? reading(args, ['integer'], TEXT, (value) => inBase(value, 16))
        : reading(args, ['bytes'], TEXT, (bytes) => bytes.toString('hex').toUpperCase()),
  ],
  UNHEX: plain(['text'], BLOB, (text) => (/^[\da-f]*$/i.test(text) ? bytesOfHex(text) : null)),
  BIN: plain(['integer'], TEXT, (value) => inBase(value, 2)),
  OCT: plain(['integer'], TEXT, (value) => inBase(value, 8)),
  CONV: plain(['text', 'count', 'count'], TEXT, convertBase),
  ASCII: plain(['bytes'], INT, (bytes) => BigInt(bytes[0] ?? 0)),
  ORD: plain(['text'], INT, ([first = '']) => BigInt(`0x0${Buffer.from(first).toString('hex')}`)),
  CHAR: [
    1,
    MANY,
    (args) => ({
      type: BLOB,
      run: (...values) =>
        Buffer.concat(
          values.flatMap((value, at) =>
            value === null ? [] : [bytesOfHex(BigInt.asUintN(32, toInteger(value, typeAt(args, at))).toString(16))],
          ),
        ),
    }),
  ],
  'CHAR USING': plain(['text'], TEXT, (text) => text),
  TO_BASE64: plain(['bytes'], TEXT, (bytes) => bytes.toString('base64').replace(/.{76}(?=.)/g, '$&\n')),
  FROM_BASE64: plain(['text'], BLOB, (text) => {
    const packed = text.replace(/\s/g, '');
    return packed.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(packed) ? Buffer.from(packed, 'base64') : null;
  }),
  MD5: plain(['bytes'], TEXT, (bytes) => digest('md5', bytes)),
  'SHA, SHA1': plain(['bytes'], TEXT, (bytes) => digest('sha1', bytes)),
  SHA2: plain(['bytes', 'count'], TEXT, (bytes, bits) =>
    [0, 224, 256, 384, 512].includes(bits) ? digest(`sha${bits || 256}`, bytes) : null,
  ),
  CRC32: plain(['bytes'], UNSIGNED, (bytes) => BigInt(crc32(bytes))),
  UUID: [0, 0, () => ({ type: TEXT, run: () => randomUUID(), volatile: true })],
  UUID_TO_BIN: plain(
    ['text', 'count'],
    BLOB,
    (text, swaps = 0) => {
      const hex = text.replace(/[-{}]/g, '');
      if (!/^[\da-f]{32}$/i.test(hex)) fail(1411, `Incorrect string value: '${text}' for function uuid_to_bin`);
      return bytesOfHex(swaps ? hex.replace(/(.{8})(.{4})(.{4})/, '$3$2$1') : hex);
    },
    1,
  ),
  BIN_TO_UUID: plain(
    ['bytes', 'count'],
    TEXT,
    (bytes, swaps = 0) => {
      if (bytes.length !== 16) fail(1411, 'Incorrect string value for function bin_to_uuid');
      const hex = bytes.toString('hex');
      return (swaps ? hex.replace(/(.{4})(.{4})(.{8})/, '$3$2$1') : hex).replace(
        /(.{8})(.{4})(.{4})(.{4})/,
        '$1-$2-$3-$4-',
      );
    },
    1,
  ),
  INET_ATON: plain(['text'], UNSIGNED, (text) =>
    isIPv4(text) ? text.split('.').reduce((value, part) => value * 256n + BigInt(part), 0n) : null,
  ),
  INET_NTOA: plain(['integer'], TEXT, (value) =>
    BigInt.asUintN(32, value) === value ? [24n, 16n, 8n, 0n].map((bits) => (value >> bits) & 255n).join('.') : null,
  ),
};
