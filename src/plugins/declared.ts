// Checks what a plugin declares, which may be plain JavaScript, and gives it in the kit's terms.
import { z } from 'zod';
import { EFFECTS } from '../answer/effects.ts';
import { TOOLS } from '../answer/tools/tools.ts';
import { FieldError, messageOf, type Path, under } from '../base/errors.ts';
import { type Fields, isFields, own, valueAt } from '../base/json.ts';
import { choices } from '../base/suggest.ts';
import { parse } from '../kit/parse.ts';
import { type Action, type Actions, action, checked, type Events } from '../kit/vocabulary.ts';

const NAME = /^[a-z][a-z0-9_]{1,47}$/;
const NAME_RULE = 'must be 2 to 48 lower-case letters, digits or _, and start with a letter';
/** What handlers and the planner's rules may write beside a protocol's own actions. */
const RUNTIME_ACTIONS = [
  ...Object.keys({ ...EFFECTS, ...TOOLS }),
  ...'notify_operator pass script ask_model close_idle_connections reset_connection stall_connection'.split(' '),
  ...'delay_reply drop_reply corrupt_reply cut_reply trickle_reply'.split(' '),
];
/** An action's own name, and where models nest its fields. */
const RUNTIME_FIELDS = ['type', 'args', 'parameters'];

/** A function or a schema, which must not be copied. It is checked on its own. */
export const opaque = z.unknown().optional();
export const sentence = z.string().min(1);

export const sharedFields = {
  name: z.string().regex(NAME, NAME_RULE),
  summary: sentence.max(200).regex(/^\P{Cc}*$/u, 'must be one line'),
  keywords: z
    .array(z.string().regex(/^[a-z0-9]+(?: [a-z0-9]+)*$/, 'must be lower-case words, with a space between them'))
    .default([]),
  port: z.int().min(0).max(65_535).optional(),
  params: opaque,
  events: opaque,
  tcp: opaque,
  udp: opaque,
};

export const eventFields = { about: sentence, fields: opaque, example: opaque };

/** Checks an object against `fields`. The opaque ones come back as they are. */
export function read<F extends z.ZodRawShape>(fields: F, value: unknown): z.output<z.ZodObject<F>> {
  if (!isFields(value)) throw new FieldError([], value === undefined ? 'is required' : 'must be an object');
  const entries = Object.entries(value);
  // A fault is explained on a copy, and functions cannot be copied.
  const plain = JSON.stringify(Object.fromEntries(entries.filter(([key]) => fields[key] !== opaque)), (_, one) =>
    typeof one === 'function' ? 'a function' : one,
  );
  const kept = Object.fromEntries(entries.filter(([key]) => fields[key] === opaque));
  return { ...parse(checked(fields), JSON.parse(plain)), ...kept };
}

export function functionAt<T>(name: string, value: unknown): T | undefined {
  if (value !== undefined && typeof value !== 'function') throw new FieldError([name], 'must be a function');
  return value as T | undefined;
}

/** Reads each value of an object whose keys are names, none of them `taken`. */
export function named<T>(
  path: Path,
  value: unknown,
  taken: readonly string[],
  each: (value: unknown) => T,
): Record<string, T> {
  if (!isFields(value)) throw new FieldError(path, value === undefined ? 'is required' : 'must be an object');
  const entries = Object.entries(value).map(([name, one]) => {
    if (!NAME.test(name)) throw new FieldError([...path, name], `its name ${NAME_RULE}`);
    if (taken.includes(name)) throw new FieldError([...path, name], "this name is netget's own. Choose another");
    return [name, under([...path, name], () => each(one))];
  });
  return Object.fromEntries(entries);
}

export function shapeAt(key: string, value: unknown, taken: readonly string[] = []): z.ZodRawShape {
  if (!isFields(value) || '_zod' in value)
    throw new FieldError([key], 'must be a plain object of schemas, such as { name: z.string() }');
  for (const [name, schema] of Object.entries(value)) {
    if (!/^[a-z]\w*$/i.test(name)) throw new FieldError([key, name], 'its name must be letters, digits or _');
    if (taken.includes(name)) throw new FieldError([key, name], "this name is netget's own. Choose another");
    if (typeof valueAt(schema, ['_zod']) !== 'object')
      throw new FieldError([key, name], "must be a schema, such as z.string(), with the z of 'netget-ts' or of zod 4");
    try {
      z.toJSONSchema(schema as z.ZodType);
    } catch (error) {
      throw new FieldError([key, name], `must describe JSON (${messageOf(error)}). Bytes travel as text, such as hex`);
    }
  }
  return value as z.ZodRawShape;
}

export function actionsAt(key: string, value: unknown, taken: readonly string[] = []): Actions {
  return named([key], value, [...RUNTIME_ACTIONS, ...taken], (one) => {
    const { about, fields = {} } = read({ about: sentence, fields: opaque }, one);
    return action({ about, fields: shapeAt('fields', fields, RUNTIME_FIELDS) });
  });
}

export function eventOf(event: { about: string; fields?: unknown; example?: unknown }): {
  about: string;
  fields: z.ZodRawShape;
  example: Fields;
} {
  const fields = shapeAt('fields', event.fields);
  return { about: event.about, fields, example: under(['example'], () => parse(checked(fields), event.example)) };
}

export function oneOf<T>(known: Record<string, T>, name: unknown, path: Path, what: string): T {
  const found = own(known, String(name));
  if (found) return found;
  throw new FieldError(path, `there is no ${what} "${name}". ${choices(String(name), Object.keys(known))}`);
}

export function actionAmong(actions: Actions, { type, ...fields }: Fields): Action {
  return { type: String(type), ...(parse(oneOf(actions, type, ['type'], 'action').schema, fields) as Fields) };
}

/** Gives the check of an event that wire code raises, so that handlers get what was declared. */
export function eventCheck(events: Events): (event: string, fields: unknown) => Fields {
  const schemas = Object.fromEntries(Object.entries(events).map(([id, spec]) => [id, checked(spec.fields)]));
  return (event, fields) => {
    const schema = oneOf(schemas, event, [], 'event');
    return under([event], () => parse(schema, fields));
  };
}
