// The binding cuts a text at a NUL and takes an empty blob for NULL. So in SQLite a NUL is the noncharacter U+FDD0,
// and a blob has a byte in front.
import { fail, unsupported } from '../errors.ts';
import { bufferOf } from './convert.ts';
import type { Value } from './types.ts';

const NUL = '\ufdd0';
const PREFIX = Buffer.of(0);

export function toStored(value: Value): Value {
  if (typeof value === 'string') {
    if (value.includes(NUL)) unsupported('the noncharacter U+FDD0 in a text');
    return value.includes('\0') ? value.replaceAll('\0', NUL) : value;
  }
  if (typeof value === 'bigint' && BigInt.asIntN(64, value) !== value) {
    if (BigInt.asUintN(64, value) === value) unsupported('an integer over 9223372036854775807 in a query on tables');
    fail(1690, 'BIGINT value is out of range');
  }
  return value instanceof Uint8Array ? Buffer.concat([PREFIX, value]) : value;
}

export function fromStored(value: Value): Value {
  if (typeof value === 'string') return value.includes(NUL) ? value.replaceAll(NUL, '\0') : value;
  return value instanceof Uint8Array ? value.subarray(1) : value;
}

/** A double goes through our own function, since SQLite may read one a bit differently. */
export function sqlLiteral(given: Value): string {
  const value = toStored(given);
  if (value === null) return 'NULL';
  if (typeof value === 'string') return `'${value.replaceAll("'", "''")}'`;
  if (value instanceof Uint8Array) return `x'${bufferOf(value).toString('hex')}'`;
  return typeof value === 'bigint' ? `(${value})` : `double('${value}')`;
}
