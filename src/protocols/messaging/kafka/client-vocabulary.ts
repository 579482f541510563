import { z } from 'zod';
import { connected, heard } from '../../../kit/client.ts';
import { escapesJson } from '../../../kit/messaging/payload.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { clientTlsParams } from '../../../kit/tls-params.ts';
import { action } from '../../../kit/vocabulary.ts';
import { checkTopic, exampleRecord, incomingRecord, outgoingRecord, toRecord } from './record.ts';

const name = z
  .string()
  .max(1024)
  .regex(/^[^\0]+$/, 'must not be empty or hold a NUL');

export const params = {
  client_id: name.default('netget'),
  username: name.optional().describe('For SASL PLAIN.'),
  password: name.optional(),
  session_timeout_secs: z.int().min(1).max(1800).default(30).describe('How long a group waits for it to speak.'),
  tls_enabled: z.boolean().optional().describe('Speak TLS. An address that starts with ssl:// implies it.'),
  ...clientTlsParams,
};

const topic = z.string();

export const events = {
  kafka_connected: connected,
  kafka_record_received: heard({
    about: 'A record was read.',
    fields: { ...incomingRecord, offset: z.int() },
    example: { ...exampleRecord, offset: 0 },
    keys: ['topic', 'key', 'value'],
  }),
  kafka_record_produced: heard({
    about: 'The broker has stored a record. Only a handler that names this event hears of it.',
    fields: { topic, partition: z.int(), offset: z.int() },
    example: { topic: 'alpha', partition: 0, offset: 0 },
    housekeeping: true,
  }),
  kafka_topics_listed: heard({
    about: 'The broker listed its topics.',
    fields: { topics: z.array(z.object({ name: z.string(), partitions: z.int() })) },
    example: { topics: [{ name: 'alpha', partitions: 1 }] },
  }),
};

const reading = {
  topic,
  group: name.optional().describe('A consumer group to join. It goes on from what the group has committed.'),
  from: z.enum(['beginning', 'end']).optional().describe('Where to start otherwise. The default is the beginning.'),
};
export type Reading = ParamsOf<typeof reading>;

export const actions = {
  produce: action({
    about: 'Add a record to a topic.',
    fields: outgoingRecord,
    check: toRecord,
    escapes: escapesJson('value'),
  }),
  consume: action({
    about: "Read a topic's records up to its end, or with a count wait for that many.",
    fields: { ...reading, count: z.int().min(1).optional() },
    check: checkTopic,
  }),
  subscribe: action({
    listens: true,
    about: 'Read a topic for as long as the client stays.',
    fields: reading,
    check: checkTopic,
  }),
  list_topics: action({ about: 'List the topics.' }),
  create_topic: action({
    about: 'Make a topic.',
    fields: { topic, partitions: z.int().min(1).max(100_000).optional() },
    check: checkTopic,
  }),
  delete_topic: action({ about: 'Delete a topic and its records.', fields: { topic }, check: checkTopic }),
};
