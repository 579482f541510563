// Reads the protobuf form of an object, which kubectl and client-go send for built-in kinds. Replies are always JSON.
import type { Fields } from '../../../base/json.ts';
import { clip } from '../../../base/text.ts';
import { ByteReader } from '../../../wire/byte-reader.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { type LaidField, layoutOf } from './layouts.ts';
import { ApiError } from './status.ts';

export const PROTOBUF_TYPE = 'application/vnd.kubernetes.protobuf';
const MAGIC = 'k8s\0';
/** The server writes these itself. */
const IGNORED = ['status', 'managedFields'];

type Raw = Buffer | number;

function varint(reader: ByteReader): number {
  let value = 0n;
  for (let shift = 0n; shift < 70n; shift += 7n) {
    const byte = reader.u8();
    value |= BigInt(byte & 0x7f) << shift;
    if (byte < 0x80) return Number(BigInt.asIntN(64, value));
  }
  throw new PeerFault('a number is too long');
}

function* rawFields(bytes: Raw | undefined): Generator<[number: number, value: Raw]> {
  const reader = new ByteReader(bytesOf(bytes));
  while (reader.remaining > 0) {
    const tag = varint(reader);
    if (tag % 8 !== 0 && tag % 8 !== 2) throw new PeerFault('a field has a wire type that no kind uses');
    yield [Math.floor(tag / 8), tag % 8 === 0 ? varint(reader) : reader.bytes(varint(reader))];
  }
}

function bytesOf(raw: Raw | undefined): Buffer {
  if (typeof raw === 'number') throw new PeerFault('a field is a number where bytes are due');
  return raw ?? Buffer.alloc(0);
}

function unsupported(what: string): ApiError {
  return new ApiError(
    415,
    `${clip(what, 100)} is not read from protobuf. Send the object as JSON, as kubectl apply does`,
  );
}

function timeOf(parts: Map<number, Raw>): string | undefined {
  const [seconds, nanos] = [parts.get(1), Number(parts.get(2) ?? 0)];
  if (seconds === undefined) return undefined;
  const time = new Date(Number(seconds) * 1000).toJSON()?.slice(0, 19);
  return time && `${time}${nanos > 0 ? `.${String(nanos).padStart(9, '0').slice(0, 6)}` : ''}Z`;
}

function decodeValue({ type, name }: LaidField, raw: Raw | undefined): unknown {
  if (type === 's' || type === 'y') return bytesOf(raw).toString(type === 's' ? 'utf8' : 'base64');
  if (/^[ib]$/i.test(type)) {
    if (typeof raw !== 'number') throw new PeerFault('a field is bytes where a number is due');
    return type.toLowerCase() === 'i' ? raw : raw !== 0;
  }
  if (type.length > 1) return decodeMessage(type, raw);
  if (type === '?' && bytesOf(raw).length > 0) throw unsupported(`the field ${name}`);
  const parts = new Map(rawFields(raw));
  if (type === 'x') return parts.get(1) === 1 ? bytesOf(parts.get(3)).toString() : Number(parts.get(2) ?? 0);
  return type === 'q' ? bytesOf(parts.get(1)).toString() : type === 't' ? timeOf(parts) : {};
}

/** No layout holds itself, so the depth is bounded. */
function decodeMessage(message: string, bytes: Raw | undefined): Fields {
  const layout = layoutOf(message);
  if (!layout) throw unsupported(`the kind ${message}`);
  const result: Fields = {};
  const maps = new Map<string, Map<string, unknown>>();
  for (const [number, raw] of rawFields(bytes)) {
    const field = layout.find((one) => one.number === number);
    if (!field && (typeof raw === 'number' ? raw : raw.length) !== 0)
      throw unsupported(`field ${number} of ${message}`);
    if (!field || IGNORED.includes(field.name)) continue;
    if (field.holder === 'map') {
      const entry = new Map(rawFields(raw));
      const map = maps.get(field.name) ?? new Map();
      maps.set(field.name, map.set(bytesOf(entry.get(1)).toString(), decodeValue(field, entry.get(2))));
      continue;
    }
    const value = decodeValue(field, raw);
    if (field.name === '*') Object.assign(result, value);
    else if (field.holder === 'list') result[field.name] = pushed(result[field.name], value);
    else if (value || /^[IBx]$/.test(field.type)) result[field.name] = value;
  }
  for (const [name, map] of maps) result[name] = Object.fromEntries(map);
  return result;
}

function pushed(list: unknown, value: unknown): unknown[] {
  const items = Array.isArray(list) ? list : [];
  items.push(value);
  return items;
}

export function readProtobuf(body: Buffer): Fields {
  try {
    if (body.toString('latin1', 0, MAGIC.length) !== MAGIC) throw new PeerFault('it does not start with k8s');
    const envelope = new Map(rawFields(body.subarray(MAGIC.length)));
    const type = new Map(rawFields(envelope.get(1)));
    const [apiVersion, kind] = [1, 2].map((number) => bytesOf(type.get(number)).toString());
    return { apiVersion, kind, ...decodeMessage(String(kind), envelope.get(2)) };
  } catch (error) {
    if (error instanceof ApiError || !(error instanceof PeerFault)) throw error;
    throw new ApiError(400, `the protobuf is malformed: ${error.message}`);
  }
}
