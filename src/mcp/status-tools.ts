// Tools that describe what is running.
import { z } from 'zod';
import type { Fields } from '../base/json.ts';
import { version } from '../base/version.ts';
import type { Desk } from '../desk/desk.ts';
import type { Client } from '../engine/client.ts';
import type { Server } from '../engine/server.ts';
import { formatAddress } from '../transport/address.ts';
import { id, pageFields, pageOf, paging, READS, type Tool, tool } from './tool.ts';
import {
  clientFields,
  clientView,
  NOTICE,
  notice,
  SHORT,
  serverFields,
  serverView,
  shortened,
  withoutSecrets,
} from './views.ts';

const settings = z
  .record(z.string(), z.unknown())
  .describe('As it was started and updated, shortened, with secrets hidden.');
const memory = z.object({ memory: z.string(), error: z.string().optional() });

export function clientNamed({ engine: { roster } }: Desk, clientId: number): Client {
  return roster.departed.get(clientId) ?? roster.client(clientId);
}

function settingsOf({ setup }: Server | Client, { log }: Desk): Fields {
  const { type: _type, ...fields } = setup.action;
  return shortened(withoutSecrets(fields, log.secrets), 2 * SHORT);
}

export const STATUS_TOOLS: Record<string, Tool> = {
  list_servers: tool({
    about: 'List the running servers.',
    hints: READS,
    input: paging(30),
    output: { servers: z.array(z.object(serverFields)), ...pageFields },
    run(place, { desk }) {
      const { items, ...page } = pageOf(desk.engine.servers, place);
      return { servers: items.map(serverView), ...page };
    },
  }),
  list_clients: tool({
    about: 'List the connected clients.',
    hints: READS,
    input: paging(30),
    output: { clients: z.array(z.object(clientFields)), ...pageFields },
    run(place, { desk }) {
      const { items, ...page } = pageOf(desk.engine.clients, place);
      return { clients: items.map(clientView), ...page };
    },
  }),
  server_status: tool({
    about: "A server's settings, memory and traffic, and a page of its peers.",
    hints: READS,
    input: { server_id: id, ...paging(20) },
    output: {
      ...serverFields,
      bytes_in: z.int(),
      bytes_out: z.int(),
      malformed: z.int(),
      peers: z.array(z.object({ connection_id: z.int(), peer: z.string(), bytes_in: z.int(), bytes_out: z.int() })),
      next_offset: pageFields.next_offset,
      settings,
      untrusted: memory,
      notice,
    },
    run({ server_id, ...place }, { desk }) {
      const server = desk.engine.roster.server(server_id);
      const bytes = ({ bytesRead, bytesWritten }: Server['traffic']): { bytes_in: number; bytes_out: number } => ({
        bytes_in: bytesRead,
        bytes_out: bytesWritten,
      });
      const { items, next_offset } = pageOf([...server.peers.values()], place);
      const peers = items.map(({ id, remote, traffic }) => ({
        connection_id: id,
        peer: formatAddress(remote),
        ...bytes(traffic),
      }));
      const untrusted = { memory: shortened(desk.log.secrets.redact(server.memory.text), SHORT) };
      return {
        ...serverView(server),
        ...bytes(server.traffic),
        malformed: server.malformed,
        peers,
        next_offset,
        settings: settingsOf(server, desk),
        untrusted,
        notice: NOTICE,
      };
    },
  }),
  client_status: tool({
    about: "A client's settings and memory, also once it has ended.",
    hints: READS,
    input: { client_id: id },
    output: { ...clientFields, settings, untrusted: memory, notice },
    run({ client_id }, { desk }) {
      const client = clientNamed(desk, client_id);
      const untrusted = shortened(
        desk.log.secrets.redactAll({ memory: client.memory.text, error: client.failure?.message }),
        SHORT,
      );
      return { ...clientView(client), settings: settingsOf(client, desk), untrusted, notice: NOTICE };
    },
  }),
  get_status: tool({
    about: 'Counts of what runs, and the state of the model.',
    hints: READS,
    input: {},
    output: {
      version: z.string(),
      root: z.string().describe('Every path must be under this folder.'),
      servers: z.int(),
      clients: z.int(),
      intercepts: z.int(),
      last_exchange_id: z.int(),
      model: z.string(),
      model_queue: z.int(),
      tokens: z.int(),
    },
    run(_, { desk: { engine, model, root } }) {
      const { label = 'not used yet', queued = 0, running = 0, tokens } = model?.status ?? { label: 'off' };
      return {
        version: version(),
        root,
        servers: engine.servers.length,
        clients: engine.clients.length,
        intercepts: engine.intercepts.list().length,
        last_exchange_id: engine.journal.lastId,
        model: label,
        model_queue: queued + running,
        tokens: tokens ? tokens.prompt + tokens.output : 0,
      };
    },
  }),
};
