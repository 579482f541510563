// An entry never changes. A change makes a new one, so a refused change and a search in progress see nothing of it.
import { randomUUID } from 'node:crypto';
import { clip } from '../../base/text.ts';
import { attributeKey, type Dn, dnKey, dnText, isAttributeName } from './names.ts';
import { DirectoryError } from './result.ts';
import { asInteger, comparable, typeOf, type Value } from './values.ts';

const ENTRY_OVERHEAD_BYTES = 1024;
const VALUE_OVERHEAD_BYTES = 64;
const ATTRIBUTE_OVERHEAD_BYTES = 256;

export interface Attribute {
  name: string;
  values: readonly Value[];
}

export interface Entry {
  dn: Dn;
  key: string;
  /** By `attributeKey`. */
  attributes: ReadonlyMap<string, Attribute>;
}

/** In the order of their numbers on the wire. */
export const OPERATIONS = ['add', 'delete', 'replace', 'increment'] as const;

export interface Change extends Attribute {
  operation: (typeof OPERATIONS)[number];
}

/** One write, from a peer or from LDIF. */
export type Update =
  | { kind: 'add'; dn: Dn; attributes: readonly Attribute[] }
  | { kind: 'modify'; dn: Dn; changes: readonly Change[] }
  | { kind: 'delete'; dn: Dn }
  | { kind: 'rename'; dn: Dn; rdn: Dn; dropsOldRdn: boolean; superior: Dn | undefined };

/** Attributes while they are being changed, with each value under its comparable form. */
class Draft {
  #before: Map<string, Attribute>;
  #open = new Map<string, Map<string, Value>>();

  constructor(attributes: Entry['attributes'] = new Map()) {
    this.#before = new Map(attributes);
  }

  valuesOf(name: string): { held: Map<string, Value>; formOf(value: Value): string } {
    if (!isAttributeName(name))
      throw new DirectoryError('undefinedAttributeType', `"${clip(name, 64)}" is not an attribute name`);
    const key = attributeKey(name);
    const formOf = (value: Value): string => comparable(typeOf(key), value);
    const before = this.#before.get(key) ?? { name, values: [] };
    const held = this.#open.get(key) ?? new Map(before.values.map((value) => [formOf(value), value]));
    this.#before.set(key, before);
    this.#open.set(key, held);
    return { held, formOf };
  }

  /** Adds the values that are not there yet. */
  merge({ name, values }: Attribute): void {
    const { held, formOf } = this.valuesOf(name);
    for (const value of values) if (!held.has(formOf(value))) held.set(formOf(value), value);
  }

  apply({ operation, name, values }: Change): void {
    const { held, formOf } = this.valuesOf(name);
    if ((operation === 'delete' || operation === 'increment') && held.size === 0)
      throw new DirectoryError('noSuchAttribute', `the entry has no ${name}`);
    if (operation === 'add' && values.length === 0) throw new DirectoryError('protocolError', `${name} needs a value`);
    const given = operation === 'increment' ? incremented(name, held, values) : values;
    if (operation === 'replace' || operation === 'increment' || given.length === 0) held.clear();
    for (const value of given) {
      const form = formOf(value);
      if (operation === 'delete') {
        if (!held.delete(form)) throw new DirectoryError('noSuchAttribute', `${name} has no such value`);
      } else if (held.has(form)) throw new DirectoryError('attributeOrValueExists', `${name} has that value already`);
      else held.set(form, value);
    }
  }

  /** The entry, which has the values that its name gives. */
  done(dn: Dn): Entry {
    for (const [name, value] of dn[0]?.pairs ?? []) this.merge({ name, values: [value] });
    const attributes = [...this.#before].flatMap(([key, attribute]): [string, Attribute][] => {
      const held = this.#open.get(key);
      if (!held) return [[key, attribute]];
      return held.size > 0 ? [[key, { name: attribute.name, values: [...held.values()] }]] : [];
    });
    return { dn, key: dnKey(dn), attributes: new Map(attributes) };
  }
}

function incremented(name: string, held: Map<string, Value>, [step = '', ...others]: readonly Value[]): string[] {
  const [by, now] = [asInteger(step), held.size === 1 ? asInteger([...held.values()][0] ?? '') : undefined];
  if (by === undefined || now === undefined || others.length > 0)
    throw new DirectoryError('constraintViolation', `${name} and its increment must each be one whole number`);
  return [String(now + by)];
}

function timestamp(): string {
  return new Date().toISOString().replace(/[-:T]|\.\d+/g, '');
}

/** Values that repeat are taken once. */
export function entryOf(dn: Dn, attributes: readonly Attribute[]): Entry {
  const draft = new Draft();
  for (const attribute of attributes) draft.merge(attribute);
  return draft.done(dn);
}

/** With the operational attributes of a new entry, unless it brings its own, as those of a dump do. */
export function created(dn: Dn, attributes: readonly Attribute[]): Entry {
  const entry = entryOf(dn, attributes);
  const stamped = new Map(entry.attributes);
  const stamps = { entryUUID: randomUUID(), createTimestamp: timestamp(), modifyTimestamp: timestamp() };
  for (const [name, value] of Object.entries(stamps))
    if (!stamped.has(name.toLowerCase())) stamped.set(name.toLowerCase(), { name, values: [value] });
  return { ...entry, attributes: stamped };
}

function touched(draft: Draft, dn: Dn): Entry {
  draft.apply({ operation: 'replace', name: 'modifyTimestamp', values: [timestamp()] });
  return draft.done(dn);
}

export function modified({ dn, attributes }: Entry, changes: readonly Change[]): Entry {
  const draft = new Draft(attributes);
  for (const change of changes) draft.apply(change);
  for (const [name, value] of dn[0]?.pairs ?? []) {
    const { held, formOf } = draft.valuesOf(name);
    if (!held.has(formOf(value)))
      throw new DirectoryError('namingViolation', `that ${name} is part of the name ${dnText(dn)}`);
  }
  return touched(draft, dn);
}

export function renamed(entry: Entry, dn: Dn, dropsOldRdn: boolean): Entry {
  const draft = new Draft(entry.attributes);
  for (const [name, value] of dropsOldRdn ? (entry.dn[0]?.pairs ?? []) : []) {
    const { held, formOf } = draft.valuesOf(name);
    held.delete(formOf(value));
  }
  return touched(draft, dn);
}

/** Roughly what it takes in memory. */
export function sizeOf({ key, attributes }: Entry): number {
  let bytes = ENTRY_OVERHEAD_BYTES + key.length * 4;
  for (const { name, values } of attributes.values()) {
    bytes += ATTRIBUTE_OVERHEAD_BYTES + name.length;
    for (const value of values) bytes += VALUE_OVERHEAD_BYTES + value.length;
  }
  return bytes;
}
