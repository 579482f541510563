// The figures of a run, as a Markdown table with a column for each path and set.
import { KINDS, PATHS, SETS } from './cases.ts';
import type { Call } from './recorder.ts';
import type { Result } from './run-case.ts';

type Figure = (results: readonly Result[]) => string;

function share<T>(all: readonly T[], counts: (one: T) => boolean): string {
  const count = all.filter(counts).length;
  return all.length === 0 ? '' : `${count}/${all.length} (${Math.round((100 * count) / all.length)}%)`;
}

function median(values: readonly (number | undefined)[]): number | undefined {
  const sorted = values.filter((value) => value !== undefined).sort((a, b) => a - b);
  const [low, high] = [sorted[(sorted.length - 1) >> 1], sorted[sorted.length >> 1]];
  return low === undefined || high === undefined ? undefined : (low + high) / 2;
}

function medianTokens(calls: readonly Call[]): string {
  return median(calls.map(({ promptTokens }) => promptTokens))?.toFixed(0) ?? '';
}

function medianReady(results: readonly Result[]): string {
  const ms = median(results.filter(({ kind }) => kind !== 'client').map(({ readyMs }) => readyMs));
  return ms === undefined ? '' : `${(ms / 1000).toFixed(1)} s`;
}

const passed = ({ failure }: Result): boolean => failure === undefined;
const isCompiled = ({ readyMs, usesModel }: Result): boolean => readyMs !== undefined && !usesModel;
const compilable = (results: readonly Result[]): Result[] =>
  results.filter(({ kind, path }) => path === 'planned' && (kind === 'fixed' || kind === 'computed'));

function figuresFor(all: readonly Result[]): [string, Figure][] {
  const failures = [...new Set(all.flatMap(({ failure }) => failure ?? []))].sort();
  return [
    ['**Passed**', (results) => share(results, passed)],
    ...KINDS.map((kind): [string, Figure] => [
      kind,
      (results) =>
        share(
          results.filter((one) => one.kind === kind),
          passed,
        ),
    ]),
    ...failures.map((failure): [string, Figure] => [
      `Failed: ${failure}`,
      (results) => String(results.filter((one) => one.failure === failure).length),
    ]),
    [
      'Unparseable replies',
      (results) =>
        share(
          results.flatMap((one) => [...one.planCalls, ...one.eventCalls]),
          (call) => !call.isParseable,
        ),
    ],
    ['Fixed and computed: compiled', (results) => share(compilable(results), isCompiled)],
    [
      'Fixed and computed: compiled and right',
      (results) => share(compilable(results), (one) => isCompiled(one) && passed(one)),
    ],
    [
      'Requests served with no model call',
      (results) =>
        share(
          results.flatMap((one) => one.answerers),
          (by) => by !== 'model' && by !== 'nobody',
        ),
    ],
    [
      'Passed with no model call at all',
      (results) => share(results, (one) => passed(one) && one.planCalls.length + one.eventCalls.length === 0),
    ],
    ['Median plan prompt, tokens', (results) => medianTokens(results.flatMap((one) => one.planCalls))],
    ['Median event prompt, tokens', (results) => medianTokens(results.flatMap((one) => one.eventCalls))],
    ['Median time to ready', medianReady],
    ['The same, where a model planned', (results) => medianReady(results.filter((one) => one.planCalls.length > 0))],
  ];
}

export function report(all: readonly Result[]): string {
  const columns = PATHS.flatMap((path) =>
    SETS.map((set) => ({
      title: `${path}, ${set}`,
      results: all.filter((one) => one.path === path && one.set === set),
    })),
  ).filter(({ results }) => results.length > 0);
  const rows = figuresFor(all).map(([name, figure]) => [name, ...columns.map(({ results }) => figure(results))]);
  const head = ['', ...columns.map(({ title }) => title)];
  return [head, head.map(() => '---'), ...rows.filter((row) => row.slice(1).some(Boolean))]
    .map((cells) => `| ${cells.join(' | ')} |\n`)
    .join('');
}
