// Validates peers' values against the operator's JSON Schemas, in time that follows the value's size. Load it lazily.
import { Ajv2020, type ErrorObject, type ValidateFunction } from 'ajv/dist/2020.js';
import { FieldError, messageOf, type Path } from '../base/errors.ts';
import { type Fields, isFields, own, valueAt } from '../base/json.ts';
import { clip } from '../base/text.ts';
import { LATER, linearPattern, newAjv } from './bounded-ajv.ts';
import { type Follow, listOf, viewOf, within } from './schema-view.ts';

const words = (text: string): Set<string> => new Set(text.split(/\s+/));
const PLAIN = words(`type enum const multipleOf maximum minimum exclusiveMaximum exclusiveMinimum maxLength minLength
  pattern format maxItems minItems uniqueItems maxContains minContains maxProperties minProperties required dependentRequired`);
const HOLDS_ONE = words(`items contains additionalProperties propertyNames not if then else unevaluatedItems
  unevaluatedProperties`);
const HOLDS_LIST = words('allOf anyOf oneOf prefixItems');
const HOLDS_MAP = words('properties patternProperties dependentSchemas');
/** These describe a part of the value, and not the value itself. */
const HOLDS_PARTS = words('items prefixItems contains properties patternProperties additionalProperties');
const JOINS = ['$ref', 'allOf', 'anyOf', 'oneOf'];

/** What is wrong with a value, or undefined. */
export type Validator = (value: unknown) => string | undefined;
/** A request need not have what is `readOnly`, nor a response what is `writeOnly`. */
export type Side = 'request' | 'response';

export interface Dialect {
  follow: Follow;
  /** OpenAPI 3.0 has `nullable`, and ignores what stands beside a `$ref`. */
  isOpenApi30: boolean;
  /** The error for a fault at `path` in `schema`. */
  blame(schema: Fields, path: Path, problem: string): Error;
  /** Hears of a pattern that cannot be checked in linear time. It may throw, or else the pattern is left out. */
  unchecked(schema: Fields, problem: string): void;
}

let metaAjv: Ajv2020 | undefined;

function explain(errors: ErrorObject[] | null | undefined): { path: string[]; problem: string } {
  const { instancePath = '', message = 'is not valid', params = {} } = errors?.[0] ?? {};
  const { allowedValues, additionalProperty } = params as Fields;
  const detail = allowedValues ?? additionalProperty;
  return {
    path: instancePath.split('/').slice(1),
    problem: message + (detail === undefined ? '' : `: ${clip(JSON.stringify(detail), 200)}`),
  };
}

/** The schemas of one document. Each is checked when it is added, and compiled when a value first meets it. */
export class Schemas {
  #dialect: Dialect;
  #ajv = newAjv();
  #ids = { request: new Map<unknown, string>(), response: new Map<unknown, string>() };
  #queue: [schema: unknown, side: Side, id: string][] = [];

  constructor(dialect: Dialect) {
    this.#dialect = dialect;
  }

  validator(schema: unknown, side: Side): Validator {
    const id = this.#idOf(schema, side);
    for (let next = this.#queue.pop(); next; next = this.#queue.pop())
      this.#ajv.addSchema({ allOf: [this.#convert(next[0], next[1])] }, next[2]);
    return (value) => {
      try {
        const validate = this.#ajv.getSchema(id) as ValidateFunction;
        if (validate(value)) return undefined;
        const { path, problem } = explain(validate.errors);
        return `${clip(path.join('.'), 200)} ${problem}`.trim();
      } catch (error) {
        if (error instanceof RangeError) return 'cannot be checked, since its schema refers to itself without end';
        throw error;
      }
    };
  }

  #idOf(schema: unknown, side: Side): string {
    const ids = this.#ids[side];
    if (!ids.has(schema)) {
      ids.set(schema, `urn:schema:${side}:${ids.size}`);
      this.#queue.push([schema, side, String(ids.get(schema))]);
    }
    return String(ids.get(schema));
  }

  /** Its own keywords in their 2020-12 form, checked. Those that only annotate are left out. */
  #keywords(schema: Fields): Fields {
    const { blame, unchecked } = this.#dialect;
    const known = ([name]: [string, unknown]): boolean =>
      [PLAIN, HOLDS_ONE, HOLDS_LIST, HOLDS_MAP].some((set) => set.has(name));
    const kept = Object.fromEntries(Object.entries(schema).filter(known));
    for (const [flag, bound] of [
      ['exclusiveMinimum', 'minimum'],
      ['exclusiveMaximum', 'maximum'],
    ] as const)
      if (typeof kept[flag] === 'boolean') kept[flag] = kept[flag] ? kept[bound] : undefined;
    if (Array.isArray(kept.items)) [kept.prefixItems, kept.items] = [kept.items, undefined];
    metaAjv ??= new Ajv2020({ logger: false });
    if (!metaAjv.validateSchema(mapInner(kept, (inner) => isFields(inner) || inner))) {
      const { path, problem } = explain(metaAjv.errors);
      throw blame(schema, path, `${path.join('.')} ${problem}`);
    }
    if (listOf(kept.enum ?? [0]).length === 0) throw blame(schema, ['enum'], 'enum must not be empty');
    for (const pattern of [kept.pattern ?? [], Object.keys(kept.patternProperties ?? {})].flat() as string[]) {
      try {
        linearPattern(pattern);
      } catch (error) {
        const problem = `the pattern is not one that RE2 takes (${messageOf(error)})`;
        if (pattern !== kept.pattern || !isExpression(pattern)) throw blame(schema, ['pattern'], problem);
        unchecked(schema, problem);
        kept.pattern = undefined;
      }
    }
    return kept;
  }

  #convert(schema: unknown, side: Side, subtype?: Fields): unknown {
    if (!isFields(schema)) return schema ?? true;
    const { follow, isOpenApi30, blame } = this.#dialect;
    const isReference = schema.$ref !== undefined;
    const target = isReference ? follow(schema) : true;
    if (!isFields(target) && typeof target !== 'boolean') throw blame(schema, ['$ref'], `${schema.$ref} is no schema`);
    // A parent lists its subtypes, and each is built on the parent. The way back up leaves that list out.
    if (subtype && isFields(target)) {
      const { oneOf, anyOf, ...parent } = target;
      if (listOf(oneOf ?? anyOf).some((one) => isFields(one) && one.$ref && follow(one) === subtype))
        return this.#convert(parent, side);
    }
    const kept = isReference && isOpenApi30 ? {} : this.#keywords(schema);
    const result = mapInner(kept, (inner, keyword) =>
      HOLDS_PARTS.has(keyword) && JOINS.some((join) => valueAt(inner, [join]) !== undefined)
        ? { [LATER]: this.#idOf(inner, side) }
        : this.#convert(inner, side, keyword === 'allOf' ? schema : undefined),
    );
    if (isReference) result.$ref = this.#idOf(target, side);
    if (result.required) {
      const { properties } = viewOf(schema, follow);
      const excuse = side === 'request' ? 'readOnly' : 'writeOnly';
      result.required = listOf(result.required).filter(
        (name) => !viewOf(own(properties, String(name)), follow)[excuse],
      );
    }
    return isOpenApi30 && schema.nullable === true ? { if: { type: 'null' }, else: result } : result;
  }
}

function isExpression(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern));
  } catch {
    return false;
  }
}

/** A copy of `schema` with each schema directly in it changed. */
function mapInner(schema: Fields, change: (inner: unknown, keyword: string) => unknown): Fields {
  const changed = (keyword: string, value: unknown): unknown => {
    if (HOLDS_LIST.has(keyword) && Array.isArray(value)) return value.map((inner) => change(inner, keyword));
    if (!HOLDS_MAP.has(keyword) || !isFields(value)) return HOLDS_ONE.has(keyword) ? change(value, keyword) : value;
    return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, change(inner, keyword)]));
  };
  const given = Object.entries(schema).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([keyword, value]) => [keyword, changed(keyword, value)]));
}

/** For a schema that stands alone. What is wrong with it is a FieldError. */
export function compileSchema(schema: Fields): Validator {
  const blame = (_schema: Fields, _path: Path, problem: string): Error => new FieldError([], problem);
  const unchecked = (_schema: Fields, problem: string): never => {
    throw new FieldError([], problem);
  };
  return new Schemas({ follow: within(schema), isOpenApi30: false, blame, unchecked }).validator(schema, 'request');
}
