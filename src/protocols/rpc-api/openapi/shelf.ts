// One collection's records and keys.

import { randomUUID } from 'node:crypto';
import { type Fields, isFields, own, valueAt } from '../../../base/json.ts';
import { encodedSegment } from '../../../kit/api-message.ts';
import { listOf, typeOf, viewOf } from '../../../kit/schema-view.ts';
import { asText } from '../../../kit/text-or-json.ts';
import type { Api } from './api.ts';
import { exampleOf, fitted, validSample } from './replies.ts';
import { placeIn, type Resource, successMedia } from './resources.ts';
import type { Collection, Collections } from './store.ts';

/** One collection of a resource, such as /users/1/posts. */
export class Shelf {
  #api: Api;
  #store: Collections;
  #resource: Resource;
  #segments: string[];
  #path: string;

  constructor(api: Api, store: Collections, resource: Resource, segments: string[]) {
    this.#api = api;
    this.#store = store;
    this.#resource = resource;
    this.#segments = segments.slice(0, resource.template.split('/').length);
    this.#path = this.#segments.map(encodedSegment).join('/');
    const given = namesOf(resource, this.#segments).flatMap((name) => store.takeWaiting(name));
    const hasKey = (record: Fields): boolean => own(record, resource.key) !== undefined;
    for (const record of [...given.filter(hasKey), ...given.filter((one) => !hasKey(one))]) {
      const key = own(record, resource.key) ?? this.#newKey(store.find(this.#path) ?? new Map());
      store.put(this.#path, [[asText(key), { [resource.key]: key, ...record }]], true);
    }
  }

  /** Nothing can be written to it and it has no data, so its examples answer for any key. */
  get isUnused(): boolean {
    return !this.#resource.isWritable && !this.#store.find(this.#path);
  }

  /** It is inside a record that is not there, as /users/9/posts is when user 9 is not. */
  get isOrphan(): boolean {
    const { template } = this.#resource;
    const parent = [...this.#api.roles.values()].find(
      ({ resource, isItem }) =>
        isItem && template.replace(/\/\{\}\/[^/]+$/, '') === resource.template && resource !== this.#resource,
    );
    if (!parent) return false;
    const shelf = new Shelf(this.#api, this.#store, parent.resource, this.#segments);
    return !shelf.isUnused && !shelf.records.get(String(this.#segments.at(-2)));
  }

  /** Until it is written to or given data, it holds the spec's examples. */
  get records(): Collection {
    return this.#store.find(this.#path) ?? this.#examples();
  }

  put(key: string, record: Fields | null): void {
    const first = this.#store.find(this.#path) ? [] : this.#examples();
    this.#store.put(this.#path, [...first, [key, record]]);
    if (!record) this.#store.dropUnder(`${this.#path}/${encodedSegment(key)}`);
  }

  /** The record's own key where that can stand in a path, or else a new one. */
  keyFor(record: Fields): unknown {
    const given = own(record, this.#resource.key);
    if (this.#isKey(given) && !viewOf(this.#keySchema, this.#api.follow).readOnly) return given;
    return this.#newKey(this.#store.find(this.#path) ?? this.#store.put(this.#path, this.#examples()));
  }

  get #keySchema(): unknown {
    return own(viewOf(this.#resource.schema, this.#api.follow).properties, this.#resource.key);
  }

  #isKey(value: unknown): boolean {
    const isPlain = Number.isSafeInteger(value) || (typeof value === 'string' && value !== '');
    const fit = (one: unknown): boolean => !this.#api.problemWith(one, this.#resource.keyParameter?.schema, 'request');
    const record = fitted(this.#api, { [this.#resource.key]: value }, this.#resource.schema);
    const isKept = this.#keySchema === undefined || valueAt(record, [this.#resource.key]) === value;
    return isPlain && isKept && (fit(value) || fit(String(value)));
  }

  #newKey(collection: Collection): unknown {
    const number = this.#store.nextNumber(collection);
    const { keyParameter } = this.#resource;
    const shown = keyParameter?.schema === undefined ? 1 : exampleOf(this.#api, keyParameter);
    const count = String(collection.size + 1);
    const likeShown =
      typeof shown === 'number' ? shown + collection.size : String(shown).slice(0, -count.length) + count;
    const isText = typeOf(viewOf(this.#keySchema ?? keyParameter?.schema, this.#api.follow)) === 'string';
    const candidates = [isText ? String(number) : number, randomUUID(), likeShown];
    return candidates.find((key) => this.#isKey(key) && !collection.has(String(key))) ?? candidates[0];
  }

  #examples(): Collection {
    const { operations, key, keyParameter, schema } = this.#resource;
    const shownBy = (verb: 'list' | 'read'): unknown[] => {
      const media = successMedia(operations[verb]);
      const { holder } = placeIn(media?.schema, this.#api.follow, verb === 'list') ?? {};
      const { example, examples } = viewOf(media?.schema, this.#api.follow);
      const bodies = media?.examples.size
        ? [...media.examples.values()]
        : verb === 'list'
          ? [example ?? listOf(examples)[0]]
          : [];
      return bodies.flatMap((body) => (holder ? valueAt(body, [holder]) : body) ?? []);
    };
    const shown = [...shownBy('list'), ...shownBy('read')];
    const records = shown.length > 0 || schema === undefined ? shown : [validSample(this.#api, schema)];
    const collection: Collection = new Map();
    for (const [index, record] of records.filter(isFields).entries()) {
      const fallback = index === 0 && keyParameter?.schema ? exampleOf(this.#api, keyParameter) : index + 1;
      const id = asText(own(record, key) ?? fallback);
      collection.set(id, { ...record, ...collection.get(id) });
    }
    return collection;
  }
}

/** What `data` may call a collection: its path, or the last word of one with no parameters. */
export function namesOf({ template }: Resource, segments: string[]): string[] {
  return [segments.slice(1).join('/'), ...(template.includes('{') ? [] : segments.slice(-1))];
}
