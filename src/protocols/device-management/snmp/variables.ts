// Variables in BER (RFC 3416, 3).
import { isPrintable } from '../../../kit/bytes.ts';
import { MAX_ARC, MAX_ARCS } from '../../../stores/mib/oid.ts';
import { RANGES, type Variable } from '../../../stores/mib/variable.ts';
import { ipBytes, ipText } from '../../../wire/addresses.ts';
import { type BerReader, element, sequence, TAG } from '../../../wire/ber.ts';
import { PeerFault } from '../../../wire/fault.ts';

const TAGS: Record<Variable['type'], number> = {
  integer: TAG.INTEGER,
  hex: TAG.OCTETS,
  string: TAG.OCTETS,
  null: 5,
  oid: TAG.OID,
  ipaddress: 0x40,
  counter: 0x41,
  gauge: 0x42,
  timeticks: 0x43,
  opaque: 0x44,
  counter64: 0x46,
  noSuchObject: 0x80,
  noSuchInstance: 0x81,
  endOfMibView: 0x82,
};
const TYPE_OF = new Map(Object.entries(TAGS).map(([type, tag]) => [tag, type as Variable['type']]));
const MAX_NUMBER_BYTES = 9;

function oidBytes(oid: string): Buffer {
  const [first = 0, second = 0, ...others] = oid.split('.').map(Number);
  return Buffer.from(
    [first * 40 + second, ...others].flatMap((arc) => {
      const digits = [arc % 128];
      for (let rest = Math.floor(arc / 128); rest > 0; rest = Math.floor(rest / 128))
        digits.unshift(128 + (rest % 128));
      return digits;
    }),
  );
}

function oidText(bytes: Buffer): string {
  const arcs: number[] = [];
  let arc = 0;
  for (const byte of bytes) {
    arc = arc * 128 + (byte & 127);
    if (arc > MAX_ARC + (arcs.length ? 0 : 80) || arcs.length >= MAX_ARCS) throw new PeerFault('an OID is too large');
    if (byte >= 128) continue;
    arcs.push(...(arcs.length > 0 ? [arc] : arc < 80 ? [Math.floor(arc / 40), arc % 40] : [2, arc - 80]));
    arc = 0;
  }
  if (Number(bytes.at(-1)) >= 128) throw new PeerFault('an OID ends in the middle of a number');
  return arcs.join('.') || '0.0';
}

function numberBytes(value: bigint): Buffer {
  let width = 1;
  while (BigInt.asIntN(width * 8, value) !== value) width++;
  return Buffer.from(
    BigInt.asUintN(width * 8, value)
      .toString(16)
      .padStart(width * 2, '0'),
    'hex',
  );
}

export function writeValue({ type, value }: Omit<Variable, 'oid'>): Buffer {
  const text = String(value);
  if (value === null || type === 'string') return element(TAGS[type], value === null ? '' : text);
  if (RANGES[type]) return element(TAGS[type], numberBytes(BigInt(text)));
  return element(
    TAGS[type],
    type === 'oid' ? oidBytes(text) : type === 'ipaddress' ? ipBytes(text) : Buffer.from(text, 'hex'),
  );
}

export function readValue(reader: BerReader, tag: number = reader.tag ?? 0): Omit<Variable, 'oid'> {
  const type = TYPE_OF.get(tag);
  if (!type) throw new PeerFault(`a value has the unknown tag ${tag}`);
  const bytes = reader.bytes(tag);
  const range = RANGES[type];
  if (range) {
    if (bytes.length === 0 || bytes.length > MAX_NUMBER_BYTES) throw new PeerFault('a number is empty or too long');
    // Some agents leave the leading zero off an unsigned number, so its first bit is no sign.
    const raw = BigInt(`0x${bytes.toString('hex')}`);
    const value = type === 'integer' ? BigInt.asIntN(bytes.length * 8, raw) : raw;
    if (value < range[0] || value > range[1]) throw new PeerFault('a number is too large for its type');
    return { type, value: type === 'counter64' ? String(value) : Number(value) };
  }
  if (type === 'ipaddress' && bytes.length !== 4) throw new PeerFault('an IpAddress has other than four bytes');
  if (type === 'oid' || type === 'ipaddress') return { type, value: type === 'oid' ? oidText(bytes) : ipText(bytes) };
  if (type === 'string' && isPrintable(bytes)) return { type, value: bytes.toString() };
  if (type === 'string' || type === 'opaque')
    return { type: type === 'string' ? 'hex' : type, value: bytes.toString('hex') };
  return { type, value: null };
}

export function writeVariable(variable: Variable): Buffer {
  return sequence([element(TAG.OID, oidBytes(variable.oid)), writeValue(variable)]);
}

export function readVariable(outer: BerReader): Variable {
  const reader = outer.inside();
  return { oid: oidText(reader.bytes(TAG.OID)), ...readValue(reader) };
}

/** For a request, which names an OID and has no value for it. */
export function blank(oid: string): Variable {
  return { oid, type: 'null', value: null };
}
