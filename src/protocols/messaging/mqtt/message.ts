// A message in its three forms: a packet, an action, and what the store routes.
import { z } from 'zod';
import { leavesOf, withoutEmpty } from '../../../base/json.ts';
import { toBytes } from '../../../kit/bytes.ts';
import {
  blame,
  incomingHeaders,
  incomingPayload,
  outgoingEncoding,
  outgoingHeaders,
  outgoingPayload,
  payloadBytes,
  payloadForms,
} from '../../../kit/messaging/payload.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { hidden } from '../../../kit/vocabulary.ts';
import { SLASHED, topicProblem } from '../../../stores/topics/names.ts';
import type { Message, Qos } from '../../../stores/topics/session.ts';
import { wildcardsOf } from '../../../stores/topics/tree.ts';
import { type Properties, payloadIn, REASON, Violation } from './codec.ts';

/** What each property is charged besides its contents. */
const PROPERTY_BYTES = 64;

export const wildcards = { topic: wildcardsOf(SLASHED) };
export const qosField = z.int().min(0).max(2);
export const shortText = z.string().max(16_000);

export const incomingMessage = {
  topic: z.string(),
  payload: incomingPayload,
  ...payloadForms,
  qos: hidden(z.int()),
  retain: hidden(z.boolean()),
  user_properties: incomingHeaders,
  content_type: hidden(z.string().optional()),
  response_topic: hidden(z.string().optional()),
  correlation_data: hidden(z.string().optional().describe('As hex.')),
};

export const outgoingMessage = {
  payload: outgoingPayload,
  topic: z.string(),
  encoding: outgoingEncoding,
  qos: qosField.optional(),
  retain: z.boolean().optional(),
  user_properties: outgoingHeaders,
  content_type: hidden(shortText.optional()),
  response_topic: hidden(z.string().optional()),
  correlation_data: hidden(shortText.nullish().describe('As hex.')),
  message_expiry_secs: hidden(z.int().min(1).max(0xffff_ffff).optional()),
};

function propertyBytes({ correlationData, ...others }: Properties): number {
  const texts = leavesOf([others, Object.keys(others.userProperties ?? {})]);
  return texts.reduce((sum, text) => sum + text.length + PROPERTY_BYTES, correlationData?.length ?? 0);
}

/** Keeps the properties that travel from the publisher to the subscribers (MQTT 5, 3.3.2.3). */
function withProperties(message: Message, given: Properties): Message {
  const { payloadFormatIndicator, contentType, responseTopic, userProperties, messageExpiryInterval } = given;
  // A slice would keep the whole of its input alive.
  const correlationData = given.correlationData && Buffer.from(new Uint8Array(given.correlationData).buffer);
  const properties = withoutEmpty({
    payloadFormatIndicator,
    contentType,
    responseTopic,
    correlationData,
    userProperties,
  });
  const expiresAt = messageExpiryInterval ? Date.now() + messageExpiryInterval * 1000 : undefined;
  return { ...message, expiresAt, properties, propertyBytes: propertyBytes(properties) };
}

export function propertiesOf({ properties, expiresAt }: Message): Properties {
  if (expiresAt === undefined) return { ...properties };
  return { ...properties, messageExpiryInterval: Math.max(1, Math.ceil((expiresAt - Date.now()) / 1000)) };
}

/** For a PUBLISH or a will. */
export function fromPacket(
  topic: string,
  packet: { payload: Buffer | string; qos?: Qos; retain?: boolean; properties?: Properties },
): Message {
  const { qos = 0, retain = false, properties } = packet;
  const problem =
    topicProblem(topic) ?? (properties?.responseTopic === undefined ? '' : topicProblem(properties.responseTopic));
  if (problem) throw new Violation(REASON.badTopic, `a topic ${problem}`);
  const message = { topic, payload: payloadIn(packet), qos, retain };
  return properties ? withProperties(message, properties) : message;
}

/** Throws Invalid, so it is the action's check too. */
export function fromAction(action: ParamsOf<typeof outgoingMessage>): Message {
  const { topic, qos = 0, retain = false, response_topic, correlation_data, user_properties = {} } = action;
  blame(['topic'], topicProblem(topic));
  if (response_topic !== undefined) blame(['response_topic'], topicProblem(response_topic));
  const isUnfit = (text: string): boolean => text.includes('\0') || !shortText.safeParse(text).success;
  if (leavesOf(Object.entries(user_properties)).some(isUnfit))
    blame(['user_properties'], 'must hold no NUL, and no text over 16,000 characters');
  if (action.content_type?.includes('\0')) blame(['content_type'], 'must not hold a NUL');
  return withProperties(
    { topic, payload: payloadBytes(action.payload, action.encoding), qos: qos as Qos, retain },
    {
      contentType: action.content_type,
      responseTopic: response_topic,
      correlationData: correlation_data ? toBytes(correlation_data, 'hex', 'correlation_data') : undefined,
      userProperties: Object.keys(user_properties).length > 0 ? user_properties : undefined,
      messageExpiryInterval: action.message_expiry_secs,
    },
  );
}
