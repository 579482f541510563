// A filter on the wire (RFC 4511, 4.5.1) and as text (RFC 4515).
import { type Filter, leavesOfFilter } from '../../../stores/directory/filter.ts';
import { isAttributeName, unescaped } from '../../../stores/directory/names.ts';
import { DirectoryError } from '../../../stores/directory/result.ts';
import { toValue, type Value } from '../../../stores/directory/values.ts';
import { type BerReader, boolean, element, octets, sequence } from '../../../wire/ber.ts';
import { PeerFault } from '../../../wire/fault.ts';

const MAX_DEPTH = 64;
const MAX_PARTS = 2048;
const TAGS = {
  and: 0xa0,
  or: 0xa1,
  not: 0xa2,
  '=': 0xa3,
  substrings: 0xa4,
  '>=': 0xa5,
  '<=': 0xa6,
  present: 0x87,
  '~=': 0xa8,
  extensible: 0xa9,
} as const;
const KINDS = new Map(Object.entries(TAGS).map(([kind, tag]) => [tag as number, kind as Filter['kind']]));
const MARKS = { and: '&', or: '|', not: '!' } as const;
const PIECE = { INITIAL: 0x80, ANY: 0x81, FINAL: 0x82 } as const;
const FIELD = { RULE: 0x81, NAME: 0x82, VALUE: 0x83, IN_DN: 0x84 } as const;

/** A function to call for each part, with its depth. */
function counter(): (depth: number) => void {
  let parts = 0;
  return (depth) => {
    if (depth > MAX_DEPTH || ++parts > MAX_PARTS)
      throw new DirectoryError('adminLimitExceeded', `the filter is over ${MAX_DEPTH} deep or ${MAX_PARTS} parts long`);
  };
}

export function readFilter(outer: BerReader, depth = 1, count = counter()): Filter {
  count(depth);
  const kind = KINDS.get(outer.tag ?? 0);
  if (!kind) throw new PeerFault('a filter is of no known kind');
  if (kind === 'present') return { kind, name: outer.text(TAGS.present) };
  const reader = outer.inside(TAGS[kind]);
  if (kind === 'not') return { kind, parts: [readFilter(reader, depth + 1, count)] };
  if (kind === 'and' || kind === 'or') return { kind, parts: reader.all(() => readFilter(reader, depth + 1, count)) };
  if (kind === 'extensible') {
    const [rule = '', name = ''] = [FIELD.RULE, FIELD.NAME].map((tag) => reader.optional(tag)?.toString());
    const value = toValue(reader.bytes(FIELD.VALUE));
    return { kind, rule, name, value, inDn: reader.tag === FIELD.IN_DN && reader.boolean(FIELD.IN_DN) };
  }
  const name = reader.text();
  if (kind !== 'substrings') return { kind, name, value: toValue(reader.bytes()) };
  const pieces = reader.inside();
  const piece = (tag: number): Value => toValue(pieces.optional(tag) ?? Buffer.alloc(0));
  const [initial, any] = [piece(PIECE.INITIAL), [] as Value[]];
  for (; pieces.tag === PIECE.ANY; count(depth)) any.push(piece(PIECE.ANY));
  return { kind, name, initial, any, final: piece(PIECE.FINAL) };
}

export function writeFilter(filter: Filter): Buffer {
  const tag = TAGS[filter.kind];
  const unlessEmpty = (field: number, value: Value): Buffer[] => (value.length > 0 ? [element(field, value)] : []);
  if ('parts' in filter) return element(tag, filter.parts.map(writeFilter));
  if (filter.kind === 'present') return element(tag, filter.name);
  if (filter.kind === 'substrings') {
    const any = filter.any.flatMap((value) => unlessEmpty(PIECE.ANY, value));
    const pieces = [...unlessEmpty(PIECE.INITIAL, filter.initial), ...any, ...unlessEmpty(PIECE.FINAL, filter.final)];
    return element(tag, [octets(filter.name), sequence(pieces)]);
  }
  if (filter.kind !== 'extensible') return element(tag, [octets(filter.name), octets(filter.value)]);
  return element(tag, [
    ...unlessEmpty(FIELD.RULE, filter.rule),
    ...unlessEmpty(FIELD.NAME, filter.name),
    element(FIELD.VALUE, filter.value),
    ...(filter.inDn ? [boolean(true, FIELD.IN_DN)] : []),
  ]);
}

function escaped(value: Value): string {
  const inHex = (bytes: Value): string => Buffer.from(bytes).toString('hex').replace(/../g, '\\$&');
  return typeof value === 'string' ? value.replace(/[()*\\\p{Cc}]/gu, inHex) : inHex(value);
}

export function formatFilter(filter: Filter): string {
  if ('parts' in filter) return `(${MARKS[filter.kind]}${filter.parts.map(formatFilter).join('')})`;
  const name = escaped(filter.name);
  if (filter.kind === 'present') return `(${name}=*)`;
  if (filter.kind === 'substrings')
    return `(${name}=${[filter.initial, ...filter.any, filter.final].map(escaped).join('*')})`;
  if (filter.kind !== 'extensible') return `(${name}${filter.kind}${escaped(filter.value)})`;
  return `(${name}${filter.inDn ? ':dn' : ''}${filter.rule && `:${escaped(filter.rule)}`}:=${escaped(filter.value)})`;
}

function malformed(): DirectoryError {
  return new DirectoryError('protocolError', 'is not a filter such as (&(uid=name)(mail=*))');
}

function parseItem(text: string): Filter {
  const [, name = '', dn, rule = '', sign, given = ''] =
    /^([\w.;-]*)(?:(:dn)?(?::([\w.-]+))?(?=:=))?([:<>~]?=)(.*)$/is.exec(text) ?? [];
  const isNamed = isAttributeName(name) || (!name && rule !== '');
  if (!sign || !isNamed || (sign !== '=' && given.includes('*')) || /\\(?![\da-f]{2})/i.test(given)) throw malformed();
  const [value = '', ...more] = given.split('*').map((piece) => toValue(unescaped(piece)));
  if (sign === ':=') return { kind: 'extensible', name, rule, value, inDn: Boolean(dn) };
  if (more.length === 0) return { kind: sign as '=', name, value };
  if (/^\*+$/.test(given)) return { kind: 'present', name };
  return { kind: 'substrings', name, initial: value, any: more.slice(0, -1), final: more.at(-1) ?? '' };
}

/** The outer brackets may be left out. */
export function parseFilter(written: string): Filter {
  const text = written.trim().startsWith('(') ? written.trim() : `(${written.trim()})`;
  const count = counter();
  let at = 0;
  const take = (pattern: RegExp): string | undefined => {
    pattern.lastIndex = at;
    const found = pattern.exec(text);
    if (found) at = pattern.lastIndex;
    return found?.[1];
  };
  const next = (depth: number): Filter => {
    count(depth);
    const mark = take(/\(([&|!])\s*/y);
    if (!mark) return parseItem(take(/\(([^()]*)\)\s*/y) ?? '');
    const parts: Filter[] = [];
    while (!take(/(\))\s*/y)) parts.push(next(depth + 1));
    if (mark === '!' && parts.length !== 1) throw malformed();
    return { kind: mark === '&' ? 'and' : mark === '|' ? 'or' : 'not', parts };
  };
  const filter = next(1);
  if (at < text.length) throw malformed();
  return filter;
}

/** The attributes that a filter tests, in lower case. An empty name stands for all. */
export function testedNames(filter: Filter): string[] {
  return leavesOfFilter(filter).map(({ name }) => name.toLowerCase());
}
