import { type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { RunError } from '../../base/errors.ts';
import { type Fields, isFields, own, tryJson } from '../../base/json.ts';
import type { Table } from './table.ts';
import { checkTableSize, REQUEST_LIMITS } from './table-size.ts';

type Fail = (offset: number, problem: string) => RunError;

function valueIn(node: Node, text: string, fail: Fail): unknown {
  const children = node.children ?? [];
  if (node.type === 'array') return children.map((child) => valueIn(child, text, fail));
  if (node.type === 'object') {
    const fields = new Map<string, unknown>();
    for (const property of children) {
      const [key, value] = property.children as [Node, Node];
      if (fields.has(key.value)) throw fail(key.offset, `the key ${JSON.stringify(key.value)} appears twice`);
      fields.set(key.value, valueIn(value, text, fail));
    }
    return Object.fromEntries(fields);
  }
  if (node.type !== 'number') return node.value;
  const written = text.slice(node.offset, node.offset + node.length);
  const isRounded = /^-?\d+$/.test(written) ? !Number.isSafeInteger(node.value) : !Number.isFinite(node.value);
  return isRounded ? written : node.value;
}

function parseValue(text: string, name: string, firstLine: number): unknown {
  const fail: Fail = (offset, problem) =>
    new RunError(`${name}:${firstLine + text.slice(0, offset).split('\n').length - 1}: ${problem}.`);
  const errors: ParseError[] = [];
  try {
    const tree = parseTree(text, errors, { allowTrailingComma: true });
    if (tree && errors.length === 0) return valueIn(tree, text, fail);
  } catch (error) {
    throw error instanceof RangeError ? new RunError(`${name} nests too deeply.`) : error;
  }
  const [error] = errors;
  const cause = error ? printParseErrorCode(error.error).replace(/\B[A-Z]/g, ' $&') : 'it is empty';
  throw fail(error?.offset ?? 0, `this is not valid JSON (${cause.toLowerCase()})`);
}

/** A JSON value, or the list of the objects on each line. A whole number too long for a double stays text. */
export function parseJsonData(text: string, name: string): unknown {
  const lines = text.split('\n');
  const filled = lines.filter((line) => line.trim());
  if (isFields(tryJson(filled[0] ?? '')) && (filled.length > 1 || /\.(jsonl|ndjson)$/i.test(name))) {
    return lines.flatMap((line, index) => (line.trim() ? [parseValue(line, name, index + 1)] : []));
  }
  return parseValue(text, name, 1);
}

/** A JSON list of objects, or one object on each line. Values keep their types, and a missing one is null. */
export function parseJsonTable(text: string, name: string): Table {
  const value = parseJsonData(text, name);
  // Exports often wrap the list, as in {"staff": [...]}.
  const items = isFields(value) && Object.keys(value).length === 1 ? Object.values(value)[0] : value;
  if (!Array.isArray(items)) throw new RunError(`${name} is not a list of objects, such as [{"name": "Ada"}].`);
  const stray = items.findIndex((item) => !isFields(item));
  if (stray >= 0) throw new RunError(`${name}: item ${stray + 1} of the list is not an object.`);
  const columns = [...new Set(items.flatMap((item: Fields) => Object.keys(item)))];
  checkTableSize(items.length, columns.length, name, REQUEST_LIMITS);
  return { columns, rows: items.map((item: Fields) => columns.map((column) => own(item, column) ?? null)) };
}
