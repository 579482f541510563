// The JSON or YAML documents in a text that other tools read too, such as a spec or a manifest.
import { formatPath, messageOf, type Path, RunError } from './errors.ts';
import { nestsDeeperThan } from './json.ts';
import { lineAt, type Source, sourceFault } from './source.ts';
import { type Parsed, parseJson, parseYamlStream, SyntaxFault } from './syntax.ts';

const MAX_DEPTH = 64;

export interface SourceDocument {
  value: unknown;
  /** The error for what is wrong at `path`, with its file and line. */
  fault(path: Path, problem: string): RunError;
}

async function parsedIn({ name, text }: Source): Promise<Parsed[]> {
  const isJson = /\.json$/i.test(name) || (!/\.ya?ml$/i.test(name) && /^\s*(?:[[{]\s*["[{\]}]|\/\/)/.test(text));
  return isJson ? [await parseJson(text, { mayRound: true })] : parseYamlStream(text);
}

/** Empty documents are left out. It rejects with a RunError that names the line. */
export async function documentsIn({ name, text }: Source): Promise<SourceDocument[]> {
  // YAML ends a line at a lone CR too, and its library does not.
  const source = { name, text: text.replace(/\r(?!\n)/g, '\n') };
  const all = await parsedIn(source).catch((error: unknown) => {
    const line = error instanceof SyntaxFault ? lineAt(source, error.offset) : 1;
    throw sourceFault(source, line, error instanceof RangeError ? 'it nests too deeply' : messageOf(error));
  });
  return all
    .filter(({ value }) => value !== null)
    .map(({ value, offsetOf }) => {
      const fault = (path: Path, problem: string): RunError =>
        sourceFault(source, lineAt(source, offsetOf(path)), problem);
      if (nestsDeeperThan(value, MAX_DEPTH)) throw fault([], `it nests more than ${MAX_DEPTH} deep`);
      return { value, fault };
    });
}

/** A document that was given as a value, whose faults have a path in place of a line. */
export function valueDocument(name: string, value: unknown): SourceDocument {
  const fault = (path: Path, problem: string): RunError => new RunError(`${formatPath([name, ...path])}: ${problem}.`);
  if (nestsDeeperThan(value, MAX_DEPTH)) throw fault([], `it nests more than ${MAX_DEPTH} deep`);
  return { value, fault };
}
