import { lstatSync, readlinkSync, unlinkSync } from 'node:fs';
import { codeOf, RunError } from '../base/errors.ts';
import { fileProblem } from '../base/files.ts';

const removals = new Set<() => void>();
process.on('exit', () => {
  for (const remove of removals) remove();
});

/** An open socket or FIFO keeps its inode number from being reused. A link does not, so its target counts too. */
function identityOf(path: string): string {
  const found = lstatSync(path, { bigint: true });
  const kind = found.isSymbolicLink() ? `link ${readlinkSync(path)}` : found.mode >> 12n;
  return `${found.dev} ${found.ino} ${kind}`;
}

export function cannotCreate(path: string, error: unknown): RunError {
  if (codeOf(error) !== 'EEXIST') return new RunError(`Cannot create ${path}: ${fileProblem(error)}.`);
  return new RunError(`${path} exists and is never replaced. Choose another path, or delete it if nothing uses it.`);
}

/**
 * Creates the absolute `path` with `create`, which must fail when something is there.
 * The result removes it, unless another file has taken its place. So does the end of the process.
 */
export function makeFile(path: string, create: () => void): () => void {
  let identity: string;
  try {
    create();
    identity = identityOf(path);
  } catch (error) {
    throw cannotCreate(path, error);
  }
  const remove = (): void => {
    if (!removals.delete(remove)) return;
    try {
      if (identityOf(path) === identity) unlinkSync(path);
    } catch {
      // It is gone already, or its folder is no longer ours to change.
    }
  };
  removals.add(remove);
  return remove;
}
