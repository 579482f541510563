// Files of JSON lines, which a run can be stopped in the middle of.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { tryJson } from '../src/base/json.ts';

export function readLines<T>(file: string): T[] {
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n') : [];
  return lines.flatMap((line) => (tryJson(line) as T | undefined) ?? []);
}

/** The line break comes first, so that a line that was cut short spoils no other. */
export function appendLine(file: string, value: unknown): void {
  appendFileSync(file, `\n${JSON.stringify(value)}`);
}
