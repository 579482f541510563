// A message's header: its fields, their parameters and their dates.
import { type Bytes, decodeWords, toText, trimmed, unescaped } from './encodings.ts';

/** Fields past this are served as bytes, and not read. */
const MAX_HEADER_BYTES = 256 * 1024;
const MAX_PARAMETERS = 200;
export const MONTHS = ['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun', 'Jul', 'Aug', 'Sep', 'Oct', 'Nov', 'Dec'];

export interface Field {
  /** In lower case. It is empty for a line with no colon. */
  name: string;
  /** Unfolded and trimmed. */
  value: Bytes;
  /** As it was sent, with its line end. */
  raw: Bytes;
}

export type Parameters = [name: Bytes, value: Bytes][];

/** The header has the empty line that ends it. */
export function splitMessage(raw: Bytes): { header: Bytes; body: Bytes } {
  const gap = raw.indexOf('\r\n\r\n');
  const end = raw.startsWith('\r\n') ? 2 : gap < 0 ? raw.length : gap + 4;
  return { header: raw.slice(0, end), body: raw.slice(end) };
}

export function fieldsOf(header: Bytes): Field[] {
  return header
    .slice(0, MAX_HEADER_BYTES)
    .split(/(?<=\r\n)(?![ \t])/)
    .filter((raw) => raw !== '\r\n' && raw !== '')
    .map((raw) => {
      const colon = raw.indexOf(':');
      const name = trimmed(raw.slice(0, Math.max(colon, 0))).toLowerCase();
      return { name, value: trimmed(raw.slice(colon + 1).replaceAll('\r\n', '')), raw };
    });
}

export function fieldValue(fields: readonly Field[], wanted: string): Bytes | undefined {
  return fields.find(({ name }) => name === wanted)?.value;
}

export interface Token {
  kind: 'word' | 'quoted' | 'comment' | 'mark';
  text: Bytes;
  /** Space or a comment comes before it. */
  isSpaced: boolean;
}

/** The pieces of a structured value (RFC 5322, 3.2). `marks` are the characters that stand alone. */
export function tokensOf(value: Bytes, marks: string): Token[] {
  const tokens: Token[] = [];
  let isSpaced = false;
  for (let at = 0; at < value.length; ) {
    const first = value.charAt(at++);
    if (first <= ' ') {
      isSpaced = true;
      continue;
    }
    const kind = first === '"' ? 'quoted' : first === '(' ? 'comment' : marks.includes(first) ? 'mark' : 'word';
    let text = kind === 'word' || kind === 'mark' ? first : '';
    if (kind === 'word') {
      while (value.charAt(at) > ' ' && !`${marks}"(`.includes(value.charAt(at))) text += value.charAt(at++);
    } else if (kind !== 'mark') {
      for (let depth = 1; at < value.length; ) {
        const next = value.charAt(at++);
        if (next === (kind === 'quoted' ? '"' : ')') && --depth === 0) break;
        if (next === '(' && kind === 'comment') depth++;
        text += next === '\\' ? value.charAt(at++) : next;
      }
    }
    tokens.push({ kind, text, isSpaced });
    isSpaced = kind === 'comment';
  }
  return tokens;
}

export function phraseOf(tokens: readonly Token[]): Bytes {
  return tokens.map(({ text, isSpaced }, at) => (isSpaced && at > 0 ? ` ${text}` : text)).join('');
}

/** Such as `text/plain; charset=utf-8`. */
export function withParameters(value: Bytes): { main: Bytes; parameters: Parameters } {
  const groups: Token[][] = [[]];
  for (const token of tokensOf(value, ';=')) {
    if (token.kind === 'mark' && token.text === ';') groups.push([]);
    else if (token.kind !== 'comment') groups.at(-1)?.push(token);
  }
  const [main = [], ...rest] = groups;
  const parameters = rest
    .filter(([name, mark]) => name?.kind === 'word' && mark?.text === '=')
    .slice(0, MAX_PARAMETERS)
    .map(([name, , ...words]): Parameters[number] => [name?.text ?? '', phraseOf(words)]);
  return { main: main.map(({ text }) => text).join(''), parameters };
}

export function parameter(parameters: Parameters, wanted: string): Bytes | undefined {
  return parameters.find(([name]) => name.toLowerCase() === wanted)?.[1];
}

/** A parameter as text, also when it is in pieces or has a charset (RFC 2231). */
export function parameterText(parameters: Parameters, wanted: string): string | undefined {
  const pieces = parameters
    .filter(([name]) => name.toLowerCase().startsWith(`${wanted}*`))
    .map(([name, value]) => ({ place: Number(/\*(\d+)/.exec(name)?.[1] ?? 0), isEscaped: name.endsWith('*'), value }))
    .sort((a, b) => a.place - b.place);
  const [first] = pieces;
  if (!first) {
    const plain = parameter(parameters, wanted);
    return plain && decodeWords(plain);
  }
  const [label = '', charset] = (first.isEscaped && /^([^']*)'[^']*'/.exec(first.value)) || [];
  first.value = first.value.slice(label.length);
  return toText(pieces.map(({ isEscaped, value }) => (isEscaped ? unescaped(value, '%') : value)).join(''), charset);
}

/** Days since 1970, or undefined when the calendar has no such day. */
export function dayNumber(day: number, month: string, year: number): number | undefined {
  const index = MONTHS.findIndex((name) => name.toLowerCase() === month.toLowerCase());
  const time = Date.UTC(year, index, day);
  return index >= 0 && new Date(time).getUTCDate() === day ? time / 86_400_000 : undefined;
}

/** The day that a Date field names, in its own time zone. */
export function dayOfDate(value: Bytes): number | undefined {
  const [, day, month = '', digits] = /(\d{1,2})[ \t-]+([a-z]{3})[ \t-]+(\d{2,4})/i.exec(value.slice(0, 100)) ?? [];
  const year = Number(digits);
  return dayNumber(Number(day), month, year < 50 ? year + 2000 : year < 1000 ? year + 1900 : year);
}
