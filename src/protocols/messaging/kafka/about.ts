import { type About, rule } from '../../../kit/about.ts';

const produce = (topic: string, value: string) => ({ type: 'produce', value, topic });
const consume = (topic: string, more = {}) => ({ type: 'consume', topic, ...more });

export default {
  summary: 'A broker that keeps topics as logs, with consumer groups',
  keywords: ['redpanda', 'kcat', 'kafka broker'],
  task: {
    sentence: 'Every 2 minutes produce "timed text" to alpha',
    action: { type: 'send_kafka_record', value: 'timed text', topic: 'alpha' },
  },
  supports: [
    'listing, producing and fetching, with keys, headers, timestamps and partitions',
    'consumer groups with rebalancing and committed offsets, and listing, describing and deleting them',
    'idempotent producers, and batches that are compressed with gzip, snappy, lz4 or zstd',
    'making, growing and deleting topics',
    'SASL PLAIN and TLS',
  ],
  lacks: [
    'transactions, retention, compaction, replication, persistence, topic and broker settings, ACLs and SCRAM',
    'the group protocol of Kafka 4, which clients use only with `group.protocol=consumer`',
  ],
  notes: [
    'With no instruction this is a working cluster of one broker in memory, and `data` gives its topics and records. [Messaging](../services/messaging.md) explains how handlers refuse, react and publish. Behind a port mapping or a proxy, set `advertised_host` and `advertised_port`, since clients connect again to the address that they are told.',
    'It advertises only the requests that it answers, in their versions up to Kafka 2.3 or 2.4. Any replication factor is accepted, and the settings of a new topic are passed over. Records are kept unpacked, and are fetched with no compression. A refusal is TOPIC_AUTHORIZATION_FAILED, and a failure to answer is UNKNOWN_SERVER_ERROR, or REQUEST_TIMED_OUT when the model is overloaded.',
    'Limits: `max_message_bytes` a batch; 17 MiB, 65,536 list items, 200,000 records and headers, and 16 MiB once unpacked a request; 4 MiB and 10 s a fetch; 10,000 partitions in all; 1,000 members a group; the latest 64 idempotent producers of a partition. Past `max_store_mb`, producers get KAFKA_STORAGE_ERROR until a topic is deleted. A record is charged 160 bytes besides its contents.',
    'The client prints each record as its topic, a space and its value. In a group it commits what it has reported. It reads uncommitted records too. It talks to the only broker of a cluster at the address that it was given; brokers of a larger one must be on that host or in `allow_targets`. Set `listen` for a client that should stay after `subscribe`.',
  ],
  peers: { server: ['kcat', 'kafka-python'], client: ["librdkafka's mock cluster"] },
  examples: [
    {
      server: {
        sentence: 'Kafka that silently loses the records for alpha, and adds "first text" to it for each consumer',
        event_handlers: [
          rule('kafka_produce', { topic: 'alpha' }, { type: 'discard' }),
          rule('kafka_consume', { topic: 'alpha' }, { type: 'send_kafka_record', value: 'first text', topic: 'alpha' }),
        ],
      },
      client: {
        sentence: 'produce "second text" to alpha, and read alpha',
        steps: [produce('alpha', 'second text'), consume('alpha')],
      },
      prints: 'alpha first text\n',
    },
    {
      server: { sentence: 'Kafka that plays the order system of a shop for ghosts' },
      client: { sentence: 'send "third text" to the topic delta', steps: [produce('delta', 'third text')] },
    },
    {
      server: {
        sentence:
          'Kafka for the user epsilon with the password zeta, which copies records from alpha to beta and refuses those for gamma',
        startup_params: { users: { epsilon: 'zeta' } },
        event_handlers: [
          rule(
            'kafka_produce',
            { topic: 'alpha' },
            { type: 'send_kafka_record', value: '{{event.value}}', topic: 'beta' },
          ),
          rule('kafka_produce', { topic: 'gamma' }, { type: 'refuse' }),
        ],
      },
      client: {
        sentence:
          'log in as epsilon with the password zeta, produce "first text" to alpha, and read beta in the group eta',
        startup_params: { username: 'epsilon', password: 'zeta' },
        steps: [produce('alpha', 'first text'), consume('beta', { group: 'eta' })],
      },
      prints: 'beta first text\n',
    },
  ],
} satisfies About;
