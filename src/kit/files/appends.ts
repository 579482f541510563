// An append is an upload that began as a copy of its file. Others may have changed that file by the time it ends.
import { Turns } from '../../base/maybe-async.ts';
import type { Content } from '../../stores/tree/content.ts';
import type { Draft } from '../../stores/tree/draft.ts';
import type { FileStore } from '../../stores/tree/store.ts';

const CHUNK_BYTES = 64 * 1024;
const queues = new WeakMap<FileStore, Map<string, Turns>>();

export interface Append {
  /** What the store held when it began. */
  base: Content | undefined;
  /** Where the added bytes begin. */
  start: number;
}

/** Appends to one file end one after another. */
export async function inTurn(store: FileStore, path: string, work: () => Promise<void>): Promise<void> {
  const paths = queues.get(store) ?? new Map<string, Turns>();
  const turns = paths.get(path) ?? new Turns();
  queues.set(store, paths.set(path, turns));
  try {
    await turns.take(work);
  } finally {
    if (turns.waiting === 0) paths.delete(path);
  }
}

export function* addedBytes(draft: Draft, { start }: Append): Iterable<Buffer> {
  for (let at = start; at < draft.size; at += CHUNK_BYTES) yield draft.read(at, CHUNK_BYTES);
}
