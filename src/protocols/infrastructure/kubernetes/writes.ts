// create, update, patch, apply and delete.
import { messageOf } from '../../../base/errors.ts';
import { type Fields, isFields, own } from '../../../base/json.ts';
import { mergePatch } from '../../../base/merge-patch.ts';
import { documentsIn } from '../../../base/source-documents.ts';
import { plural } from '../../../base/text.ts';
import { decodedBody, jsonResponse, mediaType, parsedJson } from '../../../kit/api-message.ts';
import { fieldsOf } from '../../../kit/schema-view.ts';
import type { ActionOf } from '../../../kit/vocabulary.ts';
import type { HttpResponse } from '../../../transport/http-server.ts';
import { type Call, granted, isSet, placeOf, refusalFor, viewed } from './call.ts';
import { unknownFields, type WriteOptions } from './cluster.ts';
import { apiVersionOf, at, textAt, textsAt } from './kinds.ts';
import { conflictsOf, jsonPatch, strategicMerge, withoutDropped } from './patches.ts';
import { PROTOBUF_TYPE, readProtobuf } from './protobuf.ts';
import { filterFor } from './selectors.ts';
import { ApiError, about } from './status.ts';
import { type Entry, MAX_OBJECT_BYTES } from './storage.ts';
import type { events } from './vocabulary.ts';

/** The YAML parser is too slow to be given more by a peer. JSON is not held to this. */
const MAX_YAML_BYTES = 32 * 1024;
const MAX_MANAGERS = 32;
const APPLY = 'application/apply-patch+yaml';
const PATCHES: Record<string, (target: Fields, patch: unknown) => unknown> = {
  'application/json-patch+json': jsonPatch,
  'application/merge-patch+json': mergePatch,
  'application/strategic-merge-patch+json': strategicMerge,
};
const VERBS = { POST: 'create', PUT: 'update', PATCH: 'patch', DELETE: 'delete' } as const;

type WriteAnswer = ActionOf<typeof events.kubernetes_write.answers>;

async function bodyOf({ http, peer }: Call, type: string): Promise<unknown> {
  const body = decodedBody(http, peer.params.max_body_bytes);
  if (body.length === 0) return undefined;
  if (body.length > MAX_OBJECT_BYTES) throw new ApiError(413, `a request is limited to ${MAX_OBJECT_BYTES} bytes`);
  if (type === PROTOBUF_TYPE) return readProtobuf(body);
  if (!type.endsWith('yaml') || /^\s*\{\s*"/.test(body.toString('latin1', 0, 100))) return parsedJson(body);
  if (body.length > MAX_YAML_BYTES) throw new ApiError(413, `YAML is limited to ${MAX_YAML_BYTES} bytes. Send JSON`);
  const [document, other] = await documentsIn({ name: 'body', text: body.toString() }).catch((error: unknown) => {
    throw new ApiError(400, messageOf(error));
  });
  if (other) throw new ApiError(400, 'a request holds one document');
  return document?.value;
}

/** The object that was sent, which must be of the path's kind and in the path's namespace. */
function placed({ kind, namespace, subresource }: Call, body: unknown): Fields {
  if (!isFields(body)) throw new ApiError(400, 'the body must be an object');
  const due = subresource === 'scale' ? { kind: 'Scale' } : { kind: kind.kind, apiVersion: apiVersionOf(kind) };
  for (const [field, value] of Object.entries(due))
    if (body[field] && body[field] !== value) throw new ApiError(400, `the ${field} of the object must be ${value}`);
  if (namespace && (at(body, 'metadata.namespace') || namespace) !== namespace)
    throw new ApiError(400, 'the namespace of the object does not match the namespace of the request');
  return { ...body, ...due, metadata: { ...fieldsOf(body.metadata), namespace } };
}

function update(call: Call, old: Entry, body: unknown, options: WriteOptions): Fields {
  const { peer, kind, subresource } = call;
  const given = placed(call, body);
  const metadata = { ...old.object.metadata, resourceVersion: at(given, 'metadata.resourceVersion') };
  const spec = { ...fieldsOf(old.object.spec), replicas: at(given, 'spec.replicas') ?? 0 };
  const whole = !subresource
    ? given
    : { ...old.object, metadata, ...(subresource === 'scale' ? { spec } : { status: given.status }) };
  return viewed(call, peer.store.update(old, kind, whole, { ...options, setsStatus: subresource === 'status' }));
}

/** A manager owns what it last applied, for as long as nobody else changes it. */
function apply(call: Call, body: unknown, options: WriteOptions): [status: number, Fields] {
  const { peer, kind, namespace, name, query, subresource } = call;
  const manager = query.get('fieldManager');
  if (!manager) throw new ApiError(422, 'fieldManager is required for an apply');
  const given = placed(call, body);
  if (textAt(given, 'metadata.name') !== name) throw new ApiError(400, `the name of the object must be ${name}`);
  const old = subresource ? peer.store.entry(kind, namespace, name) : peer.store.storage.find(kind, namespace, name);
  if (!old) return [201, peer.store.create(kind, given, { ...options, applied: new Map([[manager, given]]) })];
  const live = viewed(call, old.object);
  if (subresource) return [200, update(call, old, strategicMerge(live, given), options)];
  const others = [...old.applied].filter(([one]) => one !== manager);
  const causes = others.flatMap(([one, theirs]) =>
    conflictsOf(given, theirs, live).map((field) => ({
      reason: 'FieldManagerConflict',
      message: `conflict with "${one}"`,
      field,
    })),
  );
  if (causes.length > 0 && !isSet(call, 'force')) {
    const shown = causes.slice(0, 10);
    const lines = shown.map(({ message, field }) => `${message}: ${field}`).join('\n');
    throw new ApiError(409, `Apply failed with ${plural(causes.length, 'conflict')}: ${lines}`, {
      details: { causes: shown },
    });
  }
  const pruned = withoutDropped(live, old.applied.get(manager), [given, ...others.map(([, theirs]) => theirs)]);
  const applied = new Map([...others.slice(1 - MAX_MANAGERS), [manager, given]]);
  return [200, update(call, old, strategicMerge(pruned, given), { ...options, applied })];
}

function remove(call: Call, body: unknown, { isDryRun }: WriteOptions): Fields {
  const { peer, kind, namespace, name, query } = call;
  const { store } = peer;
  const orphans = (textAt(body, 'propagationPolicy') || query.get('propagationPolicy')) === 'Orphan';
  const take = (entry: Entry): Fields | undefined => {
    if (isDryRun) return undefined;
    store.settle(kind, namespace);
    return store.remove(entry, { orphans });
  };
  if (!name) {
    const items = store.storage
      .list(kind, namespace)
      .filter(filterFor(query.get('labelSelector') ?? '', query.get('fieldSelector') ?? ''));
    for (const { metadata } of items) {
      const entry = store.storage.find(kind, metadata.namespace, metadata.name);
      if (entry) take(entry);
    }
    return { kind: `${kind.kind}List`, apiVersion: apiVersionOf(kind), metadata: {}, items };
  }
  const entry = store.entry(kind, namespace, name);
  const { metadata } = entry.object;
  for (const [field, wanted] of Object.entries(fieldsOf(at(body, 'preconditions'))))
    if (wanted && wanted !== own(metadata, field)) throw about(kind, name, 409, 'does not meet the precondition');
  const held = take(entry);
  // As a real server does, which typed clients count on.
  if (held?.metadata && at(held, 'metadata.uid') === metadata.uid) return held;
  if (!kind.group && /^(?:Pod|Service|ServiceAccount|ResourceQuota|PersistentVolume(?:Claim)?)$/.test(kind.kind))
    return entry.object;
  const details = { name, group: kind.group || undefined, kind: kind.plural, uid: metadata.uid };
  return { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Success', details };
}

function perform(call: Call, type: string, body: unknown): HttpResponse {
  const { peer, http, kind, namespace, name, query } = call;
  const headers: HttpResponse['headers'] = {};
  const options: WriteOptions = {
    isDryRun: query.has('dryRun') || (http.method === 'DELETE' && textsAt(body, 'dryRun').length > 0),
    onUnknown(paths) {
      const validation = query.get('fieldValidation');
      if (validation === 'Strict') throw new ApiError(400, `strict decoding error: ${unknownFields(paths)}`);
      if (validation !== 'Ignore')
        headers.Warning = `299 - ${JSON.stringify(unknownFields(paths).replace(/[^ -~]/g, '?'))}`;
    },
  };
  const outcome = (): [status: number, Fields] => {
    if (http.method === 'DELETE') return [200, remove(call, body, options)];
    if (http.method === 'POST') return [201, peer.store.create(kind, placed(call, body), options)];
    if (http.method === 'PATCH' && type === APPLY) return apply(call, body, options);
    const old = peer.store.entry(kind, namespace, name);
    return [
      200,
      update(call, old, http.method === 'PUT' ? body : own(PATCHES, type)?.(viewed(call, old.object), body), options),
    ];
  };
  return jsonResponse(...outcome(), headers);
}

export async function write(call: Call): Promise<HttpResponse> {
  const { peer, http, kind, namespace, name, subresource } = call;
  const type = mediaType(http.headers['content-type']);
  const verb = own(VERBS, http.method);
  const isPlaced = verb === 'delete' ? !subresource : (verb === 'create') !== Boolean(name);
  if (!verb || !isPlaced || subresource === 'log' || (kind.isNamespaced && !namespace))
    throw new ApiError(405, 'the server does not allow this method on the requested resource');
  if (verb === 'patch' && type !== APPLY && !own(PATCHES, type))
    throw new ApiError(415, `the type of a patch must be one of ${[...Object.keys(PATCHES), APPLY].join(', ')}`);
  if (subresource === 'status' && type === PROTOBUF_TYPE)
    throw new ApiError(415, 'a status is not read from protobuf. Send JSON');
  const object = await bodyOf(call, type);
  let response: HttpResponse | undefined;
  const store = (): WriteAnswer[] => {
    try {
      response = perform(call, type, object);
      return [{ type: 'accept_kubernetes_write' }];
    } catch (error) {
      return refusalFor(error);
    }
  };
  const fields = { ...placeOf(call), name: name || textAt(object, 'metadata.name'), object };
  const asked = { verb: type === APPLY && verb === 'patch' ? ('apply' as const) : verb, ...fields };
  granted<WriteAnswer>(await peer.ask('kubernetes_write', asked, { store, bytes: http.body.length }));
  return response ?? perform(call, type, object);
}
