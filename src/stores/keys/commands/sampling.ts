import { integer } from '../numbers.ts';
import { type Bytes, fail } from '../reply.ts';
import { syntaxError } from './command.ts';

const MAX_REPEATS = 1024 * 1024;

/** Random positions under `size`. A negative count allows repeats. */
export function samplePlaces(size: number, count: number): number[] {
  const below = (bound: number): number => Math.floor(Math.random() * bound);
  if (count < -MAX_REPEATS) fail('value is out of range');
  if (count < 0) return size === 0 ? [] : Array.from({ length: -count }, () => below(size));
  // A shuffle that records only the places that it has disturbed.
  const moved = new Map<number, number>();
  return Array.from({ length: Math.min(count, size) }, (_, index) => {
    const other = index + below(size - index);
    const place = moved.get(other) ?? other;
    moved.set(other, moved.get(index) ?? index);
    return place;
  });
}

export function sample<T>(items: readonly T[], count: number): T[] {
  return samplePlaces(items.length, count).map((place) => items[place] as T);
}

/** `key count [FLAG]`. */
export function sampleOptions(args: Bytes[], flag: string): { count: number; flagged: boolean } {
  const count = integer(args[1] as Bytes);
  if (args.length > 3 || (args[2]?.toUpperCase() ?? flag) !== flag) syntaxError();
  return { count, flagged: args.length === 3 };
}
