import { z } from 'zod';
import { encodingField, toBytes } from '../../../kit/bytes.ts';
import { loginGate, loginParams } from '../../../kit/login.ts';
import type { Peer } from '../../../kit/peer.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { serverTlsParams } from '../../../kit/tls-params.ts';
import { type ActionOf, action, closeConnection, hidden, Invalid, request } from '../../../kit/vocabulary.ts';
import { COMMANDS } from '../../../stores/keys/commands/table.ts';
import type { KeyStore } from '../../../stores/keys/store.ts';
import { MAX_DEPTH } from './codec.ts';

const OWN_COMMANDS = /^(PING|INFO|CONFIG|CLIENT|COMMAND|SELECT|MULTI|EXEC|DISCARD|WATCH|S?PUBLISH|[PS]?SUBSCRIBE)$/;

/** Puts a known command's name in upper case, in events and in rules alike. */
export function normalLine(line: string): string {
  return line.replace(/^[a-z]+(?=[ *]|$)/i, (word) => {
    const name = word.toUpperCase();
    return COMMANDS.has(name) || OWN_COMMANDS.test(name) ? name : word;
  });
}

function checkDepth(value: unknown, depth: number): void {
  if (typeof value !== 'object' || value === null) return;
  if (depth >= MAX_DEPTH) throw new Invalid(['values'], `must be nested under ${MAX_DEPTH} deep`);
  for (const item of Object.values(value)) checkDepth(item, depth + 1);
}

const replies = {
  redis_bulk_string: action({
    about: 'Reply with a value, as GET does.',
    fields: { value: z.string().optional().meta({ model: 'required' }), encoding: hidden(encodingField) },
    check: ({ value = '', encoding }) => toBytes(value, encoding, 'value'),
  }),
  redis_simple_string: action({ about: 'Reply with a status, such as OK to SET.', fields: { value: z.string() } }),
  redis_integer: action({ about: 'Reply with a count or a number, as DEL and INCR do.', fields: { value: z.int() } }),
  redis_array: action({
    about: 'Reply with a list, as KEYS, LRANGE and HGETALL do.',
    fields: { values: z.array(z.union([z.string(), z.unknown()])) },
    check: ({ values }) => checkDepth(values, 0),
  }),
  redis_null: action({ about: 'Reply that there is no such value.' }),
  redis_error: action({ about: 'Fail the command.', fields: { message: z.string() } }),
  close_connection: closeConnection,
};

/** A `*` handler has to fit every event, so each takes the usual replies. The model is offered only the error. */
const otherReplies = Object.fromEntries(
  Object.entries(replies).map(([type, spec]) => [type, { ...spec, hidden: type !== 'redis_error' }]),
) as typeof replies;

export const pushes = {
  redis_publish_message: action({
    about: "Send a message to a channel's subscribers.",
    fields: { channel: z.string(), message: z.string(), shard: hidden(z.boolean().optional()) },
  }),
};

const command = z
  .string()
  .describe("The whole command, quoted as for redis-cli. A known command's name is in upper case.");
const protocol = hidden(z.int().describe('2 or 3: the RESP version of the connection.'));

export const events = {
  redis_command: request({
    about: 'A peer sent a command.',
    fields: {
      command,
      name: hidden(z.string().describe('The first word, in upper case.')),
      key: hidden(z.string().optional().describe('The first key, if the command takes one.')),
      args: hidden(z.array(z.string()).describe('The words after the name, as UTF-8 text.')),
      hex_args: hidden(z.array(z.string()).describe('The same words, as hex.')),
      protocol,
    },
    example: {
      command: 'GET alpha',
      name: 'GET',
      key: 'alpha',
      args: ['alpha'],
      hex_args: ['616c706861'],
      protocol: 2,
    },
    answers: replies,
    one: true,
    keys: ['name', 'key'],
    scripted: ['args'],
    normalize: { name: (name) => name.toUpperCase(), command: normalLine },
  }),
  redis_subscribe: request({
    cue: /subscri|channel|listen/i,
    about: 'A peer asks to subscribe to channels.',
    fields: {
      command,
      channels: z.array(z.string()).describe('Channels, or patterns of them.'),
      subscriptions: hidden(z.int().describe('How many the peer has already.')),
      protocol,
    },
    example: { command: 'SUBSCRIBE alpha', channels: ['alpha'], subscriptions: 0, protocol: 2 },
    answers: { redis_accept_subscription: action({ about: 'Let it subscribe.' }), ...pushes, ...otherReplies },
    keys: ['command'],
    normalize: { command: normalLine },
  }),
  redis_publish: request({
    cue: /publish|channel/i,
    about: 'A peer publishes a message.',
    fields: {
      command: hidden(command),
      channel: z.string(),
      message: z.string(),
      receivers: hidden(z.int().describe('How many subscribers would get it.')),
      protocol,
    },
    example: { command: 'PUBLISH alpha text', channel: 'alpha', message: 'text', receivers: 0, protocol: 2 },
    answers: { redis_deliver_message: action({ about: 'Pass it on to the subscribers.' }), ...pushes, ...otherReplies },
    keys: ['channel'],
    normalize: { command: normalLine },
  }),
  redis_login: {
    ...loginGate,
    about:
      'A peer sent AUTH. It has to only with `users` or a handler for this event. A bare password is for the user `default`.',
  },
};

export const params = {
  ...loginParams,
  tls_enabled: z.boolean().default(false).describe('Speak TLS from the first byte.'),
  ...serverTlsParams,
};

export type ReplyAction = ActionOf<typeof replies>;
export type RedisPeer = Peer<typeof events, ParamsOf<typeof params>, KeyStore>;
