// A directory's `data`: LDIF files, `{ldif: text}`, or entries as objects.
import { RunError } from '../../base/errors.ts';
import { type Fields, isFields } from '../../base/json.ts';
import type { RecordFormat } from '../store.ts';
import type { Attribute } from './entry.ts';
import { type LdifRecord, parseLdif } from './ldif.ts';
import { parseDn } from './names.ts';
import { DirectoryError } from './result.ts';
import { toValue, type Value } from './values.ts';

type JsonValue = string | { data: string; encoding: 'base64' };

export function valueToJson(value: Value): JsonValue {
  return typeof value === 'string' ? value : { data: value.toString('base64'), encoding: 'base64' };
}

export function attributesToJson(attributes: readonly Attribute[]): Record<string, JsonValue[]> {
  return Object.fromEntries(attributes.map(({ name, values }) => [name, values.map(valueToJson)]));
}

export function valuesFromJson(name: string, given: unknown): Value[] {
  return [given].flat().map((value) => {
    if (typeof value === 'boolean') return value ? 'TRUE' : 'FALSE';
    if (typeof value === 'string' || typeof value === 'number') return String(value);
    if (isFields(value) && value.encoding === 'base64') return toValue(Buffer.from(String(value.data), 'base64'));
    throw new DirectoryError('invalidAttributeSyntax', `${name} must be text, or a list of texts`);
  });
}

export function attributesFromJson(attributes: Fields): Attribute[] {
  return Object.entries(attributes).map(([name, given]) => ({ name, values: valuesFromJson(name, given) }));
}

function recordOf({ dn, attributes, ...rest }: Fields): LdifRecord {
  if (typeof dn !== 'string') throw new RunError('needs "dn" with the attributes of an entry, or "ldif" with text');
  try {
    const given = attributesFromJson({ ...(isFields(attributes) && attributes), ...rest });
    return { update: { kind: 'add', dn: parseDn(dn), attributes: given }, isContent: true };
  } catch (error) {
    throw error instanceof DirectoryError ? new RunError(error.message) : error;
  }
}

export const ldifFormat: RecordFormat = {
  noun: 'record',
  endings: ['.ldif', '.ldf'],
  ofText: parseLdif,
  ofValue: (value, note) =>
    typeof value.ldif === 'string' ? parseLdif({ name: 'data', text: value.ldif }, note) : [recordOf(value)],
};
