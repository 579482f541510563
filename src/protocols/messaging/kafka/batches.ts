// Record batches, and the message sets that came before them.
import { crc32, gunzipSync } from 'node:zlib';
import { codeOf } from '../../../base/errors.ts';
import type { Bytes } from '../../../stores/keys/reply.ts';
import type { LogRecord, Stamp } from '../../../stores/topics/partition.ts';
import { ByteReader } from '../../../wire/byte-reader.ts';
import { ByteWriter } from '../../../wire/byte-writer.ts';
import { unlz4 } from '../../../wire/compression/lz4.ts';
import { corrupt, tooLarge } from '../../../wire/compression/output.ts';
import { unsnappy } from '../../../wire/compression/snappy.ts';
import { unzstd } from '../../../wire/compression/zstd.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import { readInt64, writeInt64 } from './layout.ts';

const ATTRIBUTE = { compression: 7, appendTime: 8, transactional: 16, control: 32 };
const NO_HEADERS: LogRecord['headers'] = [];
/** A batch's offset and length. */
const PREFIX_BYTES = 12;
/** What a batch that is compressed costs at least, since starting a decompressor is work too. */
const LEAST_UNPACKED_BYTES = 1024;
/** The year 10889. A later time is no time, and a difference from it would not be exact. */
const MAX_TIMESTAMP = 2 ** 48;

/** What one message may still grow to. */
export interface Budget {
  unpackedBytes: number;
  /** Records and their headers. */
  items: number;
}

export interface Batch {
  records: LogRecord[];
  offsets: number[];
  /** The offset after it, which compaction may have left with no record before it. */
  nextOffset: number;
  stamp: Stamp | undefined;
  isTransactional: boolean;
}

const CRC32C = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  return crc;
});

export function crc32c(bytes: Buffer): number {
  let crc = -1;
  for (let at = 0; at < bytes.length; at++) crc = (CRC32C[(crc ^ (bytes[at] as number)) & 255] as number) ^ (crc >>> 8);
  return ~crc;
}

function gunzip(bytes: Buffer, maxBytes: number): Buffer {
  try {
    return gunzipSync(bytes, { maxOutputLength: maxBytes });
  } catch (error) {
    return codeOf(error) === 'ERR_BUFFER_TOO_LARGE' ? tooLarge(maxBytes) : corrupt();
  }
}

function unpack(bytes: Buffer, attributes: number, budget: Budget): Buffer {
  if (!(attributes & ATTRIBUTE.compression)) return bytes;
  const decompress = [gunzip, unsnappy, unlz4, unzstd][(attributes & ATTRIBUTE.compression) - 1] ?? corrupt();
  const allowed = budget.unpackedBytes;
  if (allowed < LEAST_UNPACKED_BYTES) throw new OverLimit('compressed data grows too large');
  // A failure may have made this much, and must not be able to again.
  budget.unpackedBytes = 0;
  const plain = decompress(bytes, allowed);
  budget.unpackedBytes = allowed - Math.max(plain.length, LEAST_UNPACKED_BYTES);
  return plain;
}

function spend(budget: Budget, items: number): number {
  if (items < 0) throw new PeerFault('a count is negative');
  budget.items -= items;
  if (budget.items < 0) throw new OverLimit('there are too many records and headers');
  return items;
}

function readSigned(reader: ByteReader): number {
  const value = reader.varint();
  return value % 2 ? -(value + 1) / 2 : value / 2;
}

function writeSigned(writer: ByteWriter, value: number): ByteWriter {
  return writer.varint(value < 0 ? -value * 2 - 1 : value * 2);
}

function readBytes(reader: ByteReader, length: number): Bytes | null {
  return length < 0 ? null : reader.bytes(length).toString('latin1');
}

function writeBytes(writer: ByteWriter, bytes: Bytes | null): void {
  writeSigned(writer, bytes?.length ?? -1);
  if (bytes) writer.bytes(Buffer.from(bytes, 'latin1'));
}

const asTime = (timestamp: number): number => (timestamp >= 0 && timestamp <= MAX_TIMESTAMP ? timestamp : -1);

function readBatch(baseOffset: number, reader: ByteReader, budget: Budget): Batch {
  reader.bytes(5);
  if (reader.i32() !== crc32c(reader.ahead())) throw new PeerFault("a batch's checksum is wrong");
  const attributes = reader.i16();
  const nextOffset = baseOffset + reader.i32() + 1;
  const [firstTime, lastTime] = [readInt64(reader), readInt64(reader)];
  const stamp = { producerId: readInt64(reader), epoch: reader.i16(), sequence: reader.i32() };
  const count = spend(budget, reader.i32());
  const batch: Batch = {
    records: [],
    offsets: [],
    nextOffset,
    stamp: stamp.producerId < 0 ? undefined : stamp,
    isTransactional: Boolean(attributes & (ATTRIBUTE.transactional | ATTRIBUTE.control)),
  };
  if (attributes & ATTRIBUTE.control) return batch;
  const all = new ByteReader(unpack(reader.bytes(), attributes, budget));
  while (batch.records.length < count) {
    const one = new ByteReader(all.bytes(readSigned(all)));
    const next = (): Bytes | null => readBytes(one, readSigned(one));
    one.u8();
    const created = firstTime + readSigned(one);
    batch.offsets.push(baseOffset + readSigned(one));
    const [key, value, length] = [next(), next(), spend(budget, readSigned(one))];
    const headers = length === 0 ? NO_HEADERS : Array.from({ length }, () => [next() ?? '', next()] as const);
    batch.records.push({
      timestamp: asTime(attributes & ATTRIBUTE.appendTime ? lastTime : created),
      key,
      value,
      headers,
    });
  }
  if (all.remaining > 0) throw new PeerFault('a batch holds more than its records');
  return batch;
}

/** A compressed one wraps a set of others, which may not be compressed again. */
function readOldMessage(offset: number, reader: ByteReader, budget: Budget, isWrapped: boolean): Batch[] {
  if (reader.i32() >>> 0 !== crc32(reader.ahead())) throw new PeerFault("a message's checksum is wrong");
  const [magic, attributes] = [reader.u8(), reader.u8()];
  const timestamp = magic === 1 ? asTime(readInt64(reader)) : Date.now();
  const key = readBytes(reader, reader.i32());
  spend(budget, 1);
  if (attributes & ATTRIBUTE.compression) {
    if (isWrapped) throw new PeerFault('a compressed message holds another');
    const inner = readEntries(unpack(reader.bytes(reader.i32()), attributes, budget), budget, true).batches;
    // From version 1, offsets inside count from the first, and the wrapper has that of the last.
    const shift = magic === 1 ? offset + 1 - (inner.at(-1)?.nextOffset ?? 0) : 0;
    return inner.map((one) => ({ ...one, offsets: [one.nextOffset - 1 + shift], nextOffset: one.nextOffset + shift }));
  }
  const record = { timestamp, key, value: readBytes(reader, reader.i32()), headers: NO_HEADERS };
  return [{ records: [record], offsets: [offset], nextOffset: offset + 1, stamp: undefined, isTransactional: false }];
}

/** A broker may cut the last batch of a fetch short, and `isWhole` is then false. */
export function readEntries(bytes: Buffer, budget: Budget, isWrapped = false): { batches: Batch[]; isWhole: boolean } {
  const reader = new ByteReader(bytes);
  const found: Batch[][] = [];
  while (reader.remaining >= PREFIX_BYTES && reader.ahead().readInt32BE(8) <= reader.remaining - PREFIX_BYTES) {
    const offset = readInt64(reader);
    const entry = reader.bytes(reader.i32());
    const magic = entry[4] ?? -1;
    if (magic === 2 && !isWrapped) found.push([readBatch(offset, new ByteReader(entry), budget)]);
    else if (magic === 0 || magic === 1) found.push(readOldMessage(offset, new ByteReader(entry), budget, isWrapped));
    else throw new PeerFault('records are in an unknown format');
  }
  if (isWrapped && reader.remaining > 0) corrupt();
  return { batches: found.flat(), isWhole: reader.remaining === 0 };
}

/** One batch with no compression, or nothing for no records. */
export function writeBatch(baseOffset: number, records: readonly LogRecord[]): Buffer {
  const [first] = records;
  if (!first) return Buffer.alloc(0);
  const body = new ByteWriter().i16(0).i32(records.length - 1);
  writeInt64(body, first.timestamp);
  writeInt64(
    body,
    records.reduce((latest, { timestamp }) => Math.max(latest, timestamp), -1),
  );
  writeInt64(body, -1).i16(-1).i32(-1).i32(records.length);
  for (const [index, { timestamp, key, value, headers }] of records.entries()) {
    const one = new ByteWriter().u8(0);
    writeSigned(one, timestamp - first.timestamp);
    writeSigned(one, index);
    writeBytes(one, key);
    writeBytes(one, value);
    writeSigned(one, headers.length);
    for (const text of headers.flat()) writeBytes(one, text);
    writeSigned(body, one.length).bytes(one.done());
  }
  const head = writeInt64(new ByteWriter(), baseOffset).i32(body.length + 9);
  return Buffer.concat([head.i32(-1).u8(2).i32(crc32c(body.done())).done(), body.done()]);
}
