// The rules for names that slashes divide (MQTT 5, 4.7 and 4.8). Each check gives what is wrong, if anything.
import { levelsIn, MAX_LEVELS, type Syntax } from './tree.ts';

export const SLASHED: Syntax = { separator: '/', one: '+', rest: '#', restMayBeEmpty: true, reserved: '$' };
const MAX_NAME_BYTES = 65_535;
const SHARED = /^\$share\/[^/+#]+\/(.+)$/s;

function nameProblem(name: string): string | undefined {
  if (name === '') return 'must not be empty';
  if (name.includes('\0')) return 'must not hold a NUL';
  if (name.length < MAX_LEVELS) return undefined;
  if (Buffer.byteLength(name) > MAX_NAME_BYTES) return `must be at most ${MAX_NAME_BYTES} bytes long`;
  return levelsIn(name, SLASHED) > MAX_LEVELS ? `must have at most ${MAX_LEVELS} levels` : undefined;
}

export function topicProblem(topic: string): string | undefined {
  return /[+#]/.test(topic) ? 'must not hold the wildcards + and #' : nameProblem(topic);
}

export function filterProblem(filter: string): string | undefined {
  if (/[^/][+#]|\+[^/]|#./s.test(filter)) return 'may have + only as a whole level, and # only as the last';
  if (filter.startsWith('$share/') && !SHARED.test(filter)) return 'must read $share/GROUP/FILTER';
  return nameProblem(filter);
}

/** A shared subscription's group is its whole text. */
export function readFilter(text: string): { filter: string; group: string | undefined } {
  const filter = SHARED.exec(text)?.[1];
  return filter === undefined ? { filter: text, group: undefined } : { filter, group: text };
}
