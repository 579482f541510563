import { realpath } from 'node:fs/promises';
import { dirname, isAbsolute, relative, sep } from 'node:path';
import { FieldError, RunError, UsageError } from '../base/errors.ts';
import { readSource, type Source } from '../base/source.ts';

/** Whether a parameter that takes a document's text has been given a file's name instead. */
export function isFileName(value: unknown): value is string {
  return typeof value === 'string' && /^[^\n{};]+$/.test(value) && !value.includes(': ');
}

/** Has `read` take the parameter `name`, which is text or a file's name. What is wrong with it is blamed on that parameter. */
export async function fromGivenSource<T>(
  name: string,
  given: string,
  read: (source: Source) => Promise<T> | T,
): Promise<T> {
  try {
    return await read(isFileName(given) ? await readSource(given, given) : { name, text: given });
  } catch (error) {
    throw error instanceof RunError || (error instanceof UsageError && !(error instanceof FieldError))
      ? new FieldError([name], error.message)
      : error;
  }
}

/** Whether a file that another names is under that one's folder, links resolved. A missing file is judged by its name. */
export async function isBeside(path: string, namer: string): Promise<boolean> {
  const both = [dirname(namer), path];
  const [folder = '', file = ''] = await Promise.all(both.map((one) => realpath(one))).catch(() => both);
  const way = relative(folder, file);
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}
