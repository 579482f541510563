import { parseDelimited } from './delimited.ts';
import { parseJsonTable } from './json-table.ts';
import { REQUEST_LIMITS } from './table-size.ts';

export interface Table {
  columns: string[];
  rows: unknown[][];
}

/** Text copied from a chat keeps its Markdown fence. The line breaks stay, so that line numbers hold. */
export function withoutFence(saved: string): string {
  return /^```\w*(\r?\n[\s\S]*\n)```$/.exec(saved.trimEnd())?.[1] ?? saved;
}

export function isJson(text: string, name: string): boolean {
  return /\.(json[cl]?|ndjson)$/i.test(name) || (!/\.[ct]sv$/i.test(name) && /^\s*(\[\s*[{\]]|\{\s*")/.test(text));
}

/** `name` gives the file's ending, and is used in errors. */
export function parseTable(saved: string, name: string): Table {
  const text = withoutFence(saved);
  if (isJson(text, name)) return parseJsonTable(text, name);
  const { columns, rows } = parseDelimited(text, name, REQUEST_LIMITS);
  return { columns, rows };
}
