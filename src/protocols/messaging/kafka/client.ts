import { setTimeout as sleep } from 'node:timers/promises';
import { oneLine, plural } from '../../../base/text.ts';
import { defineClient } from '../../../kit/client.ts';
import { blame } from '../../../kit/messaging/payload.ts';
import type { ActionOf } from '../../../kit/vocabulary.ts';
import { partitionFor } from '../../../stores/topics/logs.ts';
import { formatAddress } from '../../../transport/address.ts';
import { writeBatch } from './batches.ts';
import { actions, events, params, type Reading } from './client-vocabulary.ts';
import { Cluster } from './cluster.ts';
import { Consumer } from './consumer.ts';
import { sound } from './errors.ts';
import { toRecord } from './record.ts';

const MAX_SUBSCRIPTIONS = 64;
/** How long a consumer has to commit and to leave its group when the client closes. */
const FAREWELL_MS = 1000;
const ALL_REPLICAS = -1;

type Step = ActionOf<typeof actions>;

class Conversation {
  #cluster: Cluster;
  #timeoutMs: number;
  #produced = 0;
  #subscriptions: Promise<void>[] = [];
  #consuming: Promise<void> | undefined;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
    this.#timeoutMs = Math.ceil(cluster.link.params.reply_timeout_secs * 1000);
  }

  async perform(step: Step): Promise<void> {
    if (step.type === 'produce') return this.#produce(step);
    if (step.type === 'subscribe') return this.#subscribe(step);
    if (step.type === 'consume') {
      this.#consuming = this.#consume(step, step.count);
      return this.#consuming;
    }
    const cluster = this.#cluster;
    const metadata = await cluster.describe(step.type === 'list_topics' ? null : []);
    if (step.type === 'list_topics') {
      const topics = metadata.topics.map(({ name, partitions }) => ({ name, partitions: partitions.length }));
      topics.sort((a, b) => (a.name < b.name ? -1 : 1));
      const lines = topics.map(({ name, partitions }) => `${oneLine(name)} (${plural(partitions, 'partition')})\n`);
      return cluster.link.report('kafka_topics_listed', { topics }, lines.join(''));
    }
    const [controller, timeoutMs] = [await cluster.broker(metadata.controllerId), this.#timeoutMs];
    const { topics } = await (step.type === 'create_topic'
      ? controller.call('CreateTopics', { topics: [{ name: step.topic, partitions: step.partitions }], timeoutMs })
      : controller.call('DeleteTopics', { names: [step.topic], timeoutMs }));
    sound(topics[0]);
  }

  async close(): Promise<void> {
    const waited = new AbortController();
    await Promise.race([
      Promise.allSettled([this.#consuming, ...this.#subscriptions]),
      sleep(FAREWELL_MS, undefined, waited),
    ]);
    waited.abort();
    await this.#cluster.close();
  }

  async #produce(step: Extract<Step, { type: 'produce' }>): Promise<void> {
    const cluster = this.#cluster;
    const { topic } = step;
    const { record, partition } = toRecord(step);
    const turn = this.#produced++;
    const { index, offset } = await cluster.patiently(async () => {
      const leaders = await cluster.leadersOf(topic, true);
      const index = partition ?? partitionFor(record.key, leaders.size, turn);
      if (!leaders.has(index)) throw new Error(`${topic} has no partition ${index}`);
      const topics = [{ name: topic, partitions: [{ index, records: writeBatch(0, [record]) }] }];
      const broker = await cluster.broker(leaders.get(index));
      const reply = await broker.call('Produce', { acks: ALL_REPLICAS, timeoutMs: this.#timeoutMs, topics });
      return sound(reply.topics[0]?.partitions[0]);
    });
    const printed = `produced to ${topic} [${index}] at offset ${offset}\n`;
    await cluster.link.report('kafka_record_produced', { topic, partition: index, offset }, printed);
  }

  /** Each record has the whole timeout. */
  async #consume(reading: Reading, count: number | undefined): Promise<void> {
    const consumer = new Consumer(this.#cluster, reading);
    try {
      await consumer.prepare();
      for (let since = performance.now(); consumer.count !== count && !this.#cluster.link.signal.aborted; ) {
        const before = consumer.count;
        const isAtEnd = await consumer.poll((count ?? Infinity) - before, count !== undefined);
        if (isAtEnd && count === undefined) return;
        if (consumer.count > before) since = performance.now();
        if (performance.now() - since > this.#timeoutMs) throw new Error(`no record in ${this.#timeoutMs / 1000} s`);
      }
    } finally {
      await consumer.close().catch(() => {});
    }
  }

  async #subscribe(reading: Reading): Promise<void> {
    if (this.#subscriptions.length >= MAX_SUBSCRIPTIONS)
      throw new Error(`a client has ${MAX_SUBSCRIPTIONS} subscriptions at most`);
    const { link } = this.#cluster;
    // Each record waits for the reactions to the last, so a long backlog loses none of them.
    const consumer = new Consumer(this.#cluster, reading, link.idle);
    await consumer.prepare();
    const follow = async (): Promise<void> => {
      while (!link.signal.aborted) await consumer.poll(Infinity, true);
    };
    this.#subscriptions.push(
      follow()
        .catch((error: unknown) => (link.signal.aborted ? undefined : link.ended(error)))
        .then(() => consumer.close())
        .catch(() => {}),
    );
  }
}

export default defineClient({
  port: 9092,
  params,
  checkParams({ username, password }) {
    if ((username === undefined) !== (password === undefined)) blame(['username'], 'and password go together');
  },
  replySecs: 60,
  hearsUnasked: true,
  events,
  actions,
  async connect(link) {
    const cluster = await Cluster.open(link);
    const conversation = new Conversation(cluster);
    void link.report('kafka_connected', { remote_addr: formatAddress(link.target) });
    return {
      ...cluster.first.line.dialogue((step: Step) => conversation.perform(step)),
      close: () => conversation.close(),
    };
  },
});
