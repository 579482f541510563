// The binding cuts a text at a NUL and takes an empty blob for NULL. So in SQLite a NUL is the noncharacter U+FDD0,
// and a blob has a byte in front. An integer past 63 bits is U+FDD1 and 20 digits, which sorts after every number.
import { fail, unsupported } from '../errors.ts';
import { bufferOf } from './convert.ts';
import type { Value } from './types.ts';

const NUL = '\ufdd0';
const HUGE = '\ufdd1';
const RESERVED = /[\0\ufdd0\ufdd1]/;
const PREFIX = Buffer.of(0);

const SIGNED_LIMIT: bigint = 1n << 63n;

export function toStored(value: Value): Value {
  if (typeof value === 'string') {
    if (!RESERVED.test(value)) return value;
    if (value.includes(NUL) || value.includes(HUGE)) unsupported('the noncharacters U+FDD0 and U+FDD1 in a text');
    return value.replaceAll('\0', NUL);
  }
  if (typeof value === 'bigint' && (value >= SIGNED_LIMIT || value < -SIGNED_LIMIT)) {
    if (BigInt.asUintN(64, value) !== value) fail(1690, 'BIGINT value is out of range');
    return HUGE + String(value).padStart(20, '0');
  }
  return value instanceof Uint8Array ? Buffer.concat([PREFIX, value]) : value;
}

export function fromStored(value: Value): Value {
  if (typeof value !== 'string') return value instanceof Uint8Array ? value.subarray(1) : value;
  if (value[0] === HUGE) return BigInt(value.slice(1));
  return value.includes(NUL) ? value.replaceAll(NUL, '\0') : value;
}

/** A double goes through our own function, since SQLite may read one a bit differently. */
export function sqlLiteral(given: Value): string {
  const value = toStored(given);
  if (value === null) return 'NULL';
  if (typeof value === 'string') return `'${value.replaceAll("'", "''")}'`;
  if (value instanceof Uint8Array) return `x'${bufferOf(value).toString('hex')}'`;
  return typeof value === 'bigint' ? `(${value})` : `double('${value}')`;
}
