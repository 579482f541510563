// Advertising data: what a peripheral builds, and what a scan reads. Core Specification Supplement, Part A.
import type { ByteReader } from '../../wire/byte-reader.ts';
import { type DeviceAddress, joined, le16, piecesOf, readAddress, uuidBytes, uuidFrom } from './fields.ts';

export const MAX_ADVERTISING_BYTES = 31;
export const MAX_NAME_BYTES = MAX_ADVERTISING_BYTES - 2;
export const AD = {
  flags: 0x01,
  someShortUuids: 0x02,
  shortUuids: 0x03,
  someLongUuids: 0x06,
  longUuids: 0x07,
  shortName: 0x08,
  name: 0x09,
  serviceData: 0x16,
  appearance: 0x19,
  manufacturer: 0xff,
};

const MAX_SHORT_UUIDS = 6;

export function structure(type: number, ...parts: (number | Buffer)[]): Buffer {
  const data = joined(...parts);
  return joined(data.length + 1, type, data);
}

/** Generally discoverable, and with no BR/EDR. */
export const FLAGS = structure(AD.flags, 0x06);

export interface Advertisement {
  data: Buffer;
  /** With none, it takes no connections. */
  scanResponse?: Buffer;
}

/** Each thing goes in the advertisement if it still fits there, and else in the scan response. */
export function advertisementOf(name: string, appearance: number, uuids: readonly string[]): Advertisement {
  const short = uuids.filter(({ length }) => length === 4).slice(0, MAX_SHORT_UUIDS);
  const long = uuids.find(({ length }) => length > 4);
  const wanted = [
    short.length > 0 && structure(AD.someShortUuids, ...short.map(uuidBytes)),
    structure(AD.name, Buffer.from(name)),
    appearance > 0 && structure(AD.appearance, le16(appearance)),
    long && structure(AD.someLongUuids, uuidBytes(long)),
  ];
  const both: { data: Buffer; scanResponse: Buffer } = { data: FLAGS, scanResponse: Buffer.alloc(0) };
  for (const one of wanted) {
    const place = (['data', 'scanResponse'] as const).find(
      (key) => one && both[key].length + one.length <= MAX_ADVERTISING_BYTES,
    );
    if (one && place) both[place] = joined(both[place], one);
  }
  return both;
}

export interface Report {
  address: DeviceAddress;
  rssi: number;
  isConnectable: boolean;
  isScanResponse: boolean;
  structures: Map<number, Buffer>;
}

/** Anyone in range can send these, so a structure that is cut short just ends the list. */
function structuresIn(data: Buffer): Map<number, Buffer> {
  const found = new Map<number, Buffer>();
  for (let at = 0, length = data[0]; length && at + length < data.length; at += length + 1, length = data[at])
    found.set(data.readUInt8(at + 1), data.subarray(at + 2, at + 1 + length));
  return found;
}

export function readReports(event: ByteReader, isExtended: boolean): Report[] {
  return Array.from({ length: event.u8() }, () => {
    const [kind, address] = [event.little(isExtended ? 2 : 1), readAddress(event)];
    const radio = isExtended ? event.bytes(14) : undefined;
    const structures = structuresIn(event.bytes(event.u8()));
    return {
      address,
      structures,
      rssi: radio?.readInt8(4) ?? event.bytes(1).readInt8(),
      isConnectable: isExtended ? Boolean(kind & 1) : kind <= 1,
      isScanResponse: isExtended ? Boolean(kind & 8) : kind === 4,
    };
  });
}

export function uuidsIn(structures: Map<number, Buffer>): string[] {
  const listed = (size: number, ...types: number[]): Buffer[] =>
    types.flatMap((type) =>
      [...piecesOf(structures.get(type) ?? Buffer.alloc(0), size)].filter(({ length }) => length === size),
    );
  return [...listed(2, AD.someShortUuids, AD.shortUuids), ...listed(16, AD.someLongUuids, AD.longUuids)].map(uuidFrom);
}
