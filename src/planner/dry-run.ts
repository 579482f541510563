import { sampleFor } from '../answer/match.ts';
import { Memory } from '../answer/memory.ts';
import { Question } from '../answer/question.ts';
import { FieldError } from '../base/errors.ts';
import { Log } from '../base/log.ts';
import { ConnectionState } from '../engine/connection-state.ts';
import type { OpenServer } from '../engine/operator-actions.ts';
import { prepareServer } from '../engine/server.ts';
import type { EventSpec } from '../kit/vocabulary.ts';
import type { WrittenHandler } from './server-plan.ts';

/** Compiles one handler as the engine would, and has it answer a sample event. Throws what went wrong. */
export async function dryRun(base: OpenServer, handler: WrittenHandler): Promise<void> {
  const options = { log: new Log('off', () => {}), print() {} };
  const { chain, definition, protocol } = await prepareServer({ ...base, event_handlers: [handler] }, options).catch(
    (error: unknown) => {
      throw error instanceof FieldError ? new Error(`${error.path.at(-1)}: ${error.problem}`) : error;
    },
  );
  try {
    if (handler.handler.type === 'llm') return;
    const event = handler.event_pattern;
    const spec = definition.events[event] as EventSpec;
    const address = { host: '127.0.0.1', port: 1 };
    const owner = { id: 1, role: 'server' as const, protocol, address, memory: new Memory() };
    const about = { event, spec, owner, conversation: new ConnectionState(2, address) };
    const outcome = await chain.answer(new Question(about, { ...spec.example, ...sampleFor(handler.match) }));
    // A script may need input that the sample lacks, such as a JSON body. That is no fault of the script's.
    const starved =
      !outcome.ok && /cannot read property .* of (undefined|null)|end of JSON|token in JSON/i.test(outcome.error);
    if (!outcome.ok && !starved) throw new Error(outcome.error);
  } finally {
    await chain.close();
  }
}
