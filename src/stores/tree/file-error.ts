export const FILE_PROBLEMS = {
  not_found: 'No such file or directory',
  denied: 'Permission denied',
  exists: 'File exists',
  no_space: 'No space left on device',
  not_empty: 'Directory not empty',
  is_folder: 'Is a directory',
  not_folder: 'Not a directory',
  bad_name: 'Invalid file name',
  unavailable: 'Service unavailable',
} as const;

export type FileProblem = keyof typeof FILE_PROBLEMS;

/** A refused operation, which each protocol turns into its own error. A peer may be told the message. */
export class FileError extends Error {
  readonly problem: FileProblem;

  constructor(problem: FileProblem, message: string = FILE_PROBLEMS[problem]) {
    super(message);
    this.problem = problem;
  }
}

/** Undefined in place of a missing file's error. */
export function orMissing(error: unknown): undefined {
  if (error instanceof FileError && (error.problem === 'not_found' || error.problem === 'not_folder')) return undefined;
  throw error;
}

/** Undefined in place of any refusal. */
export function unlessRefused<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof FileError) return undefined;
    throw error;
  }
}
