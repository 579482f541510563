// A cluster's objects and their recent changes. An object that is stored is never changed, only replaced.
import type { Fields } from '../../../base/json.ts';
import {
  BUILT_IN,
  DEFINITIONS,
  type Kind,
  type KubeObject,
  kindsDefinedBy,
  listAt,
  resourceOf,
  textAt,
} from './kinds.ts';
import { ApiError } from './status.ts';

export const MAX_OBJECT_BYTES = 3 * 1024 * 1024;
const MAX_CHANGES = 1000;
const MAX_CHANGE_BYTES = 16 * 1024 * 1024;
/** What an object costs to keep, besides its text. */
const ENTRY_BYTES = 500;

export interface Entry {
  kind: Kind;
  object: KubeObject;
  /** What each field manager last applied. */
  applied: ReadonlyMap<string, Fields>;
  bytes: number;
}

export interface Change {
  revision: number;
  resource: string;
  before: KubeObject | undefined;
  after: KubeObject | undefined;
  bytes: number;
}

export function keyOf({ namespace = '', name }: { namespace?: string; name: string }): string {
  return `${namespace} ${name}`;
}

function ownersOf(object: KubeObject | undefined): string[] {
  return listAt(object, 'metadata.ownerReferences').map((owner) => textAt(owner, 'uid'));
}

export class Storage {
  revision = 1;
  #maxBytes: number;
  #bytes = 0;
  #entries = new Map<string, Map<string, Entry>>();
  #dependents = new Map<string, Set<Entry>>();
  #kinds: Kind[] | undefined;
  #changes: Change[] = [];
  #changeBytes = 0;
  #watchers = new Set<(change: Change) => void>();

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  get kinds(): readonly Kind[] {
    this.#kinds ??= [...BUILT_IN, ...this.list(DEFINITIONS).flatMap(kindsDefinedBy)];
    return this.#kinds;
  }

  find(kind: Kind, namespace: string | undefined, name: string): Entry | undefined {
    return this.#entries.get(resourceOf(kind))?.get(keyOf({ namespace, name }));
  }

  /** In the order of their keys. With no namespace, those of all. */
  list(kind: Kind, namespace?: string): KubeObject[] {
    const entries = [...(this.#entries.get(resourceOf(kind)) ?? [])];
    return entries
      .filter(([, { object }]) => !namespace || object.metadata.namespace === namespace)
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([, { object }]) => object);
  }

  all(): Entry[] {
    return [...this.#entries.values()].flatMap((entries) => [...entries.values()]);
  }

  dependentsOf({ metadata }: KubeObject): Entry[] {
    return [...(this.#dependents.get(metadata.uid ?? '') ?? [])];
  }

  /** It gives the object its resourceVersion. */
  put(kind: Kind, given: KubeObject, applied: Entry['applied']): KubeObject {
    const object = { ...given, metadata: { ...given.metadata, resourceVersion: String(this.revision + 1) } };
    const own = Buffer.byteLength(JSON.stringify(object));
    if (own > MAX_OBJECT_BYTES) throw new ApiError(413, `an object is limited to ${MAX_OBJECT_BYTES} bytes`);
    const bytes = ENTRY_BYTES + own + JSON.stringify([...applied]).length;
    const old = this.find(kind, object.metadata.namespace, object.metadata.name);
    const more = bytes - (old?.bytes ?? 0);
    if (more > 0 && this.#bytes + more > this.#maxBytes)
      throw new ApiError(507, 'the store is full', { reason: 'InsufficientStorage' });
    this.#swap(kind, old, { kind, object, applied, bytes });
    return object;
  }

  remove(entry: Entry): void {
    this.#swap(entry.kind, entry, undefined);
  }

  /** The changes after a revision, or undefined when some of them are forgotten. */
  since(revision: number): Change[] | undefined {
    const oldest = this.#changes[0]?.revision ?? this.revision + 1;
    return revision + 1 < oldest ? undefined : this.#changes.filter((change) => change.revision > revision);
  }

  watch(signal: AbortSignal, watcher: (change: Change) => void): void {
    if (signal.aborted) return;
    this.#watchers.add(watcher);
    signal.addEventListener('abort', () => this.#watchers.delete(watcher));
  }

  #swap(kind: Kind, old: Entry | undefined, entry: Entry | undefined): void {
    const resource = resourceOf(kind);
    const entries = this.#entries.get(resource) ?? new Map<string, Entry>();
    const key = keyOf(((entry ?? old) as Entry).object.metadata);
    if (entry) entries.set(key, entry);
    else entries.delete(key);
    if (entries.size > 0) this.#entries.set(resource, entries);
    else this.#entries.delete(resource);
    for (const uid of ownersOf(old?.object)) {
      const dependents = this.#dependents.get(uid);
      if (dependents?.delete(old as Entry) && dependents.size === 0) this.#dependents.delete(uid);
    }
    for (const uid of ownersOf(entry?.object))
      this.#dependents.set(uid, (this.#dependents.get(uid) ?? new Set<Entry>()).add(entry as Entry));
    if (kind === DEFINITIONS) this.#kinds = undefined;
    const [lost, gained] = [old?.bytes ?? 0, entry?.bytes ?? 0];
    this.#bytes += gained - lost;
    this.#announce({
      revision: ++this.revision,
      resource,
      before: old?.object,
      after: entry?.object,
      bytes: lost + gained,
    });
  }

  #announce(change: Change): void {
    this.#changes.push(change);
    this.#changeBytes += change.bytes;
    while (this.#changes.length > MAX_CHANGES || this.#changeBytes > MAX_CHANGE_BYTES)
      this.#changeBytes -= this.#changes.shift()?.bytes ?? 0;
    for (const watcher of this.#watchers) watcher(change);
  }
}
