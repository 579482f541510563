// How parameters and form fields are written as text, by their `style` and `explode`, and read back.

import { type Fields, isFields, own, tryJson } from '../../../base/json.ts';
import { type Follow, mayBeNull, propertyOf, typeOf, viewOf } from '../../../kit/schema-view.ts';
import { asText } from '../../../kit/text-or-json.ts';
import { numberOf } from './long-integers.ts';
import type { Parameter } from './spec.ts';

const DELIMITERS: Record<string, string> = { spaceDelimited: ' ', pipeDelimited: '|' };
const NUMBER = /^-?\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i;
/** The options of a union that are looked at for a type. */
const CHOICES = [0, 1, 2, 3];

export type Pairs = [name: string, text: string][];
type Styled = Pick<Parameter, 'name' | 'style' | 'explodes' | 'schema'>;

/** The number or the boolean that text stands for, where the schema takes one. */
function scalarOf(text: string, schema: unknown, follow: Follow): unknown {
  const views = CHOICES.map((choice) => viewOf(schema, follow, choice));
  const types = views.flatMap((view) => [typeOf(view), view.type].flat());
  const isNumeric = types.includes('integer') || types.includes('number');
  if (isNumeric && NUMBER.test(text) && Number.isFinite(Number(text))) return numberOf(text);
  if (types.includes('boolean') && /^(?:true|false)$/i.test(text)) return text.length === 'true'.length;
  return text === 'null' && mayBeNull(viewOf(schema, follow)) && !types.includes('string') ? null : text;
}

function splitOnce(text: string): [string, string] {
  const at = text.includes('=') ? text.indexOf('=') : text.length;
  return [text.slice(0, at), text.slice(at + 1)];
}

/** The items of a list or an object that is written as one text. */
function itemsOf(text: string, { name, style, explodes }: Styled): string[] {
  const delimiter = own(DELIMITERS, style) ?? (explodes && own({ label: '.', matrix: ';' }, style));
  const items = text === '' ? [] : text.split(delimiter || ',');
  return style === 'matrix' ? items.map((item) => (item.startsWith(`${name}=`) ? splitOnce(item)[1] : item)) : items;
}

/** A parameter's value among the pairs of its place, or undefined when it is not there. */
export function readStyled(styled: Styled, pairs: Pairs, follow: Follow): unknown {
  const { name, style, explodes, schema } = styled;
  const view = viewOf(schema, follow);
  const type = typeOf(view);
  const objectOf = (entries: Pairs): Fields =>
    Object.fromEntries(entries.map(([key, text]) => [key, scalarOf(text, propertyOf(view, key), follow)]));
  const texts = pairs.filter(([key]) => key === name).map(([, text]) => text);
  if (texts.length === 0 && type === 'object' && (style === 'deepObject' || (style === 'form' && explodes))) {
    const entries = pairs.flatMap(([key, text]): Pairs => {
      if (style === 'form') return own(view.properties, key) === undefined ? [] : [[key, text]];
      return key.startsWith(`${name}[`) && key.endsWith(']') ? [[key.slice(name.length + 1, -1), text]] : [];
    });
    return entries.length > 0 ? objectOf(entries) : undefined;
  }
  if (texts[0] === undefined) return undefined;
  if (style === 'json') return tryJson(texts[0]) ?? texts[0];
  const text = texts[0].replace(style === 'label' ? /^\./ : style === 'matrix' ? /^;/ : /^/, '');
  if (type === 'array') {
    const items = texts.length > 1 || (explodes && style === 'form') ? texts : itemsOf(text, styled);
    return items.map((item) => scalarOf(item, view.items, follow));
  }
  if (texts.length > 1) return texts;
  if (type !== 'object') return scalarOf(style === 'matrix' ? splitOnce(text)[1] : text, schema, follow);
  if (text.startsWith('{')) return tryJson(text) ?? text;
  const items = itemsOf(text, styled);
  return objectOf(
    explodes ? items.map(splitOnce) : items.flatMap((key, at): Pairs => (at % 2 ? [] : [[key, items[at + 1] ?? '']])),
  );
}

/** `encode` is applied to names and values, and not to the marks between them. */
export function writeStyled(
  { name, style, explodes }: Styled,
  value: unknown,
  encode: (text: string) => string,
): Pairs {
  const write = (one: unknown): string => encode(asText(one));
  if (style === 'json') return [[encode(name), write(value)]];
  const entries = isFields(value)
    ? Object.entries(value).map(([key, one]): Pairs[0] => [encode(key), write(one)])
    : undefined;
  if (entries && style === 'deepObject')
    return entries.map(([key, text]) => [`${encode(`${name}[`)}${key}${encode(']')}`, text]);
  if (entries && style === 'form' && explodes) return entries;
  const items = entries?.flatMap((entry) => (explodes ? entry.join('=') : entry)) ?? [value].flat().map(write);
  const key = encode(name);
  if (style === 'label') return [[key, `.${items.join(explodes ? '.' : ',')}`]];
  if (style === 'matrix')
    return [
      [key, explodes ? items.map((item) => (entries ? `;${item}` : `;${key}=${item}`)).join('') : `;${key}=${items}`],
    ];
  if (explodes && style !== 'simple') return items.map((item) => [key, item]);
  return [[key, items.join(encode(own(DELIMITERS, style) ?? '') || ',')]];
}
