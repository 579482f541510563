import { FieldError, RunError, UsageError } from '../base/errors.ts';
import { readSource, type Source } from '../base/source.ts';

/** Whether a parameter that takes a document's text has been given a file's name instead. */
export function isFileName(value: unknown): value is string {
  return typeof value === 'string' && /^[^\n{};<]+$/.test(value) && !value.includes(': ');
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
