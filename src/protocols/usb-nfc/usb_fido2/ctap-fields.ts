// CTAP2's status codes, and the typed fields of its requests.
import type { Cbor, CborMap } from '../../../wire/cbor.ts';

const STATUS = {
  invalidCommand: 0x01,
  invalidParameter: 0x02,
  invalidLength: 0x03,
  unexpectedType: 0x11,
  invalidCbor: 0x12,
  missingParameter: 0x14,
  credentialExcluded: 0x19,
  unsupportedAlgorithm: 0x26,
  denied: 0x27,
  keyStoreFull: 0x28,
  unsupportedOption: 0x2b,
  invalidOption: 0x2c,
  cancelled: 0x2d,
  noCredentials: 0x2e,
  timedOut: 0x2f,
  notAllowed: 0x30,
  pinInvalid: 0x31,
  pinBlocked: 0x32,
  pinAuthInvalid: 0x33,
  pinAuthBlocked: 0x34,
  pinNotSet: 0x35,
  pinRequired: 0x36,
  pinPolicyViolation: 0x37,
} as const;

export class CtapError extends Error {
  readonly status: number;

  constructor(name: keyof typeof STATUS) {
    super(name);
    this.status = STATUS[name];
  }
}

interface Kinds {
  number: number;
  string: string;
  boolean: boolean;
  bytes: Buffer;
  list: Cbor[];
  map: CborMap;
}

function kindOf(value: Cbor): string {
  if (Buffer.isBuffer(value)) return 'bytes';
  return Array.isArray(value) ? 'list' : value instanceof Map ? 'map' : typeof value;
}

export function typed<K extends keyof Kinds>(value: Cbor, kind: K): Kinds[K] {
  if (kindOf(value) !== kind) throw new CtapError('unexpectedType');
  return value as Kinds[K];
}

export function optional<K extends keyof Kinds>(map: CborMap, key: number | string, kind: K): Kinds[K] | undefined {
  const value = map.get(key);
  return value === undefined ? undefined : typed(value, kind);
}

export function required<K extends keyof Kinds>(map: CborMap, key: number | string, kind: K): Kinds[K] {
  const value = optional(map, key, kind);
  if (value === undefined) throw new CtapError('missingParameter');
  return value;
}

/** A reply's members are numbered from `first`. Those that are undefined are left out. */
export function numbered<T>(members: readonly T[], first = 1): Map<number, T> {
  return new Map(members.map((member, index) => [first + index, member]));
}
