// The OPEN message: what we offer, and what follows from the neighbour's.
import { isIPv4 } from 'node:net';
import { networkInterfaces } from 'node:os';
import { u16 } from '../../../wire/layout.ts';
import { firstOf, valuesOf } from '../../../wire/tagged.ts';
import { BgpFault, decodeOr } from './errors.ts';
import { AS_TRANS, type Capability, open, UNICAST } from './packets.ts';
import type { Settings } from './settings.ts';
import { FAMILIES, type Family, type Terms } from './updates.ts';

const VERSION = 4;

export interface Agreement extends Terms {
  as: number;
  routerId: string;
  holdSecs: number;
  families: Family[];
  refreshes: boolean;
  /** It marks where a refresh begins and ends. */
  marksRefresh: boolean;
  /** It marks the end of its first table. */
  marksEnd: boolean;
}

/** Our next hops: the connection's own address, and one of the other family from the same interface. */
export function ownAddresses(local: string): Partial<Record<Family, string>> {
  const all = Object.values(networkInterfaces()).find((some) => some?.some(({ address }) => address === local)) ?? [];
  if (!isIPv4(local)) return { ipv4: all.find(({ family }) => family === 'IPv4')?.address, ipv6: local || undefined };
  return {
    ipv4: local,
    ipv6: all.find(({ family, scopeid }) => family === 'IPv6' && !scopeid)?.address ?? `::ffff:${local}`,
  };
}

export function buildOpen({ as, hold_time_secs: holdSecs }: Settings, routerId: string): Buffer {
  const value: Capability[] = [
    ...FAMILIES.map((afi) => ({ type: 'family', value: { afi, safi: UNICAST } }) as const),
    { type: 'refresh', value: {} },
    // With no families, it promises only End-of-RIB markers (RFC 4724 section 3). FRR answers no refresh without it.
    { type: 'restart', value: u16.build(0) },
    { type: 'as', value: as },
    { type: 'enhancedRefresh', value: {} },
  ];
  const parameters = [{ type: 'capabilities', value } as const];
  return open.build({ version: VERSION, as: as > 0xffff ? AS_TRANS : as, holdSecs, routerId, parameters });
}

/** RFC 4271 section 6.2, and RFC 6286 for the identifier. */
export function readOpen(body: Buffer, settings: Settings, ownId: string): Agreement {
  if (body[0] !== VERSION) throw new BgpFault('unsupported version', u16.build(VERSION));
  const { routerId, holdSecs, parameters, as: narrowAs } = decodeOr(open, body, 'malformed OPEN');
  if (parameters.some(({ type }) => type !== 'capabilities')) throw new BgpFault('unsupported optional parameter');
  const capabilities = valuesOf(parameters, 'capabilities').flat();
  const wideAs = firstOf(capabilities, 'as');
  const as = wideAs ?? narrowAs;
  const isInternal = as === settings.as;
  if (as === 0 || as !== (settings.remote_as ?? as)) throw new BgpFault('bad peer AS');
  if (holdSecs === 1 || holdSecs === 2) throw new BgpFault('unacceptable hold time');
  if (routerId === '0.0.0.0' || (isInternal && routerId === ownId)) throw new BgpFault('bad BGP identifier');
  const offered = valuesOf(capabilities, 'family');
  const has = (family: Family): boolean => offered.some(({ afi, safi }) => afi === family && safi === UNICAST);
  return {
    as,
    routerId,
    ownAs: settings.as,
    isInternal,
    isWide: wideAs !== undefined,
    holdSecs: Math.min(holdSecs, settings.hold_time_secs),
    families: offered.length > 0 ? FAMILIES.filter(has) : ['ipv4'],
    marksEnd: Boolean(firstOf(capabilities, 'restart')),
    refreshes: Boolean(firstOf(capabilities, 'refresh')),
    marksRefresh: Boolean(firstOf(capabilities, 'enhancedRefresh')),
  };
}
