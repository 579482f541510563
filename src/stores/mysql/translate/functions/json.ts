import { fail } from '../../errors.ts';
import { toDocument, toJson, toText } from '../../values/convert.ts';
import {
  find,
  formatJson,
  isNumber,
  type Json,
  membersOf,
  parseJson,
  parsePath,
  type Step,
} from '../../values/json.ts';
import { INT, JSON_TYPE, type Present, TRUTH, type Type, type Value } from '../../values/types.ts';
import { truthOf } from '../comparison.ts';
import type { Term } from '../context.ts';
import { strict } from '../terms.ts';
import { type Definition, type Definitions, MANY, plain, typeAt } from './definition.ts';

const EXACT_TEXT: Type = { kind: 'text', exact: true };

const documentAt = (args: Term[], values: Value[], at: number): Json =>
  toDocument(values[at] as Present, typeAt(args, at));
const pathsFrom = (values: Value[], start: number): Step[][] =>
  values.slice(start).map((path) => parsePath(String(path)));
const listOf = (json: Json): Json[] => (Array.isArray(json) ? json : [json]);

function singlePath(text: string): Step[] {
  const path = parsePath(text);
  return path.some((step) => typeof step === 'object')
    ? fail(3149, 'In this situation, path expressions may not contain the * and ** tokens.')
    : path;
}

function atPath(type: Type, run: (json: Json) => Value): Definition {
  return plain(
    ['document', 'text'],
    type,
    (json, path = '$') => {
      const [found] = find(json, singlePath(path));
      return found === undefined ? null : run(found);
    },
    1,
  );
}

/** `change` gets what is at the path, if anything, and gives what is to be there, if anything. */
function edit(
  json: Json,
  [step, ...rest]: Step[],
  change: (old: Json | undefined) => Json | undefined,
): Json | undefined {
  if (step === undefined) return change(json);
  const changed = (old: Json | undefined): Json | undefined =>
    old === undefined ? (rest.length > 0 ? undefined : change(old)) : edit(old, rest, change);
  if (typeof step === 'string' && json instanceof Map) {
    const member = changed(json.get(step));
    if (member === undefined) json.delete(step);
    else json.set(step, member);
  } else if (typeof step === 'number') {
    const list = listOf(json);
    const at = step < 0 ? list.length + step : step;
    const element = at < 0 ? undefined : changed(list[at]);
    if (at >= 0) list.splice(at, 1, ...(element === undefined ? [] : [element]));
    return Array.isArray(json) || list.length > 1 ? list : (list[0] ?? json);
  }
  return json;
}

function editor(change: (old: Json | undefined, given: Json) => Json | undefined): Definition {
  return [
    3,
    MANY,
    (args) => ({
      type: JSON_TYPE,
      run: (...values) => {
        if (values.length % 2 === 0) fail(1582, 'Incorrect parameter count in the call to a JSON function');
        if (values.some((value, at) => value === null && (at === 0 || at % 2 === 1))) return null;
        let json = documentAt(args, values, 0);
        for (let at = 1; at < values.length; at += 2) {
          const given = toJson(values[at + 1] ?? null, typeAt(args, at + 1));
          json = edit(json, singlePath(String(values[at])), (old) => change(old, given)) ?? null;
        }
        return formatJson(json);
      },
    }),
  ];
}

function contains(target: Json, candidate: Json): boolean {
  if (Array.isArray(target))
    return listOf(candidate).every((item) => target.some((element) => contains(element, item)));
  if (target instanceof Map) {
    return (
      candidate instanceof Map &&
      [...candidate].every(([key, value]) => target.has(key) && contains(target.get(key) ?? null, value))
    );
  }
  return isNumber(target) && isNumber(candidate)
    ? Number(target.number) === Number(candidate.number)
    : target === candidate;
}

function patched(target: Json | undefined, patch: Json): Json {
  if (!(patch instanceof Map)) return patch;
  const result = new Map(target instanceof Map ? target : []);
  for (const [key, value] of patch) {
    if (value === null) result.delete(key);
    else result.set(key, patched(result.get(key), value));
  }
  return result;
}

function typeName(json: Json): string {
  if (isNumber(json)) return /^-?\d+$/.test(json.number) ? 'INTEGER' : 'DOUBLE';
  if (json === null || Array.isArray(json)) return json ? 'ARRAY' : 'NULL';
  return json instanceof Map ? 'OBJECT' : (typeof json).toUpperCase();
}

export const JSON_FUNCTIONS: Definitions = {
  JSON_EXTRACT: [
    2,
    MANY,
    (args) =>
      strict(JSON_TYPE, (...values) => {
        const [json, paths] = [documentAt(args, values, 0), pathsFrom(values, 1)];
        const found = paths.flatMap((path) => find(json, path));
        const isList = paths.length > 1 || paths.flat().some((step) => typeof step === 'object');
        return found.length === 0 ? null : formatJson(isList ? found : (found[0] as Json));
      }),
  ],
  JSON_UNQUOTE: plain(['text'], EXACT_TEXT, (text) =>
    /^".*"$/s.test(text) ? String(toDocument(text, EXACT_TEXT)) : text,
  ),
  JSON_QUOTE: plain(['text'], EXACT_TEXT, (text) => JSON.stringify(text)),
  JSON_VALUE: atPath(EXACT_TEXT, (json) => (typeof json === 'string' || json === null ? json : formatJson(json))),
  JSON_VALID: plain(['text'], INT, (text) => truthOf(parseJson(text) !== undefined)),
  JSON_TYPE: plain(['document'], EXACT_TEXT, typeName),
  JSON_LENGTH: atPath(INT, (json) => BigInt(json instanceof Map ? json.size : listOf(json).length)),
  JSON_KEYS: atPath(JSON_TYPE, (json) =>
    json instanceof Map ? formatJson(membersOf(json).map(([key]) => key)) : null,
  ),
  JSON_ARRAY: [
    0,
    MANY,
    (args) => ({
      type: JSON_TYPE,
      run: (...values) => formatJson(values.map((value, at) => toJson(value, typeAt(args, at)))),
    }),
  ],
  JSON_OBJECT: [
    0,
    MANY,
    (args) => ({
      type: JSON_TYPE,
      run: (...values) => {
        if (values.length % 2) fail(1582, "Incorrect parameter count in the call to native function 'JSON_OBJECT'");
        const members = new Map<string, Json>();
        for (let at = 0; at < values.length; at += 2) {
          const key = values[at] ?? fail(3158, 'JSON documents may not contain NULL member names.');
          members.set(toText(key, typeAt(args, at)), toJson(values[at + 1] ?? null, typeAt(args, at + 1)));
        }
        return formatJson(members);
      },
    }),
  ],
  JSON_CONTAINS: plain(
    ['document', 'document', 'text'],
    TRUTH,
    (json, candidate, path = '$') => {
      const [target] = find(json, singlePath(path));
      return target === undefined ? null : truthOf(contains(target, candidate));
    },
    1,
  ),
  JSON_CONTAINS_PATH: [
    3,
    MANY,
    (args) =>
      strict(TRUTH, (...values) => {
        const json = documentAt(args, values, 0);
        const found = pathsFrom(values, 2).map((path) => find(json, path).length > 0);
        return truthOf(/^all$/i.test(String(values[1])) ? !found.includes(false) : found.includes(true));
      }),
  ],
  JSON_SET: editor((_, given) => given),
  JSON_INSERT: editor((old, given) => (old === undefined ? given : old)),
  JSON_REPLACE: editor((old, given) => (old === undefined ? old : given)),
  JSON_ARRAY_APPEND: editor((old, given) => (old === undefined ? old : [...listOf(old), given])),
  JSON_REMOVE: [
    2,
    MANY,
    (args) =>
      strict(JSON_TYPE, (...values) => {
        const remove = (json: Json, path: Present): Json =>
          edit(json, singlePath(String(path)), () => undefined) ??
          fail(3153, "The path expression '$' is not allowed in this context.");
        return formatJson(values.slice(1).reduce(remove, documentAt(args, values, 0)));
      }),
  ],
  JSON_MERGE_PATCH: [
    2,
    MANY,
    (args) =>
      strict(JSON_TYPE, (...values) =>
        formatJson(values.map((_, at) => documentAt(args, values, at)).reduce((a, b) => patched(a, b))),
      ),
  ],
};
