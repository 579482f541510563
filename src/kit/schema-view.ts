// Reading a JSON Schema for what it describes, where a validator would only say yes or no.
import { type Fields, isFields, own, valueAt } from '../base/json.ts';

const MAX_PARTS = 256;
const MAX_MODEL_DEPTH = 6;
const MAX_MODEL_FIELDS = 120;

/** What an object's `$ref` leads to. */
export type Follow = (reference: Fields) => unknown;

/** The value at a reference's fragment, such as `/components/schemas/Pet`, or undefined. */
export function atPointer(root: unknown, fragment: string): unknown {
  try {
    const [start, ...steps] = decodeURIComponent(fragment).split('/');
    const path = steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
    return start === '' ? valueAt(root, path) : undefined;
  } catch {
    return undefined;
  }
}

/** For a schema that refers only to parts of itself. */
export function within(root: unknown): Follow {
  return ({ $ref }) => (String($ref).startsWith('#') ? atPointer(root, String($ref).slice(1)) : undefined);
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function fieldsOf(value: unknown): Fields {
  return isFields(value) ? value : {};
}

export interface View extends Fields {
  properties: Fields;
  required: unknown[];
  /** The schemas that were merged. */
  parts: Set<unknown>;
}

/** By schema and choice. A merged property is then the same object each time, and so is compiled once. */
const views = new WeakMap<object, View[]>();

/** One flat schema for `$ref`, `allOf`, and the option of each `oneOf` or `anyOf` that `choice` counts to. */
export function viewOf(schema: unknown, follow: Follow, choice = 0): View {
  if (!isFields(schema)) return flatten(schema, follow, choice);
  const known = views.get(schema) ?? [];
  known[choice] ??= flatten(schema, follow, choice);
  views.set(schema, known);
  return known[choice];
}

function flatten(schema: unknown, follow: Follow, choice: number): View {
  const parts = new Set([schema]);
  const properties = new Map<string, unknown>();
  let [merged, required]: [Fields, unknown[]] = [{}, []];
  for (const part of parts) {
    if (!isFields(part) || parts.size > MAX_PARTS) continue;
    merged = { ...part, ...merged };
    required = required.concat(listOf(part.required));
    for (const [name, one] of Object.entries(fieldsOf(part.properties)))
      properties.set(name, properties.has(name) ? { allOf: [properties.get(name), one] } : one);
    if (typeof part.$ref === 'string') parts.add(follow(part));
    for (const one of listOf(part.allOf)) parts.add(one);
    const options = listOf(part.oneOf ?? part.anyOf).filter((one) => valueAt(one, ['type']) !== 'null');
    // A subtype that is built on its parent is the option that has been chosen.
    const isChosen = options.some((one) => isFields(one) && one.$ref && parts.has(follow(one)));
    if (options.length > 0 && !isChosen) parts.add(options[choice % options.length]);
  }
  return { ...merged, properties: Object.fromEntries(properties), required, parts };
}

/** Its first type other than null. Where it names none, its keywords tell. */
export function typeOf(view: View): string | undefined {
  const types = [view.type ?? []].flat();
  if (types.length > 0) return String(types.find((type) => type !== 'null') ?? 'null');
  if (Object.keys(view.properties).length > 0 || view.additionalProperties) return 'object';
  if (view.items ?? view.prefixItems) return 'array';
  const known = view.const ?? listOf(view.enum)[0] ?? view.minimum ?? view.maximum;
  return known === undefined || typeof known === 'object' ? undefined : typeof known;
}

export function mayBeNull(view: View): boolean {
  const options = listOf(view.oneOf ?? view.anyOf).map((option) => valueAt(option, ['type']));
  return view.nullable === true || [view.type, ...options].flat().includes('null');
}

export function propertyOf(view: View, name: string): unknown {
  return own(view.properties, name) ?? view.additionalProperties;
}

/** The schema of a reply as a model's form takes it: with no references, and cut off where it is deep, wide or circular. */
export function modelSchema(schema: unknown, follow: Follow): Fields {
  let fieldsLeft = MAX_MODEL_FIELDS;
  const simplify = (given: unknown, depth: number): Fields => {
    const view = viewOf(given, follow);
    const type = typeOf(view);
    if (type !== 'array' && type !== 'object') return { type, enum: view.enum, const: view.const };
    if (depth >= 2 * MAX_MODEL_DEPTH || fieldsLeft < -MAX_MODEL_FIELDS) return { type };
    if (type === 'array')
      return { type, items: simplify(view.items, depth + 1), minItems: view.minItems, maxItems: view.maxItems };
    const names = Object.keys(view.properties);
    if (names.length === 0) return { type, additionalProperties: simplify(view.additionalProperties, depth + 1) };
    const kept = names.filter((name) => {
      const isWanted = view.required.includes(name) || (depth < MAX_MODEL_DEPTH && fieldsLeft > 0);
      return isWanted && !viewOf(view.properties[name], follow).writeOnly;
    });
    fieldsLeft -= kept.length;
    const properties = Object.fromEntries(kept.map((name) => [name, simplify(view.properties[name], depth + 1)]));
    return { type, properties, required: kept.filter((name) => view.required.includes(name)) };
  };
  return simplify(schema, 0);
}
