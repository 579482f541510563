// Tools that start, change and stop servers and clients.

import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { under } from '../base/errors.ts';
import type { Client } from '../engine/client.ts';
import { levelOf } from '../engine/exchange-line.ts';
import { OPERATOR_ACTIONS } from '../engine/operator-actions.ts';
import type { Server } from '../engine/server.ts';
import { HANDLER_GUIDE } from './protocol-tools.ts';
import { clientNamed } from './status-tools.ts';
import { ADDS, type Call, CHANGES, id, QuotingError, SENDS, type Tool, tool } from './tool.ts';
import {
  clientFields,
  clientView,
  exchangeSchema,
  exchangeView,
  NOTICE,
  notice,
  SHORT,
  serverFields,
  serverView,
} from './views.ts';

const STEPS_WAIT_SECS = 30;
const MAX_REPLIES = 10;

const warnings = z.array(z.string());
const handlers = z
  .array(
    z.object({
      event_pattern: z.string(),
      match: z.record(z.string(), z.unknown()).optional(),
      handler: z.looseObject({ type: z.enum(['static', 'script', 'manual', 'llm']) }),
    }),
  )
  .optional();
const replies = {
  finished: z.boolean().describe('False if it was still waiting when the time was up. It goes on.'),
  exchanges: z.array(exchangeSchema).describe(`The latest ${MAX_REPLIES} replies.`),
  notice,
};

function fieldsOf(name: 'open_server' | 'open_client' | 'update_server' | 'update_client'): z.ZodRawShape {
  const described = name === 'open_server' ? HANDLER_GUIDE : 'As in start_server. They replace those that are there.';
  return { ...OPERATOR_ACTIONS[name].schema.shape, event_handlers: handlers.describe(described) };
}

/** Waits for `work` for a time, and gives what the client heard after exchange `since`. */
async function repliesTo(
  client: Client,
  since: number,
  work: Promise<unknown>,
  secs: number,
  { desk: { engine, log }, signal }: Call,
): Promise<z.input<z.ZodObject<typeof replies>>> {
  const waiting = new AbortController();
  const timeUp = sleep(secs * 1000, false, { signal: AbortSignal.any([signal, waiting.signal]) }).catch(() => false);
  const finished = await Promise.race([work.then(() => true), timeUp]).finally(() => waiting.abort());
  if (client.failure) throw new QuotingError(client.failure.message);
  const heard = engine.journal.exchanges.filter(
    ({ id, question, outcome }) =>
      id > since && question.owner.id === client.id && levelOf(question, outcome) !== 'debug',
  );
  const length = heard.length > 2 ? SHORT : 4 * SHORT;
  return {
    finished,
    exchanges: heard.slice(-MAX_REPLIES).map((one) => exchangeView(one, log.secrets, length)),
    notice: NOTICE,
  };
}

function serverTool(type: string, about: string, hints: Tool['hints'], input: z.ZodRawShape): Tool {
  return tool({
    about,
    hints,
    input,
    isAction: true,
    output: { ...serverFields, warnings },
    async run(fields, { apply }) {
      const { made, warnings } = await apply({ ...fields, type });
      return { ...serverView(made as Server), warnings };
    },
  });
}

export const INSTANCE_TOOLS: Record<string, Tool> = {
  start_server: serverTool(
    'open_server',
    'Start a server. It returns once the port is bound. Handlers and data need no model; an instruction does. Read get_protocol_docs first.',
    ADDS,
    fieldsOf('open_server'),
  ),
  update_server: serverTool('update_server', OPERATOR_ACTIONS.update_server.about, CHANGES, fieldsOf('update_server')),
  update_server_instruction: serverTool('update_server', "Replace what a server's model is told.", CHANGES, {
    server_id: id,
    instruction: z.string(),
  }),
  start_client: tool({
    about: `Connect a client, and wait up to ${STEPS_WAIT_SECS} s for the replies to its steps. It stays open for send_to_client.`,
    hints: SENDS,
    input: fieldsOf('open_client'),
    isAction: true,
    output: { ...clientFields, ...replies, warnings },
    async run(fields, call) {
      const { made, warnings } = await call.apply({ ...fields, type: 'open_client' });
      const client = made as Client;
      const heard = await repliesTo(client, 0, client.idle(), STEPS_WAIT_SECS, call);
      return { ...clientView(client), ...heard, warnings };
    },
  }),
  update_client: tool({
    about: OPERATOR_ACTIONS.update_client.about,
    hints: SENDS,
    input: fieldsOf('update_client'),
    isAction: true,
    output: { ...clientFields, warnings },
    async run(fields, { apply }) {
      const { made, warnings } = await apply({ ...fields, type: 'update_client' });
      return { ...clientView(made as Client), warnings };
    },
  }),
  send_to_client: tool({
    about: "Run one of a client's actions on its live connection, and give the replies.",
    hints: SENDS,
    input: {
      ...OPERATOR_ACTIONS.send_to_client.schema.shape,
      timeout_secs: z.number().positive().max(600).default(STEPS_WAIT_SECS),
    },
    output: replies,
    run({ timeout_secs, ...fields }, call) {
      const client = under(['client_id'], () => clientNamed(call.desk, fields.client_id));
      const since = call.desk.engine.journal.lastId;
      return repliesTo(client, since, call.apply({ ...fields, type: 'send_to_client' }), timeout_secs, call);
    },
  }),
  stop_server: tool({
    about: OPERATOR_ACTIONS.close_server.about,
    hints: CHANGES,
    input: { server_id: id },
    output: serverFields,
    async run({ server_id }, { desk }) {
      const server = desk.engine.roster.server(server_id);
      await server.close();
      return serverView(server);
    },
  }),
  stop_client: tool({
    about: 'Disconnect a client at once.',
    hints: CHANGES,
    input: { client_id: id },
    output: clientFields,
    async run({ client_id }, { desk }) {
      const client = clientNamed(desk, client_id);
      await client.close();
      return clientView(client);
    },
  }),
  stop_all: tool({
    about: 'Stop every server and client.',
    hints: CHANGES,
    input: {},
    output: { servers: z.int(), clients: z.int() },
    async run(_, { desk: { engine } }) {
      const { servers, clients } = engine;
      await Promise.all([...clients, ...servers].map((instance) => instance.close()));
      return { servers: servers.length, clients: clients.length };
    },
  }),
};
