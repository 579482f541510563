// The small things that every layer writes: little-endian numbers, device addresses and UUIDs.
import { randomBytes } from 'node:crypto';
import type { ByteReader } from '../../wire/byte-reader.ts';
import { PeerFault } from '../../wire/fault.ts';

const BASE_UUID = '-0000-1000-8000-00805f9b34fb';

export const ADDRESS_PATTERN = /^[\da-f]{2}(?::[\da-f]{2}){5}$/i;

export function le16(...values: number[]): Buffer {
  return Buffer.from(values.flatMap((value) => [value & 0xff, value >> 8]));
}

/** A number stands for one byte. */
export function joined(...parts: (number | Buffer)[]): Buffer {
  return Buffer.concat(parts.map((part) => (typeof part === 'number' ? Buffer.of(part) : part)));
}

export function reversed(bytes: Buffer): Buffer {
  return Buffer.from(bytes).reverse();
}

export function* piecesOf(bytes: Buffer, size: number): Generator<Buffer> {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

export interface DeviceAddress {
  /** In capitals, with colons. */
  text: string;
  isRandom: boolean;
}

function addressText(bytes: Buffer): string {
  return bytes
    .toString('hex')
    .toUpperCase()
    .replace(/..(?!$)/g, '$&:');
}

/** Its type, and then its six bytes. */
export function readAddress(reader: ByteReader): DeviceAddress {
  return { isRandom: (reader.u8() & 1) === 1, text: addressText(reversed(reader.bytes(6))) };
}

/** The most significant byte first. The wire has them reversed. */
export function addressBytes({ text }: DeviceAddress): Buffer {
  return Buffer.from(text.replaceAll(':', ''), 'hex');
}

/** A static address has its two highest bits set. */
export function newStaticAddress(): string {
  const bytes = randomBytes(6);
  bytes.writeUInt8(bytes.readUInt8() | 0xc0);
  return addressText(bytes);
}

/** A UUID as we keep it: four digits where it is one of the SIG's short ones, and otherwise whole, in lower case. */
export function parseUuid(text: string): string | undefined {
  const digits = text.trim().toLowerCase().replace(/^0x/, '').replaceAll('-', '');
  if (!/^(?:[\da-f]{4}|[\da-f]{8}|[\da-f]{32})$/.test(digits)) return undefined;
  const whole =
    digits.length === 32
      ? digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-')
      : digits.padStart(8, '0') + BASE_UUID;
  return whole.startsWith('0000') && whole.endsWith(BASE_UUID) ? whole.slice(4, 8) : whole;
}

export function uuidBytes(uuid: string): Buffer {
  return Buffer.from(uuid.replaceAll('-', ''), 'hex').reverse();
}

export function uuidFrom(bytes: Buffer): string {
  if (bytes.length !== 2 && bytes.length !== 16) throw new PeerFault('a UUID takes 2 or 16 bytes');
  return parseUuid(reversed(bytes).toString('hex')) as string;
}
