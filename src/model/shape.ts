import { z } from 'zod';
import { type Fields, isFields, own, tryJson, valueAt } from '../base/json.ts';

/** The part of JSON Schema that every backend can enforce. A map travels as a list of name and value. */
export type Shape =
  | { kind: 'number' | 'boolean' }
  | { kind: 'integer'; range?: [least: number, most: number] }
  /** `among` holds a small model to some values, where its backend has grammars. No prompt shows them. */
  | { kind: 'string'; max?: number; among?: readonly string[] }
  /** Any value. Our schemas take it as JSON text, and a backend with no grammars has it written so. */
  | { kind: 'json' }
  | { kind: 'enum'; values: readonly string[] }
  | { kind: 'array'; items: Shape; min?: number; max?: number }
  | { kind: 'map'; values: Shape }
  | { kind: 'object'; fields: readonly ShapeField[] }
  | { kind: 'union'; options: readonly Shape[] };

/** What a reply must be: JSON of some shape, or JavaScript, which a small model writes far better outside a JSON string. */
export type ReplyForm = Shape | 'code';

export interface ShapeField {
  name: string;
  shape: Shape;
  optional?: boolean;
}

/** Without a bound, a small model can repeat a list's item until its tokens run out. */
const MAX_ITEMS = 32;
/** Status codes get a range. Wider ones would only swell the grammar. */
const MAX_RANGED = 999;

export const STRING: Shape = { kind: 'string' };

export function objectShape(fields: Record<string, Shape>): Shape {
  return { kind: 'object', fields: Object.entries(fields).map(([name, shape]) => ({ name, shape })) };
}

export function unionShape(options: readonly Shape[]): Shape {
  return options.length === 1 && options[0] ? options[0] : { kind: 'union', options };
}

/** `shape` with a leading `type` field, which tells the options of a union apart. */
export function tagged(type: string, shape: Shape): Shape {
  const tag: ShapeField = { name: 'type', shape: { kind: 'enum', values: [type] } };
  return { kind: 'object', fields: [tag, ...(shape.kind === 'object' ? shape.fields : [])] };
}

/** How a map looks to a model. */
export function pairsShape(values: Shape): Shape {
  return { kind: 'array', items: objectShape({ name: STRING, value: values }), max: 16 };
}

export function fromJsonSchema(schema: Fields): Shape {
  const values = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (Array.isArray(values) && values.every((value) => typeof value === 'string')) return { kind: 'enum', values };
  // A model is shown the first, plainest way to write a value that has several.
  if (Array.isArray(schema.anyOf)) return fromJsonSchema(schema.anyOf[0]);
  const type: unknown = Array.isArray(schema.type) ? schema.type[0] : schema.type;
  if (type === 'array') {
    const min = schema.minItems as number | undefined;
    const max = Math.min(Number(schema.maxItems ?? Infinity), Math.max(min ?? 0, MAX_ITEMS));
    return { kind: 'array', items: fromJsonSchema((schema.items ?? {}) as Fields), min, max };
  }
  if (type === 'object' && !isFields(schema.properties)) {
    return { kind: 'map', values: fromJsonSchema((schema.additionalProperties ?? {}) as Fields) };
  }
  if (type === 'object') {
    const required = (schema.required ?? []) as string[];
    const fields = Object.entries(schema.properties as Record<string, Fields>)
      .filter(([, field]) => field.model !== 'hidden')
      .map(([name, field]) => ({
        name,
        shape: fromJsonSchema(field),
        optional: !required.includes(name) && field.model !== 'required',
      }));
    return { kind: 'object', fields };
  }
  const { minimum, maximum } = schema as { minimum: number; maximum: number };
  if (type === 'integer' && minimum > 0 && maximum <= MAX_RANGED) return { kind: type, range: [minimum, maximum] };
  if (schema.contentMediaType === 'application/json') return { kind: 'json' };
  return type === 'integer' || type === 'number' || type === 'boolean' ? { kind: type } : STRING;
}

const shapes = new WeakMap<z.ZodType, Shape>();

/** What a model may write for `schema`. A field's `.meta({ model })` can be 'hidden' or 'required'. */
export function shapeOf(schema: z.ZodType): Shape {
  const shape = shapes.get(schema) ?? fromJsonSchema(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }));
  shapes.set(schema, shape);
  return shape;
}

/** The options of a union are told apart by their first field. */
function optionFor(options: readonly Shape[], value: unknown): Shape | undefined {
  return options.find((option) => {
    const tag = option.kind === 'object' ? option.fields[0] : undefined;
    return tag?.shape.kind === 'enum' && tag.shape.values.includes(valueAt(value, [tag.name]) as string);
  });
}

function isPairs(value: unknown): value is { name: string; value: unknown }[] {
  return Array.isArray(value) && value.every((pair) => isFields(pair) && typeof pair.name === 'string');
}

/** A model's value in the form that our schemas take: pairs become maps, and null options go. */
export function fromModelForm(value: unknown, shape: Shape | undefined): unknown {
  if (shape?.kind === 'union') return fromModelForm(value, optionFor(shape.options, value));
  if (shape?.kind === 'array' && Array.isArray(value)) return value.map((item) => fromModelForm(item, shape.items));
  if (shape?.kind === 'json' && typeof value !== 'string') return JSON.stringify(value);
  if (shape?.kind === 'map' && isPairs(value)) {
    return Object.fromEntries(value.map((pair) => [pair.name, fromModelForm(pair.value, shape.values)]));
  }
  if (shape?.kind !== 'object' || !isFields(value)) return value;
  return Object.fromEntries(
    Object.entries(value)
      .filter(([, item]) => item !== null)
      .map(([name, item]) => [name, fromModelForm(item, shape.fields.find((field) => field.name === name)?.shape)]),
  );
}

/** A value as the model would have had to write it, for examples and history in a prompt. */
export function toModelForm(value: unknown, shape: Shape | undefined): unknown {
  if (shape?.kind === 'union') return toModelForm(value, optionFor(shape.options, value));
  if (shape?.kind === 'array' && Array.isArray(value)) return value.map((item) => toModelForm(item, shape.items));
  if (shape?.kind === 'json') return (typeof value === 'string' && /^[[{]/.test(value) && tryJson(value)) || value;
  // A field that takes a text or a list of them is shown as a text.
  const [lone, another] = Array.isArray(value) ? value : [];
  if (shape?.kind === 'string' && typeof lone === 'string' && another === undefined) return lone;
  if (shape?.kind === 'string' && typeof value !== 'string') return JSON.stringify(value);
  if (!isFields(value)) return value;
  if (shape?.kind === 'map') return Object.entries(value).map(([name, item]) => ({ name, value: item }));
  if (shape?.kind !== 'object') return value;
  return Object.fromEntries(
    shape.fields
      .filter(({ name }) => own(value, name) !== undefined)
      .map((field) => [field.name, toModelForm(value[field.name], field.shape)]),
  );
}

/** A short form for prompts, since a backend never shows the model the schema. */
export function signature(shape: Shape): string {
  switch (shape.kind) {
    case 'enum':
      return shape.values.map((value) => JSON.stringify(value)).join('|');
    case 'json':
      return 'any';
    case 'array':
      return `[${signature(shape.items)}]`;
    case 'map':
      return signature(pairsShape(shape.values));
    case 'union':
      return shape.options.map(signature).join(' or ');
    case 'object':
      return `{${shape.fields.map((f) => `"${f.name}"${f.optional ? '?' : ''}:${signature(f.shape)}`).join(',')}}`;
    default:
      return shape.kind;
  }
}
