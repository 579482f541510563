import { z } from 'zod';
import { EFFECTS } from '../answer/effects.ts';
import { MAX_MEMORY_LENGTH } from '../answer/memory.ts';
import { flatten } from '../answer/offer.ts';
import { FieldError } from '../base/errors.ts';
import { type Fields, own } from '../base/json.ts';
import { choices } from '../base/suggest.ts';
import { parse } from '../kit/parse.ts';
import { type Action, type ActionOf, type ActionSpec, action } from '../kit/vocabulary.ts';
import { parseTarget } from '../transport/address.ts';

const id = z.int().min(1);
const value = z.string().max(MAX_MEMORY_LENGTH);
const protocolAction = z.looseObject({ type: z.string() });

const shared = {
  protocol: z.string(),
  instruction: z
    .string()
    .max(32_000)
    .optional()
    .describe('What the model is told, for events that nothing else answers.'),
  startup_params: z.record(z.string(), z.unknown()).optional().describe("As on the protocol's page."),
  event_handlers: z.array(z.unknown()).optional().describe('The earliest that matches an event answers it.'),
  initial_memory: value.optional(),
  history: z.int().min(0).max(100).optional().describe('How many past exchanges of a connection the model sees.'),
  model: z.boolean().optional().describe('With false, this instance never calls a model.'),
  allow_targets: z
    .array(z.string().refine((text) => parseTarget(text, 0), 'must be a host or host:port'))
    .optional()
    .describe('Other addresses that actions may name, each a host or host:port.'),
};

const owner = {
  server_id: id.optional().describe('Without this or client_id, the instance that was opened last.'),
  client_id: id.optional(),
};

export const OPERATOR_ACTIONS = {
  open_server: action({
    about: 'Start a server.',
    fields: {
      ...shared,
      port: z
        .int()
        .min(0)
        .max(65_535)
        .optional()
        .describe('0 is a free port. Without one: the well-known port, or else a free one.'),
      host: z.string().min(1).optional().describe('The address to bind. The default is 127.0.0.1.'),
      send_first: z.boolean().optional().describe('Greet each peer before it speaks.'),
      store: z
        .boolean()
        .optional()
        .describe('Let the protocol answer what no handler does. On unless there is an instruction.'),
    },
  }),
  open_client: action({
    about: 'Connect a client.',
    fields: {
      ...shared,
      remote_addr: z.string().describe('host, host:port, [v6]:port or a URL.'),
      steps: z
        .array(z.unknown())
        .max(10_000)
        .optional()
        .describe('Actions that run once, in order, each waiting for its reply.'),
      listen: z
        .boolean()
        .optional()
        .describe('Stay connected after the steps. On for a client with no steps whose server may speak first.'),
    },
  }),
  close_server: action({ about: 'Stop a server and close its connections.', fields: { server_id: id } }),
  close_client: action({ about: 'Disconnect a client.', fields: { client_id: id } }),
  close_all_servers: action({ about: 'Stop every server.' }),
  close_all_clients: action({ about: 'Disconnect every client.' }),
  close_connection_by_id: action({ about: 'Disconnect one peer.', fields: { connection_id: id } }),
  send_to_client: action({
    about: "Run one of a client's actions on its live connection, after its steps, and wait for the reply.",
    fields: { client_id: id, action: protocolAction },
  }),
  send_to_peer: action({
    about: 'Send something to one peer of a server, unasked.',
    fields: { server_id: id, connection_id: id, action: protocolAction },
  }),
  show_message: EFFECTS.show_message,
  set_memory: action({ about: EFFECTS.set_memory.about, fields: { value, ...owner } }),
  append_memory: action({ about: EFFECTS.append_memory.about, fields: { value, ...owner } }),
  set_connection_memory: action({ about: "Replace one connection's memory.", fields: { value, connection_id: id } }),
  append_connection_memory: action({
    about: "Add a line to one connection's memory.",
    fields: { value, connection_id: id },
  }),
};

export type OperatorAction = ActionOf<typeof OPERATOR_ACTIONS>;
export type OpenServer = Extract<OperatorAction, { type: 'open_server' }>;
export type OpenClient = Extract<OperatorAction, { type: 'open_client' }>;

const RENAMED: Record<string, string> = { base_stack: 'protocol', memory: 'initial_memory' };
/** NetGet documents may carry these, and there is nothing for them to do. */
const IGNORED = ['batching', 'restart_check'];

function respell(written: Action): Fields {
  const entries = Object.entries(written)
    .filter(([name]) => !IGNORED.includes(name))
    .map(([name, given]) => {
      const ours = own(RENAMED, name);
      const prefixed = name.endsWith('_id') && typeof given === 'string';
      return [
        ours && !(ours in written) ? ours : name,
        prefixed ? given.replace(/^(conn|server|client)-(?=\d+$)/, '') : given,
      ];
    });
  return Object.fromEntries(entries);
}

export function parseOperatorAction(written: unknown): OperatorAction {
  const { type, ...fields } = respell(flatten(written));
  const spec = own<ActionSpec>(OPERATOR_ACTIONS, String(type));
  if (!spec)
    throw new FieldError(
      ['type'],
      `"${type}" is not an action. ${choices(String(type), Object.keys(OPERATOR_ACTIONS))}`,
    );
  return { type, ...(parse(spec.schema, fields) as Fields) } as OperatorAction;
}
