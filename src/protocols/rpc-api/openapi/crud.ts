// Answers a collection's operations from the store.

import { type Fields, isFields, own } from '../../../base/json.ts';
import { mergePatch } from '../../../base/merge-patch.ts';
import { BadMessage, encodedSegment } from '../../../kit/api-message.ts';
import { encodePath } from '../../../kit/http-request.ts';
import { fieldsOf } from '../../../kit/schema-view.ts';
import { asText } from '../../../kit/text-or-json.ts';
import type { Api } from './api.ts';
import { unmarked } from './long-integers.ts';
import { documents, exampleOf, fitted, type Response, responseOf, successOf } from './replies.ts';
import { type Call, recordIn } from './request.ts';
import { placeIn, type Role } from './resources.ts';
import { Shelf } from './shelf.ts';
import type { Collections } from './store.ts';

const LIMIT = /^(?:limit|per_?page|page_?size|max_?results)$/i;
const TOTAL = /^(?:total|count|total_?(?:count|items|results))$/i;

function listed(records: Fields[], query: Fields): { page: Fields[]; total: number } {
  const filters = Object.entries(query).filter(([name]) => records.some((record) => Object.hasOwn(record, name)));
  const texts = (value: unknown): string[] => [value ?? []].flat().map((one) => unmarked(asText(one)));
  const found = records.filter((record) =>
    filters.every(([name, wanted]) => texts(own(record, name)).some((one) => texts(wanted).includes(one))),
  );
  const count = (pattern: RegExp): number | undefined => {
    const value = Object.entries(query).find(([name]) => pattern.test(name))?.[1];
    return typeof value === 'number' && value >= 0 ? value : undefined;
  };
  const [limit, page = 1] = [count(LIMIT), count(/^page$/)];
  const start = count(/^(?:offset|skip)$/) ?? Math.max(page - 1, 0) * (limit ?? 0);
  return { page: found.slice(start, start + (limit ?? Infinity)), total: found.length };
}

/** The record after a write, and its key. It is undefined for a request that brings no record. */
function written(shelf: Shelf, { resource, verb, isItem }: Role, call: Call): [string, Fields] | undefined {
  const { operation, segments, values } = call;
  const given = recordIn(call);
  if (!given) return undefined;
  const inPath = own(values.path, resource.keyParameter?.name ?? '') ?? segments.at(-1);
  const value = isItem ? inPath : shelf.keyFor(given);
  const key = unmarked(asText(value));
  const old = shelf.records.get(key);
  if (verb === 'create' && old && documents(operation, 409)) throw new BadMessage(409, `${resource.key} ${key} exists`);
  const mayCreate = !isItem || (verb === 'replace' && (documents(operation, 201) || !resource.operations.create));
  if (!old && !mayCreate) throw new BadMessage(404, 'Not found');
  const record = verb === 'update' ? (mergePatch(old, given) as Fields) : given;
  return [key, { ...{ [resource.key]: value }, ...record, [resource.key]: own(old ?? {}, resource.key) ?? value }];
}

/** Undefined where the store has no say, and the operation's examples answer. */
export function fromCollection(
  api: Api,
  store: Collections,
  call: Call,
  accept: string | undefined,
): Response | undefined {
  const { operation, segments, values } = call;
  const role = api.roles.get(operation);
  const shelf = role && new Shelf(api, store, role.resource, segments);
  if (!shelf || shelf.isUnused) return undefined;
  if (shelf.isOrphan) throw new BadMessage(404, 'Not found');
  const send = (value: unknown, status = successOf(operation), total = 0): Response =>
    responseOf(api, operation, status, accept, (media) => {
      const place = placeIn(media.schema, api.follow, Array.isArray(value));
      if (!place) return exampleOf(api, media);
      const inner = Array.isArray(value)
        ? value.map((one) => fitted(api, one, place.schema))
        : fitted(api, value, place.schema);
      if (place.holder === undefined) return inner;
      const around = Object.entries(fieldsOf(exampleOf(api, media)));
      const counted = around.map(([name, one]) => [name, TOTAL.test(name) && typeof one === 'number' ? total : one]);
      return { ...Object.fromEntries(counted), [place.holder]: inner };
    });
  if (role.verb === 'list') {
    const { page, total } = listed([...shelf.records.values()].filter(isFields), values.query);
    return send(page, undefined, total);
  }
  if (role.verb === 'read' || role.verb === 'delete') {
    const key = keyInPath(role, call);
    const record = shelf.records.get(key);
    if (!record) throw new BadMessage(404, 'Not found');
    if (role.verb === 'delete') shelf.put(key, null);
    return send(record);
  }
  const [key, record] = written(shelf, role, call) ?? [];
  if (key === undefined || !record) return undefined;
  const isNew = !shelf.records.get(key);
  shelf.put(key, record);
  const response = send(record, isNew && documents(operation, 201) ? 201 : undefined);
  if (role.verb !== 'create' || !role.resource.keyParameter) return response;
  const others = Object.entries(response.headers).filter(([name]) => name.toLowerCase() !== 'location');
  const Location = encodePath(api.base) + [...segments, key].map(encodedSegment).join('/');
  return { ...response, headers: { ...Object.fromEntries(others), Location } };
}

/** In the spelling of its type, so that /pets/01 is /pets/1. */
export function keyInPath({ resource }: Role, { values, segments }: Call): string {
  return unmarked(asText(own(values.path, resource.keyParameter?.name ?? '') ?? segments.at(-1)));
}
