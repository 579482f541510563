import { z } from 'zod';
import { loginGate, loginParams } from '../../../kit/login.ts';
import { escapesJson } from '../../../kit/messaging/payload.ts';
import { backlogParam, sizeParam, verdicts } from '../../../kit/messaging/verdict.ts';
import type { Peer } from '../../../kit/peer.ts';
import type { Legacy, ParamsOf } from '../../../kit/server.ts';
import { serverTlsParams } from '../../../kit/tls-params.ts';
import { type ActionOf, action, hidden, notice, request } from '../../../kit/vocabulary.ts';
import type { Broker } from '../../../stores/topics/broker.ts';
import { fromAction, incomingMessage, outgoingMessage, qosField, wildcards } from './message.ts';

export const pushes = {
  mqtt_publish: action({
    about: "Publish a new message to a topic's subscribers.",
    fields: {
      ...outgoingMessage,
      to_client_id: hidden(z.string().optional().describe('Send it to this client alone, subscribed or not.')),
    },
    check: fromAction,
    escapes: escapesJson('payload'),
  }),
};

const answers = { ...verdicts, ...pushes };
const client = { client_id: hidden(z.string()), username: hidden(z.string().optional()) };
const packet_id = hidden(z.int());

export const events = {
  mqtt_publish: request({
    about: 'A client publishes a message. It reaches the subscribers unless it is refused or discarded.',
    fields: {
      ...incomingMessage,
      ...client,
      will: hidden(z.boolean().describe('It is the will of a client that has gone.')),
      payload_is_text: hidden(z.boolean()),
      payload_size: hidden(z.int()),
      duplicate: hidden(z.boolean()),
      packet_id,
      connected_clients: hidden(z.array(z.string()).describe('The ids of the first 100.')),
    },
    example: {
      topic: 'alpha',
      payload: 'text',
      encoding: 'utf8',
      qos: 0,
      retain: false,
      user_properties: {},
      client_id: 'name',
      will: false,
      payload_is_text: true,
      payload_size: 4,
      duplicate: false,
      packet_id: 0,
      connected_clients: ['name'],
    },
    answers,
    keys: ['topic', 'payload'],
    wildcards,
    scripted: ['json', 'client_id'],
  }),
  mqtt_subscribe: request({
    cue: /subscri|listen|read|retain|holds?/i,
    about: 'A client subscribes to a topic. A packet with several filters makes one event for each.',
    fields: {
      topic: z.string().describe('The filter, with any wildcards, and without $share/GROUP/.'),
      qos: hidden(z.int()),
      ...client,
      packet_id,
      topics: hidden(z.array(z.string()).describe('The filter as it was sent, in a list of one.')),
    },
    example: { topic: 'alpha', qos: 0, client_id: 'name', packet_id: 1, topics: ['alpha'] },
    answers: {
      ...answers,
      mqtt_suback: action({
        about: 'Grant at most this QoS, by the place of the filter in its packet. 128 refuses.',
        fields: { granted_qos: z.array(z.union([qosField, z.literal(128)])).min(1) },
        hidden: true,
      }),
    },
    keys: ['topic'],
  }),
  mqtt_connect: request({
    cue: /connect|client.?id|join|log.?in/i,
    about: 'A client connects, and has passed any login. It is let in unless a handler says otherwise.',
    fields: {
      client_id: z.string(),
      username: z.string().optional(),
      has_password: z.boolean(),
      clean_session: z.boolean(),
      keep_alive: z.int(),
      protocol_name: z.string(),
      protocol_level: z.int().describe('3 for MQTT 3.1, 4 for 3.1.1, or 5.'),
      will_topic: z.string().optional(),
      will_message: z.string().optional(),
    },
    example: {
      client_id: 'name',
      has_password: false,
      clean_session: true,
      keep_alive: 60,
      protocol_name: 'MQTT',
      protocol_level: 4,
    },
    answers: {
      ...answers,
      mqtt_connack: action({
        about: 'Answer with a return code of MQTT 3.1.1, where 0 accepts. The store settles session_present.',
        fields: { return_code: z.int().min(0).max(5), session_present: z.boolean().optional() },
        hidden: true,
      }),
    },
    keys: ['client_id'],
    onlyByName: true,
  }),
  mqtt_unsubscribe: notice({
    about: 'A client has unsubscribed.',
    fields: { ...client, packet_id, topics: z.array(z.string()) },
    example: { client_id: 'name', packet_id: 1, topics: ['alpha'] },
    answers: { accept: verdicts.accept, close_connection: verdicts.close_connection, ...pushes },
    unplanned: true,
  }),
  mqtt_login: { ...loginGate, about: 'A client logs in. It has to only with `users` or a handler for this event.' },
};

const accept = (): { type: string } => ({ type: 'accept' });
export const legacy: Legacy = {
  mqtt_puback: accept,
  mqtt_pubrec: accept,
  mqtt_unsuback: accept,
  mqtt_publish_to_client: ({ server_id: _id, client_id, ...rest }) => ({
    ...rest,
    type: 'mqtt_publish',
    to_client_id: client_id,
  }),
};

export const params = {
  ...loginParams,
  max_packet_size: sizeParam.describe('The largest packet that a client may send, in bytes.'),
  ...backlogParam,
  tls_enabled: z.boolean().default(false).describe('Speak TLS from the first byte.'),
  ...serverTlsParams,
};

export type Publish = ActionOf<typeof pushes>;
export type MqttPeer = Peer<typeof events, ParamsOf<typeof params>, Broker>;
