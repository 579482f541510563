// Reading a lesson is most of a plan's time on a CPU, so the model's state after it is kept on disk for the next run.
import { createHash } from 'node:crypto';
import { mkdir, readdir, rename, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { isFile } from '../../base/files.ts';
import type { Sequence } from './runtime-api.ts';

type State = Pick<Sequence, 'saveStateToFile' | 'loadStateFromFile' | 'clearHistory'>;

/** A cache that cannot be read or written costs time and nothing else. */
export class LessonCache {
  #folder: string;
  #model: string;
  #maxBytes: number;

  /** `model` must differ for any other weights or runtime, whose state would be nonsense here. */
  constructor(folder: string, model: string, maxBytes: number) {
    this.#folder = folder;
    this.#model = model;
    this.#maxBytes = maxBytes;
  }

  /** Gives whether `state` now holds `tokens`. */
  async restore(tokens: readonly number[], state: State): Promise<boolean> {
    const path = this.#pathOf(tokens);
    if (this.#maxBytes === 0 || !isFile(path)) return false;
    try {
      await state.loadStateFromFile(path, { acceptRisk: true });
    } catch {
      await state.clearHistory();
      return false;
    }
    await utimes(path, new Date(), new Date()).catch(() => {});
    return true;
  }

  async keep(tokens: readonly number[], state: State): Promise<void> {
    if (this.#maxBytes === 0) return;
    const path = this.#pathOf(tokens);
    const draft = `${path}.${process.pid}`;
    try {
      await mkdir(this.#folder, { recursive: true, mode: 0o700 });
      await state.saveStateToFile(draft);
      await rename(draft, path);
      await this.#trim();
    } catch {
      await rm(draft, { force: true }).catch(() => {});
    }
  }

  #pathOf(tokens: readonly number[]): string {
    return join(this.#folder, createHash('sha256').update(`${this.#model} ${tokens}`).digest('hex'));
  }

  /** Those that were used longest ago go first. */
  async #trim(): Promise<void> {
    const paths = (await readdir(this.#folder)).map((name) => join(this.#folder, name));
    const files = await Promise.all(paths.map(async (path) => ({ path, ...(await stat(path)) })));
    let bytes = 0;
    for (const { path, size } of files.sort((a, b) => b.mtimeMs - a.mtimeMs)) {
      bytes += size;
      if (bytes > this.#maxBytes) await rm(path, { force: true });
    }
  }
}
