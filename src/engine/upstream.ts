// The proxy handler: one of our clients to a real server, for each connection that needs it.
import type { ProxyHandler } from '../answer/handler-schema.ts';
import type { Conversation, Question } from '../answer/question.ts';
import type { Upstream } from '../answer/rules.ts';
import { FieldError, under } from '../base/errors.ts';
import type { Fields } from '../base/json.ts';
import { Turns } from '../base/maybe-async.ts';
import type { Dialogue, Link } from '../kit/client.ts';
import { parse } from '../kit/parse.ts';
import type { Action, ActionSpec } from '../kit/vocabulary.ts';
import { findProtocol, loadClient } from '../protocols/registry.ts';
import { formatAddress, parseTarget } from '../transport/address.ts';
import { connectionProblem } from './network-errors.ts';
import type { Workshop } from './world.ts';

interface Line {
  dialogue: Promise<Dialogue>;
  turns: Turns;
  /** Takes the reply to the step that is open. */
  onAnswer?: (answer: () => Action[]) => void;
  hasEnded: boolean;
}

export async function openUpstream(protocol: string, handler: ProxyHandler, { log }: Workshop): Promise<Upstream> {
  const { entry } = findProtocol(protocol);
  const client = entry.client && (await loadClient(entry));
  const forwarding = client?.forwarding;
  if (!client || !forwarding) throw new FieldError(['type'], `${protocol} has no proxy`);
  const given = under(['startup_params'], () => parse(client.params, handler.startup_params ?? {}));
  await under(['startup_params'], () => client.preparation?.run(given));
  log.secrets.addFrom(given);
  const target = parseTarget(handler.upstream, client.port(given));
  if (!target)
    throw new FieldError(
      ['upstream'],
      'is not an address. Write it like 127.0.0.1:4000, and put a login in startup_params',
    );
  const lines = new WeakMap<Conversation, Line>();

  const open = ({ conversation, fields }: Question): Line => {
    const { signal } = conversation;
    const link: Link = {
      target,
      params: parse(client.params, { ...forwarding.params?.(fields), ...handler.startup_params }) as Link['params'],
      signal,
      hasSteps: true,
      report: (_event, _fields, _printed, answer) => answer && line.onAnswer?.(answer),
      ended() {
        line.hasEnded = true;
      },
      mayReach: ({ host }, mustBeListed) => !mustBeListed && host === target.host,
      warn: (message) => log.traffic('warn', () => `upstream ${formatAddress(target)}: ${message}`),
    };
    const line: Line = {
      dialogue: Promise.resolve(client.preparation?.run(link.params)).then(() => client.connect(link)),
      turns: new Turns(),
      hasEnded: false,
    };
    const close = (): void => void line.dialogue.then((dialogue) => dialogue.close()).catch(() => {});
    signal.addEventListener('abort', close, { once: true });
    // Until it has connected there is no state to lose, so the next event may try again.
    line.dialogue.catch(() => {
      signal.removeEventListener('abort', close);
      lines.delete(conversation);
    });
    lines.set(conversation, line);
    return line;
  };

  const forward = async (question: Question): Promise<Action[]> => {
    question.signal.throwIfAborted();
    const line = lines.get(question.conversation) ?? open(question);
    const { type, ...written } = forwarding.step(question.fields);
    const step = { type, ...(parse((client.actions[type] as ActionSpec).schema, written) as Fields) };
    const perform = async (): Promise<Action[]> => {
      const dialogue = await line.dialogue;
      if (line.hasEnded) throw new Error('it has closed the connection');
      const answers: (() => Action[])[] = [];
      line.onAnswer = (answer) => answers.push(answer);
      await dialogue.perform(step);
      if (!answers[0]) throw new Error('it gave no reply');
      return answers[0]();
    };
    try {
      return await line.turns.take(perform);
    } catch (error) {
      throw new Error(`upstream ${formatAddress(target)}: ${connectionProblem(error)}`);
    }
  };

  return { event: forwarding.event, forward };
}
