import { isIPv4 } from 'node:net';
import { z } from 'zod';
import { ipv4PrefixField } from '../../../kit/address-fields.ts';
import {
  costParam,
  network,
  priorityParam,
  routerIdParam,
  saidNetwork,
  saidSeconds,
} from '../../../kit/routing/settings.ts';
import { routingVocabulary, tableParams } from '../../../kit/routing/vocabulary.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { hidden, Invalid, said } from '../../../kit/vocabulary.ts';
import type { IpFilter } from '../../../transport/raw.ts';
import { ALL_ROUTERS, DESIGNATED_ROUTERS } from './packets.ts';

export const UNREACHABLE = 0xff_ffff;
export const USUAL_HELLO_SECS = 10;
/** The type of service is internetwork control. */
export const FILTER: IpFilter = { protocol: 89, groups: [ALL_ROUTERS, DESIGNATED_ROUTERS], ttl: 1, service: 0xc0 };

export const vocabulary = routingVocabulary({
  prefix: ipv4PrefixField,
  announced: {
    metric: z
      .int()
      .min(0)
      .max(UNREACHABLE - 1)
      .optional()
      .describe('The default is 20.'),
    kind: hidden(z.enum(['external-1', 'external-2']).optional().describe('The default is external-2.')),
    tag: hidden(z.int().min(0).max(0xffff_ffff).optional()),
  },
  learned: {
    metric: z.int().describe('The cost from here. For external-2 it is the announced metric alone.'),
    kind: z.enum(['intra-area', 'inter-area', 'external-1', 'external-2']),
    advertised_by: z.string(),
    tag: z.int().optional(),
  },
  neighbor: { router_id: z.string() },
  example: {
    neighbor: { neighbor: '192.0.2.2', router_id: '192.0.2.2' },
    route: { metric: 20, kind: 'external-2', advertised_by: '192.0.2.2' },
  },
});

const secs = z.int().min(1).max(0xffff);

export const params = {
  router_id: routerIdParam("The default is the interface's address."),
  area: said(
    z
      .union([z.int().min(0).max(0xffff_ffff), z.string().refine(isIPv4, 'must be a number, or like 0.0.0.1')])
      .default(0),
    /\barea (\d(?:[\d.]*\d)?)/i,
  ),
  network: saidNetwork(network.default('broadcast').describe("It must be the neighbours' too.")),
  hello_interval_secs: saidSeconds(secs.optional().describe("Without it, 10 or the first neighbour's."), 'hello'),
  dead_interval_secs: saidSeconds(
    secs.optional().describe("Without it, four hellos or the first neighbour's."),
    'dead',
  ),
  priority: priorityParam(255, 1),
  cost: costParam,
  refresh_interval_secs: z.int().min(2).max(1800).default(1800).describe('How often it renews its own LSAs.'),
  ...tableParams,
};
export type Settings = ParamsOf<typeof params>;

export function checkParams({ hello_interval_secs: hello, dead_interval_secs: dead }: Settings): void {
  if (dead !== undefined && dead <= (hello ?? 1))
    throw new Invalid(['dead_interval_secs'], 'must be over the hello interval');
}
