// Actions as the operator types them: JSON, or bare text for the plainest action.
import { z } from 'zod';
import { UsageError } from '../base/errors.ts';
import { type Fields, own, valueAt } from '../base/json.ts';
import { parseJson, SyntaxFault } from '../base/syntax.ts';
import type { Actions } from '../kit/vocabulary.ts';

const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', '\\': '\\' };

export async function writtenValue(text: string): Promise<unknown> {
  try {
    return (await parseJson(text)).value;
  } catch (error) {
    throw error instanceof SyntaxFault ? new UsageError(`At character ${error.offset + 1}: ${error.message}.`) : error;
  }
}

/** Each action's name, with its fields. */
export function signatures(actions: Actions): string {
  const signature = ([type, { schema }]: [string, Actions[string]]): string => {
    const { properties = {}, required = [] } = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
    const names = Object.keys(properties).map((name) => (required.includes(name) ? name : `${name}?`));
    return names.length > 0 ? `${type} {${names.join(', ')}}` : type;
  };
  return Object.entries(actions).map(signature).join(', ');
}

/** The fields that `text` gives an action: a number in front fills its number, such as a status, and the rest its text. */
function fill(schema: z.ZodType, text: string): Fields | undefined {
  const { properties = {}, required = [] } = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
  const typeOf = (name: string): unknown =>
    valueAt(properties, [name, 'type']) ?? valueAt(properties, [name, 'anyOf', 0, 'type']);
  const ofType = (type: string): string[] => Object.keys(properties).filter((name) => typeOf(name) === type);
  const isDue = (name: string): boolean => required.includes(name) || (properties[name] as Fields).model === 'required';
  const numeric = ofType('integer').find(isDue);
  const textual = ofType('string').find(isDue) ?? ofType('string')[0];
  const [, number, rest = text] = (numeric && /^(-?\d+)(?:\s+(.*)|())$/s.exec(text)) || [];
  const words = number !== undefined && text.trim() === number ? '' : rest;
  if (words && !textual) return undefined;
  // Bytes go exactly as they are given, so these need a way to write a line end.
  const value =
    textual === 'data' ? words.replace(/\\([nrt\\])/g, (_, letter: string) => String(ESCAPES[letter])) : words;
  const fields = {
    ...(numeric && number && { [numeric]: Number(number) }),
    ...(textual && words && { [textual]: value }),
  };
  return schema.safeParse(fields).success ? fields : undefined;
}

/** Actions in JSON; or an action's name, and then its fields in JSON or its text; or text, for the first action that takes it. */
export async function writtenActions(text: string, actions: Actions): Promise<unknown[]> {
  if (/^(?:\[\s*)?\{\s*"type"|^\[\s*\]$/.test(text) || (/^[[{]/.test(text) && text.includes('"type"')))
    return [await writtenValue(text)].flat();
  const [, word = '', rest = ''] = /^(\S*)\s*(.*)$/s.exec(text) ?? [];
  const named = own(actions, word);
  if (named && rest.startsWith('{')) return [{ ...((await writtenValue(rest)) as Fields), type: word }];
  for (const [type, { schema }] of named
    ? [[word, named] as const]
    : Object.entries(actions).filter(([, { effect }]) => !effect)) {
    const fields = fill(schema, named ? rest : text);
    if (fields) return [{ type, ...fields }];
  }
  throw new UsageError(`That fits no action. Write one as {"type": ...}, from: ${signatures(actions) || 'none'}.`);
}
