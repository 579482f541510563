// Answers a collection's operations from the store.

import { type Fields, isFields, own } from '../../../base/json.ts';
import { mergePatch } from '../../../base/merge-patch.ts';
import { BadMessage, encodedSegment } from '../../../kit/api-message.ts';
import { encodePath } from '../../../kit/http-request.ts';
import { fieldsOf, viewOf } from '../../../kit/schema-view.ts';
import { asText } from '../../../kit/text-or-json.ts';
import type { Api } from './api.ts';
import { unmarked } from './long-integers.ts';
import { aroundPage, type Page, pageOf } from './paging.ts';
import { documents, exampleOf, fitted, type Response, responseOf, successOf } from './replies.ts';
import { type Call, recordIn } from './request.ts';
import { placeIn, type Role } from './resources.ts';
import { Shelf } from './shelf.ts';
import type { Collections } from './store.ts';

/** The record after a write, and its key. It is undefined for a request that brings no record. */
function written(
  { follow }: Api,
  shelf: Shelf,
  { resource, verb, isItem }: Role,
  call: Call,
): [string, Fields] | undefined {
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
  const defaults = Object.entries(viewOf(resource.schema, follow).properties)
    .map(([name, schema]) => [name, viewOf(schema, follow).default])
    .filter(([, fallback]) => fallback !== undefined);
  const record = verb === 'update' ? (mergePatch(old, given) as Fields) : { ...Object.fromEntries(defaults), ...given };
  return [key, { ...{ [resource.key]: value }, ...record, [resource.key]: own(old ?? {}, resource.key) ?? value }];
}

/** Undefined where the store has no say, and the operation's examples answer. */
export function fromCollection(
  api: Api,
  store: Collections,
  call: Call,
  accept: string | undefined,
): Response | undefined {
  const { operation, segments } = call;
  const role = api.roles.get(operation);
  const shelf = role && new Shelf(api, store, role.resource, segments);
  if (!shelf || shelf.isUnused) return undefined;
  if (shelf.isOrphan) throw new BadMessage(404, 'Not found');
  const send = (value: unknown, status = successOf(operation), page?: Page): Response =>
    responseOf(api, operation, status, accept, (media) => {
      const place = placeIn(media.schema, api.follow, Array.isArray(value));
      if (!place) return exampleOf(api, media);
      const inner = Array.isArray(value)
        ? value.map((one) => fitted(api, one, place.schema))
        : fitted(api, value, place.schema);
      if (place.holder === undefined) return inner;
      const around = fieldsOf(exampleOf(api, media));
      return { ...(page ? aroundPage(around, media.schema, api.follow, page) : around), [place.holder]: inner };
    });
  if (role.verb === 'list') {
    const page = pageOf([...shelf.records.values()].filter(isFields), call, api.follow);
    return send(page.records, undefined, page);
  }
  if (role.verb === 'read' || role.verb === 'delete') {
    const key = keyInPath(role, call);
    const record = shelf.records.get(key);
    if (!record) throw new BadMessage(404, 'Not found');
    if (role.verb === 'delete') shelf.put(key, null);
    return send(record);
  }
  const [key, record] = written(api, shelf, role, call) ?? [];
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
