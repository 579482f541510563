import { parseDelimited } from './delimited.ts';
import { parseJsonTable } from './json-table.ts';

export interface Table {
  columns: string[];
  rows: unknown[][];
}

/** `name` gives the file's ending, and is used in errors. */
export function parseTable(text: string, name: string): Table {
  const isJson =
    /\.(json[cl]?|ndjson)$/i.test(name) || (!/\.[ct]sv$/i.test(name) && /^\s*(\[\s*[{\]]|\{\s*")/.test(text));
  return isJson ? parseJsonTable(text, name) : parseDelimited(text, name);
}
