/** The work, our figure, the other's, the ratio, and the target. */
export type Row = string[];

export const HEADING = '| Work | NetGet | Beside | Ratio | Target |\n|---|---|---|---|---|';

export function atLeast(ratio: number, target: number | undefined): [ratio: string, target: string] {
  return [ratio.toFixed(2), target === undefined ? '' : `at least ${target}${ratio >= target ? '' : ', **missed**'}`];
}

export function atMost(value: number, target: number, unit = ''): [ratio: string, target: string] {
  return [value.toFixed(2), `at most ${target}${unit}${value <= target ? '' : ', **missed**'}`];
}

export function printRows(rows: readonly Row[]): void {
  for (const row of rows) console.log(`| ${row.join(' | ')} |`);
}
