// What our own LSAs say (RFC 2328 section 12.4).
import { prefixOf, type Traits } from '../../../kit/routing/routes.ts';
import { ipv4Number, ipv4Text, maskOf, networkText } from '../../../wire/addresses.ts';
import type { Adjacency } from './adjacency.ts';
import { keyOf } from './lsas.ts';
import { externalLsa, NOBODY, networkLsa, type RouterLink, routerLsa } from './packets.ts';
import type { Segment } from './segment.ts';

const USUAL_METRIC = 20;

function linksOf(segment: Segment, full: readonly Adjacency[], metric: number): RouterLink[] {
  const { address, designated, mask, network } = segment;
  const stub: RouterLink = { kind: 'stub', id: prefixOf(networkText(network)).address, data: mask, metric };
  if (segment.isPointToPoint)
    return [...full.map(({ routerId: id }) => ({ kind: 'router', id, data: address, metric }) as const), stub];
  const isTransit = full.some((one) => designated === address || designated === one.address);
  return [isTransit ? { kind: 'transit', id: designated, data: address, metric } : stub];
}

/** Networks that share an address differ in the host bits of their ids (appendix E). The longer has fewer to choose from. */
function externalId(prefix: string, isTaken: (id: string) => boolean): string | undefined {
  const { address, length } = prefixOf(prefix);
  if (!isTaken(address)) return address;
  for (let host = 2 ** (32 - length) - 1; host > 0; host--) {
    const id = ipv4Text(ipv4Number(address) + host);
    if (!isTaken(id)) return id;
  }
  return undefined;
}

/** The body of each, by its key. */
export function ownLsas(
  segment: Segment,
  full: readonly Adjacency[],
  cost: number,
  routes: ReadonlyMap<string, Traits>,
  explain: (message: string) => void,
): Map<string, Buffer> {
  const { routerId: router, address, mask } = segment;
  const lsas = new Map<string, Buffer>();
  const links = linksOf(segment, full, cost);
  lsas.set(
    keyOf({ type: 'router', id: router, router }),
    routerLsa.build({ roles: routes.size > 0 ? ['boundary'] : [], links }),
  );
  const routers = [router, ...full.map(({ routerId }) => routerId).sort()];
  if (segment.designated === address && full.length > 0)
    lsas.set(keyOf({ type: 'network', id: address, router }), networkLsa.build({ mask, routers }));
  const keyFor = (id: string): string => keyOf({ type: 'external', id, router });
  const sized = [...routes].map(([prefix, traits]) => ({ prefix, length: prefixOf(prefix).length, ...traits }));
  for (const { prefix, length, metric = USUAL_METRIC, kind, tag = 0 } of sized.sort((a, b) => b.length - a.length)) {
    const id = externalId(prefix, (one) => lsas.has(keyFor(one)));
    const cost = { isType2: Number(kind !== 'external-1'), service: 0, metric };
    if (id) lsas.set(keyFor(id), externalLsa.build({ mask: maskOf(length), cost, forwarding: NOBODY, tag }));
    else explain(`left out ${prefix}: longer prefixes take every LSA id that it could have`);
  }
  return lsas;
}
