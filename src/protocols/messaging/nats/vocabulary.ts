import { z } from 'zod';
import { loginGate, loginParams } from '../../../kit/login.ts';
import { escapesJson } from '../../../kit/messaging/payload.ts';
import { backlogParam, sizeParam, verdicts } from '../../../kit/messaging/verdict.ts';
import type { Peer } from '../../../kit/peer.ts';
import { type ParamsOf, seconds } from '../../../kit/server.ts';
import { serverTlsParams } from '../../../kit/tls-params.ts';
import { type ActionOf, action, hidden, request } from '../../../kit/vocabulary.ts';
import type { Subjects } from '../../../stores/topics/subjects.ts';
import { contents, incomingMessage, outgoingMessage, toContents, toPost, wildcards } from './message.ts';

export const pushes = {
  send_nats_message: action({
    about: "Publish a new message to a subject's subscribers.",
    fields: outgoingMessage,
    check: toPost,
    escapes: escapesJson('payload'),
  }),
};

const send_nats_reply = action({
  about: 'Reply to a request.',
  fields: contents,
  check: toContents,
  escapes: escapesJson('payload'),
});

const client = { client_name: hidden(z.string().optional()), username: hidden(z.string().optional()) };

export const events = {
  nats_publish: request({
    about:
      'A client publishes a message, or sends a request. It reaches the subscribers unless it is refused or discarded.',
    fields: {
      ...incomingMessage,
      ...client,
      receivers: hidden(z.int().describe('How many subscriptions and queue groups match it.')),
    },
    example: { subject: 'alpha', payload: 'text', encoding: 'utf8', reply_to: '_INBOX.1', headers: {}, receivers: 0 },
    answers: { send_nats_reply, ...verdicts, ...pushes },
    keys: ['subject', 'payload'],
    wildcards,
    scripted: ['json'],
  }),
  nats_subscribe: request({
    about: 'A client subscribes to a subject. One under _INBOX, which is for replies, reaches only a handler.',
    fields: { subject: z.string(), queue_group: z.string().optional(), ...client },
    example: { subject: 'alpha' },
    // A `*` handler has to fit every event, and a reply does nothing here.
    answers: { ...verdicts, ...pushes, send_nats_reply: { ...send_nats_reply, hidden: true } },
    keys: ['subject'],
  }),
  nats_login: {
    ...loginGate,
    about:
      'A client logs in. It has to only with `users` or a handler for this event. A token is for the user `token`.',
  },
};

export const params = {
  ...loginParams,
  max_payload: sizeParam.describe('The largest message that a client may send, in bytes and with its headers.'),
  ...backlogParam,
  ping_interval_secs: seconds.default(120).describe('A client that stays silent through two pings is dropped.'),
  tls_enabled: z.boolean().default(false).describe('Demand TLS, which starts after the greeting.'),
  ...serverTlsParams,
};

export type Publish = ActionOf<typeof pushes>;
export type Sending = Publish | ActionOf<{ send_nats_reply: typeof send_nats_reply }>;
export type NatsPeer = Peer<typeof events, ParamsOf<typeof params>, Subjects>;
