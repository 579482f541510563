import { setImmediate as breathe } from 'node:timers/promises';
import { z } from 'zod';
import { messageOf, RunError } from '../../base/errors.ts';
import { hidden } from '../../kit/vocabulary.ts';
import { fit, MAX_RESULT_LENGTH } from './fit.ts';

const DEFAULT_LINES = 50;
const MAX_GREP_MS = 5_000;
const MAX_PROGRAM_SIZE = 500;
const MAX_LINE_LENGTH = 100_000;
const CHARACTERS_A_TURN = 20_000;

export const READ_FILE_FIELDS = {
  path: z.string().min(1).max(4_096),
  mode: z.enum(['full', 'head', 'tail', 'grep']).optional(),
  lines: hidden(z.int().min(1).max(10_000).optional()),
  pattern: z.string().max(200).optional(),
  context_before: hidden(z.int().min(0).max(100).optional()),
  context_after: hidden(z.int().min(0).max(100).optional()),
};

type Request = z.output<z.ZodObject<typeof READ_FILE_FIELDS>>;

async function matcherFor(pattern: string): Promise<(line: string) => boolean> {
  const { RE2JS } = await import('re2js');
  try {
    const compiled = RE2JS.compile(pattern);
    if (compiled.programSize() > MAX_PROGRAM_SIZE) throw new Error('it is too complex');
    return (line) => compiled.matcher(line).find();
  } catch (error) {
    throw new RunError(`The pattern is not a usable regular expression: ${messageOf(error)}.`);
  }
}

/** As `grep -n` prints: `7:` before a match and `7-` before its context. */
async function grep(lines: readonly string[], request: Request, signal: AbortSignal): Promise<string> {
  const { pattern, context_before: before = 0, context_after: after = 0 } = request;
  if (!pattern) throw new RunError('grep needs a pattern.');
  const matches = await matcherFor(pattern);
  const deadline = performance.now() + MAX_GREP_MS;
  let found = '';
  let next = 0;
  let contextEnd = -1;
  let searched = 0;
  for (const [index, line] of lines.entries()) {
    if (line.length > MAX_LINE_LENGTH) throw new RunError(`Line ${index + 1} is too long to search.`);
    searched += line.length + 1;
    // Matching is linear, and a large file still takes long enough to hold up other peers.
    if (searched > CHARACTERS_A_TURN) {
      searched = 0;
      await breathe();
      signal.throwIfAborted();
      if (performance.now() > deadline) throw new RunError(`The search took over ${MAX_GREP_MS / 1000} s.`);
    }
    const isMatch = matches(line);
    if (!isMatch && index > contextEnd) continue;
    if (isMatch) contextEnd = index + after;
    for (next = Math.max(next, index - before); next <= index; next++) {
      found += `${next + 1}${isMatch && next === index ? ':' : '-'}${lines[next]}\n`;
    }
    if (found.length > MAX_RESULT_LENGTH + 1) {
      const note = '\n[cut: there may be more matches]';
      return found.slice(0, MAX_RESULT_LENGTH - note.length).replace(/[\ud800-\udbff]$/, '') + note;
    }
  }
  return found.slice(0, -1) || 'No line matches.';
}

/** The part of a file's text that `read_file` was asked for. */
export async function excerpt(text: string, request: Request, signal: AbortSignal): Promise<string> {
  const { mode = request.pattern ? 'grep' : 'full', lines: count = DEFAULT_LINES } = request;
  if (text === '') return 'The file is empty.';
  if (mode === 'full') return text;
  const lines = text.replace(/\r?\n$/, '').split(/\r?\n/);
  if (mode === 'grep') return grep(lines, request, signal);
  if (mode === 'head') return lines.slice(0, count).join('\n');
  return fit(lines.slice(-count).join('\n'), MAX_RESULT_LENGTH, 'end');
}
