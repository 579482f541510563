import { z } from 'zod';
import { ipv4Field, ipv4PrefixField } from '../../../kit/address-fields.ts';
import { saidSeconds } from '../../../kit/routing/settings.ts';
import { routingVocabulary, tableParams } from '../../../kit/routing/vocabulary.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { hidden } from '../../../kit/vocabulary.ts';
import { INFINITY } from './packets.ts';

export const GROUP = '224.0.0.9';
/** RIP has no flow control, and a receiver's usual buffer holds the 80 datagrams that these make. */
export const MAX_ANNOUNCED = 2000;

export const vocabulary = routingVocabulary({
  prefix: ipv4PrefixField,
  announced: {
    metric: z
      .int()
      .min(1)
      .max(INFINITY - 1)
      .optional()
      .describe('The hop count. The default is 1.'),
    next_hop: hidden(ipv4Field.optional().describe('Another router on the link.')),
    tag: hidden(z.int().min(0).max(0xffff).optional()),
  },
  learned: { metric: z.int().describe('As the neighbour sent it.'), tag: z.int().optional() },
  neighbor: {},
  example: { neighbor: { neighbor: '192.0.2.2' }, route: { metric: 1 } },
});

const secs = z.int().min(1).max(3600);

export const params = {
  update_interval_secs: saidSeconds(secs.default(30).describe('How often it sends all its routes.'), 'update'),
  route_timeout_secs: saidSeconds(
    secs.default(180).describe('How long a route or a neighbour lasts unheard.'),
    '(?:route )?timeout',
  ),
  ...tableParams,
};
export type Settings = ParamsOf<typeof params>;
