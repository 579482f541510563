// A text that the operator brings, such as a spec or a manifest, and faults that name a line of it.
import { createReadStream } from 'node:fs';
import { RunError } from './errors.ts';
import { readText } from './text-file.ts';

const MAX_SOURCE_BYTES = 64_000_000;

export interface Source {
  /** For messages: the file as the operator named it, or the parameter that holds the text. */
  name: string;
  text: string;
}

export async function readSource(path: string, name: string): Promise<Source> {
  return { name, text: await readText(createReadStream(path), name, MAX_SOURCE_BYTES) };
}

export function lineAt({ text }: Source, offset: number): number {
  return text.slice(0, offset).split('\n').length;
}

export function sourceFault({ name }: Pick<Source, 'name'>, line: number, problem: string): RunError {
  return new RunError(`${name}:${line}: ${problem.replace(/\.$/, '')}.`);
}
