// Tools that read exchanges, wait for them, and answer peers.
import { z } from 'zod';
import { OPERATOR_ACTIONS } from '../engine/operator-actions.ts';
import { CHANGES, id, pageFields, pageOf, paging, READS, SENDS, type Tool, tool } from './tool.ts';
import { exchangeSchema, exchangeView, interceptSchema, interceptView, NOTICE, notice, SHORT } from './views.ts';
import { waitFor } from './waiting.ts';

const owner = { server_id: id.optional(), client_id: id.optional() };
const max_length = z
  .int()
  .min(100)
  .max(1_000_000)
  .default(4 * SHORT)
  .describe('Longer data is cut, and ends in an ellipsis.');
const done = { done: z.literal(true) };

function actionTool(type: 'send_to_peer' | 'answer_intercept' | 'fail_intercept'): Tool {
  const { about, schema } = OPERATOR_ACTIONS[type];
  return tool({
    about,
    hints: SENDS,
    input: schema.shape as z.ZodRawShape,
    isAction: true,
    output: done,
    run: (fields, { apply }) => apply({ ...fields, type }).then(() => ({ done: true as const })),
  });
}

export const EXCHANGE_TOOLS: Record<string, Tool> = {
  list_access_logs: tool({
    about: 'List exchanges in brief, the newest first. The latest 1,000 are kept.',
    hints: READS,
    input: { limit: paging(20).limit, before_id: id.optional(), ...owner },
    output: {
      exchanges: z.array(exchangeSchema),
      next_before_id: z.int().optional().describe('Pass it as before_id for more.'),
      notice,
    },
    run({ limit, before_id = Infinity, server_id, client_id }, { desk: { engine, log } }) {
      const wanted = server_id ?? client_id;
      const all = engine.journal.exchanges.filter(
        ({ id, question }) => id < before_id && (!wanted || question.owner.id === wanted),
      );
      const exchanges = all
        .slice(-limit)
        .reverse()
        .map((exchange) => exchangeView(exchange, log.secrets));
      return { exchanges, next_before_id: all.length > limit ? exchanges.at(-1)?.id : undefined, notice: NOTICE };
    },
  }),
  get_access_log: tool({
    about: 'One exchange in full.',
    hints: READS,
    input: { id, max_length },
    output: { ...exchangeSchema.shape, notice },
    run: ({ id, max_length }, { desk: { engine, log } }) => ({
      ...exchangeView(engine.journal.find(id), log.secrets, max_length),
      notice: NOTICE,
    }),
  }),
  wait_for_exchange: tool({
    about:
      'Wait for a matching exchange, or for a matching event that a manual handler has parked. One that has already happened counts.',
    hints: READS,
    input: {
      ...owner,
      event: z.string().optional().describe('Without it, any but a connection that opens or closes unanswered.'),
      match: z.record(z.string(), z.unknown()).optional().describe("As a handler's."),
      after_id: z.int().min(0).default(0).describe('Only later exchanges count. Pass the last id that you saw.'),
      parked_only: z.boolean().default(false).describe('Wait only for an event that needs your answer.'),
      timeout_secs: z.number().min(0).max(600).default(30),
      max_length,
    },
    output: {
      timed_out: z.boolean(),
      ended: z.boolean().optional().describe('The server or client has stopped, so nothing more can come.'),
      exchange: exchangeSchema.optional(),
      intercept: interceptSchema.optional(),
      notice,
    },
    async run(wanted, { desk, signal }) {
      const { exchange, intercept, ended } = await waitFor(wanted, desk.engine, signal);
      const { secrets } = desk.log;
      return {
        timed_out: !exchange && !intercept && !ended,
        ended,
        exchange: exchange && exchangeView(exchange, secrets, wanted.max_length),
        intercept: intercept && interceptView(intercept, secrets, wanted.max_length),
        notice: NOTICE,
      };
    },
  }),
  list_intercepts: tool({
    about: 'List the events that manual handlers have parked, the oldest first.',
    hints: READS,
    input: paging(10),
    output: { intercepts: z.array(interceptSchema), ...pageFields, notice },
    run(place, { desk: { engine, log } }) {
      const { items, ...page } = pageOf(engine.intercepts.list(), place);
      return { intercepts: items.map((one) => interceptView(one, log.secrets, SHORT)), ...page, notice: NOTICE };
    },
  }),
  answer_intercept: actionTool('answer_intercept'),
  fail_intercept: actionTool('fail_intercept'),
  send_to_peer: actionTool('send_to_peer'),
  disconnect_peer: tool({
    about: OPERATOR_ACTIONS.close_connection_by_id.about,
    hints: CHANGES,
    input: { server_id: id, connection_id: id },
    output: done,
    run(
      { server_id, connection_id },
      {
        desk: {
          engine: { roster },
        },
      },
    ) {
      roster.peer(connection_id, [roster.server(server_id)]).disconnect();
      return { done: true as const };
    },
  }),
};
