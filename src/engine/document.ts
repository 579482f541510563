import { existsSync } from 'node:fs';
import { FieldError, messageOf, UsageError } from '../base/errors.ts';
import { writeAtomically } from '../base/files.ts';
import { isFields, nestsDeeperThan } from '../base/json.ts';
import { choices } from '../base/suggest.ts';
import { formatYaml, parseJson, parseYaml, SyntaxFault } from '../base/syntax.ts';
import { readTextFile } from '../base/text-file.ts';

export const DOCUMENT_VERSION = 1;
const MAX_DOCUMENT_BYTES = 32 * 1024 * 1024;
const MAX_DEPTH = 64;
const TOP_FIELDS = ['actions', 'version', '$schema'];
const YAML_NAME = /\.ya?ml$/i;
/** A JSON object, a JSON list of actions, or YAML with its `actions` key at the start of a line. */
export const DOCUMENT = /^\s*(\{|\[\s*\{)|(^|\n)actions:[ \t]*[\r\n[#]/;

/** Operator actions as they were written, with the means to say where a fault in them is. */
export interface Document {
  actions: readonly unknown[];
  /** Words an error whose path starts at an index of `actions`. */
  blame(error: FieldError): UsageError;
}

export function documentOf(actions: readonly unknown[]): Document {
  // With one action, its place in a list says nothing.
  return {
    actions,
    blame: (error) => (actions.length === 1 ? new FieldError(error.path.slice(1), error.problem) : error),
  };
}

function checkTop(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  if (!isFields(value)) throw new FieldError([], 'a document is an object with a list of "actions"');
  const version = Number(value.version ?? DOCUMENT_VERSION);
  if (version !== DOCUMENT_VERSION) {
    const advice = version > DOCUMENT_VERSION ? 'Upgrade it' : 'Leave it out';
    throw new FieldError(
      ['version'],
      `is ${JSON.stringify(value.version)}, and this netget reads ${DOCUMENT_VERSION}. ${advice}`,
    );
  }
  // As in Compose files, an x- field is the author's own, such as a place for YAML anchors.
  const unknown = Object.keys(value).find((name) => !TOP_FIELDS.includes(name) && !name.startsWith('x-'));
  if (unknown) throw new FieldError([unknown], `unknown field. ${choices(unknown, TOP_FIELDS)}`);
  if (!Array.isArray(value.actions)) throw new FieldError(['actions'], 'must be a list');
  return value.actions;
}

/** A document that a program has built. */
export function objectDocument(value: unknown): Document {
  return { actions: checkTop(value), blame: ({ path, problem }) => new FieldError(['actions', ...path], problem) };
}

/** The file that `path` means, which may lack its ending. */
export function documentPath(path: string): string {
  return !existsSync(path) && existsSync(`${path}.netget`) ? `${path}.netget` : path;
}

/** `name` is what errors call it. Its ending, or else its first character, tells JSON from YAML. */
export async function parseDocument(text: string, name: string): Promise<Document> {
  const fault = (offset: number, message: string): UsageError =>
    new UsageError(`${name}:${text.slice(0, offset).split(/\r\n?|\n/).length}: ${message}`);
  if (/^\s*```/.test(text)) throw fault(text.indexOf('`'), 'remove the ``` lines around the document');
  const json = !YAML_NAME.test(name) && (/\.jsonc?$/i.test(name) || /^\s*[[{/]/.test(text));
  const parsed = await (json ? parseJson(text) : parseYaml(text.replace(/\r(?!\n)/g, '\n'))).catch((error: unknown) => {
    if (error instanceof SyntaxFault) throw fault(error.offset, error.message);
    throw fault(0, error instanceof RangeError ? 'it nests too deeply' : messageOf(error));
  });
  const place = (error: FieldError): UsageError => fault(parsed.offsetOf(error.path), error.message);
  if (nestsDeeperThan(parsed.value, MAX_DEPTH)) throw fault(0, `it nests deeper than ${MAX_DEPTH}`);
  try {
    return {
      actions: checkTop(parsed.value),
      blame(error) {
        error.moveUnder(Array.isArray(parsed.value) ? [] : ['actions']);
        return place(error);
      },
    };
  } catch (error) {
    throw error instanceof FieldError ? place(error) : error;
  }
}

export async function loadDocument(path: string): Promise<Document> {
  const found = documentPath(path);
  return parseDocument(await readTextFile(found, MAX_DOCUMENT_BYTES), found);
}

export function formatDocument(actions: readonly unknown[]): string {
  return `${JSON.stringify({ version: DOCUMENT_VERSION, actions }, null, 2)}\n`;
}

export async function saveDocument(path: string, actions: readonly unknown[]): Promise<void> {
  const json = formatDocument(actions);
  const text = YAML_NAME.test(path) ? await formatYaml(JSON.parse(json)) : json;
  await writeAtomically(path, text);
}
