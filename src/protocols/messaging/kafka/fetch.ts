import { acceptByDefault, succeeds, verdictOf } from '../../../kit/messaging/verdict.ts';
import { MAX_PARTITIONS } from '../../../stores/topics/logs.ts';
import { type LogRecord, type Partition, recordBytes } from '../../../stores/topics/partition.ts';
import { MESSAGE_BYTES } from '../../../stores/topics/quota.ts';
import type { RequestOf } from './apis.ts';
import { writeBatch } from './batches.ts';
import { type Answers, type Caller, outcomeOf, react } from './caller.ts';
import { CODE } from './errors.ts';

const MAX_WAIT_MS = 10_000;
const MAX_FETCH_BYTES = 4 * 1024 * 1024;
/** At least what a record, and a batch, take on the wire besides their contents. */
const RECORD_OVERHEAD = 32;
const BATCH_OVERHEAD = 61;
const TIME = { latest: -1, earliest: -2 };

interface Found {
  index: number;
  error: number;
  offset: number;
  endOffset?: number;
  records: LogRecord[];
}

/** Gives the error of each topic that the client may not read. */
async function refusals(caller: Caller, topics: readonly { name: string }[]): Promise<Map<string, number>> {
  const { peer, readable } = caller;
  const errors = new Map<string, number>();
  if (readable.size > MAX_PARTITIONS) readable.clear();
  for (const { name: topic } of topics) {
    if (readable.has(topic) || errors.has(topic) || !peer.store.topics.has(topic)) continue;
    const verdict = verdictOf(await peer.ask('kafka_consume', { topic, ...caller.client }, { store: acceptByDefault }));
    if (succeeds(verdict)) readable.add(topic);
    else errors.set(topic, outcomeOf(verdict).error);
    react(caller, verdict);
  }
  return errors;
}

/** The first record goes whatever its size, or a consumer could never get past it. */
function gather(request: RequestOf<'Fetch'>, caller: Caller, errors: Map<string, number>) {
  let bytes = 0;
  let isDue = false;
  const topics = request.topics.map(({ name, partitions }) => ({
    name,
    partitions: partitions.map(({ index, offset, maxBytes }): Found => {
      const log = caller.readable.has(name) ? caller.peer.store.topics.get(name)?.[index]?.records : undefined;
      if (!log || offset < 0 || offset > log.length) {
        isDue = true;
        const error = log ? CODE.OFFSET_OUT_OF_RANGE : (errors.get(name) ?? CODE.UNKNOWN_TOPIC_OR_PARTITION);
        return { index, error, offset, records: [] };
      }
      const most = Math.min(bytes + maxBytes, request.maxBytes, MAX_FETCH_BYTES);
      let end = offset;
      for (; end < log.length; end++) {
        const size =
          recordBytes(log[end] as LogRecord) - MESSAGE_BYTES + RECORD_OVERHEAD + (end === offset ? BATCH_OVERHEAD : 0);
        if (bytes > 0 && bytes + size > most) break;
        bytes += size;
      }
      isDue ||= end < log.length;
      return { index, error: CODE.NONE, offset, endOffset: log.length, records: log.slice(offset, end) };
    }),
  }));
  return { topics, isDue: isDue || bytes >= request.minBytes };
}

/** Resolves at a change to any of the partitions, after `ms`, or when the client has gone. */
function untilChange(partitions: readonly Partition[], ms: number, gone: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const finish = (): void => {
      clearTimeout(timer);
      gone.removeEventListener('abort', finish);
      for (const { watchers } of partitions) watchers.delete(finish);
      resolve();
    };
    const timer = setTimeout(finish, ms);
    gone.addEventListener('abort', finish);
    for (const { watchers } of partitions) watchers.add(finish);
  });
}

function offsetAt(records: readonly LogRecord[], timestamp: number): { offset: number; timestamp?: number } {
  if (timestamp === TIME.latest) return { offset: records.length };
  if (timestamp === TIME.earliest) return { offset: 0 };
  const offset = records.findIndex((record) => record.timestamp >= timestamp);
  return { offset, timestamp: records[offset]?.timestamp };
}

export const fetching: Answers<'Fetch' | 'ListOffsets'> = {
  // It opens no fetch session, so each request names all of its partitions.
  async Fetch(request, caller) {
    if (request.sessionId !== 0 && request.sessionEpoch > 0) return { error: CODE.FETCH_SESSION_ID_NOT_FOUND };
    const { peer, gone } = caller;
    const errors = await refusals(caller, request.topics);
    const until = performance.now() + Math.min(request.maxWaitMs, MAX_WAIT_MS);
    peer.stir();
    let found = gather(request, caller, errors);
    while (!found.isDue && !gone.aborted && performance.now() < until) {
      const watched = request.topics.flatMap(({ name, partitions }) =>
        partitions.flatMap(({ index }) => peer.store.topics.get(name)?.[index] ?? []),
      );
      await untilChange(watched, Math.ceil(until - performance.now()), gone);
      found = gather(request, caller, errors);
    }
    return {
      topics: found.topics.map(({ name, partitions }) => ({
        name,
        partitions: partitions.map(({ offset, records, ...rest }) => ({
          ...rest,
          stableOffset: rest.endOffset,
          records: writeBatch(offset, records),
        })),
      })),
    };
  },

  ListOffsets({ topics }, { peer }) {
    // A search by time reads the whole log, so a partition that is named again is not searched again.
    const searched = new Set<Partition>();
    return {
      topics: topics.map(({ name, partitions }) => ({
        name,
        partitions: partitions.map(({ index, timestamp }) => {
          const partition = peer.store.topics.get(name)?.[index];
          if (!partition) return { index, error: CODE.UNKNOWN_TOPIC_OR_PARTITION };
          if (searched.has(partition)) return { index, error: CODE.INVALID_REQUEST };
          searched.add(partition);
          return { index, ...offsetAt(partition.records, timestamp) };
        }),
      })),
    };
  },
};
