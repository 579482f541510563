import { parseDelimited } from './delimited.ts';
import { parseJsonTable } from './json-table.ts';

export interface Table {
  columns: string[];
  rows: unknown[][];
}

/** `name` gives the file's ending, and is used in errors. */
export function parseTable(saved: string, name: string): Table {
  // Text copied from a chat keeps its Markdown fence. The line breaks stay, so that line numbers hold.
  const text = /^```\w*(\r?\n[\s\S]*\n)```$/.exec(saved.trimEnd())?.[1] ?? saved;
  const isJson =
    /\.(json[cl]?|ndjson)$/i.test(name) || (!/\.[ct]sv$/i.test(name) && /^\s*(\[\s*[{\]]|\{\s*")/.test(text));
  return isJson ? parseJsonTable(text, name) : parseDelimited(text, name);
}
