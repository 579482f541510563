import { createReadStream } from 'node:fs';
import { RunError } from '../../base/errors.ts';
import { fileProblem } from '../../base/files.ts';
import { formatSize } from '../../base/text.ts';
import type { Seed, SeedFile } from '../data/seed.ts';
import { FileError } from './file-error.ts';
import type { FileStore } from './store.ts';

async function add(store: FileStore, { path, from, modifiedMs, mode }: SeedFile): Promise<void> {
  if (from === undefined) store.makeFolders(path, 'given');
  else {
    const draft = store.draft(path);
    try {
      await draft.writeAll(typeof from === 'string' ? createReadStream(from, { highWaterMark: 1024 * 1024 }) : [from]);
      const content = draft.finish();
      try {
        store.put(path, content, { parents: 'given' });
      } finally {
        content.release();
      }
    } finally {
      draft.discard();
    }
  }
  store.change(path, { modifiedMs, mode });
}

export async function fillFiles(store: FileStore, seed: Seed): Promise<void> {
  for (const item of seed) {
    if (item.kind !== 'file') throw new RunError(`${item.source} holds no files.`);
    await add(store, item).catch((error: unknown) => {
      const isFull = error instanceof FileError && error.problem === 'no_space';
      const problem = isFull
        ? `the store is full at ${formatSize(store.spool.maxBytes)}. Raise max_store_mb`
        : fileProblem(error);
      throw new RunError(`${item.source}: cannot keep ${item.path}: ${problem}.`);
    });
  }
}
