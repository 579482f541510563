// The client's reading of one topic, alone or in a group.
import { setTimeout as sleep } from 'node:timers/promises';
import { showMessage } from '../../../kit/messaging/payload.ts';
import { type Batch, type Budget, readEntries } from './batches.ts';
import type { Reading } from './client-vocabulary.ts';
import type { Broker, Cluster } from './cluster.ts';
import { CODE, sound } from './errors.ts';
import { Membership } from './membership.ts';
import { describeRecord } from './record.ts';

const FETCH_BYTES = 1024 * 1024;
const WAIT_MS = 250;
const REFRESH_MS = 30_000;
/** For one reply. */
const BUDGET: Budget = { unpackedBytes: 128 * 1024 * 1024, items: 2_000_000 };
const TIME = { end: -1, beginning: -2 };

export class Consumer {
  /** How many records it has reported. */
  count = 0;
  #cluster: Cluster;
  #reading: Reading;
  #membership: Membership | undefined;
  #pace: (() => Promise<void>) | undefined;
  #leaders = new Map<number, number>();
  /** When the leaders are to be looked up again. */
  #refreshAt = 0;
  /** The next offset of each partition that is its to read. A negative one is not known yet. */
  #positions = new Map<number, number>();

  /** `pace` is awaited before each record. */
  constructor(cluster: Cluster, reading: Reading, pace?: () => Promise<void>) {
    this.#pace = pace;
    this.#cluster = cluster;
    this.#reading = reading;
    this.#membership = reading.group ? new Membership(cluster, reading.group, reading.topic) : undefined;
  }

  /** Settles which partitions it reads, and from where. */
  prepare(): Promise<void> {
    return this.#patiently(() => this.#prepare());
  }

  /** Reports up to `most` more records. Gives whether it is at the end of each of its partitions. */
  poll(most: number, waits: boolean): Promise<boolean> {
    const limit = this.count + most;
    return this.#patiently(async () => {
      await this.#prepare();
      const brokers = await this.#byBroker([...this.#positions.keys()]);
      const waitMs = waits ? WAIT_MS : 0;
      if (brokers.size === 0) await sleep(waitMs, undefined, { signal: this.#cluster.link.signal });
      const before = [...this.#positions].join();
      let isAtEnd = true;
      for (const [broker, indexes] of brokers) {
        if (!(await this.#fetch(broker, indexes, limit, Math.ceil(waitMs / brokers.size)))) isAtEnd = false;
      }
      if ([...this.#positions].join() !== before) await this.#membership?.commit(this.#positions);
      await this.#membership?.stayIn();
      return isAtEnd;
    });
  }

  async close(): Promise<void> {
    await this.#membership?.leave();
  }

  #patiently<T>(work: () => Promise<T>): Promise<T> {
    return this.#cluster.patiently(() =>
      work().catch((error: unknown) => {
        this.#refreshAt = 0;
        throw error;
      }),
    );
  }

  async #prepare(): Promise<void> {
    const { topic, from = 'beginning' } = this.#reading;
    const membership = this.#membership;
    if (performance.now() >= this.#refreshAt || membership?.isCurrent === false) {
      const known = this.#leaders.size;
      this.#leaders = await this.#cluster.leadersOf(topic);
      this.#refreshAt = performance.now() + REFRESH_MS;
      if (!membership)
        for (const index of this.#leaders.keys()) this.#positions.set(index, this.#positions.get(index) ?? -1);
      else if (!membership.isCurrent || this.#leaders.size !== known) this.#positions = await membership.join();
    }
    const unknown = [...this.#positions].flatMap(([index, offset]) => (offset < 0 ? index : []));
    for (const [broker, indexes] of await this.#byBroker(unknown)) {
      const partitions = indexes.map((index) => ({ index, timestamp: TIME[from] }));
      const { topics } = await broker.call('ListOffsets', { topics: [{ name: topic, partitions }] });
      for (const index of indexes)
        this.#positions.set(index, sound(topics[0]?.partitions.find((one) => one.index === index)).offset);
    }
  }

  async #byBroker(indexes: readonly number[]): Promise<Map<Broker, number[]>> {
    const brokers = new Map<Broker, number[]>();
    for (const index of indexes) {
      const broker = await this.#cluster.broker(this.#leaders.get(index));
      if (!brokers.get(broker)?.push(index)) brokers.set(broker, [index]);
    }
    return brokers;
  }

  async #fetch(broker: Broker, indexes: number[], limit: number, maxWaitMs: number): Promise<boolean> {
    const { topic } = this.#reading;
    const positions = this.#positions;
    const partitions = indexes.map((index) => ({ index, offset: positions.get(index), maxBytes: FETCH_BYTES }));
    const request = { maxWaitMs, minBytes: 1, maxBytes: 4 * FETCH_BYTES, topics: [{ name: topic, partitions }] };
    const reply = sound(await broker.call('Fetch', request));
    const budget = { ...BUDGET };
    let isAtEnd = true;
    for (const part of reply.topics[0]?.partitions.filter(({ index }) => positions.has(index)) ?? []) {
      const { index, error, endOffset } = part;
      // The log has been cut since the offset was committed.
      const isLost = error === CODE.OFFSET_OUT_OF_RANGE;
      if (isLost) positions.set(index, -1);
      for (const batch of isLost ? [] : readEntries(sound(part).records, budget).batches)
        if (!(await this.#report(index, batch, limit))) return false;
      if (Number(positions.get(index)) < Math.max(endOffset, 0)) isAtEnd = false;
    }
    return isAtEnd;
  }

  /** Gives whether it got to the batch's end. A position moves only past what a running client has been told of. */
  async #report(index: number, { records, offsets, nextOffset }: Batch, limit: number): Promise<boolean> {
    const { link } = this.#cluster;
    const { topic } = this.#reading;
    const positions = this.#positions;
    for (const [at, record] of records.entries()) {
      const offset = Number(offsets[at]);
      if (offset < Number(positions.get(index))) continue;
      await this.#pace?.();
      if (this.count >= limit || link.signal.aborted) return false;
      const fields = { ...describeRecord(topic, index, record), offset };
      await link.report('kafka_record_received', fields, showMessage(topic, record.value ?? ''));
      if (link.signal.aborted) return false;
      this.count++;
      positions.set(index, offset + 1);
      await this.#membership?.stayIn();
    }
    positions.set(index, Math.max(nextOffset, Number(positions.get(index))));
    return true;
  }
}
