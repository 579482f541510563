import { acceptByDefault, succeeds, type Verdict, verdictOf } from '../../../kit/messaging/verdict.ts';
import { type LogRecord, type Partition, recordBytes } from '../../../stores/topics/partition.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import { type Batch, type Budget, readEntries } from './batches.ts';
import { type Answers, type Caller, inTurn, type Outcome, outcomeOf, react } from './caller.ts';
import { CODE } from './errors.ts';
import { describeRecord } from './record.ts';
import type { Send } from './vocabulary.ts';

/** For one request. */
const BUDGET: Budget = { unpackedBytes: 16 * 1024 * 1024, items: 200_000 };

type Stored = Outcome & { offset?: number };

function readBatches({ peer }: Caller, bytes: Buffer, budget: Budget): Batch[] | Outcome {
  try {
    if (bytes.length > peer.params.max_message_bytes) throw new OverLimit('a batch is over max_message_bytes');
    const { batches, isWhole } = readEntries(bytes, budget);
    if (!isWhole || !batches.some(({ records }) => records.length > 0))
      throw new PeerFault('a batch is cut short or empty');
    if (batches.some(({ isTransactional, stamp }) => isTransactional || (stamp && batches.length > 1)))
      return { error: CODE.INVALID_RECORD, message: 'There are no transactions, and an idempotent batch comes alone.' };
    return batches;
  } catch (error) {
    if (!(error instanceof PeerFault)) throw error;
    peer.warn(error.message);
    return {
      error: error instanceof OverLimit ? CODE.MESSAGE_TOO_LARGE : CODE.CORRUPT_MESSAGE,
      message: error.message,
    };
  }
}

/** What an idempotent producer's batch gets without being stored, if it is not the next in turn. */
function outOfTurn(partition: Partition, { stamp, records }: Batch): Stored | undefined {
  const found = stamp && partition.check(stamp, records.length);
  if (typeof found === 'number') return { error: CODE.NONE, offset: found };
  return found && { error: found === 'stale' ? CODE.INVALID_PRODUCER_EPOCH : CODE.OUT_OF_ORDER_SEQUENCE_NUMBER };
}

/** The journal keeps what this returns, so it holds on to nothing else of the request. */
function describer(topic: string, index: number, record: LogRecord, client: Caller['client']) {
  return () => ({ ...describeRecord(topic, index, record), ...client });
}

async function store(caller: Caller, topic: string, index: number, bytes: Buffer, budget: Budget): Promise<Stored> {
  const { peer } = caller;
  const find = (): Partition | undefined => peer.store.topics.get(topic)?.[index];
  const partition = find();
  if (!partition) return { error: CODE.UNKNOWN_TOPIC_OR_PARTITION };
  const batches = readBatches(caller, bytes, budget);
  if (!Array.isArray(batches)) return batches;
  const first = batches[0] as Batch;
  const repeated = outOfTurn(partition, first);
  if (repeated) return repeated;
  const kept: LogRecord[] = [];
  const verdicts: Verdict<Send>[] = [];
  for (const record of batches.flatMap(({ records }) => records)) {
    const options = { store: acceptByDefault, bytes: recordBytes(record) };
    const asked = peer.ask('kafka_produce', describer(topic, index, record, caller.client), options);
    const verdict = verdictOf(asked instanceof Promise ? await asked : asked);
    if (!succeeds(verdict)) {
      react(caller, verdict);
      return outcomeOf(verdict);
    }
    if (verdict.outcome === 'accept') kept.push(record);
    verdicts.push(verdict);
  }
  // While a handler was at work, the topic may have gone, or the batch have come again on a new connection.
  const overtaken = find() === partition ? outOfTurn(partition, first) : { error: CODE.UNKNOWN_TOPIC_OR_PARTITION };
  if (overtaken) return overtaken;
  const offset = partition.records.length;
  if (!peer.store.append(partition, kept)) return { error: CODE.KAFKA_STORAGE_ERROR, message: 'The store is full.' };
  if (first.stamp) partition.remember(first.stamp, first.records.length, offset);
  for (const verdict of verdicts) react(caller, verdict);
  return { error: CODE.NONE, offset };
}

export const producing: Answers<'Produce' | 'InitProducerId'> = {
  async Produce({ acks, topics }, caller) {
    const budget = { ...BUDGET };
    const answered = await inTurn(topics, async ({ name, partitions }) => ({
      name,
      partitions: await inTurn(partitions, async ({ index, records }) => ({
        index,
        ...(Math.abs(acks) > 1
          ? { error: CODE.INVALID_REQUIRED_ACKS }
          : await store(caller, name, index, records, budget)),
      })),
    }));
    if (acks !== 0) return { topics: answered };
    // A producer that wants no reply learns of a failure by losing its connection.
    caller.isFinished ||= answered.some(({ partitions }) => partitions.some(({ error }) => error !== CODE.NONE));
    return undefined;
  },

  InitProducerId: ({ transactionalId }, { peer }) =>
    transactionalId === null
      ? { producerId: peer.store.newProducerId() }
      : { error: CODE.TRANSACTIONAL_ID_AUTHORIZATION_FAILED },
};
