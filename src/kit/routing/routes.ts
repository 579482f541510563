// Routes and neighbours as handlers see them, in every routing protocol.
import { oneLine } from '../../base/text.ts';
import { lengthOfMask, networkText, type Prefix, parsePrefix } from '../../wire/addresses.ts';

/** What goes with a prefix. Each protocol has some of these. */
export interface Traits {
  next_hop?: string;
  metric?: number;
  tag?: number;
  kind?: string;
  advertised_by?: string;
  as_path?: number[];
  origin?: string;
  med?: number;
  local_preference?: number;
  communities?: string[];
}

export interface Route extends Traits {
  prefix: string;
  /** The address of the neighbour that it goes through. */
  neighbor: string;
}

export type Neighbor = { neighbor: string; router_id?: string; as?: number };

/** For a prefix that is known to be well formed. */
export function prefixOf(text: string): Prefix {
  return parsePrefix(text) as Prefix;
}

/** Undefined for a mask with a gap in it. */
export function maskedPrefix(address: string, mask: string): string | undefined {
  const length = lengthOfMask(mask);
  return length === undefined ? undefined : networkText({ address, length });
}

export function inGroupsOf<T>(size: number, items: readonly T[]): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}

/** Keeps the order, and starts a new group where `room` bytes would not hold the next item. */
export function inGroupsWithin<T>(room: number, items: Iterable<T>, bytesOf: (item: T) => number): T[][] {
  const groups: T[][] = [];
  let used = Infinity;
  for (const item of items) {
    const bytes = bytesOf(item);
    if (used + bytes > room) {
      groups.push([]);
      used = 0;
    }
    used += bytes;
    groups.at(-1)?.push(item);
  }
  return groups;
}

function details(fields: object): string {
  return Object.entries(fields)
    .map(([name, value]) => [name, [value ?? []].flat().join(' ')])
    .map(([name, value]) => (value ? `, ${name} ${value}` : ''))
    .join('');
}

export function routeLine({ prefix, neighbor, next_hop = neighbor, ...traits }: Route): string {
  return oneLine(`${prefix} via ${next_hop}${details(traits)}`);
}

export function neighborLine({ neighbor, ...more }: Neighbor, state: string): string {
  return oneLine(`Neighbour ${neighbor} is ${state}${details(more)}`);
}
