// How values compare. There is no schema, so the usual attributes are known by name and all others are caseless text.
import { isUtf8 } from 'node:buffer';
import { dnKey, folded, parseDn } from './names.ts';
import { unlessRefused } from './result.ts';

/** Bytes only where they are not UTF-8. */
export type Value = string | Buffer;

const names = (list: string): Set<string> => new Set(list.toLowerCase().split(' '));
const DN_VALUED = names(
  'member uniqueMember memberOf owner manager secretary seeAlso roleOccupant entryDN distinguishedName',
);
const EXACT = names('userPassword homeDirectory loginShell memberUid sshPublicKey labeledURI jpegPhoto');
const PHONES = names('telephoneNumber mobile homePhone pager facsimileTelephoneNumber');
const NUMBERS = names('uidNumber gidNumber shadowLastChange shadowMax shadowMin shadowExpire');

export function toValue(bytes: Buffer): Value {
  return isUtf8(bytes) ? bytes.toString() : Buffer.from(bytes);
}

/** An attribute's key without its options. */
export function typeOf(key: string): string {
  return key.replace(/;.*/s, '');
}

export function asInteger(value: Value): bigint | undefined {
  return typeof value === 'string' && /^\s*-?\d{1,40}\s*$/.test(value) ? BigInt(value) : undefined;
}

/** For substrings, whose outer spaces count. */
export function comparablePart(type: string, value: Value): string {
  // No UTF-8 decodes to a lone surrogate, so bytes never equal text.
  if (typeof value !== 'string') return `\ud800${value.toString('latin1')}`;
  if (EXACT.has(type)) return value;
  return PHONES.has(type) ? folded(value).replace(/[ -]/g, '') : folded(value);
}

/** The same for all values of the type that are equal. */
export function comparable(type: string, value: Value): string {
  const special = DN_VALUED.has(type)
    ? unlessRefused(() => dnKey(parseDn(String(value))))
    : NUMBERS.has(type)
      ? asInteger(value)?.toString()
      : undefined;
  const part = special ?? comparablePart(type, value);
  return EXACT.has(type) || typeof value !== 'string' ? part : part.trim();
}

export function isDnValued(type: string): boolean {
  return DN_VALUED.has(type);
}

const parsedLists = new WeakMap<readonly Value[], Set<string>>();

/** The keys of a list of DNs, such as a group's members. Parsing them is most of a search for groups, so it is done once. */
export function dnKeysIn(values: readonly Value[]): ReadonlySet<string> {
  const keys = parsedLists.get(values) ?? new Set(values.map((value) => comparable('member', value)));
  parsedLists.set(values, keys);
  return keys;
}
