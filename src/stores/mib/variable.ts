// An OID with its value, in the one form that events, actions and the store share.
import { isIPv4 } from 'node:net';
import { parseOid } from './oid.ts';

export const TYPES = [
  'string',
  'integer',
  'counter',
  'gauge',
  'timeticks',
  'oid',
  'ipaddress',
  'counter64',
  'hex',
  'opaque',
  'null',
] as const;
/** What stands in for a value that there is not (RFC 3416, 3). */
export const ABSENCES = ['noSuchObject', 'noSuchInstance', 'endOfMibView'] as const;
const MAX_VALUE_BYTES = 65_535;

export interface Variable {
  oid: string;
  type: (typeof TYPES)[number] | (typeof ABSENCES)[number];
  /** A counter64 is digits, `hex` and `opaque` are hex, and the types with no value have null. */
  value: string | number | null;
}

const UNSIGNED: [bigint, bigint] = [0n, 2n ** 32n - 1n];
export const RANGES: Partial<Record<Variable['type'], [least: bigint, most: bigint]>> = {
  integer: [-(2n ** 31n), 2n ** 31n - 1n],
  counter: UNSIGNED,
  gauge: UNSIGNED,
  timeticks: UNSIGNED,
  counter64: [0n, 2n ** 64n - 1n],
};

export function isAbsent({ type }: Variable): boolean {
  return (ABSENCES as readonly string[]).includes(type);
}

/** Text and hex are both an OCTET STRING. */
export function isSameType(a: Variable, b: Variable): boolean {
  return a.type === b.type || [a, b].every(({ type }) => type === 'string' || type === 'hex');
}

/** A value as it is kept. It throws a RangeError that completes "the value ...". */
export function normalValue(type: Variable['type'], given: unknown): Variable['value'] {
  if (type === 'null' || !(TYPES as readonly string[]).includes(type)) return null;
  if (given === undefined || given === null) throw new RangeError('is required');
  const text = String(given);
  const range = RANGES[type];
  if (range) {
    const isWhole = /^\s*-?\d{1,20}\s*$/.test(text) && (typeof given !== 'number' || Number.isSafeInteger(given));
    if (!isWhole || BigInt(text) < range[0] || BigInt(text) > range[1])
      throw new RangeError(`must be a whole number from ${range[0]} to ${range[1]}`);
    return type === 'counter64' ? String(BigInt(text)) : Number(BigInt(text));
  }
  if (type === 'oid' || type === 'ipaddress') {
    const value = type === 'oid' ? parseOid(text) : isIPv4(text) && text;
    if (!value)
      throw new RangeError(type === 'oid' ? 'must be an OID, like 1.3.6.1.4.1.32473' : 'must be an IPv4 address');
    return value;
  }
  const value = type === 'string' ? text : text.replace(/^0x|[\s:]/g, '').toLowerCase();
  if (type !== 'string' && (/[^\da-f]/.test(value) || value.length % 2))
    throw new RangeError('must be hex, two digits a byte');
  if (Buffer.byteLength(value, type === 'string' ? 'utf8' : 'hex') > MAX_VALUE_BYTES)
    throw new RangeError(`is over ${MAX_VALUE_BYTES} bytes`);
  return value;
}
