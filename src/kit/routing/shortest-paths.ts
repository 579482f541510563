export interface Vertex {
  /** The cost to each vertex that it lists. */
  edges: Map<string, number>;
  /** It is a broadcast network, and no router. */
  isNetwork: boolean;
  /** Paths may end here, and not go through. */
  isOverloaded?: boolean;
}

export interface Path {
  cost: number;
  /** The first router on the way. The root and its own networks have none. */
  first?: string;
}

/** Dijkstra's algorithm, over the links that both ends list. Of equal paths it keeps one. */
export function shortestPaths(root: string, graph: ReadonlyMap<string, Vertex>): Map<string, Path> {
  const paths = new Map<string, Path>();
  // The cheapest is last.
  const waiting: [string, Path][] = [[root, { cost: 0 }]];
  const best = new Map<string, number>();
  for (let next = waiting.pop(); next; next = waiting.pop()) {
    const [name, path] = next;
    const vertex = graph.get(name);
    if (!vertex || paths.has(name)) continue;
    paths.set(name, path);
    if (vertex.isOverloaded) continue;
    for (const [to, step] of vertex.edges) {
      const [other, cost] = [graph.get(to), path.cost + step];
      if (!other?.edges.has(name) || cost >= (best.get(to) ?? Infinity)) continue;
      best.set(to, cost);
      const place = waiting.findLastIndex(([, one]) => one.cost >= cost) + 1;
      waiting.splice(place, 0, [to, { cost, first: path.first ?? (other.isNetwork ? undefined : to) }]);
    }
  }
  return paths;
}

export function addEdge({ edges }: Vertex, to: string, cost: number): void {
  edges.set(to, Math.min(cost, edges.get(to) ?? Infinity));
}
