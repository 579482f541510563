// A plugin's server, as one of the kit's.
import { z } from 'zod';
import { parseHandler } from '../answer/handler-schema.ts';
import { FieldError, messageOf, under } from '../base/errors.ts';
import type { Fields } from '../base/json.ts';
import type { Example } from '../kit/about.ts';
import { overTcp } from '../kit/over-tcp.ts';
import { overUdp } from '../kit/over-udp.ts';
import type { Peer } from '../kit/peer.ts';
import { defineServer, type Listener, type ServerDefinition } from '../kit/server.ts';
import type { Action, EventSpec, Events } from '../kit/vocabulary.ts';
import { bufferOf, byteStream } from './byte-stream.ts';
import {
  actionAmong,
  actionsAt,
  eventCheck,
  eventFields,
  eventOf,
  functionAt,
  named,
  oneOf,
  opaque,
  read,
  sentence,
  shapeAt,
  sharedFields,
} from './declared.ts';
import type { ByteStream, Datagrams } from './define.ts';
import type { Half } from './half.ts';

/** The listeners add these, or the engine acts on them. */
const RUNTIME_PARAMS = [
  'max_connections',
  'first_byte_timeout_secs',
  'idle_timeout_secs',
  'proxy_protocol',
  'max_replies_per_sec',
  'send_first',
  'users',
];

const serverFields = {
  ...sharedFields,
  pushes: opaque,
  stateless: z.boolean().optional(),
  examples: z.array(z.strictObject({ sentence, event_handlers: z.array(z.unknown()).optional() })).default([]),
};
const serverEventFields = {
  ...eventFields,
  kind: z.enum(['request', 'notice']).default('request'),
  answers: opaque,
  one: z.boolean().optional(),
  keys: z.array(z.string()).default([]),
};

function serverEvent(declared: unknown): EventSpec {
  const { kind, one, keys, answers, ...rest } = read(serverEventFields, declared);
  const event = eventOf(rest);
  for (const [index, key] of keys.entries()) oneOf(event.fields, key, ['keys', index], 'field');
  return { ...event, kind, one, keys, answers: actionsAt('answers', answers) };
}

function checkExampleHandler(written: unknown, events: Events): void {
  const { event_pattern, handler } = parseHandler(written);
  const { answers } = oneOf(events, event_pattern, ['event_pattern'], 'event');
  if (handler.type === 'script') return;
  if (handler.type !== 'static') throw new FieldError(['handler', 'type'], 'must be static or script in an example');
  for (const [index, one] of handler.actions.entries())
    oneOf(answers, (one as Fields | null)?.type, ['handler', 'actions', index, 'type'], 'action');
}

/** Gives the part of a peer that plugins may rely on. */
function narrowing(events: Events): (peer: Peer) => object {
  const fieldsOf = eventCheck(events);
  return (peer) => ({
    id: peer.id,
    remote: peer.remote,
    signal: peer.signal,
    get params() {
      return peer.params;
    },
    warn: (message: string) => peer.warn(message),
    async ask(event: string, fields: unknown, { store }: { store?(): Promise<Fields[] | undefined> } = {}) {
      const stored = async (): Promise<Action[] | undefined> =>
        (await store?.())?.map((one) => actionAmong((events[event] as EventSpec).answers, one));
      const answer = await peer.ask(event, fieldsOf(event, fields), store && { store: stored });
      return answer.ok ? { ok: true, actions: answer.actions } : { ok: false, reason: answer.reason };
    },
    onPush(perform: (action: Action) => unknown) {
      const attempt = async (action: Action): Promise<unknown> => perform(action);
      peer.onPush((action) => void attempt(action).catch((error) => peer.warn(`a push failed: ${messageOf(error)}`)));
    },
  });
}

export function pluginServer(declared: unknown): Half<ServerDefinition> {
  const { name, summary, keywords, port, stateless, examples, ...server } = read(serverFields, declared);
  const events = named(['events'], server.events, [], serverEvent);
  if (!Object.values(events).some(({ kind }) => kind === 'request'))
    throw new FieldError(['events'], 'must have a request');
  for (const [at, { event_handlers = [] }] of examples.entries())
    for (const [index, handler] of event_handlers.entries())
      under(['examples', at, 'event_handlers', index], () => checkExampleHandler(handler, events));

  const tcp = functionAt<(peer: object, stream: ByteStream) => Promise<void>>('tcp', server.tcp);
  const udp = functionAt<(peer: object, data: Buffer, send: Datagrams['send']) => Promise<void>>('udp', server.udp);
  if (!tcp && !udp) throw new FieldError([], 'a server needs a function tcp or udp');
  const narrow = narrowing(events);
  const listeners: Listener[] = [];
  if (tcp) listeners.push(overTcp(async (peer: Peer, stream) => tcp(narrow(peer), byteStream(stream))));
  if (udp)
    listeners.push(overUdp(async (peer: Peer, data, send) => udp(narrow(peer), data, (one) => send(bufferOf(one)))));

  return {
    name,
    summary,
    keywords,
    supports: `a server over ${tcp && udp ? 'TCP and UDP' : tcp ? 'TCP' : 'UDP'}`,
    examples: examples.map((example) => ({ server: example }) as Example),
    definition: defineServer({
      port,
      params: shapeAt('params', server.params ?? {}, RUNTIME_PARAMS),
      events,
      pushes: actionsAt('pushes', server.pushes ?? {}),
      stateless,
      listeners,
      // A URL's scheme cannot hold _.
      scheme: () => name.replaceAll('_', '-'),
      tryWith: (address) => `nc ${tcp ? '' : '-u '}${address.host} ${address.port}`,
    }),
  };
}
