// Has handlers decide each read and each write, and the store do the rest.

import { z } from 'zod';
import { refusal } from '../../../kit/grpc/serve.ts';
import { GrpcError } from '../../../kit/grpc/wire.ts';
import type { Answer, Missing, Peer } from '../../../kit/peer.ts';
import { asText } from '../../../kit/text-or-json.ts';
import type { ActionOf } from '../../../kit/vocabulary.ts';
import { fromText } from '../../../stores/keys/reply.ts';
import { isIn } from '../../../stores/revisions/keyspace.ts';
import type { RevisionStore } from '../../../stores/revisions/store.ts';
import { headerAt, type Operation, type Range, spanOf } from './api.ts';
import { perform, plan, ranged, type Write, writesIn } from './operations.ts';
import { describeSpan, describeValue, type events } from './vocabulary.ts';

/** How often a transaction's branch may change while its handlers are being asked. */
const MAX_ROUNDS = 16;
const USE_STORE = [{ type: 'use_etcd_store' }] as const;

type StorePeer = Pick<Peer<typeof events, unknown, RevisionStore>, 'ask' | 'store' | 'storeIsOn'>;
type Step = ActionOf<typeof events.etcd_get.answers>;

/** Throws for all that is not a go-ahead. */
function settled<A extends Step>(answer: Answer<A>): readonly A[] {
  if (!answer.ok) throw refusal(answer.reason);
  const [first]: readonly Step[] = answer.actions;
  if (!first) throw refusal('unavailable');
  if (first.type === 'send_etcd_error') throw new GrpcError(first.code, first.message);
  return answer.actions;
}

function missing({ keys, graves }: RevisionStore, range: Range): Missing | undefined {
  const { key, end } = spanOf(range);
  const isOpen = (): boolean => !keys.get(key) && !graves.has(0, key);
  if (end || range.revision > 0 || !isOpen()) return undefined;
  return {
    what: `the value of the key ${JSON.stringify(describeSpan(range).key)}`,
    schema: z.object({ value: z.string() }),
    keep: ({ value }) => void (isOpen() && keys.write(() => keys.put(key, Buffer.from(String(value))))),
  };
}

async function read(peer: StorePeer, range: Range, signal: AbortSignal): Promise<object> {
  const { store } = peer;
  const [step, span, fields] = [plan(store.keys, { case: 'range', value: range }), spanOf(range), describeSpan(range)];
  const isKnown = (): boolean => store.keys.range(span).length > 0 || store.graves.has(0, span.key);
  const answer = await peer.ask('etcd_get', fields, {
    signal,
    store: () => USE_STORE,
    missing: () => missing(store, range),
    remembered: () => (isKnown() ? USE_STORE : undefined),
  });
  const actions = settled(answer);
  if (actions[0]?.type === 'use_etcd_store') return perform(store, step);
  const { revision } = store.keys;
  const given = actions.filter((one) => one.type === 'send_etcd_value');
  const found = [...new Map(given.map(({ key, value }) => [key === undefined ? span.key : fromText(key), value]))]
    .filter(([key]) => isIn(span, key))
    .map(([key, value]) => ({
      key,
      value: Buffer.from(asText(value)),
      createRevision: revision,
      modRevision: revision,
      version: 1,
      lease: 0n,
    }));
  return ranged(found, range, headerAt(revision));
}

async function permit(peer: StorePeer, write: Write, signal: AbortSignal): Promise<void> {
  const options = { signal, store: () => USE_STORE };
  if (write.case === 'delete') return void settled(await peer.ask('etcd_delete', describeSpan(write.value), options));
  const { key, value, lease } = write.value;
  const fields = { key: Buffer.from(key).toString(), ...describeValue(value), leased: lease !== 0n };
  settled(await peer.ask('etcd_put', fields, { ...options, bytes: value.length }));
}

export async function answerOperation(peer: StorePeer, operation: Operation, signal: AbortSignal): Promise<object> {
  if (operation.case === 'range') return read(peer, operation.value, signal);
  const permitted = new Set<unknown>();
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const step = plan(peer.store.keys, operation);
    const open = writesIn(step).filter(({ value }) => !permitted.has(value));
    signal.throwIfAborted();
    if (open.length === 0) return perform(peer.store, step);
    for (const write of open) {
      await permit(peer, write, signal);
      permitted.add(write.value);
    }
  }
  throw refusal('overloaded');
}
