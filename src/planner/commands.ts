import { z } from 'zod';
import { offered, offeredActions } from '../answer/action-shapes.ts';
import { RunError } from '../base/errors.ts';
import type { Client } from '../engine/client.ts';
import type { Engine } from '../engine/engine.ts';
import { OPERATOR_ACTIONS, parseOperatorAction } from '../engine/operator-actions.ts';
import type { Server } from '../engine/server.ts';
import { parse } from '../kit/parse.ts';
import { ModelError } from '../model/backend.ts';
import type { Model } from '../model/model.ts';
import { objectShape, type Shape, shapeOf, unionShape } from '../model/shape.ts';
import { draft, type PlannerOptions } from './drafting.ts';
import { outsideQuotes } from './mentions.ts';

type Name = keyof typeof OPERATOR_ACTIONS;

/** Sentences about the process itself, and the actions that each kind is offered. None can bring in code or a path. */
const KINDS: [cue: RegExp, actions: Name[], needs?: 'server'][] = [
  [/^(?:cancel|stop|end)\b.*\btask\b|^cancel\b/i, ['cancel_task']],
  [/^(?:close|disconnect|kick|drop)\b.*\b(?:conn(?:ection)?|peer)[\s#-]+\d/i, ['close_connection_by_id']],
  [/^(?:close|disconnect|kick|drop)\b.*\bidle\b.*\bnow\b/i, ['close_idle_connections'], 'server'],
  [
    /^(?:stop|close|shut\s*down|kill|disconnect)(?:\s+(?:the|all|every|it|them|down|\w+(?=\s+(?:server|client))))*(?:\s+(?:servers?|clients?|everything))?(?:\s+#?\d+)?\W*$/i,
    ['close_server', 'close_client', 'close_all_servers', 'close_all_clients'],
  ],
  [/^reconnect\b/i, ['reconnect_client']],
  [/^(?:use|switch|change)\b.*\bmodel\b/i, ['change_model']],
  [
    /^(?:remember|forget|note\s+that)\b|^(?:set|clear|add\s+to|append\s+to)\b.*\bmemory\b/i,
    ['append_memory', 'set_memory'],
  ],
  [/^(?:create|make|add|open)\s+(?:an?\s+)?(?:[\w-]+\s+){0,3}database\b/i, ['create_database']],
  [/^(?:delete|drop|remove)\b.*\bdatabase\b/i, ['delete_database']],
  [/^(?:run|execute|query)\b.*\b(?:sql|database)\b/i, ['execute_sql']],
  [/^(?:write|add|append)\b.*\bto\s+(?:the\s+)?(?:\w+\s+)?log\b/i, ['append_to_log']],
  [/^(?:fail|refuse|reject)\b.*\bintercept\b/i, ['fail_intercept']],
  [/^feedback\b/i, ['provide_feedback']],
  [
    /^(?:broadcast|announce|tell\s+(?:every|all)|send\b.*\bto\s+(?:every|all|(?:conn(?:ection)?|peer)[\s#-]+\d))(?!.*\b(?:seconds?|minutes?|hours?)\b)/i,
    ['broadcast', 'send_to_peer'],
    'server',
  ],
];

function actionsFor(text: string, subject: Server | Client | undefined): Name[] | undefined {
  return KINDS.find(([cue, , needs]) => cue.test(outsideQuotes(text)) && (!needs || subject?.role === needs))?.[1];
}

export function isCommand(text: string, subject: Server | Client | undefined): boolean {
  return actionsFor(text, subject) !== undefined;
}

/** An action's shape, with what is sent narrowed to the subject's protocol, and its optional ids left to their defaults. */
function shapeFor(name: Name, subject: Server | Client | undefined): Shape {
  const shape = shapeOf(OPERATOR_ACTIONS[name].schema);
  const pushes = offeredActions(subject?.role === 'server' ? subject.definition.pushes : {}).map((push) => push.shape);
  const fields = (shape.kind === 'object' ? shape.fields : []).filter(
    (field) => !field.optional || !/_id$|^owner$|^params$/.test(field.name),
  );
  return {
    kind: 'object',
    fields: fields.map((field) =>
      field.name === 'action' && pushes.length > 0 ? { ...field, shape: unionShape(pushes) } : field,
    ),
  };
}

/** Has the model write the operator actions for a sentence such as "close the DNS server". */
export async function planCommand(
  model: Model,
  text: string,
  subject: Server | Client | undefined,
  engine: Engine,
  options: PlannerOptions & { earlier: readonly string[] },
): Promise<unknown[]> {
  const names = (actionsFor(text, subject) ?? []).filter((name) => {
    // With one instance meant, the actions for the other role or for all would only mislead.
    const all = /\b(all|every|everything)\b/i.test(text);
    return (
      !/^close_(all_)?(server|client)s?$/.test(name) ||
      (all ? name.includes('all') : name === `close_${subject?.role ?? 'server'}`)
    );
  });
  const choices = names.map((name) => offered(name, shapeFor(name, subject), OPERATOR_ACTIONS[name].about));
  const facts = [
    ...engine.roster.all.map(({ role, id, protocol }) => `${protocol} ${role}: ${role}_id ${id}`),
    ...engine.scheduler.list().map(({ task_id }) => `task: task_id ${JSON.stringify(task_id)}`),
    ...engine.holdings.databases().map(({ id, name }) => `database ${name}: database_id ${id}`),
    ...(subject ? [`Unless it says otherwise, the request is about ${subject.role}_id ${subject.id}.`] : []),
    ...options.earlier.map((sentence) => `Earlier request: ${options.log.secrets.redact(sentence)}`),
  ];
  const lesson = {
    shape: objectShape({
      actions: {
        kind: 'array',
        items: unionShape(choices.map(({ shape }) => shape)),
        min: 1,
        max: names.length > 1 ? 2 : 1,
      },
    }),
    system: [
      'Turn the request into actions, as JSON: {"actions":[...]}, using:',
      ...choices.map(({ line }) => line),
      ...facts,
    ],
    examples: [],
  };
  const accept = (reply: unknown): unknown[] => {
    const { actions } = parse(z.object({ actions: z.array(z.unknown()).min(1) }), reply);
    const parsed = actions.map(parseOperatorAction);
    const stray = parsed.find(({ type }) => !names.includes(type));
    if (stray) throw new Error(`${stray.type} is not one of ${names.join(', ')}`);
    const owner = (type: string): object =>
      subject && /memory|feedback/.test(type) ? { [`${subject.role}_id`]: subject.id } : {};
    // A small model says a thing twice, and a broadcast must go once.
    return [
      ...new Map(parsed.map((action) => [JSON.stringify(action), { ...action, ...owner(action.type) }])).values(),
    ];
  };
  return draft(model, lesson, text, accept, options).catch((error: unknown) => {
    if (!(error instanceof ModelError) || error.failure !== 'bad_action') throw error;
    throw new RunError(`Nothing was done. ${error.message}. Reword it, or give the action as JSON.`);
  });
}
