// A stream of watches. Each is a place in the store's history, so a slow reader costs no memory: it is told when its
// place has been compacted.
import { Sleepers } from '../../../base/maybe-async.ts';
import type { Call } from '../../../kit/grpc/serve.ts';
import { type Change, isIn, type Keyspace, type Span } from '../../../stores/revisions/keyspace.ts';
import { EVENT_TYPES, headerAt, pairOf, type Spanned, spanOf } from './api.ts';

const MAX_WATCHES = 10_000;
/** A response ends with the first revision that takes it past this. */
const BATCH_BYTES = 256 * 1024;
/** In a response that is about no one watch. */
const NO_WATCH = -1n;

type Creation = Spanned & { startRevision: bigint; filters: number[]; prevKv: boolean; watchId: bigint };
type Request =
  { case: 'create'; value: Creation } | { case: 'cancel'; value: { watchId: bigint } } | { case?: 'progress' };

interface Watch extends Pick<Creation, 'filters' | 'prevKv'> {
  span: Span;
  /** The first revision that it has not been told of. */
  next: number;
}

function eventOf({ key, revision, entry, previous }: Change, { prevKv }: Watch): object {
  return {
    type: EVENT_TYPES.indexOf(entry ? 'put' : 'delete'),
    kv: entry ? pairOf(entry) : { key: Buffer.from(key, 'latin1'), modRevision: BigInt(revision) },
    prevKv: prevKv && previous ? pairOf(previous) : undefined,
  };
}

function advance(keys: Keyspace, watch: Watch): object[] {
  const events: object[] = [];
  let [bytes, last] = [0, 0];
  for (const change of keys.since(watch.next)) {
    const { key, revision, entry, previous } = change;
    if (bytes > BATCH_BYTES && revision > last) {
      watch.next = revision;
      return events;
    }
    if (!isIn(watch.span, key) || watch.filters.includes(EVENT_TYPES.indexOf(entry ? 'put' : 'delete'))) continue;
    events.push(eventOf(change, watch));
    bytes += key.length + (entry?.value.length ?? 0) + (previous?.value.length ?? 0) + 32;
    last = revision;
  }
  watch.next = keys.revision + 1;
  return events;
}

export async function serveWatches(call: Call, keys: Keyspace): Promise<void> {
  const watches = new Map<bigint, Watch>();
  const changes = new Sleepers();
  const send = (response: object): void => call.send({ header: headerAt(keys.revision), ...response });
  let [nextId, owesProgress] = [0n, false];

  function create({ startRevision, filters, prevKv, watchId: wanted, ...spanned }: Creation): void {
    const span = spanOf(spanned);
    span.key ||= '\0';
    const problem =
      wanted && watches.has(wanted)
        ? 'mvcc: duplicate watch ID provided on the WatchStream'
        : span.end > '\0' && span.key >= span.end
          ? 'mvcc: watcher range is empty'
          : watches.size >= MAX_WATCHES && `a stream has at most ${MAX_WATCHES} watches`;
    if (problem) {
      send({ watchId: NO_WATCH, created: true, canceled: true, cancelReason: problem });
      return;
    }
    while (watches.has(nextId)) nextId++;
    const watchId = wanted || nextId++;
    watches.set(watchId, {
      span,
      filters: [...new Set(filters)],
      prevKv,
      next: startRevision > 0 ? Number(startRevision) : keys.revision + 1,
    });
    send({ watchId, created: true });
  }

  async function listen(): Promise<void> {
    for await (const { kind } of call.requests<{ kind: Request }>()) {
      if (kind.case === 'create') create(kind.value);
      else if (kind.case === 'progress') owesProgress = true;
      else if (kind.case === 'cancel' && watches.delete(kind.value.watchId))
        send({ watchId: kind.value.watchId, canceled: true });
      changes.wake();
    }
  }

  async function tell(): Promise<void> {
    while (!call.signal.aborted) {
      const behind = [...watches].filter(([, { next }]) => next <= keys.revision);
      if (behind.length === 0) {
        if (owesProgress) send({ watchId: NO_WATCH });
        owesProgress = false;
        await changes.sleep();
      }
      for (const [watchId, watch] of behind) {
        if (!watches.has(watchId)) continue;
        if (watch.next < keys.compacted) {
          watches.delete(watchId);
          send({ watchId, canceled: true, compactRevision: BigInt(keys.compacted) });
          continue;
        }
        const events = advance(keys, watch);
        if (events.length === 0) continue;
        send({ watchId, events });
        await call.drained();
      }
    }
  }

  keys.watchers.add(changes);
  call.signal.addEventListener('abort', () => {
    keys.watchers.delete(changes);
    changes.wake();
  });
  call.begin();
  await Promise.all([listen(), tell()]);
}
