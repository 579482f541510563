import { z } from 'zod';
import { Intercepts } from '../answer/intercepts.ts';
import { sampleFor } from '../answer/match.ts';
import { Memory } from '../answer/memory.ts';
import { Question } from '../answer/question.ts';
import { NO_RESOURCES, type Resources } from '../answer/resources.ts';
import type { WrittenHandler } from '../answer/written-rules.ts';
import { FieldError } from '../base/errors.ts';
import { own } from '../base/json.ts';
import { Log } from '../base/log.ts';
import { ConnectionState } from '../engine/connection-state.ts';
import type { OpenServer } from '../engine/operator-actions.ts';
import { prepareServer, type ServerSetup } from '../engine/server-setup.ts';
import { discard } from '../engine/setup.ts';
import type { Workshop } from '../engine/world.ts';
import type { EventSpec } from '../kit/vocabulary.ts';

/** A place to compile a plan in, with no model and no output. */
export function rehearsalShop(root: string = process.cwd()): Workshop {
  return { root, log: new Log('off', () => {}), print() {}, intercepts: new Intercepts() };
}

/** Compiles `action` as the engine would. A fault is worded for the model that wrote it. */
async function compiled(action: OpenServer, root: string | undefined): Promise<ServerSetup> {
  return prepareServer(action, rehearsalShop(root)).catch((error: unknown) => {
    throw error instanceof FieldError ? new Error(`${error.path.at(-1)}: ${error.problem}`) : error;
  });
}

export async function checkTask(base: OpenServer, task: unknown, root: string | undefined): Promise<void> {
  await discard(await compiled({ ...base, scheduled_tasks: [task] }, root));
}

/** A script that reads what no event has still runs, and answers "undefined". */
function checkReads(code: string, { fields, example }: EventSpec): void {
  for (const [whole, name = '', inner] of code.matchAll(/(?<![\w.$])event\.(\w+)(?:\.(\w+))?/g)) {
    const field = own(fields, name);
    const isText = field && typeof own(example, name) === 'string' && !z.safeParse(field, {}).success;
    if (!(field || name in Object.prototype) || (inner && isText && !(inner in String.prototype)))
      throw new Error(`there is no ${whole}. Compute the answer in plain JavaScript`);
  }
}

/** Has one handler answer a sample event. Throws what went wrong, unless the sample is to blame, as it is for `excused`. */
export async function dryRun(
  base: OpenServer,
  handler: WrittenHandler,
  root: string | undefined,
  excused?: RegExp,
): Promise<void> {
  // The sample has no headers or parameters to test.
  const match = Object.fromEntries(Object.entries(handler.match ?? {}).filter(([name]) => !name.includes('.')));
  const setup = await compiled(
    {
      ...base,
      event_handlers: [{ event_pattern: handler.event_pattern, match, handler: handler.handler }],
    },
    root,
  );
  const { chain, definition, protocol, files } = setup;
  try {
    // A script outside the sandbox could do anything, and planning must do nothing.
    if (
      handler.handler.type === 'llm' ||
      handler.handler.type === 'fault' ||
      (handler.handler.language ?? 'javascript') !== 'javascript'
    )
      return;
    const event = handler.event_pattern;
    const spec = definition.events[event] as EventSpec;
    if (handler.handler.type === 'script') checkReads(String(handler.handler.code), spec);
    const address = { host: '127.0.0.1', port: 1 };
    const resources: Resources = { ...NO_RESOURCES, ...files?.readers };
    const owner = { id: 1, role: 'server' as const, protocol, address, memory: new Memory(), resources };
    const about = { event, spec, owner, conversation: new ConnectionState(2, address) };
    const sample = Object.entries(sampleFor(match)).map(([name, value]) => [
      name,
      typeof value === 'string' ? (own(spec.normalize, name)?.(value) ?? value) : value,
    ]);
    const given = Object.fromEntries(sample);
    const { fields, check } = definition.sample?.(setup.params, given) ?? {};
    const outcome = await chain.answer(new Question(about, { ...spec.example, ...given, ...fields }, { check }));
    // A script may need what the sample lacks, such as a JSON body or a database. That is no fault of the script's.
    const starved =
      !outcome.ok &&
      /cannot read property .* of (undefined|null)|end of JSON|token in JSON|no databases/i.test(outcome.error);
    if (!outcome.ok && !starved && !excused?.test(outcome.error)) throw new Error(outcome.error);
  } finally {
    await discard(setup);
  }
}
