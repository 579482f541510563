// Keys as data files write them.
import { RunError } from '../../base/errors.ts';
import { type Fields, isFields } from '../../base/json.ts';
import type { TextTable } from '../files/delimited.ts';
import { cellOf, sameName } from './columns.ts';
import type { SeedKey, SeedValue } from './seed.ts';
import type { Origin } from './value-tables.ts';

const TYPED_FIELDS = new Set(['key', 'type', 'value', 'ttl']);
const TYPES = new Set(['string', 'list', 'set', 'hash', 'zset']);

function text(value: unknown): string {
  return cellOf(value) ?? '';
}

function typedValue(type: string, value: unknown, where: string): SeedValue {
  if (type === 'string') return { type, value: text(value) };
  if ((type === 'list' || type === 'set') && Array.isArray(value)) return { type, value: value.map(text) };
  const entries = isFields(value) ? Object.entries(value).filter(([, item]) => item !== null) : undefined;
  if (type === 'hash' && entries) return { type, value: entries.map(([field, item]) => [field, text(item)]) };
  if (type === 'zset' && entries?.every(([, score]) => typeof score === 'number')) {
    return { type, value: entries as [string, number][] };
  }
  const wanted = { hash: 'an object', zset: 'an object of members and their scores' }[type] ?? 'a list';
  throw new RunError(`${where}: the value of a ${type} must be ${wanted}.`);
}

function keyOf(key: string, { type, value, ttl }: Fields, source: string): SeedKey {
  const where = `${source}, key ${JSON.stringify(key)}`;
  const natural = Array.isArray(value) ? 'list' : isFields(value) ? 'hash' : 'string';
  const ttlSecs = ttl === undefined || ttl === null || ttl === '' ? undefined : Number(text(ttl));
  if (ttlSecs !== undefined && !(ttlSecs > 0)) throw new RunError(`${where}: ttl must be a number of seconds.`);
  return { kind: 'key', source, key, ttlSecs, ...typedValue(text(type || natural), value, where) };
}

function isTyped(value: unknown): value is Fields {
  if (!isFields(value) || !('value' in value) || !Object.keys(value).every((key) => TYPED_FIELDS.has(key)))
    return false;
  return value.type ? TYPES.has(text(value.type)) : 'ttl' in value || 'key' in value;
}

/** Rows of `key` and `value` are those keys. Other rows are hashes, named as `users:7` by the file and the row's id. */
function keysOfRows(rows: readonly Fields[], { source, stem }: Origin): SeedKey[] {
  const keys = rows.every((row) => 'key' in row && isTyped(row))
    ? rows.map((row) => keyOf(text(row.key), row, source))
    : rows.map((row, index) => {
        const id = Object.entries(row).find(([name]) => sameName(name, 'id'))?.[1] ?? index + 1;
        return keyOf(`${stem ?? 'row'}:${text(id)}`, { value: row }, source);
      });
  const seen = new Set<string>();
  const twice = keys.find(({ key }) => seen.size === seen.add(key).size);
  if (twice) throw new RunError(`${source}: the key ${JSON.stringify(twice.key)} appears twice.`);
  return keys;
}

export function keysOfText({ columns, rows }: TextTable, origin: Origin): SeedKey[] {
  const lower = columns.map((name) => name.toLowerCase());
  const names = lower.every((name) => TYPED_FIELDS.has(name)) ? lower : columns;
  return keysOfRows(
    rows.map((row) => Object.fromEntries(names.map((name, at) => [name, row[at]]))),
    origin,
  );
}

export function keysOfValue(value: unknown, origin: Origin): SeedKey[] {
  const { source, note } = origin;
  if (Array.isArray(value) && value.every(isFields)) return keysOfRows(value, origin);
  if (!isFields(value)) throw new RunError(`${source} must map keys to values, as in {"greeting": "hello"}.`);
  return Object.entries(value).flatMap(([key, item]) => {
    if (item !== null) return keyOf(key, isTyped(item) && !('key' in item) ? item : { value: item }, source);
    note(`${source}: ${JSON.stringify(key)} is null, so it is left out.`);
    return [];
  });
}
