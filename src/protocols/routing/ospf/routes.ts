// The routes that follow from the database (RFC 2328 section 16).
import { maskedPrefix, prefixOf, type Route } from '../../../kit/routing/routes.ts';
import { addEdge, shortestPaths, type Vertex } from '../../../kit/routing/shortest-paths.ts';
import { isWithin, networkText } from '../../../wire/addresses.ts';
import type { Adjacency } from './adjacency.ts';
import { ageOf, bodyOf, type Lsa, MAX_AGE } from './lsas.ts';
import { externalLsa, NOBODY, networkLsa, routerLsa, summaryLsa } from './packets.ts';
import type { Segment } from './segment.ts';
import { UNREACHABLE } from './settings.ts';

/** The best first. */
const KINDS = ['intra-area', 'inter-area', 'external-1', 'external-2'];

interface Way {
  cost: number;
  neighbor: string;
  nextHop?: string;
}

function graphOf(lsas: readonly Lsa[]): Map<string, Vertex> {
  const graph = new Map<string, Vertex>();
  for (const lsa of lsas) {
    const { type, id, router } = lsa.header;
    const vertex = { edges: new Map(), isNetwork: type === 'network' };
    if (type === 'network') for (const one of bodyOf(networkLsa, lsa).routers) addEdge(vertex, one, 0);
    else if (type === 'router' && id === router) {
      for (const { kind, id: to, metric } of bodyOf(routerLsa, lsa).links)
        if (kind !== 'stub') addEdge(vertex, kind === 'transit' ? `network ${to}` : to, metric);
    } else continue;
    graph.set(vertex.isNetwork ? `network ${id}` : id, vertex);
  }
  return graph;
}

export function computeRoutes(
  database: Iterable<Lsa>,
  segment: Segment,
  neighbors: ReadonlyMap<string, Adjacency>,
): { routes: Map<string, Route>; isWhole: boolean } {
  const lsas = [...database].filter((lsa) => ageOf(lsa) < MAX_AGE);
  const paths = shortestPaths(segment.routerId, graphOf(lsas));
  const wayTo = (vertex: string): Way | undefined => {
    const path = paths.get(vertex);
    const first = neighbors.get(path?.first ?? '');
    return path && first && first.state !== 'init' ? { cost: path.cost, neighbor: first.address } : undefined;
  };
  const ownNetwork = networkText(segment.network);
  const routes = new Map<string, Route>();
  const distances = new Map<string, number>();
  function offer(
    prefix: string | undefined,
    way: Way | undefined,
    kind: string,
    added: number,
    lsa: Lsa,
    tag = 0,
  ): void {
    if (!prefix || !way || prefix === ownNetwork || added === UNREACHABLE) return;
    const { cost, neighbor, nextHop = neighbor } = way;
    const metric = kind === 'external-2' ? added : cost + added;
    const old = routes.get(prefix);
    const order =
      old &&
      (KINDS.indexOf(kind) - KINDS.indexOf(String(old.kind)) ||
        metric - Number(old.metric) ||
        cost - Number(distances.get(prefix)));
    if (order !== undefined && order >= 0) return;
    routes.set(prefix, {
      prefix,
      neighbor,
      next_hop: nextHop,
      metric,
      kind,
      advertised_by: lsa.header.router,
      ...(tag > 0 && { tag }),
    });
    distances.set(prefix, cost);
  }

  /** The routers of other areas that announce external routes. */
  const boundaries = new Map<string, Way>();
  for (const lsa of lsas) {
    const { type, id, router } = lsa.header;
    const way = wayTo(type === 'network' ? `network ${id}` : router);
    if (!way || type === 'external') continue;
    if (type === 'network') offer(maskedPrefix(id, bodyOf(networkLsa, lsa).mask), way, 'intra-area', 0, lsa);
    else if (type === 'router') {
      for (const link of bodyOf(routerLsa, lsa).links)
        if (link.kind === 'stub') offer(maskedPrefix(link.id, link.data), way, 'intra-area', link.metric, lsa);
    } else {
      const { mask, metric } = bodyOf(summaryLsa, lsa);
      if (type === 'summary') offer(maskedPrefix(id, mask), way, 'inter-area', metric, lsa);
      else if (metric !== UNREACHABLE && way.cost + metric < (boundaries.get(id)?.cost ?? Infinity))
        boundaries.set(id, { ...way, cost: way.cost + metric });
    }
  }

  const internal = new Map(routes);
  function wayThrough(address: string, toRouter: Way): Way | undefined {
    if (address === segment.address) return undefined;
    if (isWithin(address, prefixOf(ownNetwork))) return { ...toRouter, nextHop: address };
    for (let length = 32; length >= 0; length--) {
      const route = internal.get(networkText({ address, length }));
      if (route) return { cost: Number(route.metric), neighbor: route.neighbor };
    }
    return undefined;
  }
  for (const lsa of lsas) {
    const { type, id, router } = lsa.header;
    const toRouter = type === 'external' && router !== segment.routerId && (wayTo(router) ?? boundaries.get(router));
    if (!toRouter) continue;
    const { mask, cost, forwarding, tag } = bodyOf(externalLsa, lsa);
    const way = forwarding === NOBODY ? toRouter : wayThrough(forwarding, toRouter);
    offer(maskedPrefix(id, mask), way, cost.isType2 ? 'external-2' : 'external-1', cost.metric, lsa, tag);
  }
  const full = [...neighbors.values()].filter(({ state }) => state === 'full');
  return { routes, isWhole: full.length > 0 && full.every(({ routerId }) => paths.has(routerId)) };
}
