// Zstandard frames with no dictionary (RFC 8878, 3). The checksum is passed over, so the caller needs one of its own.
import { ByteReader } from '../byte-reader.ts';
import { OverLimit } from '../fault.ts';
import {
  BackwardBits,
  firstState,
  fseTable,
  huffmanTable,
  nextState,
  readCodedWeights,
  readFseTable,
  readHuffman,
  type Table,
} from './entropy.ts';
import { corrupt, Output } from './output.ts';

const MAGIC = 0xfd2fb528;
const MAX_BLOCK_BYTES = 128 * 1024;
/** A block of a few bytes can ask for new tables, so their number is bounded by what they make. */
const FREE_BLOCKS = 16;
const LEAST_BYTES_A_BLOCK = 1024;

const times = (count: number, value: number): number[] => Array<number>(count).fill(value);
const upTo16 = (first: number): number[] => Array.from({ length: 17 - first }, (_, at) => first + at);

/** Each code stands for a base and some more bits, and the ranges follow one another. */
function lengthCodes(first: number, widths: number[]): (symbol: number, bits: BackwardBits) => number {
  const bases = widths.map((_, code) => widths.slice(0, code).reduce((base, width) => base + (1 << width), first));
  return (symbol, bits) => (bases[symbol] as number) + bits.read(widths[symbol] as number);
}

const literalLength = lengthCodes(0, [...times(16, 0), 1, 1, 1, 1, 2, 2, 3, 3, 4, ...upTo16(6)]);
const matchLength = lengthCodes(3, [...times(32, 0), 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, ...upTo16(7)]);

/** For literal lengths, offsets and match lengths, in that order. */
const CODES = [
  {
    maxLog: 9,
    maxSymbol: 35,
    standard: fseTable([4, 3, ...times(11, 2), 1, 1, 1, ...times(9, 2), 3, 2, ...times(5, 1), ...times(4, -1)], 6),
  },
  { maxLog: 8, maxSymbol: 31, standard: fseTable([...times(6, 1), 2, 2, 2, ...times(15, 1), ...times(5, -1)], 5) },
  { maxLog: 9, maxSymbol: 52, standard: fseTable([1, 4, 3, ...times(6, 2), ...times(37, 1), ...times(7, -1)], 6) },
];

/** What one block of a frame leaves to the next. */
interface Carried {
  huffman?: Table;
  tables: Table[];
  offsets: number[];
}

function readWeights(input: ByteReader): number[] {
  const header = input.u8();
  if (header < 128) return readCodedWeights(new ByteReader(input.bytes(header)));
  const pairs = [...input.bytes((header - 126) >> 1)];
  return pairs.flatMap((pair) => [pair >> 4, pair & 15]).slice(0, header - 127);
}

function readLiterals(block: ByteReader, carried: Carried): Buffer {
  const first = block.u8();
  const [type, format] = [first & 3, (first >> 2) & 3];
  if (type < 2) {
    const size = format & 1 ? (first >> 4) + block.little(format === 1 ? 1 : 2) * 16 : first >> 3;
    if (size > MAX_BLOCK_BYTES) corrupt();
    return type === 0 ? block.bytes(size) : Buffer.alloc(size, block.u8());
  }
  const sizes = (first >> 4) + block.little(Math.max(format, 1) + 1) * 16;
  const range = 2 ** (Math.max(format, 1) * 4 + 6);
  if (sizes % range > MAX_BLOCK_BYTES) corrupt();
  const literals = Buffer.alloc(sizes % range);
  const input = new ByteReader(block.bytes(Math.floor(sizes / range)));
  if (type === 2) carried.huffman = huffmanTable(readWeights(input));
  const lengths = format === 0 ? [undefined] : [input.little(2), input.little(2), input.little(2), undefined];
  const share = Math.ceil(literals.length / lengths.length);
  for (const [index, length] of lengths.entries())
    readHuffman(
      carried.huffman ?? corrupt(),
      input.bytes(length),
      literals.subarray(index * share, (index + 1) * share),
    );
  return literals;
}

function readTables(block: ByteReader, carried: Carried): [Table, Table, Table] {
  const modes = block.u8();
  carried.tables = CODES.map(({ maxLog, maxSymbol, standard }, index) => {
    const mode = (modes >> (6 - 2 * index)) & 3;
    if (mode === 0) return standard;
    if (mode === 2) return readFseTable(block, maxLog, maxSymbol);
    if (mode === 3) return carried.tables[index] ?? corrupt();
    const symbol = block.u8();
    return symbol > maxSymbol ? corrupt() : [{ symbol, bits: 0, base: 0 }];
  });
  return carried.tables as [Table, Table, Table];
}

/** Values up to 3 pick one of the latest three distances. */
function distanceOf(value: number, hasLiterals: boolean, offsets: number[]): number {
  const place = value > 3 ? 3 : value - (hasLiterals ? 1 : 0);
  const distance = value > 3 ? value - 3 : (offsets[place] ?? Number(offsets[0]) - 1);
  if (place === 0) return distance;
  offsets.copyWithin(1, 0, Math.min(place, 2));
  offsets[0] = distance;
  return distance;
}

function readBlock(block: ByteReader, carried: Carried, output: Output): void {
  const literals = new ByteReader(readLiterals(block, carried));
  const first = block.u8();
  const count = first < 128 ? first : first < 255 ? ((first - 128) << 8) + block.u8() : block.little(2) + 0x7f00;
  if (count > 0) {
    const [runs, offsets, matches] = readTables(block, carried);
    const bits = new BackwardBits(block.bytes());
    let [run, offset, match] = [firstState(runs, bits), firstState(offsets, bits), firstState(matches, bits)];
    for (let left = count - 1; left >= 0; left--) {
      const value = 2 ** offset.symbol + bits.read(offset.symbol);
      const length = matchLength(match.symbol, bits);
      const plain = literalLength(run.symbol, bits);
      if (plain > 0) output.literal(literals.bytes(plain));
      output.repeat(distanceOf(value, plain > 0, carried.offsets), length);
      if (left === 0) break;
      run = nextState(runs, run, bits);
      match = nextState(matches, match, bits);
      offset = nextState(offsets, offset, bits);
    }
    if (bits.left !== 0) corrupt();
  }
  output.literal(literals.bytes());
}

export function unzstd(bytes: Buffer, maxBytes: number): Buffer {
  const output = new Output(maxBytes);
  const input = new ByteReader(bytes);
  let blocks = 0;
  do {
    if (input.little(4) !== MAGIC) corrupt();
    const flags = input.u8();
    const [sizeFlag, isOneSegment] = [flags >> 6, (flags & 32) !== 0];
    if (flags & 3) corrupt();
    input.bytes((isOneSegment ? 0 : 1) + (sizeFlag > 0 || isOneSegment ? 1 << sizeFlag : 0));
    const carried: Carried = { tables: [], offsets: [1, 4, 8] };
    for (let header = 0; !(header & 1); ) {
      if (++blocks > FREE_BLOCKS + output.length / LEAST_BYTES_A_BLOCK)
        throw new OverLimit('compressed data has too many small blocks');
      header = input.little(3);
      const [type, size] = [(header >> 1) & 3, header >> 3];
      if (type === 3 || size > MAX_BLOCK_BYTES) corrupt();
      if (type === 2) readBlock(new ByteReader(input.bytes(size)), carried, output);
      else output.literal(type === 0 ? input.bytes(size) : Buffer.alloc(size, input.u8()));
    }
    if (flags & 4) input.bytes(4);
  } while (input.remaining > 0);
  return output.done();
}
