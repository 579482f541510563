/** A step from a document's root to one of its values. */
export type Path = readonly (string | number)[];

/** The exit status of a run that a signal ended before its time. */
export const INTERRUPTED = 130;

/** The operator asked for something that cannot be meant. The process exits 2. */
export class UsageError extends Error {}

/** A sound request failed at run time. The process exits 1. */
export class RunError extends Error {}

/** A wrong value at a known place, so that a document's loader can name the line. */
export class FieldError extends UsageError {
  path: Path = [];
  readonly problem: string;

  constructor(path: Path, problem: string) {
    super(problem);
    this.problem = problem;
    this.moveUnder(path);
  }

  moveUnder(prefix: Path): void {
    this.path = [...prefix, ...this.path];
    if (this.path.length > 0) this.message = `${formatPath(this.path)}: ${this.problem}`;
  }
}

export function formatPath(path: Path): string {
  return path.map((key, index) => (typeof key === 'number' ? `[${key}]` : index > 0 ? `.${key}` : key)).join('');
}

/** Runs `work`, and places any FieldError that it throws or rejects with under `prefix`. */
export function under<T>(prefix: Path, work: () => T): T {
  const relocate = (error: unknown): never => {
    if (error instanceof FieldError) error.moveUnder(prefix);
    throw error;
  };
  try {
    const result = work();
    return result instanceof Promise ? (result.catch(relocate) as T) : result;
  } catch (error) {
    return relocate(error);
  }
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** The system's code for a failure, such as `ENOENT`, wherever it is wrapped. */
export function codeOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  const { code } = error as NodeJS.ErrnoException;
  return typeof code === 'string' ? code : codeOf(error.cause);
}
