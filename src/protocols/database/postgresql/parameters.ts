// A statement's parameters, as handlers and the model see them.
import { type Binding, formatAt } from '../../../stores/postgres/frames.ts';
import { quoteText, type Statement, tokensOf } from '../../../stores/postgres/statements.ts';
import { decode, nameOf, oidOf, TEXT } from './types.ts';

/** A parameter can stand many times in a statement. Past this, the rest stay as placeholders. */
const MAX_RENDERED_LENGTH = 1024 * 1024;

export function parameterTexts({ types, formats, values }: Binding): (string | null)[] {
  return values.map((value, at) => value && decode(types[at] ?? 0, value, formatAt(formats, at)));
}

function literal(text: string | null, oid: number): string {
  if (text === null) return 'NULL';
  const type = nameOf(oid);
  if (type === 'bool') return String(/^[ty1]/i.test(text));
  return /^(?:int|float|numeric)/.test(type) && /^-?[\d.]+$/.test(text) ? text : quoteText(text);
}

export function rendered(sql: string, texts: readonly (string | null)[], types: readonly number[]): string {
  if (texts.length === 0) return sql;
  let result = '';
  let at = 0;
  for (const { kind, value, start, end } of tokensOf(sql)) {
    const index = kind === 'parameter' ? Number(value.slice(1)) - 1 : -1;
    const text = texts[index];
    if (text === undefined || result.length + (text?.length ?? 0) > MAX_RENDERED_LENGTH) continue;
    result += sql.slice(at, start) + literal(text, types[index] ?? 0);
    at = end;
  }
  return result + sql.slice(at);
}

/** With no database to ask, an open parameter has the type of its cast, or else text. */
export function guessTypes({ text }: Statement, types: readonly number[]): number[] {
  const casts = new Map([...text.matchAll(/\$(\d+)::(\w+)\b(?!\[)/g)].map(([, at, name]) => [Number(at), name]));
  return types.map((oid, at) => oid || (casts.has(at + 1) ? oidOf(String(casts.get(at + 1))) : TEXT));
}
