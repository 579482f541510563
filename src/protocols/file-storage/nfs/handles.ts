import { createHash } from 'node:crypto';
import { isInside } from '../../../stores/tree/paths.ts';
import { Refusal } from './procedures.ts';

const HANDLE_BYTES = 16;
/** What the table may weigh, with each entry charged for its bookkeeping. */
const MAX_BYTES = 64 * 1024 * 1024;
const ENTRY_BYTES = 256;
const tables = new WeakMap<object, Handles>();

const hashOf = (text: string): string =>
  createHash('sha256')
    .update(text)
    .digest('hex')
    .slice(0, 2 * HANDLE_BYTES);
const ROOT = hashOf('0/');

/**
 * A store's file handles, which outlive connections and follow renames. A handle is a hash of the path where it was
 * first given, so it is the same in every run. The least recently used go stale, and the root never does.
 */
export class Handles {
  #paths = new Map<string, string>();
  #handles = new Map<string, string>();
  #bytes = 0;

  static of(store: object): Handles {
    const table = tables.get(store) ?? new Handles();
    tables.set(store, table);
    return table;
  }

  handleOf(path: string): Buffer {
    let handle = path === '/' ? ROOT : this.#handles.get(path);
    for (let salt = 0; !handle; salt++) {
      const hash = hashOf(`${salt}${path}`);
      if (!this.#paths.has(hash)) handle = this.#add(hash, path);
    }
    return Buffer.from(handle, 'hex');
  }

  pathOf(bytes: Buffer): string {
    if (bytes.length !== HANDLE_BYTES) throw new Refusal('BADHANDLE');
    const handle = bytes.toString('hex');
    if (handle === ROOT) return '/';
    const path = this.#paths.get(handle);
    if (path === undefined) throw new Refusal('STALE');
    this.#paths.delete(handle);
    this.#paths.set(handle, path);
    return path;
  }

  forget(path: string): void {
    const handle = this.#handles.get(path);
    if (!handle) return;
    this.#handles.delete(path);
    this.#paths.delete(handle);
    this.#bytes -= ENTRY_BYTES + 2 * path.length;
  }

  move(from: string, to: string, isFolder: boolean): void {
    const inside = isFolder ? [...this.#handles.keys()].filter((path) => isInside(path, from)) : [];
    for (const path of from === to ? [] : [from, ...inside]) {
      const [handle, moved] = [this.#handles.get(path), to + path.slice(from.length)];
      this.forget(path);
      this.forget(moved);
      if (handle) this.#add(handle, moved);
    }
  }

  #add(handle: string, path: string): string {
    this.#bytes += ENTRY_BYTES + 2 * path.length;
    for (const oldest of this.#paths.values()) {
      if (this.#bytes <= MAX_BYTES) break;
      this.forget(oldest);
    }
    this.#paths.set(handle, path);
    this.#handles.set(path, handle);
    return handle;
  }
}
