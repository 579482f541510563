import { messageOf } from '../base/errors.ts';
import { type Fields, isFields, nestsDeeperThan, tryJson } from '../base/json.ts';
import { clip } from '../base/text.ts';
import { formatAddress } from '../transport/address.ts';
import { actionsIn, type Offer } from './offer.ts';
import { CANCELLED, failed, HandlerFault, type Outcome } from './outcome.ts';
import type { Question } from './question.ts';

const MAX_DEPTH = 64;

/** A script that is ready to run. */
export interface Script {
  /** Resolves to the text that the script gave. `input` is JSON. */
  run(input: string, question: Question): Promise<string>;
  close(): Promise<void>;
}

/** What NetGet's scripts are given. */
function inputFor({ fields, owner, conversation }: Question, event: string, instruction: string): Fields {
  const { id, protocol, address } = owner;
  const memory = owner.memory.text;
  const remote_addr = formatAddress(conversation.remote);
  return {
    event_type_id: event,
    server: owner.role === 'server' ? { id, port: address.port, stack: protocol, memory, instruction } : undefined,
    client: owner.role === 'client' ? { id, remote_addr, protocol, memory, instruction } : undefined,
    connection: { id: conversation.id, remote_addr, memory: conversation.memory.text },
    event: fields,
  };
}

/** Scripts often print notes before their answer, so the last line counts when the whole is not JSON. */
function replyIn(output: string): unknown {
  const text = output.trim();
  const reply = tryJson(text) ?? tryJson(text.slice(text.lastIndexOf('\n') + 1));
  if (text.length > 2 * MAX_DEPTH && nestsDeeperThan(reply, MAX_DEPTH))
    throw new Error(`its answer nests deeper than ${MAX_DEPTH}`);
  if (reply !== undefined) return reply;
  throw new Error(
    text
      ? `its output is not JSON: ${clip(text, 200)}`
      : 'it gave no answer. Give [] to send nothing, and set resident: true if it defines handle',
  );
}

/** Resolves to undefined when the script passes. */
export async function askScript(
  { script, as }: { script: Script; as: string },
  question: Question,
  offer: Offer,
  instruction: string,
): Promise<Outcome | undefined> {
  try {
    const output = await script.run(JSON.stringify(inputFor(question, as, instruction)), question);
    const actions = actionsIn(replyIn(output));
    if (actions.some((action) => isFields(action) && action.type === 'pass')) return undefined;
    return offer.accept(actions, 'script', question);
  } catch (error) {
    if (question.signal.aborted) return CANCELLED;
    return failed(
      error instanceof HandlerFault ? error.decision : 'bad_action',
      'script',
      `the script failed: ${messageOf(error)}`,
    );
  }
}
