import { isDeepStrictEqual } from 'node:util';
import { FieldError, messageOf, under } from '../base/errors.ts';
import { globMatches } from '../base/glob.ts';
import { type Fields, isFields, own, valueAt } from '../base/json.ts';
import { choices } from '../base/suggest.ts';
import type { EventSpec, Wildcards } from '../kit/vocabulary.ts';
import { eventPath } from './event-path.ts';

export const OPERATORS = ['$glob', '$regex', '$contains', '$in', '$not', '$gt', '$lt'];
const MAX_PATTERN_LENGTH = 1000;
const SCALAR_TYPES = ['string', 'number', 'boolean', 'enum'];

type Test = (value: unknown) => boolean;
type Normalize = (text: string) => string;

/** What is known of the value that a condition tests. */
interface Subject {
  normalize: Normalize;
  wildcards: Wildcards | undefined;
  /** It is never a list or an object, so a rule that wants one is a mistake. */
  scalar: boolean;
}

export interface Condition {
  /** The dotted path, as it was written. */
  field: string;
  path: readonly string[];
  /** A missing value is given as null. */
  test: Test;
  /** It picks out some values, where `$not` or a bare `*` only leaves some out. */
  selective: boolean;
  /** Only a scalar that reads as one of these can match, or one that starts so. */
  only?: string[];
  prefix?: string;
}

export function isScalar(value: unknown): value is string | number | boolean {
  return typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
}

function numberIn(value: unknown): number {
  return typeof value === 'number' ? value : typeof value === 'string' && value.trim() ? Number(value) : Number.NaN;
}

/** A query's "5" equals a rule's 5, since YAML and URLs do not agree on types. */
function equals(wanted: unknown, normalize: Normalize): Test {
  if (!isScalar(wanted)) return (value) => isDeepStrictEqual(value, wanted);
  const text = typeof wanted === 'string' ? normalize(wanted) : String(wanted);
  const number = numberIn(wanted);
  return (value) => value === text || value === number || (isScalar(value) && String(value) === text);
}

function pattern(operand: unknown): string {
  if (typeof operand !== 'string') throw new FieldError([], 'must be text');
  if (operand.length > MAX_PATTERN_LENGTH)
    throw new FieldError([], `must be at most ${MAX_PATTERN_LENGTH} characters long`);
  return operand;
}

async function regex(source: string): Promise<Test> {
  const { RE2JS } = await import('re2js');
  try {
    const compiled = RE2JS.compile(source);
    return (value) => isScalar(value) && compiled.test(String(value));
  } catch (error) {
    throw new FieldError([], `${messageOf(error)}. The syntax is RE2's, with no look-around and no back-references`);
  }
}

async function operator(name: string, operand: unknown, subject: Subject): Promise<Test> {
  const { normalize } = subject;
  switch (name) {
    case '$glob': {
      const glob = normalize(pattern(operand));
      return (value) => isScalar(value) && globMatches(glob, String(value));
    }
    case '$regex':
      return regex(pattern(operand));
    case '$contains': {
      if (!isScalar(operand)) throw new FieldError([], 'must be text or a number');
      const item = equals(operand, normalize);
      // The padding keeps a rule for whole values, such as dropping a final dot, from touching a part.
      const part = normalize(`${operand}0`).slice(0, -1);
      return (value) => (Array.isArray(value) ? value.some(item) : isScalar(value) && String(value).includes(part));
    }
    case '$in': {
      if (!Array.isArray(operand)) throw new FieldError([], 'must be a list');
      const tests = await Promise.all(operand.map((item, index) => under([index], () => compileTest(item, subject))));
      return (value) => tests.some((test) => test(value));
    }
    case '$not': {
      const test = await compileTest(operand, subject);
      return (value) => !test(value);
    }
    case '$gt':
    case '$lt': {
      const bound = numberIn(operand);
      if (Number.isNaN(bound)) throw new FieldError([], 'must be a number');
      return name === '$gt' ? (value) => numberIn(value) > bound : (value) => numberIn(value) < bound;
    }
    default:
      throw new FieldError([], `unknown operator. ${choices(name, OPERATORS)}`);
  }
}

async function compileTest(wanted: unknown, subject: Subject): Promise<Test> {
  if (subject.scalar && Array.isArray(wanted))
    throw new FieldError([], 'is never a list. For any of several values, write {"$in": [...]}');
  const fits = typeof wanted === 'string' && subject.wildcards?.(wanted);
  if (fits) return (value) => typeof value === 'string' && fits(value);
  if (!isFields(wanted) || !Object.keys(wanted).some((key) => subject.scalar || key.startsWith('$')))
    return equals(wanted, subject.normalize);
  const tests = await Promise.all(
    Object.entries(wanted).map(([name, operand]) => under([name], () => operator(name, operand, subject))),
  );
  return (value) => tests.every((test) => test(value));
}

function subjectOf(field: string, spec: EventSpec): Subject {
  const definition = own(spec.fields, field)?._zod.def;
  const type = valueAt(definition, ['innerType', 'def', 'type']) ?? definition?.type;
  return {
    normalize: own(spec.normalize, field) ?? ((text) => text),
    wildcards: own(spec.wildcards, field),
    scalar: SCALAR_TYPES.includes(String(type)),
  };
}

function narrowing(wanted: unknown, { normalize, wildcards }: Subject): Pick<Condition, 'only' | 'prefix'> {
  const { $in: listed = [wanted], $glob: glob } = isFields(wanted) ? wanted : {};
  if (typeof glob === 'string') return { prefix: /^[^*?]+/.exec(normalize(glob))?.[0] };
  if (!Array.isArray(listed) || !listed.every(isScalar)) return {};
  if (listed.some((one) => wildcards?.(String(one)))) return {};
  const numbers = listed.map(numberIn).filter((number) => !Number.isNaN(number));
  return { only: [...listed.map((one) => (typeof one === 'string' ? normalize(one) : one)), ...numbers].map(String) };
}

/** Compiles a handler's `match` for one event, so that answering parses nothing. */
export function compileMatch(match: Fields, spec: EventSpec): Promise<Condition[]> {
  return Promise.all(
    Object.entries(match).map(async ([field, wanted]) => ({
      field,
      path: eventPath(field, spec) ?? [field],
      test: await under([field], () => compileTest(wanted, subjectOf(field, spec))),
      selective: !isFields(wanted) || !('$not' in wanted || wanted.$glob === '*'),
      ...narrowing(wanted, subjectOf(field, spec)),
    })),
  );
}

export function matches(conditions: readonly Condition[], event: Fields): boolean {
  for (const { path, test } of conditions) if (!test(valueAt(event, path) ?? null)) return false;
  return true;
}

/** Values that satisfy the plain and glob conditions of a `match`. */
export function sampleFor(match: Fields = {}): Fields {
  const values = Object.entries(match).map(([name, wanted]) => {
    const glob = isFields(wanted) && typeof wanted.$glob === 'string' ? wanted.$glob.replace(/[*?]/g, '1') : undefined;
    return [name, isFields(wanted) ? glob : wanted];
  });
  return Object.fromEntries(values.filter(([, value]) => value !== undefined));
}
