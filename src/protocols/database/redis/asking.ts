// Puts commands to the answer chain, and turns its answers into replies.
import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import type { Answer, Missing, Refusal } from '../../../kit/peer.ts';
import type { FieldsOf } from '../../../kit/vocabulary.ts';
import { quoteWord } from '../../../stores/keys/command-line.ts';
import { COMMANDS, keysOf, unknownCommand } from '../../../stores/keys/commands/table.ts';
import { failure, type Reply, toText } from '../../../stores/keys/reply.ts';
import type { Version } from './codec.ts';
import { fromAction, hexOf, toAction } from './reply-forms.ts';
import type { Call, Session } from './session.ts';
import { type events, normalLine, type ReplyAction } from './vocabulary.ts';

export function lineOf({ spelt, args }: Call): string {
  return normalLine([spelt, ...args].map(quoteWord).join(' '));
}

export function bytesIn({ spelt, args }: Call): number {
  let bytes = spelt.length;
  for (const arg of args) bytes += arg.length + 16;
  return bytes;
}

function describe(call: Call, protocol: Version): FieldsOf<typeof events.redis_command> {
  const { name, args } = call;
  const command = COMMANDS.get(name);
  const key = command ? keysOf(command, args)[0] : args[0];
  return {
    command: lineOf(call),
    name,
    ...(key !== undefined && { key: toText(key) }),
    args: args.map(toText),
    hex_args: args.map(hexOf),
    protocol,
  };
}

export function refusal(reason: Refusal): Reply {
  return failure(`ERR ${reason}`);
}

/** Every command needs a reply, so an answer with none is a refusal. */
export function replyFrom(session: Session, call: Call, action: ReplyAction | undefined): Reply {
  if (!action) return refusal('unavailable');
  return action.type === 'close_connection' ? session.finish() : fromAction(action, call.name);
}

/** Whether a rule is about this very command, and not about all of them. */
export function isSingledOut({ peer }: Session, call: Call): boolean {
  return (
    peer.rulesAbout('redis_command', 'name', call.name).length > 0 ||
    peer.rulesAbout('redis_command', 'command', lineOf(call)).length > 0
  );
}

/** `run` is the store's way to answer, and gives undefined for a command that it lacks. */
export function askCommand(
  session: Session,
  call: Call,
  run: () => MaybeAsync<Reply> | undefined,
  missing?: () => Missing | undefined,
): MaybeAsync<Reply> {
  const { version } = session;
  let stored: Reply = null;
  let shown: ReplyAction | undefined;
  let passed = false;
  const keep = (reply: Reply): ReplyAction[] => {
    stored = reply;
    shown = toAction(reply);
    return [shown];
  };
  const store = (): MaybeAsync<ReplyAction[]> | undefined => {
    const reply = run();
    passed = reply === undefined;
    return reply === undefined ? undefined : after(reply, keep);
  };
  const conclude = (answer: Answer<ReplyAction>): Reply => {
    const reply = stored;
    // The journal keeps this closure, which must not keep a large reply.
    stored = null;
    if (answer.ok) return shown ? reply : replyFrom(session, call, answer.actions[0]);
    return passed && answer.reason === 'unavailable' ? unknownCommand(call.spelt, call.args) : refusal(answer.reason);
  };
  session.hasAsked = true;
  const options = { store, missing, bytes: bytesIn(call) };
  return after(
    session.peer.ask('redis_command', () => describe(call, version), options),
    conclude,
  );
}

/** Has a proxy's upstream run a command of ours first. */
export async function relayCommand(session: Session, call: Call, run: () => MaybeAsync<Reply>): Promise<Reply> {
  const answer = await session.peer.relay('redis_command', describe(call, session.version));
  if (!answer.ok) return refusal(answer.reason);
  return answer.actions[0]?.type === 'redis_error' ? replyFrom(session, call, answer.actions[0]) : run();
}
