import { isUtf8 } from 'node:buffer';
import { type Bytes, toText } from './reply.ts';

const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', b: '\b', a: '\x07' };
const NAMES = Object.fromEntries(Object.entries(ESCAPES).map(([name, byte]) => [byte, name]));
const SPACE = /[ \t\n\r\v\f]/;

/** The text of the quotation that opens at `start` and the position past it, or undefined if it never closes. */
function readQuoted(line: Bytes, start: number): [Bytes, number] | undefined {
  const quote = line[start];
  const parts: Bytes[] = [];
  let from = start + 1;
  for (let at = from; at < line.length; at++) {
    if (line[at] === quote) return [[...parts, line.slice(from, at)].join(''), at + 1];
    const next = line[at + 1];
    if (line[at] !== '\\' || next === undefined || (quote === "'" && next !== "'")) continue;
    const hex = /^x[\da-f]{2}/i.exec(line.slice(at + 1, at + 4))?.[0];
    parts.push(line.slice(from, at), hex ? String.fromCharCode(Number(`0${hex}`)) : (ESCAPES[next] ?? next));
    at += hex ? 3 : 1;
    from = at + 1;
  }
  return undefined;
}

/** The words of a line, quoted as redis-cli has them. Undefined if its quotes do not balance. */
export function splitLine(line: Bytes): Bytes[] | undefined {
  const words: Bytes[] = [];
  const bare = /[ \t\n\r\v\f]*([^ \t\n\r\v\f"']*)/y;
  while (bare.lastIndex < line.length) {
    const word = bare.exec(line)?.[1] ?? '';
    if (line[bare.lastIndex] === '"' || line[bare.lastIndex] === "'") {
      const quoted = readQuoted(line, bare.lastIndex);
      if (!quoted || !SPACE.test(line[quoted[1]] ?? ' ')) return undefined;
      words.push(word + quoted[0]);
      bare.lastIndex = quoted[1];
    } else if (word) words.push(word);
  }
  return words;
}

function escapeByte(byte: string): string {
  if (byte === '"' || byte === '\\') return `\\${byte}`;
  return `\\${NAMES[byte] ?? `x${byte.charCodeAt(0).toString(16).padStart(2, '0')}`}`;
}

/** One word as text that `splitLine` reads back. It is in quotes only if it has to be. */
export function quoteWord(word: Bytes): string {
  if (/^[!#-&(-~]+$/.test(word)) return word;
  if (!isUtf8(Buffer.from(word, 'latin1'))) return `"${word.replace(/[^ !#-[\]-~]/g, escapeByte)}"`;
  if (/^[!#-&(-~\x80-\xff]+$/.test(word)) return toText(word);
  return `"${toText(word.replace(/[^ !#-[\]-~\x80-\xff]/g, escapeByte))}"`;
}
