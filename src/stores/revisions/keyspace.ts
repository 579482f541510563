// Sorted keys in which each write makes a revision, with the recent past kept. Keys have a character for each byte.
import type { Sleepers } from '../../base/maybe-async.ts';
import { countWhile } from '../../base/sorted.ts';

/** What a key or a change costs to keep, besides its bytes. */
const OVERHEAD_BYTES = 160;
/** The past may take this share of the store's size. Older revisions are compacted. */
const HISTORY_SHARE = 0.25;

export interface Entry {
  key: string;
  value: Buffer;
  createRevision: number;
  modRevision: number;
  version: number;
  /** 0 for none. */
  lease: bigint;
}

export interface Change {
  revision: number;
  key: string;
  /** Absent for a deletion. */
  entry: Entry | undefined;
  previous: Entry | undefined;
}

/** From `key` up to but not including `end`. An empty `end` is that key alone, and a NUL has no end. */
export interface Span {
  key: string;
  end: string;
}

type Problem = 'compacted' | 'future revision' | 'no space' | 'no lease' | 'lease exists';

export class Refused extends Error {
  readonly problem: Problem;

  constructor(problem: Problem) {
    super(problem);
    this.problem = problem;
  }
}

export function isIn({ key, end }: Span, candidate: string): boolean {
  return end === '' ? candidate === key : candidate >= key && (end === '\0' || candidate < end);
}

export function prefixSpan(key: string): Span {
  const stem = key.replace(/\xff+$/, '');
  const end = stem ? stem.slice(0, -1) + String.fromCharCode(stem.charCodeAt(stem.length - 1) + 1) : '\0';
  return { key: key || '\0', end };
}

function sizeOf(entry: Entry | undefined): number {
  return entry ? entry.key.length + entry.value.length + OVERHEAD_BYTES : 0;
}

export class Keyspace {
  revision = 1;
  /** The oldest revision that can still be read. */
  compacted = 0;
  bytes = 0;
  /** They are woken by each new revision. */
  readonly watchers: Set<Sleepers> = new Set();
  #maxBytes: number;
  #onChange: (change: Pick<Change, 'key' | 'entry' | 'previous'>) => void;
  #entries = new Map<string, Entry>();
  #keys: string[] = [];
  #history: Change[] = [];
  #historyBytes = 0;

  /** `onChange` hears of each change once its revision is made. */
  constructor(maxBytes: number, onChange: (change: Pick<Change, 'key' | 'entry' | 'previous'>) => void) {
    this.#maxBytes = maxBytes;
    this.#onChange = onChange;
  }

  get(key: string): Entry | undefined {
    return this.#entries.get(key);
  }

  /** In order of key, as they are now or were at `revision`. */
  range(span: Span, revision = 0): Entry[] {
    const now: Entry[] = [];
    for (
      let at = countWhile(this.#keys, (key) => key < span.key);
      at < this.#keys.length && isIn(span, this.#keys[at] as string);
      at++
    )
      now.push(this.#entries.get(this.#keys[at] as string) as Entry);
    if (revision <= 0) return now;
    this.#check(revision, this.compacted);
    const then = new Map<string, Entry | undefined>(now.map((entry) => [entry.key, entry]));
    for (const { key, previous } of [...this.since(revision + 1)].reverse())
      if (isIn(span, key)) then.set(key, previous);
    return [...then.values()].filter((entry) => entry !== undefined).sort((a, b) => (a.key < b.key ? -1 : 1));
  }

  *since(revision: number): Generator<Change> {
    const history = this.#history;
    for (let at = countWhile(history, (change) => change.revision < revision); at < history.length; at++)
      yield history[at] as Change;
  }

  /** All the puts and removals of `work` make one revision, or none if it throws. */
  write<T>(work: () => T): T {
    const start = this.#history.length;
    let result: T;
    try {
      result = work();
    } catch (error) {
      for (const { key, previous } of this.#history.splice(start).reverse()) this.#set(key, previous);
      throw error;
    }
    if (this.#history.length === start) return result;
    this.revision++;
    for (const change of this.#history.slice(start)) {
      this.#historyBytes += sizeOf(change.previous) + OVERHEAD_BYTES;
      this.#onChange(change);
    }
    if (this.#historyBytes > this.#maxBytes * HISTORY_SHARE)
      this.#forget((this.#history[this.#history.length >> 1] as Change).revision);
    for (const watcher of this.watchers) watcher.wake();
    return result;
  }

  /** Only within `write`. It gives the entry that was there. */
  put(key: string, value: Buffer, lease = 0n): Entry | undefined {
    const previous = this.#entries.get(key);
    const modRevision = this.revision + 1;
    const entry = {
      key,
      value,
      lease,
      modRevision,
      createRevision: previous?.createRevision ?? modRevision,
      version: (previous?.version ?? 0) + 1,
    };
    if (this.bytes + sizeOf(entry) - sizeOf(previous) > this.#maxBytes) throw new Refused('no space');
    this.#history.push({ revision: modRevision, key, entry, previous });
    this.#set(key, entry);
    return previous;
  }

  /** Only within `write`. It gives the entries that were there. */
  remove(span: Span): Entry[] {
    const found = this.range(span);
    for (const previous of found) {
      this.#history.push({ revision: this.revision + 1, key: previous.key, entry: undefined, previous });
      this.#entries.delete(previous.key);
      this.bytes -= sizeOf(previous);
    }
    this.#keys.splice(
      countWhile(this.#keys, (key) => key < span.key),
      found.length,
    );
    return found;
  }

  compact(revision: number): void {
    this.#check(revision, this.compacted + 1);
    this.#forget(revision);
  }

  #check(revision: number, oldest: number): void {
    if (revision > this.revision) throw new Refused('future revision');
    if (revision < oldest) throw new Refused('compacted');
  }

  #forget(revision: number): void {
    this.compacted = revision;
    for (const { previous } of this.#history.splice(
      0,
      countWhile(this.#history, (change) => change.revision < revision),
    ))
      this.#historyBytes -= sizeOf(previous) + OVERHEAD_BYTES;
  }

  #set(key: string, entry: Entry | undefined): void {
    const before = this.#entries.get(key);
    this.bytes += sizeOf(entry) - sizeOf(before);
    if (!before !== !entry)
      this.#keys.splice(
        countWhile(this.#keys, (other) => other < key),
        entry ? 0 : 1,
        ...(entry ? [key] : []),
      );
    if (entry) this.#entries.set(key, entry);
    else this.#entries.delete(key);
  }
}
