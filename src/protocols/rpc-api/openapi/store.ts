// Records by collection. The store knows no spec, so data waits under its name until a request finds its collection.
import { basename } from 'node:path';
import { RunError } from '../../../base/errors.ts';
import { type Fields, isFields } from '../../../base/json.ts';
import { documentsIn, type SourceDocument, valueDocument } from '../../../base/source-documents.ts';
import { BadMessage } from '../../../kit/api-message.ts';
import type { Seed } from '../../../stores/data/seed.ts';
import type { Store, StoreKind } from '../../../stores/store.ts';

/** What an entry costs to keep, besides its text. */
const ENTRY_BYTES = 200;

interface Waiting {
  name: string;
  record: Fields;
}

/** By key. A deleted record leaves null, so that it is not invented again. */
export type Collection = Map<string, Fields | null>;

function sizeOf(key: string, record: Fields | null | undefined): number {
  return record === undefined ? 0 : ENTRY_BYTES + key.length + JSON.stringify(record).length;
}

export class Collections implements Store {
  #byPath = new Map<string, Collection>();
  #waiting = new Map<string, Fields[]>();
  #lastNumbers = new WeakMap<Collection, number>();
  #unannounced = new Set<string>();
  #bytes = 0;
  #maxBytes: number;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  async fill(seed: Seed): Promise<void> {
    for (const item of seed) {
      const given = item.kind === 'records' ? (item.records as Waiting[]) : [];
      const bytes = given.reduce((sum, { record }) => sum + sizeOf('', record), 0);
      if (this.#bytes + bytes > this.#maxBytes) throw new RunError(`${item.source} does not fit in max_store_mb.`);
      this.#bytes += bytes;
      for (const { name, record } of given) {
        if (!this.#waiting.get(name)?.push(record)) this.#waiting.set(name, [record]);
        this.#unannounced.add(name);
      }
    }
  }

  /** The names that data has come under since the last call. */
  newNames(): string[] {
    const names = [...this.#unannounced];
    this.#unannounced.clear();
    return names;
  }

  takeWaiting(name: string): Fields[] {
    const records = this.#waiting.get(name) ?? [];
    this.#waiting.delete(name);
    for (const record of records) this.#bytes -= sizeOf('', record);
    return records;
  }

  find(path: string): Collection | undefined {
    return this.#byPath.get(path);
  }

  /** One more than any number that has been a key there. */
  nextNumber(collection: Collection): number {
    return (this.#lastNumbers.get(collection) ?? 0) + 1;
  }

  /** Changes all of `entries` or none. `isOwed` is for what the operator gave, which was counted when it came. */
  put(path: string, entries: Iterable<[string, Fields | null]>, isOwed = false): Collection {
    const known = this.#byPath.get(path);
    const collection: Collection = known ?? new Map();
    const changes = new Map(entries);
    let more = known ? 0 : ENTRY_BYTES + path.length;
    for (const [key, record] of changes) more += sizeOf(key, record) - sizeOf(key, collection.get(key));
    if (more > 0 && !isOwed && this.#bytes + more > this.#maxBytes) throw new BadMessage(507, 'the store is full');
    this.#bytes += more;
    this.#byPath.set(path, collection);
    for (const [key, record] of changes) {
      collection.set(key, record);
      if (/^\d{1,9}$/.test(key))
        this.#lastNumbers.set(collection, Math.max(this.nextNumber(collection) - 1, Number(key)));
    }
    return collection;
  }

  /** Forgets the collections inside a record, such as /users/1/posts. */
  dropUnder(path: string): void {
    for (const [inner, collection] of this.#byPath) {
      if (!inner.startsWith(`${path}/`)) continue;
      this.#byPath.delete(inner);
      this.#bytes -= ENTRY_BYTES + inner.length;
      for (const [key, record] of collection) this.#bytes -= sizeOf(key, record);
    }
  }

  async close(): Promise<void> {}
}

/** `stem` names the collection of a file that is one list. */
function waitingIn({ value, fault }: SourceDocument, stem: string): Waiting[] {
  if (isFields(value) && typeof (value.openapi ?? value.swagger) === 'string')
    throw fault([], 'this is a spec, which goes in the startup parameter spec. Data is its records');
  const isBare = Array.isArray(value);
  if (!isBare && !isFields(value)) throw fault([], 'data must be a list of records, or map collections to such lists');
  return Object.entries(isBare ? { [stem]: value } : value).flatMap(([name, records]) => {
    if (!Array.isArray(records)) throw fault([name], `${name} must be a list of records`);
    return records.map((record, index) => {
      if (!isFields(record)) throw fault(isBare ? [index] : [name, index], 'a record must be an object');
      return { name: name.replace(/^\/|\/$/g, ''), record };
    });
  });
}

export const collectionsKind: StoreKind<Collections> = {
  name: 'collections',
  holds: {
    noun: 'record',
    endings: ['.json', '.yaml', '.yml'],
    ofText: async (source) =>
      (await documentsIn(source)).flatMap((one) => waitingIn(one, basename(source.name).replace(/\.\w+$/, ''))),
    ofValue: (value) => waitingIn(valueDocument('data', value), ''),
  },
  create: ({ maxBytes }) => new Collections(maxBytes),
};
