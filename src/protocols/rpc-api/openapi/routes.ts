// Finds the operations of a request's path.
import type { Operation } from './spec.ts';

/** The operations whose paths have one shape. Each segment is the literal text around its parameters. */
export interface Route {
  segments: string[][];
  operations: Operation[];
}

export function routesOf(operations: readonly Operation[]): Route[] {
  const routes = new Map<string, Route>();
  for (const operation of operations) {
    const shape = operation.template.replace(/\{[^{}]*\}/g, '{}').replace(/(?<=.)\/$/, '');
    const route = routes.get(shape) ?? { segments: shape.split('/').map((one) => one.split('{}')), operations: [] };
    route.operations.push(operation);
    routes.set(shape, route);
  }
  // A literal segment goes before one with a parameter in it, and that before one that is all parameter.
  const rank = ({ segments }: Route): string =>
    segments.map((pieces) => (pieces.length === 1 ? 0 : pieces.join('') ? 1 : 2)).join('');
  return [...routes.values()].sort((a, b) => rank(a).localeCompare(rank(b)));
}

function valuesIn(segment: string, [first = '', ...rest]: string[]): string[] | undefined {
  if (!segment.startsWith(first)) return undefined;
  const values: string[] = [];
  let at = first.length;
  for (const [index, piece] of rest.entries()) {
    const end = index === rest.length - 1 ? segment.length - piece.length : segment.indexOf(piece, at + 1);
    if (end <= at || !segment.startsWith(piece, end)) return undefined;
    values.push(segment.slice(at, end));
    at = end + piece.length;
  }
  return at === segment.length ? values : undefined;
}

/** `segments` are decoded. The values come in the order of the path's parameters. */
export function matchRoute(
  routes: readonly Route[],
  segments: string[],
): { route: Route; values: string[] } | undefined {
  for (const route of routes) {
    if (route.segments.length !== segments.length) continue;
    const found = route.segments.map((pieces, index) => valuesIn(String(segments[index]), pieces));
    if (found.every((values) => values !== undefined)) return { route, values: found.flat() };
  }
  return undefined;
}
