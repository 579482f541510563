// A rough reading of an SQL script's tables, which is enough to ask a model for rows.
import { readType } from './columns.ts';
import type { SeedColumn } from './seed.ts';

const NAME = String.raw`(?:[\`"]?\w+[\`"]?\.)?[\`"]?(\w+)[\`"]?`;
const CREATE = new RegExp(String.raw`\bcreate\s+table\s+(?:if\s+not\s+exists\s+)?${NAME}\s*\(([^;]*)`, 'gi');
const FILL = new RegExp(String.raw`^[ \t]*(?:insert\s+(?:ignore\s+)?into|copy)\s+${NAME}[^\n]{0,4000}(\n\\\.)?`, 'gim');
const NOT_A_COLUMN =
  /^(?:primary|foreign|unique|key|index|constraint|check|fulltext)\b|\bgenerated\s+always\s+as\s*\(/i;

export interface TableOutline {
  name: string;
  columns: SeedColumn[];
  hasRows: boolean;
}

/** The parts between the commas of the outermost brackets. */
function partsOf(body: string): string[] {
  const parts = [''];
  let depth = 0;
  for (const [token] of body.matchAll(/'[^']*'|[^'(),]+|./gs)) {
    depth += Number(token === '(') - Number(token === ')');
    if (depth < 0) break;
    if (token === ',' && depth === 0) parts.push('');
    else parts[parts.length - 1] += token;
  }
  return parts.map((part) => part.trim());
}

function columnOf(part: string): SeedColumn[] {
  const [, quoted, bare, type = '', rest = ''] =
    /^(?:[`"](.+?)[`"]|(\w+))\s+(\w+(?: varying)?(?:\s*\([^)]*\))?)(.*)/s.exec(part) ?? [];
  const name = quoted ?? bare;
  if (!name || NOT_A_COLUMN.test(part)) return [];
  const traits = readType(/^tinyint\(1\)/i.test(type) ? 'boolean' : type, '', () => {});
  const counts = Boolean(traits?.counts) || /\b(?:auto_increment|identity|nextval)\b/i.test(rest);
  return [{ name, ...traits, counts, unique: /\b(?:unique|primary)\b/i.test(rest) }];
}

export function tablesInScript(text: string): TableOutline[] {
  const filled = [...text.matchAll(FILL)].filter(([, , isEmpty]) => !isEmpty).map(([, name]) => name?.toLowerCase());
  const code = text.replace(/--[^'\n]*('?)/g, (dashes, quote) => (quote ? dashes : ''));
  return [...code.matchAll(CREATE)].map(([, name = '', body = '']) => ({
    name,
    columns: partsOf(body).flatMap(columnOf),
    hasRows: filled.includes(name.toLowerCase()),
  }));
}
