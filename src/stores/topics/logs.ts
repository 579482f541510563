// Topics that keep their records, in partitions, and the groups that read them.
import { randomInt } from 'node:crypto';
import { FieldError, RunError, under } from '../../base/errors.ts';
import { type Fields, isFields } from '../../base/json.ts';
import { namedValues, payloadOf, recordsIn } from '../data/named-values.ts';
import type { Seed } from '../data/seed.ts';
import { type Bytes, fromText } from '../keys/reply.ts';
import type { Store, StoreKind, StoreOptions } from '../store.ts';
import { Group } from './group.ts';
import { type LogRecord, murmur2, Partition, recordBytes } from './partition.ts';
import { Quota } from './quota.ts';

/** Of all topics together. */
export const MAX_PARTITIONS = 10_000;
const PARTITION_BYTES = 1024;
const GROUP_BYTES = 2048;
const RECORD_FIELDS = ['key', 'value', 'headers', 'partition', 'timestamp'];

/** A record for a topic. Without a partition its key picks one, and without a key they take turns. */
export interface Placed {
  record: LogRecord;
  partition: number | undefined;
}

interface TopicSeed {
  name: string;
  partitions: number;
  records: Placed[];
}

export function nameProblem(topic: string): string | undefined {
  const isSound = /^[\w.-]{1,249}$/.test(topic) && topic !== '.' && topic !== '..';
  return isSound ? undefined : 'must be 1 to 249 letters, digits, dots, underscores or hyphens';
}

export function partitionFor(key: Bytes | null, count: number, turn: number): number {
  return (key === null ? turn : murmur2(key)) % count;
}

export class Logs implements Store {
  readonly topics = new Map<string, Partition[]>();
  readonly groups = new Map<string, Group>();
  readonly quota: Quota;
  #partitions = 0;
  /** It starts anywhere, so that a producer from before a restart is not taken for a new one. */
  #lastProducerId = randomInt(2 ** 40);

  constructor(options: StoreOptions) {
    this.quota = new Quota(options);
  }

  async fill(seed: Seed): Promise<void> {
    const topics = recordsIn<TopicSeed>(seed);
    const bytesIn = ({ partitions, records }: TopicSeed): number =>
      records.reduce((sum, { record }) => sum + recordBytes(record), partitions * PARTITION_BYTES);
    this.quota.require(
      topics.reduce((sum, topic) => sum + bytesIn(topic), 0),
      'The data',
    );
    for (const { name, partitions, records } of topics) {
      if (!this.grow(name, partitions)) throw new RunError(`The data has over ${MAX_PARTITIONS} partitions.`);
      for (const placed of records) this.publish(name, placed, partitions);
    }
  }

  async close(): Promise<void> {
    for (const group of [...this.groups.values()]) group.close();
  }

  newProducerId(): number {
    return ++this.#lastProducerId;
  }

  /** Gives a topic at least this many partitions, and makes it if need be. False when there is no room. */
  grow(name: string, count: number): boolean {
    const partitions = this.topics.get(name) ?? [];
    const more = Math.max(0, count - partitions.length);
    if (this.#partitions + more > MAX_PARTITIONS || !this.quota.take(more * PARTITION_BYTES)) return false;
    this.#partitions += more;
    this.topics.set(name, [...partitions, ...Array.from({ length: more }, () => new Partition())]);
    return true;
  }

  delete(name: string): void {
    const partitions = this.topics.get(name) ?? [];
    this.topics.delete(name);
    this.#partitions -= partitions.length;
    for (const partition of partitions) {
      this.quota.charge(-partition.bytes - PARTITION_BYTES);
      partition.wake();
    }
    for (const group of [...this.groups.values()]) group.forget([name]);
  }

  /** Adds all of them or, when the store is full, none. */
  append(partition: Partition, records: readonly LogRecord[]): boolean {
    const bytes = records.reduce((sum, record) => sum + recordBytes(record), 0);
    if (!this.quota.take(bytes)) return false;
    partition.bytes += bytes;
    for (const record of records) partition.records.push(record);
    partition.wake();
    return true;
  }

  /** Adds one record, and makes its topic with `count` partitions if need be. Throws a RunError when it cannot. */
  publish(topic: string, { record, partition }: Placed, count: number): void {
    if (!this.topics.has(topic)) this.grow(topic, Math.max(count, (partition ?? 0) + 1));
    const partitions = this.topics.get(topic);
    if (!partitions) throw new RunError(`There is no room for the topic ${topic}.`);
    const turn = partitions.reduce((sum, { records }) => sum + records.length, 0);
    const chosen = partitions[partition ?? partitionFor(record.key, partitions.length, turn)];
    if (!chosen) throw new RunError(`The topic ${topic} has no partition ${partition}.`);
    if (!this.append(chosen, [record])) throw new RunError(`The store is full, so ${topic} did not get its record.`);
  }

  /** Makes the group if need be. It goes again once it has neither members nor offsets. */
  group(id: string): Group | undefined {
    const bytes = GROUP_BYTES + id.length * 2;
    if (!this.groups.has(id) && this.quota.take(bytes)) {
      const group: Group = new Group(this.quota, () => {
        if (this.groups.get(id) === group && this.groups.delete(id)) this.quota.charge(-bytes);
      });
      this.groups.set(id, group);
    }
    return this.groups.get(id);
  }
}

function wholeNumber(fields: Fields, name: string, least: number, most: number): number | undefined {
  const value = fields[name];
  if (value === undefined || (Number.isInteger(value) && Number(value) >= least && Number(value) <= most))
    return value as number | undefined;
  throw new FieldError([name], `must be a whole number from ${least} to ${most}`);
}

/** An object with a `value` and no fields of its own spells a record out. Anything else is a record's value. */
function readRecord(given: unknown, partitions: number): Placed {
  const isSpelt =
    isFields(given) && 'value' in given && Object.keys(given).every((name) => RECORD_FIELDS.includes(name));
  const fields: Fields = isSpelt ? given : { value: given };
  const { key = null, value, headers = {} } = fields;
  if (!isFields(headers)) throw new FieldError(['headers'], 'must be a map from names to values');
  const orNull = (held: unknown): Bytes | null => (held === null ? null : payloadOf(held));
  return {
    partition: wholeNumber(fields, 'partition', 0, partitions - 1),
    record: {
      timestamp: wholeNumber(fields, 'timestamp', 0, 2 ** 48) ?? Date.now(),
      key: orNull(key),
      value: orNull(value),
      headers: Object.entries(headers).map(([name, held]) => [fromText(name), orNull(held)]),
    },
  };
}

function readTopic(name: string, given: unknown): TopicSeed {
  const problem = nameProblem(name);
  if (problem) throw new FieldError([], `a topic's name ${problem}`);
  const fields: Fields = isFields(given) ? given : { records: given ?? [] };
  const { partitions: _count, records = [], ...others } = fields;
  if (!Array.isArray(records) || Object.keys(others).length > 0)
    throw new FieldError([], 'must be a list of records, or an object with only "partitions" and "records"');
  const partitions = wholeNumber(fields, 'partitions', 1, MAX_PARTITIONS) ?? 1;
  const place = isFields(given) ? ['records'] : [];
  return {
    name,
    partitions,
    records: records.map((one, index) => under([...place, index], () => readRecord(one, partitions))),
  };
}

export const logsKind: StoreKind<Logs> = {
  name: 'topic logs',
  holds: namedValues('topic', readTopic),
  create: (options) => new Logs(options),
};
