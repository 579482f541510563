// The networks that a server leases on, from its parameters and its interface.
import { isIPv4 } from 'node:net';
import { z } from 'zod';
import { RunError } from '../../../base/errors.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { checked, Invalid, said } from '../../../kit/vocabulary.ts';
import { ipv4Number, ipv4Text, lengthOfMask, maskOf, type Prefix, parsePrefix } from '../../../wire/addresses.ts';
import { merged, type Settings, settingFields } from './settings.ts';

/** Where there is no interface to tell, addresses are from a network for documentation (RFC 5737). */
const EXAMPLE_NETWORK = '192.0.2.0/24';
const USUAL_LENGTH = 24;

export interface Subnet {
  first: number;
  last: number;
  length: number;
  settings: Settings;
}

function rangeOf(pool: string): { first: number; last: number; length?: number } | undefined {
  const prefix = pool.includes('/') ? parsePrefix(pool) : undefined;
  if (prefix && isIPv4(prefix.address) && prefix.length > 0) {
    const size = 2 ** (32 - prefix.length);
    const first = ipv4Number(prefix.address) - (ipv4Number(prefix.address) % size);
    return { first, last: first + size - 1, length: prefix.length };
  }
  const [from = '', end = from, ...more] = pool.split(/\s*-\s*/);
  const to = /^\d+$/.test(end) ? from.replace(/\d+$/, end) : end;
  if (!isIPv4(from) || !isIPv4(to) || more.length > 0 || ipv4Number(from) > ipv4Number(to)) return undefined;
  return { first: ipv4Number(from), last: ipv4Number(to) };
}

const poolField = z
  .string()
  .refine(rangeOf, 'must be a range, like 192.0.2.100-192.0.2.150, or a network, like 192.0.2.0/24');

export function checkPool({ pool, subnet_mask }: { pool?: string; subnet_mask?: string }): void {
  const range = pool && rangeOf(pool);
  if (range && subnet_mask && !range.length && Math.clz32(range.first ^ range.last) < Number(lengthOfMask(subnet_mask)))
    throw new Invalid(['pool'], `does not lie in one network of the mask ${subnet_mask}`);
}

const IP = String.raw`\d{1,3}(?:\.\d{1,3}){3}`;
const UNIT_SECS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };
const wording = (pattern: string): RegExp => new RegExp(pattern, 'i');
/** After a MAC address in its clause, a setting is for that one client, and so for a rule. */
const setting = (pattern: string): RegExp =>
  wording(String.raw`(?<!(?:[\da-f]{2}:){5}[^;]*)\b(?:(?:the|an?)\s+)?${pattern}`);
const IS = String.raw`\s+(?:(?:is|are|of|at)\s+)?`;

export const params = {
  pool: said(
    poolField
      .optional()
      .describe(
        `The addresses to lease. The default is the interface's subnet less its first address, or ${EXAMPLE_NETWORK} with none.`,
      ),
    wording(
      String.raw`(?:\b(?:leas(?:e|es|ing)|hand(?:s|ing)?\s+out|giv(?:e|es|ing)\s+out|offer(?:s|ing)?|assign(?:s|ing)?|serv(?:es|ing)|address(?:es)?|ips|that|the|a|pool|range|subnet|network|from|between|in|of|is)\s+){0,8}\b(?:(${IP})\s*(?:-|–|to|through|(?<=between\s+\S+\s+)and)\s*(${IP}|\.?\d{1,3}\b(?![:-]\w|\.\d))|(?<=(?:pool|range|subnet|network|from|out|leas\w+|serv\w+|for)\s+(?:of\s+)?)(${IP}/\d+))`,
    ),
    ([, from, to, network]) => network ?? `${from}-${to?.replace(/^\./, '')}`,
  ),
  ...settingFields,
  subnet_mask: said(settingFields.subnet_mask.clone(), setting(String.raw`(?:subnet\s+|net)?mask${IS}(${IP})`)),
  router: said(settingFields.router.clone(), setting(String.raw`(?:default\s+)?(?:router|gateway)${IS}(${IP})`)),
  dns_servers: said(
    settingFields.dns_servers.clone(),
    setting(String.raw`(?:dns(?:\s+servers?)?|name\s?servers?)${IS}(${IP}(?:(?:,\s*|,?\s+and\s+)${IP})*)`),
    ([, all = '']) => all.match(new RegExp(IP, 'g')),
  ),
  domain_name: said(
    settingFields.domain_name.clone(),
    setting(String.raw`domain(?:\s+name)?${IS}([\w-]+(?:\.[\w-]+)+|lan|local|home|internal)\b`),
  ),
  lease_time: said(
    settingFields.lease_time.clone(),
    setting(
      String.raw`(?:leases?(?:\s+time)?\s+(?:(?:is|of|for|lasts?)\s+)?(\d+|an?|one)\s*(s|m|h|d|w)(?:ec(?:ond)?|in(?:ute)?|our|ay|eek)?s?|(\d+|one)[\s-]*(s|m|h|d|w)(?:ec(?:ond)?|in(?:ute)?|our|ay|eek)?s?\s+leases?(?:\s+time)?)\b`,
    ),
    ([, count, unit, otherCount, otherUnit]) =>
      Number((count ?? otherCount)?.replace(/^\D+$/, '1')) * Number(UNIT_SECS[String(unit ?? otherUnit).toLowerCase()]),
  ),
  subnets: z
    .array(checked({ pool: poolField, ...settingFields }, checkPool))
    .max(256)
    .default([])
    .describe(
      'Networks behind relays. Each has a `pool`, and may have any of the settings above. It inherits those that do not depend on the network.',
    ),
};

export type Params = ParamsOf<typeof params>;

export function covers({ first, length }: Pick<Subnet, 'first' | 'length'>, ip: string): boolean {
  return Math.clz32(first ^ ipv4Number(ip)) >= length;
}

function subnetOf(pool: string, settings: Settings, link: Prefix | undefined): Subnet {
  const { first, last, length: given } = rangeOf(pool) as NonNullable<ReturnType<typeof rangeOf>>;
  const isOnLink = link && [first, last].every((end) => covers({ first: end, length: link.length }, link.address));
  const length =
    (settings.subnet_mask ? lengthOfMask(settings.subnet_mask) : undefined) ??
    (isOnLink ? link.length : (given ?? Math.min(USUAL_LENGTH, Math.clz32(first ^ last))));
  const size = 2 ** (32 - length);
  const network = first - (first % size);
  // A network of two addresses has none for itself or for broadcast (RFC 3021).
  const edge = Number(size > 2);
  return {
    first: Math.max(first, network + edge),
    last: Math.min(last, network + size - 1 - edge),
    length,
    settings: { ...settings, subnet_mask: maskOf(length) },
  };
}

/** The first is for clients that come through no relay. `link` is the address of the server's interface. */
export function subnetsOf(given: Params, link: Prefix | undefined): [Subnet, ...Subnet[]] {
  const own = merged(given);
  const { subnet_mask: _a, router: _b, broadcast_address: _c, routes: _d, ...inherited } = own;
  const pool = given.pool ?? (link ? `${link.address}/${link.length}` : EXAMPLE_NETWORK);
  const subnets: [Subnet, ...Subnet[]] = [
    subnetOf(pool, own, link),
    ...given.subnets.map((one) => subnetOf(one.pool, merged(inherited, one), link)),
  ];
  // A network's first address is usually its router's, and nothing checks that an address is free.
  if (link && !given.pool && subnets[0].last - subnets[0].first > 1) subnets[0].first++;
  const empty = subnets.find(({ first, last }) => first > last);
  if (empty) throw new RunError(`The pool at ${ipv4Text(empty.last)} has no address for a host. Widen it.`);
  return subnets;
}
