import { isUtf8 } from 'node:buffer';
import { ESCAPES } from '../mysql/syntax/escapes.ts';

const OPENING = /['"`#]|--\s|\/\*(?!M?!)/g;

function utf8(raw: string): string {
  return Buffer.from(raw, 'latin1').toString();
}

/** Where the quoted text or the comment that opens at `start` ends, or -1. */
function endOf(raw: string, start: number, opening: string, backslashEscapes: boolean): number {
  if (opening === '/*') return raw.indexOf('*/', start + 2);
  if (!`'"\``.includes(opening)) return raw.indexOf('\n', start);
  for (let at = start + 1; at < raw.length; at++) {
    if (raw[at] === '\\' && backslashEscapes && opening !== '`') at++;
    else if (raw[at] === opening && raw[++at] !== opening) return at - 1;
  }
  return -1;
}

/** MySQL's SQL as text. Drivers and mysqldump put raw bytes between quotes, and those literals become hex ones. */
export function decodeSql(bytes: Buffer, backslashEscapes = true): string {
  if (isUtf8(bytes)) return bytes.toString();
  const raw = bytes.toString('latin1');
  const parts: string[] = [];
  let done = 0;
  OPENING.lastIndex = 0;
  for (let found = OPENING.exec(raw); found; found = OPENING.exec(raw)) {
    const [opening] = found;
    const end = endOf(raw, found.index, opening, backslashEscapes);
    if (end < 0) break;
    OPENING.lastIndex = end + 1;
    if ((opening !== "'" && opening !== '"') || isUtf8(bytes.subarray(found.index, end))) continue;
    const value = raw
      .slice(found.index + 1, end)
      .replace(/\\(.)|''|""/gs, (pair, escaped?: string) =>
        escaped === undefined
          ? pair[0] === opening
            ? opening
            : pair
          : backslashEscapes
            ? (ESCAPES[escaped] ?? escaped)
            : pair,
      );
    const before = utf8(raw.slice(done, found.index)).replace(/\b_binary ?$/i, '');
    parts.push(before, ` x'${Buffer.from(value, 'latin1').toString('hex')}'`);
    done = end + 1;
  }
  return parts.join('') + utf8(raw.slice(done));
}
