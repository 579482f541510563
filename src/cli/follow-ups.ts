import { addAbortSignal } from 'node:stream';
import { RunError, UsageError } from '../base/errors.ts';
import { DOCUMENT, documentOf, parseDocument } from '../engine/document.ts';
import type { Engine } from '../engine/engine.ts';
import type { PlannerOptions } from '../planner/drafting.ts';
import { FollowUps } from '../planner/follow-up.ts';
import { StreamReader } from '../wire/stream-reader.ts';
import type { Console } from './console.ts';
import type { Flags } from './flags.ts';

const LINE = { maxBytes: 1024 * 1024 };

async function* stdinLines(signal: AbortSignal): AsyncGenerator<string> {
  const chunks = addAbortSignal(signal, process.stdin)[Symbol.asyncIterator]();
  const reader = new StreamReader(async () => (await chunks.next()).value);
  for (let line = await reader.readLine(LINE); line !== undefined; line = await reader.readLine(LINE)) {
    if (line.trim()) yield line;
  }
}

/** Says each --follow-up in turn. One that fails ends the run, unless it came from stdin, where the next may mend it. */
export async function followUp(
  flags: Flags,
  engine: Engine,
  planner: PlannerOptions,
  terminal: Console,
): Promise<void> {
  const followUps = new FollowUps(engine, planner, flags.words.length > 0 ? [flags.words.join(' ')] : []);

  async function say(words: string): Promise<void> {
    // A question is about the replies to what was said before it.
    await Promise.all(engine.clients.map((client) => client.idle()));
    if (DOCUMENT.test(words)) return engine.apply(await parseDocument(words, 'the follow-up'));
    const result = await followUps.read(words);
    if ('answer' in result) terminal.print(result.answer);
    else await engine.apply(documentOf(result.actions));
  }

  for (const words of flags.followUp ?? []) {
    if (words !== '-') {
      await say(words);
      continue;
    }
    if (engine.servers.some(({ protocol }) => protocol === 'stdio'))
      throw new UsageError('--follow-up - needs stdin, and the stdio server has it.');
    for await (const line of stdinLines(planner.signal)) {
      await say(line).catch((error: unknown) => {
        if (!(error instanceof UsageError || error instanceof RunError)) throw error;
        terminal.log.error(error.message);
      });
    }
  }
}
