import { z } from 'zod';
import { ipv4PrefixField } from '../../../kit/address-fields.ts';
import {
  costParam,
  NOT_ANOTHERS,
  network,
  priorityParam,
  saidNetwork,
  saidSeconds,
} from '../../../kit/routing/settings.ts';
import { routingVocabulary, tableParams } from '../../../kit/routing/vocabulary.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { Invalid, said } from '../../../kit/vocabulary.ts';
import type { FrameFilter } from '../../../transport/raw.ts';
import { ALL_SYSTEMS, LEVELS } from './packets.ts';

/** A prefix with a higher one is not for routing (RFC 5305 section 4). */
export const MAX_METRIC = 0xfe00_0000;
export const FILTER: FrameFilter = { types: ['llc'], groups: [LEVELS[1].group, LEVELS[2].group, ALL_SYSTEMS] };

export const vocabulary = routingVocabulary({
  prefix: ipv4PrefixField,
  announced: { metric: z.int().min(0).max(MAX_METRIC).optional().describe('The default is 10.') },
  learned: {
    metric: z.int().describe('The cost from here.'),
    advertised_by: z.string().describe('Its hostname, or else its system id.'),
  },
  neighbor: { router_id: z.string().describe('Its system id.') },
  example: {
    neighbor: { neighbor: '192.0.2.2', router_id: '0000.0000.0002' },
    route: { metric: 20, advertised_by: 'name' },
  },
});

const SYSTEM_ID = String.raw`[\da-f]{4}\.[\da-f]{4}\.[\da-f]{4}`;
const AREA = String.raw`[\da-f]{2}(?:\.[\da-f]{4}){0,6}(?:\.[\da-f]{2})?`;
const written = (form: string, example: string): z.ZodString =>
  z
    .string()
    .refine(
      (text) => new RegExp(`^${form}$`, 'i').test(text) && text.replaceAll('.', '').length <= 26,
      `must be like ${example}`,
    );

export const params = {
  // A NET gives the next two together. The first takes its end, and leaves the area.
  system_id: said(
    written(SYSTEM_ID, '0000.0000.0001').optional().describe('The default is the MAC address.'),
    new RegExp(
      String.raw`${NOT_ANOTHERS}\b(?:system|router)[ _-]?id:? (\S*[\da-f])|(?<=\bNET:? ${AREA})\.(${SYSTEM_ID})\.00\b(?!\.\w)`,
      'i',
    ),
    (found) => found[1] ?? found[2],
  ),
  area: said(
    written(AREA, '49.0001').default('49.0001').describe('At level 1 a neighbour must share it.'),
    /\b(?:area|NET(?!:? [\d.]+\/)):? (\d(?:[\da-f.]*[\da-f])?)/i,
  ),
  level: said(z.literal([1, 2]).default(2), /\b(?:level[ -]?|L)(\d(?:-2)?)\b(?:[ -]only)?/i),
  hostname: said(
    z
      .string()
      .regex(/^[\w.-]{1,255}$/, 'must be letters, digits, dots and dashes')
      .optional()
      .describe('The default is "router-" and the end of the system id.'),
    /\b(?:host ?name|named|called):? ([\w.-]*\w)/i,
  ),
  network: saidNetwork(network.optional().describe("Without it, broadcast or the first neighbour's.")),
  hello_interval_secs: saidSeconds(z.int().min(1).max(600).default(3), 'hello'),
  hold_time_secs: saidSeconds(
    z
      .int()
      .min(2)
      .max(0xffff)
      .optional()
      .describe('How long neighbours wait for our next hello. The default is ten hellos.'),
    'hold',
  ),
  priority: priorityParam(127, 64),
  cost: costParam,
  refresh_interval_secs: z
    .int()
    .min(2)
    .max(900)
    .default(900)
    .describe('How often it renews its own LSPs, which last 1,200 s.'),
  ...tableParams,
};
export type Settings = ParamsOf<typeof params>;

export function checkParams({ hello_interval_secs, hold_time_secs = Infinity }: Settings): void {
  if (hold_time_secs <= hello_interval_secs) throw new Invalid(['hold_time_secs'], 'must be over the hello interval');
}
