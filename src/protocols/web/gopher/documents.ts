// Menus and text as they travel (RFC 1436, 3.8 and the appendix).
import { asLine, oneLine } from '../../../base/text.ts';
import { toCrlf } from '../../../kit/text-lines.ts';

const ITEM_TYPES = { text: '0', menu: '1', error: '3', search: '7', binary: '9', image: 'I', html: 'h', info: 'i' };
export type Kind = keyof typeof ITEM_TYPES;
export const KINDS = Object.keys(ITEM_TYPES) as [Kind, ...Kind[]];
const LAST_LINE = '.\r\n';

export interface Item {
  /** A name from ITEM_TYPES, or the character of any other type. */
  kind: string;
  label: string;
  selector: string;
  host: string;
  port: number;
}

function kindOf(character: string): Kind | undefined {
  return KINDS.find((kind) => ITEM_TYPES[kind] === character);
}

export function writeMenu(items: readonly (Item & { kind: Kind })[]): string {
  const lines = items.map(({ kind, label, selector, host, port }) =>
    [ITEM_TYPES[kind] + label, selector, host, String(port)].map(oneLine).join('\t'),
  );
  return [...lines, LAST_LINE].join('\r\n');
}

export function writeText(text: string): string {
  return toCrlf(text).replace(/^\./gm, '..') + LAST_LINE;
}

/** Many servers send a file as it is, so dots are undoubled only where the last line is one. */
export function readText(bytes: Buffer): string {
  const text = asLine(bytes.toString().replaceAll('\r\n', '\n'));
  return text === '.\n' || text.endsWith('\n.\n') ? text.slice(0, -2).replace(/^\.\./gm, '.') : text;
}

/** Undefined for text that is no menu. */
export function readMenu(text: string): Item[] | undefined {
  const rows = text
    .split('\n')
    .filter(Boolean)
    .map((line) => line.split('\t'));
  if (rows.length > 0 && !rows.some((row) => row.length >= 4 && /^\d+\s*$/.test(String(row[3])))) return undefined;
  return rows.map(([first = '', selector = '', host = '', port = '']) => ({
    kind: kindOf(first.charAt(0)) ?? first.charAt(0),
    label: first.slice(1),
    selector,
    host,
    port: Number(/^\d{1,5}/.exec(port)?.[0] ?? 0),
  }));
}
