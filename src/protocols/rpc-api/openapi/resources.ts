// Finds the collections in a spec: a path such as /pets, with its items at /pets/{id}.
import { own } from '../../../base/json.ts';
import { type Follow, typeOf, viewOf } from '../../../kit/schema-view.ts';
import { mediaOf, replyFor, successOf } from './replies.ts';
import type { Media, Operation, Parameter } from './spec.ts';

const VERBS = {
  collection: { GET: 'list', POST: 'create', PUT: 'upsert' },
  item: { GET: 'read', PUT: 'replace', PATCH: 'update', DELETE: 'delete' },
} as const;
type Verbs = typeof VERBS;
type Verb = Verbs['collection'][keyof Verbs['collection']] | Verbs['item'][keyof Verbs['item']];

export interface Resource {
  /** The collection's path. */
  template: string;
  /** The property of a record that its path ends in. */
  key: string;
  keyParameter: Parameter | undefined;
  /** A record's schema. */
  schema: unknown;
  operations: Partial<Record<Verb, Operation>>;
  isWritable: boolean;
}

export interface Role {
  resource: Resource;
  verb: Verb;
  /** The path ends in a record's key. */
  isItem: boolean;
}

export function successMedia(operation: Operation | undefined): Media | undefined {
  return operation && mediaOf(replyFor(operation, successOf(operation)));
}

/** Where a body of this schema has its list of records or its one record: in a property, or at its top. */
export function placeIn(
  schema: unknown,
  follow: Follow,
  isList: boolean,
): { holder?: string; schema: unknown } | undefined {
  const view = viewOf(schema, follow);
  const isObject = (one: unknown): boolean => (typeOf(viewOf(one, follow)) ?? 'object') === 'object';
  const isRecords = (one: unknown): boolean =>
    typeOf(viewOf(one, follow)) === 'array' && isObject(viewOf(one, follow).items);
  const properties = Object.entries(view.properties);
  if (isList) {
    if (typeOf(view) === undefined || isRecords(schema)) return { schema: view.items };
    const lists = properties.filter(([, one]) => isRecords(one));
    const [holder, list] = lists.find(([name]) => /^(?:data|items|results)$/.test(name)) ?? lists[0] ?? [];
    return holder === undefined || own(view.properties, 'id')
      ? undefined
      : { holder, schema: viewOf(list, follow).items };
  }
  const wraps = ([name, one]: [string, unknown]): boolean =>
    (properties.length === 1 || (name === 'data' && !own(view.properties, 'id'))) &&
    Object.keys(viewOf(one, follow).properties).length > 0;
  const [holder, inner = schema] = properties.find(wraps) ?? [];
  return isObject(schema) ? { holder, schema: inner } : undefined;
}

function resourceOf(template: string, operations: Resource['operations'], follow: Follow): Resource | undefined {
  const { read, list, create, replace, update } = operations;
  const item = read ?? replace ?? update ?? operations.delete;
  if (!item && !(list && create)) return undefined;
  const schemas = [read, list, create, replace].map(
    (operation) => placeIn(successMedia(operation)?.schema, follow, operation === list)?.schema,
  );
  const schema = [...schemas, (create ?? replace)?.body.content[0]?.schema].find((one) => one !== undefined);
  const last = /\{([^{}]*)\}\/?$/.exec(item?.template ?? '')?.[1];
  const keyParameter = item?.parameters.find(({ place, name }) => place === 'path' && name === last);
  const plain = (name: string): string => name.toLowerCase().replace(/[_-]/g, '');
  const names = Object.keys(viewOf(schema, follow).properties);
  const key =
    names.find((name) => plain(name) === plain(last ?? 'id')) ??
    names.find((name) => plain(last ?? 'id').endsWith(plain(name))) ??
    'id';
  const isWritable = Object.keys(operations).some((verb) => verb !== 'list' && verb !== 'read');
  return { template, key, keyParameter, schema, operations, isWritable };
}

export function rolesOf(operations: readonly Operation[], follow: Follow): Map<Operation, Role> {
  const groups = new Map<string, Resource['operations']>();
  for (const operation of operations) {
    const shape = operation.template.replace(/\{[^{}]*\}/g, '{}').replace(/\/$/, '');
    const isItem = shape.endsWith('/{}');
    const verb = own<Verb>(isItem ? VERBS.item : VERBS.collection, operation.method);
    const isRead = verb === 'list' || verb === 'read';
    if (!verb || (isRead && !placeIn(successMedia(operation)?.schema, follow, verb === 'list'))) continue;
    const template = isItem ? shape.slice(0, -'/{}'.length) : shape;
    groups.set(template, { ...groups.get(template), [verb]: operation });
  }
  const roles = new Map<Operation, Role>();
  for (const [template, group] of groups) {
    const resource = resourceOf(template, group, follow);
    if (!resource) continue;
    for (const [verb, operation] of Object.entries(group) as [Verb, Operation][])
      roles.set(operation, { resource, verb, isItem: Object.values<Verb>(VERBS.item).includes(verb) });
  }
  return roles;
}
