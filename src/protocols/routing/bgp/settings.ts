import { z } from 'zod';
import { ipField, prefixField } from '../../../kit/address-fields.ts';
import { NOT_ANOTHERS, routerIdParam, saidSeconds } from '../../../kit/routing/settings.ts';
import { routingVocabulary, tableParams } from '../../../kit/routing/vocabulary.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { hidden, Invalid, said } from '../../../kit/vocabulary.ts';
import { AS_TRANS } from './packets.ts';
import { familyOf, ORIGINS, WELL_KNOWN } from './updates.ts';

export const MAX_ANNOUNCED = 100_000;
const MAX_LISTED = 100;

const u32 = z.int().min(0).max(0xffff_ffff);
const asNumber = u32.min(1);

function isCommunity(text: string): boolean {
  const parts = text.split(':');
  const most = parts.length === 2 ? 0xffff : 0xffff_ffff;
  return (
    Object.hasOwn(WELL_KNOWN, text) || (/^\d+(?::\d+){1,2}$/.test(text) && parts.every((part) => Number(part) <= most))
  );
}

export const vocabulary = routingVocabulary({
  prefix: prefixField,
  announced: {
    next_hop: ipField.optional().describe('The default is our own address.'),
    as_path: z
      .array(asNumber)
      .max(MAX_LISTED)
      .optional()
      .describe('It follows our own AS number, which eBGP puts first.'),
    med: u32.optional(),
    local_preference: u32.optional().describe('Only iBGP carries it. The default is 100.'),
    communities: z
      .array(
        z
          .string()
          .refine(isCommunity, `must be like 65001:100 or 65001:1:2, or one of ${Object.keys(WELL_KNOWN).join(', ')}`),
      )
      .max(MAX_LISTED)
      .optional(),
    origin: hidden(z.enum(ORIGINS).optional()),
  },
  checkAnnounced({ prefixes, next_hop }) {
    const other = next_hop && prefixes.find((prefix) => familyOf(prefix) !== familyOf(next_hop));
    if (other) throw new Invalid(['next_hop'], `must be of the same IP version as ${other}`);
  },
  learned: {
    as_path: z.array(z.int()),
    origin: z.enum(ORIGINS),
    med: z.int().optional(),
    local_preference: z.int().optional(),
    communities: z.array(z.string()).optional(),
  },
  neighbor: { as: z.int(), router_id: z.string() },
  example: {
    neighbor: { neighbor: '192.0.2.2', as: 65_002, router_id: '192.0.2.2' },
    route: { as_path: [65_002], origin: 'igp' },
  },
});

const params = {
  remote_as: said(
    asNumber.optional().describe('A neighbour in any other AS is turned away.'),
    /\bremote[ _-]as (\d+)/i,
  ),
  router_id: routerIdParam(
    'The default is our IPv4 address. On loopback or without one, it is 10.255.0.1 for a server and 10.255.0.2 for a client.',
  ),
  hold_time_secs: saidSeconds(
    z
      .int()
      .min(0)
      .max(600)
      .refine((secs) => secs === 0 || secs >= 3, 'must be 0, or at least 3')
      .default(90)
      .describe("The lower of ours and the neighbour's counts. 0 means no keepalives."),
    'hold',
  ),
  ...tableParams,
};

export function paramsWithAs(usual: number): typeof params & { as: z.ZodDefault<z.ZodInt> } {
  const as = asNumber
    .refine((number) => number !== AS_TRANS, 'is reserved')
    .default(usual)
    .describe('Our AS number. A neighbour in the same AS makes it iBGP.');
  return {
    ...params,
    as: said(as, new RegExp(String.raw`${NOT_ANOTHERS}\bASN?(?: number)? ?(\d+)\b(?![.:/]\d)`, 'i')),
  };
}

export type Settings = ParamsOf<ReturnType<typeof paramsWithAs>>;
