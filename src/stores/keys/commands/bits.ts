import { type Keyspace, MAX_STRING_BYTES } from '../keyspace.ts';
import { atLeast, integer } from '../numbers.ts';
import { type Bytes, fail, type Reply } from '../reply.ts';
import { type Args, type Definitions, either, grows, reads, syntaxError } from './command.ts';
import { byteSpan } from './strings.ts';

const BAD_OFFSET = 'bit offset is not an integer or out of range';
const ONES = Array.from({ length: 256 }, (_, byte) => byte.toString(2).replaceAll('0', '').length);
const OPERATIONS = new Map<string, (a: number, b: number) => number>([
  ['AND', (a, b) => a & b],
  ['OR', (a, b) => a | b],
  ['XOR', (a, b) => a ^ b],
  ['NOT', (a) => ~a],
]);

function offsetOf(text: Bytes): number {
  const offset = atLeast(0, text, BAD_OFFSET);
  return offset < MAX_STRING_BYTES * 8 ? offset : fail(BAD_OFFSET);
}

/** Past the end, every bit is 0. */
function bitAt(value: Bytes, offset: number): number {
  return (value.charCodeAt(offset >> 3) >> (7 - (offset & 7))) & 1;
}

/** `[start [end [BYTE|BIT]]]` as a range of bits. */
function bitSpan(value: Bytes, [first = '0', last = '-1', unit = 'BYTE', extra]: Bytes[]): [number, number] {
  if (extra !== undefined) syntaxError();
  const start = integer(first);
  const width = either(unit, 'BYTE', 'BIT') ? 8 : 1;
  const [from, to] = byteSpan(start, integer(last), (value.length * 8) / width);
  return [from * width, to * width];
}

function countBits(db: Keyspace, [key, ...range]: Args): Reply {
  const value = db.get(key, 'string');
  if (value === undefined) return 0;
  if (range.length === 1 || range.length > 3) syntaxError();
  if (range.length > 0) {
    const [start, stop] = [integer(range[0]), integer(range[1])];
    if (stop < start && start < 0) return 0;
  }
  const [from, to] = bitSpan(value, range);
  let count = 0;
  for (let at = from; at < to; ) {
    const whole = at % 8 === 0 && at + 8 <= to;
    count += whole ? (ONES[value.charCodeAt(at >> 3)] as number) : bitAt(value, at);
    at += whole ? 8 : 1;
  }
  return count;
}

function findBit(db: Keyspace, [key, wanted, ...range]: Args): Reply {
  const bit = integer(wanted);
  if (bit !== 0 && bit !== 1) fail('The bit argument must be 1 or 0.');
  const value = db.get(key, 'string');
  if (value === undefined) return bit ? -1 : 0;
  const [from, to] = bitSpan(value, range);
  for (let at = from; at < to; at++) {
    if (value.charCodeAt(at >> 3) === (bit ? 0 : 0xff)) at |= 7;
    else if (bitAt(value, at) === bit) return at;
  }
  // With no end given, the string counts as padded with zeros.
  return bit === 0 && range.length < 2 && from < to ? to : -1;
}

function combine(db: Keyspace, [name, destination, ...keys]: Args): Reply {
  const operation = OPERATIONS.get(name.toUpperCase()) ?? syntaxError();
  const negates = name.toUpperCase() === 'NOT';
  if (negates && keys.length > 1) fail('BITOP NOT must be called with a single source key.');
  const values = keys.map((key) => db.get(key, 'string') ?? '');
  const result = Buffer.alloc(values.reduce((most, value) => Math.max(most, value.length), 0));
  if (result.length * values.length > 16 * MAX_STRING_BYTES) fail('BITOP would read too much');
  result.write(values[0] as Bytes, 'latin1');
  for (const value of negates ? [''] : values.slice(1)) {
    for (let at = 0; at < result.length; at++) result[at] = operation(result[at] as number, value.charCodeAt(at) || 0);
  }
  if (result.length === 0) db.delete(destination);
  else db.put(destination, 'string', result.toString('latin1'));
  return result.length;
}

export const BITS: Definitions = {
  GETBIT: reads(3, (db, [key, place]) => {
    const offset = offsetOf(place);
    return bitAt(db.get(key, 'string') ?? '', offset);
  }),
  SETBIT: grows(4, (db, [key, place, bit]) => {
    const offset = offsetOf(place);
    if (bit !== '0' && bit !== '1') fail('bit is not an integer or out of range');
    const at = offset >> 3;
    const held = db.get(key, 'string') ?? '';
    if (at < held.length && bitAt(held, offset) === Number(bit)) return Number(bit);
    const old = held.padEnd(at + 1, '\0');
    const mask = 0x80 >> (offset & 7);
    const byte = bit === '1' ? old.charCodeAt(at) | mask : old.charCodeAt(at) & ~mask;
    db.rewrite(key, old.slice(0, at) + String.fromCharCode(byte) + old.slice(at + 1));
    return bitAt(old, offset);
  }),
  BITCOUNT: reads(-2, countBits),
  BITPOS: reads(-3, findBit),
  BITOP: grows(-4, combine, [2, -1, 1]),
};
