/** Edit distance, in which swapping two neighbours counts as one edit. */
export function editDistance(a: string, b: string): number {
  let before: number[] = [];
  let previous = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      row[j] = Math.min(
        Number(previous[j]) + 1,
        Number(row[j - 1]) + 1,
        Number(previous[j - 1]) + (a[i - 1] === b[j - 1] ? 0 : 1),
        swapped ? Number(before[j - 2]) + 1 : Infinity,
      );
    }
    [before, previous] = [previous, row];
  }
  return Number(previous[b.length]);
}

/** Up to three of `known` that `name` may be a misspelling of, nearest first. */
export function nearest(name: string, known: readonly string[]): string[] {
  const wanted = name.toLowerCase().slice(0, 64);
  const tolerance = Math.max(1, Math.floor(wanted.length / 4));
  return known
    .map((candidate) => ({ candidate, distance: editDistance(wanted, candidate.toLowerCase()) }))
    .filter(({ candidate, distance }) => distance <= tolerance || (wanted.length > 2 && candidate.startsWith(wanted)))
    .sort((a, b) => a.distance - b.distance)
    .slice(0, 3)
    .map(({ candidate }) => candidate);
}

/** The end of an error message about an unknown name: the likely one, and the valid ones. */
export function choices(name: string, known: readonly string[]): string {
  const close = nearest(name, known);
  const guess = close.length > 0 ? `Did you mean ${close.join(' or ')}? ` : '';
  const listed = known.length > 30 ? [...known.slice(0, 30), '…'] : known;
  return known.length > 0 ? `${guess}Known: ${listed.join(', ')}` : 'None is accepted here';
}
