// PostgreSQL's messages as bytes. The store speaks them to PGlite, and the server to its peers.
import { ByteReader } from '../../wire/byte-reader.ts';
import { ByteWriter } from '../../wire/byte-writer.ts';

export const HEADER_BYTES = 5;

export interface Column {
  name: string;
  oid: number;
  /** The table's id and the column's place in it, then the type's size and modifier, where the store gave them. */
  origin?: Buffer;
  shape?: Buffer;
}

/** The arguments of one execution. A format is 0 for text and 1 for binary. */
export interface Binding {
  types: readonly number[];
  formats: readonly number[];
  values: readonly (Buffer | null)[];
  resultFormats: readonly number[];
}

export const UNBOUND: Binding = { types: [], formats: [], values: [], resultFormats: [] };

/** No formats means text, and a single one stands for every value. */
export function formatAt(formats: readonly number[], index: number): number {
  return formats[formats.length === 1 ? 0 : index] ?? 0;
}

export function frame(type: string, fill?: (body: ByteWriter) => unknown): Buffer {
  const writer = new ByteWriter().bytes(type).i32(0);
  fill?.(writer);
  const bytes = writer.done();
  bytes.writeInt32BE(bytes.length - 1, 1);
  return bytes;
}

export function frameEnd(bytes: Buffer, start: number): number {
  return start + 1 + bytes.readInt32BE(start + 1);
}

export function bodyOf(message: Buffer): ByteReader {
  return new ByteReader(message.subarray(HEADER_BYTES));
}

export function readList<T>(reader: ByteReader, item: () => T): T[] {
  return Array.from({ length: reader.u16() }, item);
}

export function writeList<T>(writer: ByteWriter, items: readonly T[], item: (value: T, at: number) => unknown): void {
  writer.u16(items.length);
  items.forEach(item);
}

export function readValues(reader: ByteReader): (Buffer | null)[] {
  return readList(reader, () => {
    const length = reader.i32();
    return length === -1 ? null : reader.bytes(length);
  });
}

export function writeValues(writer: ByteWriter, values: readonly (Buffer | null)[]): void {
  writeList(writer, values, (value) => (value ? writer.sized(4, value) : writer.i32(-1)));
}

export function readColumns(reader: ByteReader): Column[] {
  return readList(reader, () => {
    const column = { name: reader.terminated(), origin: reader.bytes(6), oid: reader.i32(), shape: reader.bytes(6) };
    reader.u16();
    return column;
  });
}

/** An ErrorResponse. Its fields go by their one-letter codes: C is the SQLSTATE and M the message. */
export class SqlError extends Error {
  readonly fields: Record<string, string>;

  constructor(code: string, message: string, more: Record<string, string> = {}) {
    super(message);
    this.fields = { S: 'ERROR', V: more.S ?? 'ERROR', C: code, M: message, ...more };
  }

  static read(reader: ByteReader): SqlError {
    const fields: Record<string, string> = {};
    for (let code = reader.u8(); code !== 0; code = reader.u8())
      fields[String.fromCharCode(code)] = reader.terminated();
    return new SqlError(String(fields.C), String(fields.M), fields);
  }

  get code(): string {
    return String(this.fields.C);
  }

  get fatal(): boolean {
    return this.fields.V === 'FATAL' || this.fields.V === 'PANIC';
  }

  toFrame(type: 'E' | 'N' = 'E'): Buffer {
    return frame(type, (body) => {
      for (const [code, text] of Object.entries(this.fields)) body.bytes(code).terminated(text);
      body.u8(0);
    });
  }
}

export const SYNC = frame('S');
export const COPY_DONE = frame('c');
export const DESCRIBE_STATEMENT = frame('D', (body) => body.bytes('S').terminated(''));
const DESCRIBE_PORTAL = frame('D', (body) => body.bytes('P').terminated(''));
const EXECUTE = frame('E', (body) => body.terminated('').i32(0));

export function query(sql: string): Buffer {
  return frame('Q', (body) => body.terminated(sql));
}

export function parse(sql: string, types: readonly number[]): Buffer {
  return frame('P', (body) => writeList(body.terminated('').terminated(sql), types, (oid) => body.i32(oid)));
}

/** Runs one statement to its end, on the unnamed statement and portal. `copyData` is for COPY FROM STDIN. */
export function execution(sql: string, binding: Binding = UNBOUND, copyData?: Buffer): Buffer[] {
  const bind = frame('B', (body) => {
    writeList(body.terminated('').terminated(''), binding.formats, (format) => body.u16(format));
    writeValues(body, binding.values);
    writeList(body, binding.resultFormats, (format) => body.u16(format));
  });
  const upload = copyData ? [frame('d', (body) => body.bytes(copyData)), COPY_DONE] : [];
  return [parse(sql, binding.types), bind, DESCRIBE_PORTAL, EXECUTE, ...upload, SYNC];
}
