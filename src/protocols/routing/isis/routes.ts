// The routes that follow from the database (ISO 10589 annex C.2, and RFC 1195 annex C).
import { maskedPrefix, type Route } from '../../../kit/routing/routes.ts';
import { addEdge, shortestPaths, type Vertex } from '../../../kit/routing/shortest-paths.ts';
import { networkText } from '../../../wire/addresses.ts';
import { firstOf, valuesOf } from '../../../wire/tagged.ts';
import { type Circuit, dotted } from './circuit.ts';
import { entryNow, type Lsp } from './lsps.ts';
import type { Field } from './packets.ts';
import { MAX_METRIC } from './settings.ts';

/** A link with this metric is not for routing (RFC 5305 section 3). */
const UNUSED_LINK = 0xff_ffff;

/** Each node with the fields of all its fragments. Without its first fragment, a node does not count. */
function nodesOf(database: Iterable<Lsp>): Map<string, Vertex & { fields: Field[] }> {
  const nodes = new Map<string, Vertex & { fields: Field[] }>();
  const live = [...database].filter((one) => entryNow(one).lifetime > 0);
  for (const { key, isOverloaded } of live.filter((one) => one.key.endsWith('00'))) {
    const isNetwork = !key.endsWith('0000');
    nodes.set(key.slice(0, -2), { edges: new Map(), isNetwork, isOverloaded: isOverloaded && !isNetwork, fields: [] });
  }
  for (const { key, fields } of live) {
    const node = nodes.get(key.slice(0, -2));
    if (!node) continue;
    node.fields.push(...fields);
    for (const { id, cost } of valuesOf(fields, 'narrowNeighbors').flatMap(({ links }) => links))
      addEdge(node, id, cost.metric);
    for (const { id, metric } of valuesOf(fields, 'neighbors').flat())
      if (metric !== UNUSED_LINK) addEdge(node, id, metric);
  }
  return nodes;
}

function prefixesIn(fields: readonly Field[]): { prefix: string | undefined; metric: number }[] {
  const narrow = [...valuesOf(fields, 'narrowInternal'), ...valuesOf(fields, 'narrowExternal')].flat();
  return [
    ...valuesOf(fields, 'prefixes').flat(),
    ...narrow.map(({ address, mask, cost }) => ({ prefix: maskedPrefix(address, mask), metric: cost.metric })),
  ];
}

export function computeRoutes(
  database: Iterable<Lsp>,
  circuit: Circuit,
): { routes: Map<string, Route>; isWhole: boolean } {
  const nodes = nodesOf(database);
  const paths = shortestPaths(`${circuit.systemId}00`, nodes);
  const adjacent = new Map(circuit.up.map(({ systemId, address }) => [`${systemId}00`, address]));
  const ownNetwork = networkText(circuit.network);
  const routes = new Map<string, Route>();
  for (const [id, { cost, first = '' }] of paths) {
    const [neighbor, node] = [adjacent.get(first), nodes.get(id)];
    if (!neighbor || !node || node.isNetwork) continue;
    const advertised_by = firstOf(node.fields, 'hostname') || dotted(id.slice(0, -2));
    for (const { prefix, metric: added } of prefixesIn(node.fields)) {
      const metric = cost + added;
      if (prefix && prefix !== ownNetwork && added <= MAX_METRIC && metric < (routes.get(prefix)?.metric ?? Infinity))
        routes.set(prefix, { prefix, neighbor, next_hop: neighbor, metric, advertised_by });
    }
  }
  return { routes, isWhole: adjacent.size > 0 && [...adjacent.keys()].every((id) => paths.has(id)) };
}
