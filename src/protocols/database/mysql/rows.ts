// Result sets, in the text protocol and in the binary one of prepared statements.
import { type Cell, type Column, FLAG, type Rows, TYPE } from '../../../stores/mysql/contract.ts';
import { ByteWriter } from '../../../wire/byte-writer.ts';
import { type Packets, putInteger, putNumber, putString, UTF8MB4 } from './packets.ts';

const BINARY_CHARSET = 63;
const BINARY_FLAG = 128;
const NULL_CELL = 0xfb;
const TEXTUAL: readonly number[] = [TYPE.BLOB, TYPE.VAR_STRING, TYPE.STRING];

export const INTEGER_WIDTHS: Readonly<Record<number, number>> = {
  [TYPE.TINY]: 1,
  [TYPE.SHORT]: 2,
  [TYPE.YEAR]: 2,
  [TYPE.INT24]: 4,
  [TYPE.LONG]: 4,
  [TYPE.LONGLONG]: 8,
};

/** As actions name them. Any other is text. */
export const TYPE_NAMES: Readonly<Record<number, string>> = {
  ...Object.fromEntries(Object.keys(INTEGER_WIDTHS).map((type) => [type, 'int'])),
  [TYPE.FLOAT]: 'double',
  [TYPE.DOUBLE]: 'double',
  [TYPE.NEWDECIMAL]: 'decimal',
  [TYPE.DATE]: 'date',
  [TYPE.TIME]: 'time',
  [TYPE.DATETIME]: 'datetime',
  [TYPE.TIMESTAMP]: 'datetime',
};

export function columnPacket({ name, type, length, decimals, flags, binary, origin }: Column): Buffer {
  const out = new ByteWriter();
  const { database = '', table = '', column = '' } = origin ?? {};
  for (const text of ['def', database, table, table, name, column]) putString(out, text);
  return out
    .u8(12)
    .little(TEXTUAL.includes(type) && !binary ? UTF8MB4 : BINARY_CHARSET, 2)
    .little(Math.min(length, 0xffffffff), 4)
    .u8(type)
    .little(flags | (binary ? BINARY_FLAG : 0) | (type === TYPE.BLOB ? FLAG.BLOB : 0), 2)
    .u8(decimals)
    .u16(0)
    .done();
}

function textRow(row: readonly Cell[]): Buffer {
  const out = new ByteWriter();
  for (const cell of row) cell === null ? out.u8(NULL_CELL) : putString(out, cell);
  return out.done();
}

function microseconds(text: string): number {
  return Number((text.split('.')[1] ?? '').padEnd(6, '0').slice(0, 6));
}

function putDate(out: ByteWriter, text: string): void {
  const [year = 0, ...rest] = text.split(/\D/, 6).map(Number);
  const fraction = microseconds(text);
  const length = fraction ? 11 : rest.length > 2 ? 7 : 4;
  out.u8(length).little(year, 2);
  for (let at = 0; at < Math.min(length - 2, 5); at++) out.u8(rest[at] ?? 0);
  if (fraction) out.little(fraction, 4);
}

function putTime(out: ByteWriter, text: string): void {
  const [hours = 0, minutes = 0, seconds = 0] = text.match(/\d+/g)?.map(Number) ?? [];
  const fraction = microseconds(text);
  out.u8(fraction ? 12 : 8).u8(Number(text.startsWith('-')));
  out.little(Math.floor(hours / 24), 4).bytes(Uint8Array.of(hours % 24, minutes, seconds));
  if (fraction) out.little(fraction, 4);
}

function putValue(out: ByteWriter, type: number, cell: string | Uint8Array): void {
  const width = INTEGER_WIDTHS[type];
  if (typeof cell !== 'string') putString(out, cell);
  else if (width) putInteger(out, BigInt(cell), width);
  else if (type === TYPE.DATE || type === TYPE.DATETIME || type === TYPE.TIMESTAMP) putDate(out, cell);
  else if (type === TYPE.TIME) putTime(out, cell);
  else if (type === TYPE.FLOAT || type === TYPE.DOUBLE) {
    const bytes = Buffer.allocUnsafe(8);
    const length = type === TYPE.FLOAT ? bytes.writeFloatLE(Number(cell)) : bytes.writeDoubleLE(Number(cell));
    out.bytes(bytes.subarray(0, length));
  } else putString(out, cell);
}

function binaryRow(row: readonly Cell[], columns: readonly Column[]): Buffer {
  // The map of nulls starts at its third bit.
  const nulls = Buffer.alloc((row.length + 9) >> 3);
  for (const [at, cell] of row.entries()) {
    if (cell === null) nulls[(at + 2) >> 3] = Number(nulls[(at + 2) >> 3]) | (1 << ((at + 2) & 7));
  }
  const out = new ByteWriter().u8(0).bytes(nulls);
  for (const [at, cell] of row.entries()) if (cell !== null) putValue(out, (columns[at] as Column).type, cell);
  return out.done();
}

export function* resultSet(
  packets: Packets,
  { columns, rows }: Rows,
  status: number,
  binary: boolean,
): Generator<Buffer> {
  yield putNumber(new ByteWriter(), columns.length).done();
  yield* columns.map(columnPacket);
  yield* packets.endOfColumns(status);
  for (const row of rows) yield binary ? binaryRow(row, columns) : textRow(row);
  yield packets.end(status);
}
