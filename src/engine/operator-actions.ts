import { z } from 'zod';
import { EFFECTS } from '../answer/effects.ts';
import { MAX_MEMORY_LENGTH } from '../answer/memory.ts';
import { flatten } from '../answer/offer.ts';
import { FieldError } from '../base/errors.ts';
import { type Fields, own } from '../base/json.ts';
import { choices } from '../base/suggest.ts';
import { macField } from '../kit/address-fields.ts';
import { parse } from '../kit/parse.ts';
import { type ActionOf, type ActionSpec, action } from '../kit/vocabulary.ts';
import { OUTPUT_NAME } from '../stores/output-logs.ts';
import { isInterfaceName, parseAllowed } from '../transport/address.ts';
import { isGroupMac } from '../wire/addresses.ts';
import { respell } from './spellings.ts';
import { checkTask, taskFields } from './task-fields.ts';

const id = z.int().min(1);
const value = z.string().max(MAX_MEMORY_LENGTH);
const protocolAction = z.looseObject({ type: z.string() });

const shared = {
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
    .array(z.string().refine((text) => parseAllowed(text), 'must be a host or host:port'))
    .optional()
    .describe(
      'Other addresses that actions may name, or a proxy may reach: each a host or host:port. A host may be * or *.domain.',
    ),
  files: z
    .array(z.string().min(1))
    .max(256)
    .optional()
    .describe('Files and folders that its scripts and its model may read.'),
  interface: z
    .string()
    .refine(isInterfaceName, 'must be the name of a network interface, such as eth0')
    .optional()
    .describe('The network interface of a protocol that works on a link. The others ignore it, with a warning.'),
  mac_address: macField
    .refine((address) => !isGroupMac(address), 'must be the address of one station, so its first byte must be even')
    .optional()
    .describe("The MAC address to use there, in place of the interface's own."),
  scheduled_tasks: z.array(z.unknown()).max(100).optional().describe('As schedule_task, less the scope.'),
  feedback_instructions: z
    .string()
    .max(8000)
    .optional()
    .describe('Lets answers give feedback, and says how the model then adjusts the instance.'),
};

const owner = {
  server_id: id.optional().describe('Without this or client_id, the instance that was opened or changed last.'),
  client_id: id.optional(),
};

const server = {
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
    .union([z.boolean(), z.string().regex(OUTPUT_NAME, 'must be 1 to 64 letters, digits, _ or -')])
    .optional()
    .describe(
      'Let the store answer what no handler does. On when there is data or no instruction. Servers that give one name share one store.',
    ),
  data: z
    .unknown()
    .optional()
    .describe(
      'Fills the store: a file, a folder, tables, keys, files or mail written out, or a list of these. An update adds more.',
    ),
  faults: z
    .array(z.unknown())
    .max(256)
    .optional()
    .describe(
      'Fault handlers written flat, which go in front of event_handlers. An update with an empty list turns them off.',
    ),
  on_miss: z
    .enum(['store', 'model'])
    .optional()
    .describe('With model, a missing key, table or file is invented, and the store keeps it.'),
};
const remote_addr = z
  .string()
  .describe(
    "host, host:port, [v6]:port, a URL, a local protocol's path, or the interface of a client that talks to a whole link.",
  );
const listen = z
  .boolean()
  .optional()
  .describe('Stay connected after the steps. On for a client with no steps whose server may speak first.');
const instruction = z.string().max(32_000);
const database_id = z.union([id, z.string()]).describe('An id or a name.');

export const OPERATOR_ACTIONS = {
  open_server: action({ about: 'Start a server.', fields: { protocol: z.string(), ...server } }),
  open_client: action({
    about: 'Connect a client.',
    fields: {
      protocol: z.string(),
      remote_addr,
      steps: z
        .array(z.unknown())
        .max(10_000)
        .optional()
        .describe('Actions that run once, in order, each waiting for its reply.'),
      listen,
      ...shared,
    },
  }),
  update_server: action({
    about:
      'Change a server. A new host, port, interface or startup parameter other than users restarts it. Anything else drops no connection.',
    fields: { server_id: id, ...server },
  }),
  update_client: action({
    about: 'Change a client. A new remote_addr or startup parameter reconnects it. Its steps do not run again.',
    fields: { client_id: id, remote_addr: remote_addr.optional(), listen, ...shared },
  }),
  update_instruction: action({
    about: "Add to a server's instruction.",
    fields: {
      instruction,
      server_id: id.optional().describe('Without it, the server that was opened or changed last.'),
    },
  }),
  update_client_instruction: action({
    about: "Replace a client's instruction.",
    fields: { client_id: id, instruction },
  }),
  reconnect_client: action({
    about: 'Connect a client afresh, also one that has ended. Its steps do not run again.',
    fields: { client_id: id },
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
  broadcast: action({
    about: 'Send something to every peer of a server.',
    fields: { server_id: id, action: protocolAction },
  }),
  close_idle_connections: action({
    about: 'Disconnect the peers of a server that have been silent for a time.',
    fields: { server_id: id, idle_secs: z.number().min(0) },
  }),
  schedule_task: action({
    about: 'Run something later, once or again and again. It replaces a task of the same id and scope.',
    fields: {
      ...taskFields,
      server_id: id.optional().describe('Its scope. With no id at all, the task is global.'),
      connection_id: id.optional(),
      client_id: id.optional(),
    },
    check: checkTask,
  }),
  cancel_task: action({ about: 'End the tasks that have this id.', fields: { task_id: z.string() } }),
  answer_intercept: action({
    about: 'Answer an event that a manual handler has parked.',
    fields: { intercept_id: id, actions: z.array(z.unknown()) },
  }),
  fail_intercept: action({ about: 'Refuse a parked event.', fields: { intercept_id: id } }),
  create_database: action({
    about: 'Make an SQLite database, or open the file that is already there.',
    fields: {
      name: z.string().regex(OUTPUT_NAME, 'must be 1 to 64 letters, digits, _ or -'),
      is_memory: z.boolean().default(false).describe('Keep no file.'),
      owner: z
        .string()
        .regex(/^(global|(server|client)-\d+)$/, 'must be global, server-N or client-N')
        .optional()
        .describe(
          'global, server-N or client-N. Without it, the instance that was opened or changed last, or else global.',
        ),
      schema_ddl: z.string().optional().describe('SQL that sets up a new database.'),
    },
  }),
  delete_database: action({ about: 'Delete a database and its file.', fields: { database_id } }),
  execute_sql: action({
    about: 'Run SQL, and print its rows.',
    fields: {
      database_id,
      query: z.string(),
      params: z.unknown().optional().describe('Values to bind: a list, or an object.'),
    },
  }),
  change_model: action({ about: 'Use another model from now on.', fields: { model: z.string().min(1) } }),
  append_to_log: EFFECTS.append_to_log,
  provide_feedback: action({
    about: 'Have the model adjust an instance, as its feedback_instructions say.',
    fields: { feedback: z.unknown(), ...owner },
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
