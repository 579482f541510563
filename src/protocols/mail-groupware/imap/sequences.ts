// Sets of message numbers or UIDs, such as 1:3,7,9:*.
import { BadSyntax, type Cursor, MAX_NUMBER } from './syntax.ts';

/** A `*` is Infinity until the set is settled. */
export type Ranges = [number, number][];

export function readRanges(cursor: Cursor): Ranges {
  const numberOf = (text: string): number => {
    if (text === '*') return Infinity;
    if (!/^\d{1,10}$/.test(text) || Number(text) < 1 || Number(text) > MAX_NUMBER)
      throw new BadSyntax('Invalid message set');
    return Number(text);
  };
  return cursor
    .need(/[\d*:,]+/y, 'a message set')[0]
    .split(',')
    .map((range) => {
      const [first = '', last = first, ...extra] = range.split(':');
      return [numberOf(extra.length > 0 ? '' : first), numberOf(last)];
    });
}

/** The same set as ranges that are in order and apart, where `*` is `last`. */
export function settled(ranges: Ranges, last: number): Ranges {
  const ordered = ranges.map((ends) => ends.map((end) => (end === Infinity ? last : end)).sort((a, b) => a - b));
  const merged: Ranges = [];
  for (const [low, high] of (ordered as Ranges).sort(([a], [b]) => a - b)) {
    const before = merged.at(-1);
    if (before && low <= before[1] + 1) before[1] = Math.max(before[1], high);
    else merged.push([low, high]);
  }
  return merged;
}

/** For a settled set. */
export function includes(ranges: Ranges, number: number): boolean {
  for (let [from, to] = [0, ranges.length]; from < to; ) {
    const middle = (from + to) >> 1;
    const [low, high] = ranges[middle] as Ranges[number];
    if (number < low) to = middle;
    else if (number > high) from = middle + 1;
    else return true;
  }
  return false;
}

export function formatSet(numbers: readonly number[]): string {
  const ranges = settled(
    numbers.map((number) => [number, number]),
    0,
  );
  return ranges.map(([low, high]) => (low === high ? low : `${low}:${high}`)).join(',');
}
