// A value that a JSON Schema describes, the same each time.
import { type Fields, isFields, own, valueAt } from '../base/json.ts';
import { patternSample } from './pattern-sample.ts';
import { type Follow, fieldsOf, listOf, mayBeNull, propertyOf, typeOf, type View, viewOf } from './schema-view.ts';

const MAX_DEPTH = 16;
/** Below this, only what is required is added. */
const FULL_DEPTH = 5;
/** Past this many values, only what is required is added. Past ten times as many, nothing is. */
const PLENTY = 500;
const MAX_LENGTH = 4096;
const FORMATS: Record<string, string> = {
  date: '2024-01-31',
  time: '09:30:00Z',
  'date-time': '2024-01-31T09:30:00Z',
  duration: 'PT1H',
  email: 'user@example.com',
  'idn-email': 'user@example.com',
  hostname: 'example.com',
  ipv4: '192.0.2.1',
  ipv6: '2001:db8::1',
  uri: 'https://example.com/',
  url: 'https://example.com/',
  iri: 'https://example.com/',
  uuid: '3f2b8c1e-5d4a-4e6f-9a7b-0c1d2e3f4a5b',
  byte: 'c3RyaW5n',
  'json-pointer': '/name',
};

export interface Sampling {
  /** Which option of a `oneOf` or an `anyOf` to take. */
  choice?: number;
  /** Leave out optional properties, and pass over examples. */
  isBare?: boolean;
}

function numberAt(view: View, name: string): number | undefined {
  return typeof view[name] === 'number' ? view[name] : undefined;
}

function sampleNumber(view: View, isWhole: boolean, nth: number): number {
  const [minimum, maximum] = [numberAt(view, 'minimum'), numberAt(view, 'maximum')];
  const above = view.exclusiveMinimum === true ? minimum : numberAt(view, 'exclusiveMinimum');
  const below = view.exclusiveMaximum === true ? maximum : numberAt(view, 'exclusiveMaximum');
  const [low, high] = [above ?? minimum ?? -Infinity, below ?? maximum ?? Infinity];
  const step = numberAt(view, 'multipleOf') ?? 1;
  const near = [
    1,
    Math.ceil(low / step),
    Math.floor(low / step) + 1,
    Math.floor(high / step),
    Math.ceil(high / step) - 1,
  ];
  const candidates = [
    ...[...near.map((one) => one + nth), ...near].map((count) => Number((count * step).toPrecision(15))),
    (low + high) / 2,
  ];
  const fits = (one: number): boolean =>
    one >= low &&
    one <= high &&
    one !== above &&
    one !== below &&
    (isWhole ? Number.isInteger(one) : Number.isFinite(one));
  return (candidates.find(fits) ?? 1) + 0;
}

function sampleText(view: View, nth: number): string {
  const min = Math.min(numberAt(view, 'minLength') ?? 0, MAX_LENGTH);
  const max = numberAt(view, 'maxLength') ?? Infinity;
  const { pattern } = view;
  const formatted = own(FORMATS, String(view.format));
  if (formatted) return formatted;
  if (typeof pattern !== 'string') return `${nth || ''}string`.padEnd(min, 'x').slice(0, max);
  const stretches = [1, 0, 2, 3, 4, 6, 8, Math.ceil(min / 2), min - 1, min].map((stretch) =>
    Math.max(stretch + nth, 0),
  );
  const texts = stretches.map((stretch) => patternSample(pattern, stretch));
  return texts.find(({ length }) => length >= min && length <= max) ?? String(texts[0]).padEnd(min, 'a');
}

/** A parent's `discriminator` names the subtype by its reference, or by the key that maps to that. */
function discriminated(view: View): Fields {
  const { propertyName, mapping } = fieldsOf(view.discriminator);
  const references = [...view.parts].map((part) => valueAt(part, ['$ref']));
  const options = listOf(view.oneOf ?? view.anyOf).map((option) => valueAt(option, ['$ref']));
  const chosen = references.find((one) => one && options.includes(one)) ?? references.find(Boolean);
  if (typeof propertyName !== 'string' || typeof chosen !== 'string') return {};
  const mapped = Object.entries(fieldsOf(mapping)).find(([, target]) => target === chosen)?.[0];
  return { [propertyName]: mapped ?? chosen.split('/').at(-1) };
}

/** It is a reply's, so it has no `writeOnly` property. It does not heed `not`, `if` or their like. */
export function sampleOf(schema: unknown, follow: Follow, { choice = 0, isBare = false }: Sampling = {}): unknown {
  let count = 0;
  const isCircular = (inner: unknown, around: View[]): boolean => {
    const view = viewOf(inner, follow, choice);
    const { parts, properties } = typeOf(view) === 'array' ? viewOf(view.items, follow, choice) : view;
    const holder = [...parts].find((part) => isFields(valueAt(part, ['properties'])));
    return Object.keys(properties).length > 0 && around.some((outer) => outer.parts.has(holder));
  };
  const sampleObject = (view: View, around: View[], nth: number): Fields => {
    const least = Math.min(numberAt(view, 'minProperties') ?? 0, PLENTY);
    const optional = Object.keys(view.properties).filter(
      (name, index) =>
        index < least ||
        (!isBare && count < PLENTY && around.length <= FULL_DEPTH && !isCircular(view.properties[name], around)),
    );
    const names = new Set([...optional, ...view.required.map(String)]);
    for (let index = 1; names.size < least; index++) names.add(`key${index}`);
    const tag = discriminated(view);
    const entries = [...names].flatMap((name): [string, unknown][] => {
      const inner = viewOf(propertyOf(view, name), follow, choice);
      const named = (inner.const ?? inner.enum) === undefined ? own(tag, name) : undefined;
      return inner.writeOnly ? [] : [[name, named ?? sample(propertyOf(view, name), around, nth)]];
    });
    return Object.fromEntries(entries);
  };
  const sampleList = (view: View, around: View[]): unknown[] => {
    const fixed = listOf(view.prefixItems ?? view.items);
    const wanted = Math.max(numberAt(view, 'minItems') ?? 0, fixed.length, isCircular(view.items, around) ? 0 : 1);
    const length = Math.min(wanted, numberAt(view, 'maxItems') ?? Infinity, PLENTY);
    return Array.from({ length }, (_, nth) => sample(fixed[nth] ?? view.items, around, view.uniqueItems ? nth : 0));
  };
  /** `nth` tells the items of one list apart. */
  function sample(given: unknown, outer: View[], nth: number): unknown {
    const view = viewOf(given, follow, choice);
    if (outer.length > MAX_DEPTH || ++count > 10 * PLENTY) return null;
    const shown =
      isBare || nth > 0 ? undefined : (view.example ?? listOf(view.examples)[0] ?? view.default ?? undefined);
    if (view.const !== undefined) return view.const;
    if (shown !== undefined) return shown;
    if (Array.isArray(view.enum)) return view.enum[nth % view.enum.length];
    const type = typeOf(view);
    if (type === 'null' || (type === 'object' && mayBeNull(view) && isCircular(given, outer))) return null;
    if (type === 'object') return sampleObject(view, [...outer, view], nth);
    if (type === 'array') return sampleList(view, [...outer, view]);
    if (type === 'integer' || type === 'number') return sampleNumber(view, type === 'integer', nth);
    return type === 'boolean' ? nth % 2 === 0 : sampleText(view, nth);
  }
  return sample(schema, [], 0);
}
