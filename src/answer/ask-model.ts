import { FieldError, messageOf, under } from '../base/errors.ts';
import { type Fields, isFields, own, valueAt } from '../base/json.ts';
import { parse } from '../kit/parse.ts';
import type { Action } from '../kit/vocabulary.ts';
import { type Message, ModelError, type Tokens } from '../model/backend.ts';
import type { Model } from '../model/model.ts';
import { eventPrompt } from './event-prompt.ts';
import { actionsIn, flatten, type Offer } from './offer.ts';
import { CANCELLED, type Outcome } from './outcome.ts';
import type { Question } from './question.ts';
import { TOOLS, type Tool } from './tools/tools.ts';

const MAX_TOKENS = 1024;
const TEMPERATURE = 0.3;
const MAX_TOOL_ROUNDS = 5;
const MAX_CALLS_A_ROUND = 4;

/** The tool calls among a reply's actions. An answer beside them was written without their results, and is dropped. */
function toolCallsIn(actions: readonly unknown[]): Action[] {
  const calls = actions.filter((action) => isFields(action) && own(TOOLS, String(action.type))).map(flatten);
  if (calls.length > MAX_CALLS_A_ROUND)
    throw new FieldError(['actions'], `must hold at most ${MAX_CALLS_A_ROUND} tools`);
  return calls.map(({ type, ...args }) => ({
    type,
    ...(under([type], () => parse((TOOLS[type] as Tool).schema, args, { scalarsAsText: true })) as Fields),
  }));
}

async function runTool({ type, ...args }: Action, { owner, signal }: Question): Promise<string> {
  const result = await (TOOLS[type] as Tool)
    .run(args, owner.resources, signal)
    .catch((error: unknown) => `failed: ${messageOf(error)}`);
  return `Result of ${type}: ${result}`;
}

export async function askModel(
  model: Model,
  question: Question,
  offer: Offer,
  instruction: string,
  isStateless = false,
): Promise<Outcome> {
  const { signal, owner } = question;
  const spent: Tokens = { prompt: 0, output: 0 };
  const spend = (tokens: Tokens | undefined): void => {
    spent.prompt += tokens?.prompt ?? 0;
    spent.output += tokens?.output ?? 0;
  };
  const rounds: Message[] = [];
  try {
    for (let round = 0; ; round++) {
      // A global task's model may run the process, so it must not read what peers have written.
      const toolsOn = round < MAX_TOOL_ROUNDS && owner.role !== 'global';
      const accept = (reply: unknown): Outcome | Action[] => {
        const also = valueAt(reply, ['also']);
        const actions = [...actionsIn(reply), ...(Array.isArray(also) ? also : [])];
        const calls = toolsOn ? toolCallsIn(actions) : [];
        if (calls.length > 0) return calls;
        const outcome = offer.accept(actions, 'model', question);
        if (outcome.ok && offer.one && outcome.actions.length === 0) {
          throw new FieldError(['actions'], `must hold one of ${Object.keys(offer.actions).join(', ')}`);
        }
        const forms = question.options?.forms?.();
        for (const [index, action] of outcome.ok ? outcome.actions.entries() : [])
          under(['actions', index], () => own(forms, action.type)?.check?.(action));
        return outcome;
      };
      const { messages, shape } = eventPrompt(question, instruction, toolsOn);
      const asked = {
        messages: [...messages, ...rounds],
        shape,
        accept,
        signal,
        maxTokens: MAX_TOKENS,
        temperature: TEMPERATURE,
        peer: question.peerNetwork,
        isStateless,
      };
      const { value, tokens } = await model.ask(asked);
      spend(tokens);
      if (!Array.isArray(value)) return { ...value, tokens: spent };
      const results = [];
      for (const call of value) results.push(await runTool(call, question));
      rounds.push(
        { role: 'assistant', content: JSON.stringify({ actions: value }) },
        { role: 'user', content: `${results.join('\n')}\nNow write the answer to the event.` },
      );
    }
  } catch (error) {
    if (signal.aborted) return CANCELLED;
    const { failure = 'unavailable', tokens } = error instanceof ModelError ? error : {};
    spend(tokens);
    return {
      ok: false,
      decision: failure,
      by: 'model',
      error: messageOf(error),
      tokens: spent.prompt > 0 ? spent : undefined,
    };
  }
}
