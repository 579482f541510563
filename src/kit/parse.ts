import type { z } from 'zod';
import { FieldError, type Path } from '../base/errors.ts';
import { type Fields, isFields, valueAt } from '../base/json.ts';
import { isSecretName } from '../base/secrets.ts';
import { choices } from '../base/suggest.ts';
import { clip } from '../base/text.ts';

type Issue = z.core.$ZodIssue;

export interface Leniency {
  /** Take a number or a boolean where text is due. In a document it is refused, since YAML's 1.10 has lost its 0. */
  scalarsAsText?: boolean;
  /** Faults at these places are passed over, and the value comes back unparsed. */
  excuse?(path: Path): boolean;
}

const NUMERIC = /^\s*-?\d+(\.\d+)?\s*$/;
const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  int: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
  array: 'a list',
  object: 'an object',
  record: 'an object',
};

/** The value that the writer evidently meant, or the same value when that is not evident. */
function mend(issue: Issue, value: unknown, leniency: Leniency): unknown {
  if (value === null) return undefined;
  if (issue.code === 'invalid_value' && typeof value === 'string') {
    return issue.values.find((known) => String(known).toLowerCase() === value.toLowerCase()) ?? value;
  }
  if (issue.code !== 'invalid_type') return value;
  if (issue.expected === 'number' && typeof value === 'string' && NUMERIC.test(value)) return Number(value);
  if (issue.expected === 'boolean' && (value === 'true' || value === 'false')) return value === 'true';
  const scalar = typeof value === 'number' || typeof value === 'boolean';
  return issue.expected === 'string' && scalar && leniency.scalarsAsText ? String(value) : value;
}

/** The schema that governs `path`, to list the keys that it knows. */
function keysAt(schema: z.ZodType, path: Path): string[] {
  let at = schema as unknown as Fields | undefined;
  for (const key of [...path, undefined]) {
    while (valueAt(at?.def, ['innerType'])) at = valueAt(at?.def, ['innerType']) as Fields;
    if (key !== undefined) at = (typeof key === 'number' ? at?.element : valueAt(at?.shape, [key])) as Fields;
  }
  return Object.keys(at?.shape ?? {});
}

function explain(issue: Issue, schema: z.ZodType, root: unknown): FieldError {
  const path = issue.path as Path;
  const value = valueAt(root, path);
  const shown = path.some(isSecretName) ? 'what was given' : clip(JSON.stringify(value) ?? '', 60);
  if (issue.code === 'unrecognized_keys') {
    const key = String(issue.keys[0]);
    return new FieldError([...path, key], `unknown field. ${choices(key, keysAt(schema, path))}`);
  }
  if (issue.code === 'custom') return new FieldError(path, issue.message);
  if (value === undefined) return new FieldError(path, 'is required');
  if (issue.code === 'invalid_type') {
    const quote = issue.expected === 'string' && typeof value !== 'object' ? '. Put it in quotes' : '';
    return new FieldError(path, `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}, not ${shown}${quote}`);
  }
  if (issue.code === 'invalid_value') return new FieldError(path, `must be ${issue.values.join(' or ')}, not ${shown}`);
  const unit = typeof value === 'string' ? ' characters long' : Array.isArray(value) ? ' items long' : `, not ${shown}`;
  if (issue.code === 'too_big') return new FieldError(path, `must be at most ${issue.maximum}${unit}`);
  if (issue.code === 'too_small') {
    if (value === '') return new FieldError(path, 'must not be empty');
    return new FieldError(path, `must be ${issue.inclusive ? 'at least' : 'over'} ${issue.minimum}${unit}`);
  }
  return new FieldError(path, issue.message);
}

/** Validates what a person, a script or a model wrote. Numbers may be in quotes, and null means absent. */
export function parse<S extends z.ZodType>(schema: S, input: unknown, leniency: Leniency = {}): z.output<S> {
  let result = schema.safeParse(input);
  if (result.success) return result.data;
  const root = structuredClone(input);
  for (const issue of result.error.issues) {
    const holder = valueAt(root, issue.path.slice(0, -1));
    const key = issue.path.at(-1);
    if (key === undefined || valueAt(holder, [key]) === undefined) continue;
    const mended = mend(issue, valueAt(holder, [key]), leniency);
    if (mended === undefined && isFields(holder)) delete holder[key as string];
    else (holder as Fields)[key as string] = mended;
  }
  result = schema.safeParse(root);
  if (result.success) return result.data;
  const issues = result.error.issues.filter(
    (issue) => issue.code === 'unrecognized_keys' || !leniency.excuse?.(issue.path as Path),
  );
  // A misspelt field also shows up as a missing one, and the spelling is the cause.
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
  if (!issue) return root as z.output<S>;
  throw explain(issue, schema, root);
}
