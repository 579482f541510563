// gRPC's framing and statuses, for both roles.
import type { IncomingHttpHeaders } from 'node:http';
import { gunzipSync, inflateSync } from 'node:zlib';
import { create, type DescMessage, fromBinary, type Message, toBinary } from '@bufbuild/protobuf';
import { z } from 'zod';
import { codeOf } from '../../base/errors.ts';
import { own } from '../../base/json.ts';
import { ByteWriter } from '../../wire/byte-writer.ts';
import { StreamReader } from '../../wire/stream-reader.ts';

const MEBIBYTE = 1024 * 1024;
const MAX_DEPTH = 32;
/** Of messages that are still arriving, in the whole process. */
const MAX_HELD_BYTES = 256 * MEBIBYTE;
const DECOMPRESSORS = { gzip: gunzipSync, deflate: inflateSync };

export const CONTENT_TYPE = /^application\/grpc(?:\+proto)?(?:;|$)/i;

/** By their numbers. */
export const STATUSES = [
  'OK',
  'CANCELLED',
  'UNKNOWN',
  'INVALID_ARGUMENT',
  'DEADLINE_EXCEEDED',
  'NOT_FOUND',
  'ALREADY_EXISTS',
  'PERMISSION_DENIED',
  'RESOURCE_EXHAUSTED',
  'FAILED_PRECONDITION',
  'ABORTED',
  'OUT_OF_RANGE',
  'UNIMPLEMENTED',
  'INTERNAL',
  'UNAVAILABLE',
  'DATA_LOSS',
  'UNAUTHENTICATED',
] as const;
export type Status = (typeof STATUSES)[number];

/** A status by its name, or by its number. */
export const statusField = z.preprocess(
  (given) => (/^\d+$/.test(String(given)) ? (STATUSES[Number(given)] ?? given) : given),
  z.enum(STATUSES),
);

export const messageParams = {
  max_message_bytes: z
    .int()
    .min(1)
    .max(64 * MEBIBYTE)
    .default(4 * MEBIBYTE)
    .describe('The largest message that is read, also once decompressed.'),
};

/** How a call ends, when that is not OK. The peer is told its message. */
export class GrpcError extends Error {
  readonly status: Status;

  constructor(status: Status, message: string) {
    super(message);
    this.status = status;
  }
}

export function frame(type: DescMessage, message: object): Buffer {
  return new ByteWriter()
    .u8(0)
    .sized(4, toBinary(type, create(type, message as Message)))
    .done();
}

let heldBytes = 0;

function decode(type: DescMessage, bytes: Buffer, encoding: string | undefined, maxBytes: number): Message {
  const decompress = encoding === undefined ? undefined : own(DECOMPRESSORS, encoding);
  if (encoding !== undefined && !decompress)
    throw new GrpcError('UNIMPLEMENTED', 'only gzip and deflate can be decompressed');
  try {
    return fromBinary(type, decompress?.(bytes, { maxOutputLength: maxBytes }) ?? bytes, { recursionLimit: MAX_DEPTH });
  } catch (error) {
    if (codeOf(error) === 'ERR_BUFFER_TOO_LARGE')
      throw new GrpcError('RESOURCE_EXHAUSTED', `a message is over ${maxBytes} bytes`);
    throw new GrpcError('INTERNAL', `a message is not a ${type.typeName}, or nests over ${MAX_DEPTH} deep`);
  }
}

export async function* readMessages(
  chunks: AsyncIterable<Buffer>,
  type: DescMessage,
  headers: IncomingHttpHeaders,
  maxBytes: number,
): AsyncGenerator<Message> {
  const source = chunks[Symbol.asyncIterator]();
  let [held, hasEnded] = [0, false];
  const release = (): void => {
    heldBytes -= held;
    held = 0;
  };
  const reader = new StreamReader(async () => {
    const { done, value } = await source.next();
    hasEnded = Boolean(done);
    if (done) return undefined;
    held += value.length;
    heldBytes += value.length;
    if (heldBytes > MAX_HELD_BYTES) throw new GrpcError('RESOURCE_EXHAUSTED', 'too many large messages at once');
    return value;
  });
  try {
    for (let head = await reader.readExactly(5); head; head = await reader.readExactly(5)) {
      const length = head.readUInt32BE(1);
      if (length > maxBytes) throw new GrpcError('RESOURCE_EXHAUSTED', `a message is over ${maxBytes} bytes`);
      const bytes = await reader.readExactly(length);
      if (!bytes) throw new Error('it is cut short');
      release();
      yield decode(type, bytes, head[0] ? String(headers['grpc-encoding']) : undefined, maxBytes);
    }
  } catch (error) {
    throw hasEnded && !(error instanceof GrpcError)
      ? new GrpcError('INTERNAL', 'the last message is cut short')
      : error;
  } finally {
    release();
  }
}

export function statusHeaders(status: Status, message: string): Record<string, string> {
  const escaped = Buffer.from(message)
    .toString('latin1')
    .replace(/[^ -$&-~]|^ | $/g, (byte) => `%${Buffer.from(byte, 'latin1').toString('hex').toUpperCase()}`);
  return { 'grpc-status': String(STATUSES.indexOf(status)), ...(message && { 'grpc-message': escaped }) };
}

export function statusIn(headers: IncomingHttpHeaders): { status: Status; message: string } {
  const escaped = String(headers['grpc-message'] ?? '');
  const bytes = escaped.replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
  return {
    status: STATUSES[Number(headers['grpc-status'] || Number.NaN)] ?? 'UNKNOWN',
    message: Buffer.from(bytes, 'latin1').toString(),
  };
}

const RESERVED = /^(?:grpc-(?!status-details-bin$)|(?:content-type|content-length|te|host|date|connection)$)/;

/** A -bin value stays in base64, as it travels. */
export function metadataIn(headers: IncomingHttpHeaders): Record<string, string> {
  return Object.fromEntries(
    Object.entries(headers)
      .filter(([name]) => name[0] !== ':' && !RESERVED.test(name))
      .map(([name, value]) => [name, String(value)]),
  );
}

export const metadataField = z
  .record(
    z
      .string()
      .toLowerCase()
      .regex(/^[\w.-]+$/)
      .refine((name) => !RESERVED.test(name)),
    z.string().regex(/^[ -~]*$/, 'must be printable ASCII. Other bytes go in base64, under a name that ends in -bin'),
    { error: (issue) => (issue.code === 'invalid_key' ? 'is not a name that metadata may have' : undefined) },
  )
  .optional();
