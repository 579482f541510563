// Zstandard's two entropy codes: FSE and Huffman (RFC 8878, 4).
import type { ByteReader } from '../byte-reader.ts';
import { corrupt } from './output.ts';

const MAX_HUFFMAN_BITS = 11;
const MAX_WEIGHT_LOG = 6;

const highBit = (value: number): number => 31 - Math.clz32(value);

/** Up to 24 bits from a position in little-endian order. Those outside the input are zero. */
function bitsAt(bytes: Buffer, position: number, count: number): number {
  const at = position >> 3;
  const word =
    (bytes[at] ?? 0) | ((bytes[at + 1] ?? 0) << 8) | ((bytes[at + 2] ?? 0) << 16) | ((bytes[at + 3] ?? 0) << 24);
  return (word >>> (position & 7)) & ((1 << count) - 1);
}

/** A stream that is read from its end, where a set bit marks the start. */
export class BackwardBits {
  /** Negative once more has been read than there is. */
  left: number;
  #bytes: Buffer;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
    this.left = (bytes.length - 1) * 8 + highBit(bytes.at(-1) || corrupt());
  }

  peek(count: number): number {
    return bitsAt(this.#bytes, this.left - count, count);
  }

  read(count: number): number {
    if (count > 24) return this.read(count - 16) * 0x1_0000 + this.read(16);
    this.left -= count;
    return bitsAt(this.#bytes, this.left, count);
  }
}

interface State {
  symbol: number;
  bits: number;
  base: number;
}

/** Its length is two to the power of its accuracy. */
export type Table = readonly State[];

export function firstState(table: Table, bits: BackwardBits): State {
  return table[bits.read(highBit(table.length))] as State;
}

export function nextState(table: Table, state: State, bits: BackwardBits): State {
  return table[state.base + bits.read(state.bits)] as State;
}

/** `counts` add up to the table's size, where -1 is a count of less than one. */
export function fseTable(counts: readonly number[], log: number): Table {
  const size = 1 << log;
  const symbols = Array<number>(size).fill(0);
  let top = size;
  for (const [symbol, count] of counts.entries()) if (count < 0) symbols[--top] = symbol;
  let at = 0;
  for (const [symbol, count] of counts.entries()) {
    for (let placed = 0; placed < count; placed++) {
      symbols[at] = symbol;
      do at = (at + (size >> 1) + (size >> 3) + 3) & (size - 1);
      while (at >= top);
    }
  }
  const seen = counts.map(Math.abs);
  return symbols.map((symbol) => {
    const next = (seen[symbol] as number)++;
    const bits = log - highBit(next);
    return { symbol, bits, base: (next << bits) - size };
  });
}

export function readFseTable(input: ByteReader, maxLog: number, maxSymbol: number): Table {
  const bytes = input.ahead();
  const log = bitsAt(bytes, 0, 4) + 5;
  if (log > maxLog) corrupt();
  const counts: number[] = [];
  let position = 4;
  for (let left = 1 << log; left > 0; ) {
    const width = highBit(left + 1) + 1;
    const spare = (1 << width) - 2 - left;
    const [short, long] = [bitsAt(bytes, position, width - 1), bitsAt(bytes, position, width)];
    const count = (short < spare || short === long ? short : long - spare) - 1;
    position += short < spare ? width - 1 : width;
    counts.push(count);
    left -= Math.abs(count);
    for (let zeros = count === 0 ? 3 : 0; zeros === 3 && counts.length <= maxSymbol; position += 2) {
      zeros = bitsAt(bytes, position, 2);
      counts.push(...Array<number>(zeros).fill(0));
    }
    if (left < 0 || counts.length > maxSymbol + 1) corrupt();
  }
  input.bytes(Math.ceil(position / 8));
  return fseTable(counts, log);
}

/** Two states take turns, until the stream runs out. */
export function readCodedWeights(input: ByteReader): number[] {
  const table = readFseTable(input, MAX_WEIGHT_LOG, MAX_HUFFMAN_BITS);
  const bits = new BackwardBits(input.bytes());
  let [state, other] = [firstState(table, bits), firstState(table, bits)];
  const weights: number[] = [];
  do {
    if (weights.push(state.symbol) > 254) corrupt();
    [state, other] = [other, nextState(table, state, bits)];
  } while (bits.left >= 0);
  return [...weights, state.symbol];
}

/** The last symbol's weight is what completes the code. */
export function huffmanTable(given: readonly number[]): Table {
  const sum = given.reduce((total, weight) => total + ((1 << weight) >> 1), 0);
  const log = highBit(sum) + 1;
  const missing = (1 << log) - sum;
  if (sum === 0 || log > MAX_HUFFMAN_BITS || missing & (missing - 1)) corrupt();
  return [...[...given, highBit(missing) + 1].entries()]
    .sort(([, a], [, b]) => a - b)
    .flatMap(([symbol, weight]) => Array<State>((1 << weight) >> 1).fill({ symbol, bits: log + 1 - weight, base: 0 }));
}

/** Fills `into` from one stream. */
export function readHuffman(table: Table, stream: Buffer, into: Buffer): void {
  const bits = new BackwardBits(stream);
  const log = highBit(table.length);
  for (let at = 0; at < into.length; at++) {
    const state = table[bits.peek(log)] as State;
    into[at] = state.symbol;
    bits.left -= state.bits;
  }
  if (bits.left !== 0) corrupt();
}
