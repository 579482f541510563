import { z } from 'zod';
import { type Fields, isFields } from '../base/json.ts';
import type { Actions } from '../kit/vocabulary.ts';

function typeOf(schema: Fields): string {
  if (Array.isArray(schema.enum)) return schema.enum.map((value) => `\`${value}\``).join(', ');
  if (Array.isArray(schema.anyOf)) return [...new Set(schema.anyOf.map(typeOf))].join(' or ');
  if (schema.type === 'array') return 'list';
  return [schema.type ?? 'any'].flat().join(' or ');
}

/** A Markdown table of an object's fields, or nothing when it has none. */
export function fieldTable(schema: z.ZodType, without: readonly string[] = []): string[] {
  const { properties = {}, required = [] } = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
  const rows = Object.entries(properties).flatMap(([name, field]) => {
    if (!isFields(field) || without.includes(name)) return [];
    const presence =
      field.default !== undefined
        ? `, default \`${JSON.stringify(field.default)}\``
        : required.includes(name)
          ? ''
          : ', optional';
    return [`| \`${name}\` | ${typeOf(field)}${presence} | ${field.description ?? ''} |`];
  });
  return rows.length > 0 ? [['| Field | Type | Meaning |', '|---|---|---|', ...rows].join('\n')] : [];
}

/** A paragraph and a table for each action. */
export function actionSections(actions: Actions, label: string): string[] {
  return Object.entries(actions).flatMap(([type, spec]) => [
    `**${label}\`${type}\`.** ${spec.about}`,
    ...fieldTable(spec.schema),
  ]);
}
