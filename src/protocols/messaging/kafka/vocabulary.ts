import { z } from 'zod';
import { loginGate, loginParams } from '../../../kit/login.ts';
import { escapesJson } from '../../../kit/messaging/payload.ts';
import { sizeParam, verdicts } from '../../../kit/messaging/verdict.ts';
import type { Peer } from '../../../kit/peer.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { serverTlsParams } from '../../../kit/tls-params.ts';
import { type ActionOf, action, hidden, request } from '../../../kit/vocabulary.ts';
import { type Logs, MAX_PARTITIONS } from '../../../stores/topics/logs.ts';
import { exampleRecord, incomingRecord, outgoingRecord, toRecord } from './record.ts';

export const pushes = {
  send_kafka_record: action({
    about: 'Add a new record to a topic.',
    fields: outgoingRecord,
    check: toRecord,
    escapes: escapesJson('value'),
  }),
};

const answers = { ...verdicts, ...pushes };
const client = { client_id: hidden(z.string()), username: hidden(z.string().optional()) };
const byHandlers = { answers, keys: ['topic'] as const, onlyByName: true };

export const events = {
  kafka_produce: request({
    about: 'A producer sends a record. It is stored unless it is discarded, or it or another of its batch is refused.',
    fields: { ...incomingRecord, ...client },
    example: { ...exampleRecord, client_id: 'name' },
    answers,
    keys: ['topic', 'key', 'value'],
    scripted: ['json'],
  }),
  kafka_consume: request({
    about: 'A consumer starts to read a topic. Once it is accepted, the connection is not asked about again.',
    fields: { topic: z.string(), ...client },
    example: { topic: 'alpha', client_id: 'name' },
    answers: { ...answers, discard: { ...verdicts.discard, about: 'The same as accept.', hidden: true } },
    keys: ['topic'],
  }),
  kafka_create_topic: request({
    about: 'A client makes a topic. It may do so just by using it, and is allowed to unless a handler says otherwise.',
    fields: { topic: z.string(), partitions: z.int(), ...client },
    example: { topic: 'alpha', partitions: 1, client_id: 'name' },
    ...byHandlers,
  }),
  kafka_delete_topic: request({
    about: 'A client deletes a topic. It is allowed to unless a handler says otherwise.',
    fields: { topic: z.string(), ...client },
    example: { topic: 'alpha', client_id: 'name' },
    ...byHandlers,
  }),
  kafka_login: {
    ...loginGate,
    about: 'A client logs in with SASL PLAIN. It has to only with `users` or a handler for this event.',
  },
};

export const params = {
  ...loginParams,
  advertised_host: z
    .string()
    .regex(/^[\w.:-]{1,253}$/, 'must be a host name or an IP address')
    .optional()
    .describe('Where clients are told to connect. The default is the address that each of them reached.'),
  advertised_port: z.int().min(1).max(65_535).optional().describe('The default is the port that is bound.'),
  auto_create_topics: z.boolean().default(true).describe('Make a topic when a client first uses it.'),
  num_partitions: z.int().min(1).max(MAX_PARTITIONS).default(1).describe('For a topic that is made with no number.'),
  max_message_bytes: sizeParam.default(1_048_588).describe('The largest batch of records, as it is sent.'),
  tls_enabled: z.boolean().default(false).describe('Speak TLS from the first byte.'),
  ...serverTlsParams,
};

export type Send = ActionOf<typeof pushes>;
export type KafkaPeer = Peer<typeof events, ParamsOf<typeof params>, Logs>;
