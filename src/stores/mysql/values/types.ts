import type { DataType } from '../syntax/tree.ts';

/**
 * An int is a bigint, and so is a time, in microseconds. A decimal is a number, or a string where a double would lose
 * digits. Dates and JSON are strings in one canonical spelling, so that equal values are equal in SQLite.
 */
export type Value = null | bigint | number | string | Uint8Array;
export type Present = Exclude<Value, null>;

type Kind = 'null' | 'int' | 'decimal' | 'double' | 'text' | 'blob' | 'date' | 'datetime' | 'time' | 'json' | 'any';

export interface Type {
  kind: Kind;
  /** Digits after the point. A decimal without it shows the digits that it has. */
  scale?: number;
  unsigned?: boolean;
  /** A text that compares by code point, and not ignoring case and accents. */
  exact?: boolean;
  /** COLLATE settled `exact`, which so overrules the other side of a comparison. */
  chosen?: boolean;
  /** A decimal that a double always holds. */
  narrow?: boolean;
  /** An int that JSON shows as true or false. */
  truth?: boolean;
  declared?: DataType;
}

export interface Typed {
  value: Value;
  type: Type;
}

export const MAX_VALUE_BYTES: number = 16 * 1024 * 1024;
export const DOUBLE_DIGITS = 15;

export const NULL: Type = { kind: 'null' };
export const INT: Type = { kind: 'int' };
export const UNSIGNED: Type = { kind: 'int', unsigned: true };
export const TRUTH: Type = { kind: 'int', truth: true };
export const DOUBLE: Type = { kind: 'double' };
export const TEXT: Type = { kind: 'text' };
export const BLOB: Type = { kind: 'blob' };
export const DATE: Type = { kind: 'date' };
export const DATETIME: Type = { kind: 'datetime', scale: 0 };
export const TIME: Type = { kind: 'time', scale: 0 };
export const JSON_TYPE: Type = { kind: 'json' };

export const INTEGER_BITS: Record<string, number> = { tinyint: 8, smallint: 16, mediumint: 24, int: 32, bigint: 64 };

export const isNumeric = ({ kind }: Type): boolean => kind === 'int' || kind === 'decimal' || kind === 'double';
export const isTemporal = ({ kind }: Type): boolean => kind === 'date' || kind === 'datetime' || kind === 'time';
export const isExactCollation = (name = ''): boolean => /(_bin|_cs|^binary)$/.test(name);

const typesOfDeclared = new WeakMap<DataType, Type>();

export function typeOf(declared: DataType): Type {
  const type = typesOfDeclared.get(declared) ?? { ...shapeOf(declared), declared };
  typesOfDeclared.set(declared, type);
  return type;
}

function shapeOf({ name, size, scale, unsigned, collation }: DataType): Type {
  if (name in INTEGER_BITS || name === 'year' || name === 'bit')
    return { kind: 'int', unsigned: unsigned || name === 'bit' };
  if (name === 'decimal') return { kind: name, scale: scale ?? 0, narrow: (size ?? 10) <= DOUBLE_DIGITS };
  if (name === 'float' || name === 'double') return { kind: 'double', scale };
  if (name === 'date' || name === 'json' || name === 'any') return { kind: name };
  if (/time/.test(name)) return { kind: name === 'time' ? name : 'datetime', scale: size ?? 0 };
  return /blob|binary/.test(name) ? BLOB : { kind: 'text', exact: isExactCollation(collation) };
}

/** The type that holds the values of all of these, as a CASE or a UNION needs. */
export function unify(all: Type[]): Type {
  const types = all.filter(({ kind }) => kind !== 'null');
  const [first] = types;
  if (!first) return NULL;
  if (types.every((type) => type === first) && !first.declared?.choices) return first;
  const has = (kind: Kind): boolean => types.some((type) => type.kind === kind);
  const only = (...kinds: Kind[]): boolean => types.every(({ kind }) => kinds.includes(kind));
  const scale = Math.max(...types.map((type) => type.scale ?? 0));
  if (only('int')) return types.every(({ unsigned }) => unsigned) ? UNSIGNED : INT;
  if (only('int', 'decimal')) {
    return {
      kind: 'decimal',
      scale: types.some((type) => type.kind === 'decimal' && type.scale === undefined) ? undefined : scale,
    };
  }
  if (only('int', 'decimal', 'double')) return DOUBLE;
  if (only('date') || only('time') || only('json')) return { kind: first.kind, scale };
  if (only('date', 'datetime')) return { kind: 'datetime', scale };
  if (has('blob')) return BLOB;
  return has('any') ? { kind: 'any' } : { kind: 'text', exact: types.some(({ exact }) => exact) };
}
