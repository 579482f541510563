import type { Node, ParseError } from 'jsonc-parser';
import type { Document } from 'yaml';
import type { Path } from './errors.ts';
import { tryJson } from './json.ts';

/** Text that is not JSON or YAML. */
export class SyntaxFault extends Error {
  readonly offset: number;

  constructor(offset: number, message: string) {
    super(message);
    this.offset = offset;
  }
}

export interface Parsed {
  value: unknown;
  /** Where the value at `path` is written, or the nearest thing around it that is. */
  offsetOf(path: Path): number;
}

const JSON_PROBLEMS: Record<string, string> = {
  InvalidSymbol: 'this is not JSON. Names and text need straight double quotes',
  PropertyNameExpected: 'a name in double quotes is missing',
  ValueExpected: 'a value is missing',
  ColonExpected: 'a colon is missing',
  CommaExpected: 'a comma is missing before this',
  CloseBraceExpected: 'a } is missing',
  CloseBracketExpected: 'a ] is missing',
  EndOfFileExpected: 'there is more after the end of the document',
  UnexpectedEndOfString: 'a string does not end on its line. Write a line break as \\n',
  InvalidEscapeCharacter: 'a backslash must be written as \\\\',
  InvalidCharacter: 'a string holds a tab or a control character. Write it as an escape',
};

function checkNumber(value: number, source: string, offset: number): void {
  const rounded = /^-?\d+$/.test(source) && !Number.isSafeInteger(value) && String(value) !== source;
  if (Number.isFinite(value) && !rounded) return;
  throw new SyntaxFault(offset, 'this number cannot be kept exactly. Put it in quotes');
}

/** With no `text`, a number may be rounded. */
function toValue(node: Node, text: string): unknown {
  if (node.type === 'number' && text)
    checkNumber(node.value, text.slice(node.offset, node.offset + node.length), node.offset);
  if (node.type === 'array') return node.children?.map((item) => toValue(item, text));
  if (node.type !== 'object') return node.value;
  const entries = new Map<string, unknown>();
  for (const { children: [key, value] = [] } of node.children ?? []) {
    // JSON.parse keeps the last of two, and the first would be lost without a word.
    if (entries.has(key?.value)) throw new SyntaxFault(key?.offset ?? 0, `"${key?.value}" is given twice`);
    entries.set(key?.value, value && toValue(value, text));
  }
  return Object.fromEntries(entries);
}

function nearest(path: Path, find: (path: Path) => number | undefined): number {
  return find(path) ?? (path.length > 0 ? nearest(path.slice(0, -1), find) : 0);
}

/** JSON, with comments and trailing commas allowed. */
export async function parseJson(text: string, { mayRound = false } = {}): Promise<Parsed> {
  const jsonc = await import('jsonc-parser');
  const errors: ParseError[] = [];
  const root = jsonc.parseTree(text, errors, { allowTrailingComma: true });
  const [error] = errors;
  if (error || !root) {
    const code = error ? jsonc.printParseErrorCode(error.error) : 'ValueExpected';
    throw new SyntaxFault(error?.offset ?? 0, JSON_PROBLEMS[code] ?? `this is not JSON (${code})`);
  }
  const find = (path: Path): number | undefined => {
    const node = jsonc.findNodeAtLocation(root, [...path]);
    return (node?.parent?.type === 'property' ? node.parent : node)?.offset;
  };
  return { value: toValue(root, mayRound ? '' : text), offsetOf: (path) => nearest(path, find) };
}

export async function formatYaml(value: unknown): Promise<string> {
  const yaml = await import('yaml');
  const document = new yaml.Document(value);
  yaml.visit(document, {
    Scalar(_, node) {
      // Unquoted, it would be read back as a merge.
      if (node.value === '<<') node.type = 'QUOTE_DOUBLE';
    },
  });
  return document.toString({ lineWidth: 0 });
}

/** The library's check for a repeated key compares each with every other, so `fromYaml` has its own. */
const YAML_OPTIONS = { prettyErrors: false, merge: true, uniqueKeys: false, logLevel: 'error' } as const;

export async function parseYaml(text: string): Promise<Parsed> {
  const yaml = await import('yaml');
  return fromYaml(yaml, yaml.parseDocument(text, YAML_OPTIONS), true);
}

/** Each document of a stream that other tools read too, so its numbers are what YAML makes of them. */
export async function parseYamlStream(text: string): Promise<Parsed[]> {
  const yaml = await import('yaml');
  return yaml.parseAllDocuments(text, YAML_OPTIONS).map((document) => fromYaml(yaml, document, false));
}

function fromYaml(yaml: typeof import('yaml'), document: Document, isOurs: boolean): Parsed {
  const { isAlias, isMap, isNode, isPair, isScalar, visit } = yaml;
  const [error] = [...document.errors, ...document.warnings];
  if (error?.code === 'MULTIPLE_DOCS')
    throw new SyntaxFault(error.pos[0], 'a file holds one document. Remove the --- between them');
  if (error?.code === 'RESOURCE_EXHAUSTION') throw new SyntaxFault(error.pos[0], 'it nests too deeply');
  if (error) throw new SyntaxFault(error.pos[0], error.message);
  // An alias's own `resolve` walks the whole document each time.
  const anchors = new Map<string, unknown>();
  visit(document, (_, node, ancestors) => {
    if (isNode(node) && node.anchor) anchors.set(node.anchor, node);
    if (!isAlias(node)) return;
    const [target, at] = [anchors.get(node.source), node.range?.[0] ?? 0];
    if (!target) throw new SyntaxFault(at, `*${node.source} names no anchor. If it is text, put it in quotes`);
    if (ancestors.some((one) => one === target)) throw new SyntaxFault(at, `*${node.source} contains itself`);
  });
  visit(document, {
    Map(_, { items }) {
      const seen = new Set<unknown>();
      for (const key of items.map((pair) => pair.key).filter(isScalar)) {
        if (seen.has(key.value)) throw new SyntaxFault(key.range?.[0] ?? 0, 'Map keys must be unique');
        seen.add(key.value);
      }
    },
    Pair(_, { key }) {
      // Unquoted, {{event.x}} is a map with a map for its key.
      if (isMap(key)) throw new SyntaxFault(key.range?.[0] ?? 0, 'a template must be in quotes in YAML');
    },
    Scalar(place, node, ancestors) {
      if (typeof node.value !== 'number') return;
      if (!isOurs && place !== 'key') {
        // As in YAML 1.1, which a file mode such as 0644 counts on.
        if (/^0[0-7]+$/.test(String(node.source))) node.value = Number.parseInt(String(node.source), 8);
        return;
      }
      // A name or a rule that says 007 or 1.10 means that spelling. A rule still matches the number too.
      const inMatch = ancestors.some((pair, index) => {
        const handler = ancestors[index - 1];
        return isPair(pair) && String(pair.key) === 'match' && isMap(handler) && handler.has('event_pattern');
      });
      if (place === 'key' || /^0\d+$/.test(String(node.source)) || (inMatch && String(node.value) !== node.source))
        node.value = node.source;
      else checkNumber(node.value, String(node.source), node.range?.[0] ?? 0);
    },
  });
  const value: unknown = document.toJS();
  const find = (path: Path): number | undefined => {
    const parent = document.getIn(path.slice(0, -1), true);
    const key = isMap(parent) && parent.items.find((pair) => isScalar(pair.key) && pair.key.value === path.at(-1))?.key;
    const node = key || document.getIn(path, true);
    return isNode(node) ? node.range?.[0] : undefined;
  };
  return { value: tryJson(JSON.stringify(value) ?? 'null'), offsetOf: (path) => nearest(path, find) };
}
