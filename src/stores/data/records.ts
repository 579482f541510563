// `data` for a store with a format of its own, such as LDIF. The files are only ever read.
import { readdir, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { FieldError, RunError, UsageError } from '../../base/errors.ts';
import { isFields } from '../../base/json.ts';
import { readSource } from '../../base/source.ts';
import type { RecordFormat } from '../store.ts';
import type { Note, SeedRecords } from './seed.ts';

const MAX_FILES = 1000;

async function filesAt(name: string, { endings }: RecordFormat, root: string): Promise<string[]> {
  const path = resolve(root, name);
  if (!(await stat(path).catch(() => undefined))?.isDirectory()) return [name];
  const files = (await readdir(path))
    .filter((file) => !file.startsWith('.') && endings.some((ending) => file.toLowerCase().endsWith(ending)))
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  if (files.length === 0) throw new RunError(`${name} holds no ${endings.join(' or ')} file.`);
  if (files.length > MAX_FILES) throw new RunError(`${name} holds over ${MAX_FILES} data files.`);
  return files.map((file) => join(name, file));
}

/** Rejects with a FieldError that names the file, and the line where there is one. */
export async function readRecords(
  data: unknown,
  format: RecordFormat,
  root: string,
  note: Note,
): Promise<SeedRecords[]> {
  const seed: SeedRecords[] = [];
  const add = (source: string, records: readonly unknown[]): void =>
    void seed.push({ kind: 'records', source, noun: format.noun, records });
  try {
    for (const entry of [data].flat()) {
      if (isFields(entry)) add('data', await format.ofValue(entry, note));
      else if (typeof entry !== 'string' || !entry) throw new RunError('must be a path, an object, or a list of these');
      else {
        for (const name of await filesAt(entry, format, root))
          add(name, await format.ofText(await readSource(resolve(root, name), name), note));
      }
    }
  } catch (error) {
    const isPlain = error instanceof RunError || (error instanceof UsageError && !(error instanceof FieldError));
    throw isPlain ? new FieldError([], error.message) : error;
  }
  return seed;
}
