// A plugin's client, as one of the kit's.
import { z } from 'zod';
import { FieldError, under } from '../base/errors.ts';
import { type ClientDefinition, connected, defineClient, heard } from '../kit/client.ts';
import {
  actionAmong,
  actionsAt,
  eventCheck,
  eventFields,
  eventOf,
  functionAt,
  named,
  opaque,
  read,
  sentence,
  shapeAt,
  sharedFields,
} from './declared.ts';
import { converse, type Opening, overDatagrams, overStream } from './dialogue.ts';
import type { Half } from './half.ts';

const REPLY_SECS = 30;

const clientFields = {
  ...sharedFields,
  actions: opaque,
  hearsUnasked: z.boolean().optional(),
  examples: z.array(z.strictObject({ sentence, steps: z.array(z.record(z.string(), z.unknown())) })).default([]),
};

export function pluginClient(declared: unknown): Half<ClientDefinition> {
  const { name, summary, keywords, port, hearsUnasked, examples, ...client } = read(clientFields, declared);
  const opening = `${name}_connected`;
  const events = named(['events'], client.events, [opening], (one) => heard(eventOf(read(eventFields, one))));
  const actions = actionsAt('actions', client.actions, ['wait_for_more', 'disconnect']);
  const tcp = functionAt<Opening>('tcp', client.tcp);
  const udp = functionAt<Opening>('udp', client.udp);
  const open = tcp ?? udp;
  if (!open || (tcp && udp)) throw new FieldError([], 'a client needs a function tcp or udp, and not both');
  const wiring = { opening, open, fieldsOf: eventCheck(events) };

  return {
    name,
    summary,
    keywords,
    supports: `a client over ${tcp ? 'TCP' : 'UDP'}`,
    examples: examples.map((example, at) => ({
      server: { protocol: name, sentence: '' },
      client: {
        sentence: example.sentence,
        steps: example.steps.map((step, index) =>
          under(['examples', at, 'steps', index], () => actionAmong(actions, step)),
        ),
      },
    })),
    definition: defineClient({
      port: port || undefined,
      replySecs: REPLY_SECS,
      params: shapeAt('params', client.params ?? {}, ['reply_timeout_secs']),
      events: { [opening]: connected, ...events },
      actions,
      hearsUnasked,
      connect: async (link) => converse(link, await (tcp ? overStream : overDatagrams)(link), wiring),
    }),
  };
}
