// JSON as MySQL keeps it. JSON.parse would round integers past 2^53, so numbers keep their spelling.
import { fail, unsupported } from '../errors.ts';

export type Json = null | boolean | string | { number: string } | Json[] | Map<string, Json>;
/** A member, an index, every member, or every element. */
export type Step = string | number | { every: 'member' | 'element' };

const MAX_DEPTH = 100;
const MAX_PATH = 4096;
const SCALAR = /-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;
const STEP =
  /\s*(?:\.\s*(?:(\*)|([\w$\u0080-\uffff]+)|("(?:[^"\\]|\\.)*"))|\[\s*(?:(\*)|(\d+)|last(?:\s*-\s*(\d+))?)\s*\])\s*/y;

/** Undefined for a text that is not JSON. */
export function parseJson(text: string): Json | undefined {
  try {
    JSON.parse(text);
  } catch {
    return undefined;
  }
  let at = 0;
  const ahead = (): string | undefined => {
    while (at < text.length && ' \t\r\n,:'.includes(text[at] as string)) at++;
    return text[at];
  };
  const read = (depth: number): Json => {
    if (depth > MAX_DEPTH) fail(3157, 'The JSON document exceeds the maximum depth.');
    const first = ahead();
    const start = at++;
    if (first === '"') {
      while (text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
      return JSON.parse(text.slice(start, ++at));
    }
    if (first === '[' || first === '{') {
      const container = first === '[' ? ([] as Json[]) : new Map<string, Json>();
      while (ahead() !== (first === '[' ? ']' : '}')) {
        if (Array.isArray(container)) container.push(read(depth + 1));
        else container.set(read(depth) as string, read(depth + 1));
      }
      at++;
      return container;
    }
    SCALAR.lastIndex = start;
    const scalar = SCALAR.exec(text)?.[0] ?? 'null';
    at = start + scalar.length;
    return /^[tfn]/.test(scalar) ? JSON.parse(scalar) : { number: scalar };
  };
  return read(0);
}

export function isNumber(json: Json | undefined): json is { number: string } {
  return typeof json === 'object' && json !== null && 'number' in json;
}

/** In MySQL's order: shorter keys first. */
export function membersOf(json: Map<string, Json>): [string, Json][] {
  return [...json].sort(([a], [b]) => Buffer.byteLength(a) - Buffer.byteLength(b) || (a < b ? -1 : 1));
}

export function formatJson(json: Json): string {
  if (Array.isArray(json)) return `[${json.map(formatJson).join(', ')}]`;
  if (json instanceof Map) {
    return `{${membersOf(json)
      .map(([key, value]) => `${JSON.stringify(key)}: ${formatJson(value)}`)
      .join(', ')}}`;
  }
  return isNumber(json) ? json.number : JSON.stringify(json);
}

/** A negative index counts from the end. */
export function parsePath(text: string): Step[] {
  const path = text.trim();
  if (/\*\*|\sto\s/.test(path.replace(/"[^"]*"/g, ''))) unsupported('** or a range in a JSON path');
  const invalid = (at: number): never =>
    fail(3143, `Invalid JSON path expression. The error is around character position ${at}.`);
  if (path[0] !== '$' || path.length > MAX_PATH) invalid(0);
  const steps: Step[] = [];
  for (let at = 1; at < path.length; at = STEP.lastIndex) {
    STEP.lastIndex = at;
    const [, members, bare, quoted, elements, index, back = 0] = STEP.exec(path) ?? invalid(at);
    if (members || elements) steps.push({ every: members ? 'member' : 'element' });
    else steps.push(bare ?? (quoted ? JSON.parse(quoted) : index ? Number(index) : -1 - Number(back)));
  }
  return steps;
}

export function find(root: Json, path: Step[]): Json[] {
  const children = (json: Json, step: Step): (Json | undefined)[] => {
    if (typeof step === 'number') return [(Array.isArray(json) ? json : [json]).at(step)];
    if (typeof step !== 'string' && step.every === 'element') return Array.isArray(json) ? json : [];
    if (!(json instanceof Map)) return [];
    return typeof step === 'string' ? [json.get(step)] : membersOf(json).map(([, value]) => value);
  };
  return path.reduce<Json[]>(
    (found, step) => found.flatMap((json) => children(json, step)).filter((json) => json !== undefined),
    [root],
  );
}
