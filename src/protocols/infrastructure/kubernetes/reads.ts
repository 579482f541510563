// get, list and watch.
import type { Fields } from '../../../base/json.ts';
import { jsonResponse } from '../../../kit/api-message.ts';
import { isInvented } from '../../../kit/peer.ts';
import type { ActionOf } from '../../../kit/vocabulary.ts';
import { Feed } from '../../../transport/feed.ts';
import type { HttpResponse } from '../../../transport/http-server.ts';
import { type Call, countIn, granted, isSet, placeOf, refusalFor, viewed } from './call.ts';
import { objectFor } from './items.ts';
import { apiVersionOf, type KubeObject, resourceOf } from './kinds.ts';
import { isWorkload } from './pretence.ts';
import { filterFor } from './selectors.ts';
import { ApiError, notFound, statusOf } from './status.ts';
import { type Change, keyOf } from './storage.ts';
import { tableOf } from './tables.ts';
import type { events } from './vocabulary.ts';

const MAX_WATCH_SECS = 3600;

type Filter = (object: KubeObject) => boolean;
type ReadAnswer = ActionOf<typeof events.kubernetes_read.answers>;

function asTable(call: Call, objects: KubeObject[], metadata: Fields): Fields | undefined {
  const isWanted = /;\s*as=Table\b/.test(call.http.headers.accept ?? '') && call.subresource !== 'scale';
  return isWanted ? tableOf(call.kind, objects, metadata, call.query.get('includeObject')) : undefined;
}

function shown(call: Call, given: KubeObject): Fields {
  const object = viewed(call, given);
  return asTable(call, [object], { resourceVersion: object.metadata.resourceVersion }) ?? object;
}

/** A page goes on from the last key of the one before, in the list as it is now. */
function listed(call: Call, objects: KubeObject[]): Fields {
  const after = Buffer.from(call.query.get('continue') ?? '', 'base64url').toString();
  const rest = objects.filter(({ metadata }) => keyOf(metadata) > after);
  const items = rest.slice(0, countIn(call, 'limit') || undefined).map((object) => viewed(call, object));
  const last = items.length < rest.length ? items.at(-1) : undefined;
  const metadata = {
    resourceVersion: String(call.peer.store.storage.revision),
    continue: last && Buffer.from(keyOf(last.metadata)).toString('base64url'),
  };
  return (
    asTable(call, items, metadata) ?? {
      kind: `${call.kind.kind}List`,
      apiVersion: apiVersionOf(call.kind),
      metadata,
      items,
    }
  );
}

/** `isLive` is for the store's objects, which can change. A handler's do not. */
function watch(call: Call, objects: KubeObject[], filter: Filter, isLive: boolean): HttpResponse {
  const { kind, peer } = call;
  const { storage } = peer.store;
  const line = (type: string, object: Fields): string => `${JSON.stringify({ type, object })}\n`;
  const linesFor = ({ resource, revision, before, after }: Change): string => {
    if (resource !== resourceOf(kind)) return '';
    const [was, is] = [before && filter(before), after && filter(after)];
    if (after && is) return line(was ? 'MODIFIED' : 'ADDED', shown(call, after));
    return before && was
      ? line('DELETED', shown(call, { ...before, metadata: { ...before.metadata, resourceVersion: String(revision) } }))
      : '';
  };
  const isStreamedList = isSet(call, 'sendInitialEvents');
  const from = isStreamedList ? undefined : countIn(call, 'resourceVersion');
  const seconds = Math.min(countIn(call, 'timeoutSeconds') || MAX_WATCH_SECS, MAX_WATCH_SECS);
  const missed = from && isLive ? storage.since(from) : [];
  const opening = from ? (missed ?? []).map(linesFor) : objects.map((object) => line('ADDED', shown(call, object)));
  if (isStreamedList) {
    const metadata = {
      resourceVersion: String(storage.revision),
      annotations: { 'k8s.io/initial-events-end': 'true' },
    };
    opening.push(line('BOOKMARK', { kind: kind.kind, apiVersion: apiVersionOf(kind), metadata }));
  }
  const feed = new Feed();
  const timer = setTimeout(() => feed.end(), seconds * 1000);
  feed.signal.addEventListener('abort', () => clearTimeout(timer));
  const write = (text: string): void => void (text && feed.write(text));
  write(opening.join(''));
  if (!missed) {
    write(line('ERROR', statusOf(new ApiError(410, `too old resource version: ${from}`))));
    feed.end();
  }
  if (isLive) storage.watch(feed.signal, (change) => write(linesFor(change)));
  return { status: 200, headers: { 'Content-Type': 'application/json' }, body: feed };
}

/** What the model invents goes into the store, so that it can be described, changed and deleted. */
function keep({ peer, kind, namespace, name, query }: Call, objects: KubeObject[]): void {
  if (peer.store.isSettled(kind, namespace)) return;
  for (const object of objects) {
    const { metadata } = object;
    if (
      peer.store.storage.find(kind, metadata.namespace, metadata.name) ||
      peer.store.isSettled(kind, metadata.namespace)
    )
      continue;
    try {
      peer.store.create(kind, isWorkload(kind) ? { ...object, status: undefined } : object, { isSeed: true });
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      peer.warn(`the model's object is left out: ${error.message}`);
    }
  }
  if (!name && !query.get('labelSelector') && !query.get('fieldSelector')) peer.store.settle(kind, namespace);
}

export async function read(call: Call): Promise<HttpResponse> {
  const { peer, kind, namespace, name, query } = call;
  const [label_selector, field_selector] = [query.get('labelSelector') ?? '', query.get('fieldSelector') ?? ''];
  const selects = filterFor(label_selector, field_selector);
  const filter: Filter = (object) =>
    (!namespace || object.metadata.namespace === namespace) &&
    (!name || object.metadata.name === name) &&
    selects(object);
  const verb = isSet(call, 'watch') ? 'watch' : name ? 'get' : 'list';
  const stored = (): KubeObject[] => {
    const { storage } = peer.store;
    return (name ? [storage.find(kind, namespace, name)?.object ?? []].flat() : storage.list(kind, namespace)).filter(
      filter,
    );
  };
  const fromStore = (): ReadAnswer[] =>
    verb === 'get' && !stored()[0] ? refusalFor(notFound(kind, name)) : [{ type: 'send_stored' }];
  const isNamed = Boolean(name) || field_selector.includes('metadata.name=');
  const isKnown = (): boolean =>
    peer.store.isSettled(kind, namespace) ||
    Boolean(verb === 'watch' && query.get('resourceVersion')) ||
    ((isNamed || peer.storeIsOn) && stored().length > 0);
  const answer = await peer.ask(
    'kubernetes_read',
    { verb, ...placeOf(call), label_selector, field_selector },
    {
      store: () => (peer.inventsMisses && !isKnown() ? undefined : fromStore()),
      remembered: () => (isKnown() ? fromStore() : undefined),
    },
  );
  const given = granted<ReadAnswer>(answer);
  const items = given.type === 'send_kubernetes_objects' ? given.items.map((item) => objectFor(call, item)) : undefined;
  if (items && isInvented(answer)) keep(call, items);
  const fixed = isInvented(answer)
    ? undefined
    : items?.filter(filter).sort((a, b) => (keyOf(a.metadata) < keyOf(b.metadata) ? -1 : 1));
  const objects = fixed ?? stored();
  if (verb === 'watch') return watch(call, objects, filter, !fixed);
  if (verb === 'list') return jsonResponse(200, listed(call, objects));
  if (!objects[0]) throw notFound(kind, name);
  return jsonResponse(200, shown(call, objects[0]));
}
