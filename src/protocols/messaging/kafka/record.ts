// A record as events show it and as actions give it.
import { z } from 'zod';
import { incomingBytes } from '../../../kit/bytes.ts';
import {
  blame,
  describeHeaders,
  describePayload,
  incomingHeaders,
  incomingPayload,
  outgoingEncoding,
  outgoingHeaders,
  payloadBytes,
  payloadForms,
} from '../../../kit/messaging/payload.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { textOrJson } from '../../../kit/text-or-json.ts';
import { hidden } from '../../../kit/vocabulary.ts';
import { fromText, toText } from '../../../stores/keys/reply.ts';
import { MAX_PARTITIONS, nameProblem, type Placed } from '../../../stores/topics/logs.ts';
import type { LogRecord } from '../../../stores/topics/partition.ts';

export const incomingRecord = {
  topic: z.string(),
  value: incomingPayload,
  ...payloadForms,
  key: z.string().optional(),
  key_encoding: hidden(incomingBytes.encoding.optional()),
  tombstone: hidden(z.boolean().describe('The value is null, and not just empty.')),
  headers: incomingHeaders,
  partition: hidden(z.int()),
  timestamp: hidden(z.int().describe('In milliseconds since 1970, or -1.')),
};

export const exampleRecord = {
  topic: 'alpha',
  value: 'text',
  encoding: 'utf8',
  tombstone: false,
  headers: {},
  partition: 0,
  timestamp: 0,
} as const;

export const outgoingRecord = {
  value: textOrJson.describe('Text, or any other JSON value to send as JSON. Null is a tombstone.'),
  topic: z.string(),
  key: z.string().nullish(),
  encoding: outgoingEncoding,
  key_encoding: outgoingEncoding,
  headers: outgoingHeaders,
  partition: hidden(
    z
      .int()
      .min(0)
      .max(MAX_PARTITIONS - 1)
      .optional()
      .describe("Without one the key picks it, as in Kafka's own producer."),
  ),
};

export function describeRecord(topic: string, partition: number, record: LogRecord): ParamsOf<typeof incomingRecord> {
  const { payload: value, ...forms } = describePayload(record.value ?? '');
  const key = record.key === null ? undefined : describePayload(record.key);
  return {
    topic,
    value,
    ...forms,
    ...(key && { key: key.payload, key_encoding: key.encoding }),
    tombstone: record.value === null,
    headers: describeHeaders(record.headers.map(([name, held]) => [toText(name), toText(held ?? '')])),
    partition,
    timestamp: record.timestamp,
  };
}

export function checkTopic({ topic }: { topic: string }): void {
  blame(['topic'], nameProblem(topic));
}

/** Throws Invalid, so it is the action's check too. */
export function toRecord(action: ParamsOf<typeof outgoingRecord>): Placed {
  const { key, key_encoding, value, encoding, headers = {}, partition } = action;
  checkTopic(action);
  return {
    partition,
    record: {
      timestamp: Date.now(),
      key: typeof key === 'string' ? payloadBytes(key, key_encoding, 'key') : null,
      value: value === null ? null : payloadBytes(value, encoding, 'value'),
      headers: Object.entries(headers).map(([name, held]) => [fromText(name), fromText(held)]),
    },
  };
}
