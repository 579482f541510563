import { RunError, under } from '../base/errors.ts';
import type { MaybeAsync } from '../base/maybe-async.ts';
import { oneLine } from '../base/text.ts';
import type { Client } from './client.ts';
import type { OperatorAction } from './operator-actions.ts';
import type { Roster } from './roster.ts';
import { writeMemory } from './scope.ts';
import type { World } from './world.ts';

/** The operator actions that need nothing compiled. */
export type Operation = Exclude<
  OperatorAction,
  { type: `open_${string}` | `update_${string}` | 'reconnect_client' | 'schedule_task' }
>;

/** A client finishes what it was told to send. */
async function closeClient(client: Client): Promise<void> {
  await client.idle();
  await client.close();
}

async function createDatabase(
  action: Extract<Operation, { type: 'create_database' }>,
  roster: Roster,
  world: World,
): Promise<unknown> {
  const [role, id] = action.owner?.split('-') ?? [];
  const instance = id ? roster.named({ [`${role}_id`]: Number(id) }) : role ? undefined : roster.byRecency.at(-1);
  const options = {
    name: action.name,
    isMemory: action.is_memory,
    owner: instance?.ownerName ?? 'global',
    schema: action.schema_ddl,
  };
  const database = await world.holdings.createDatabase(options);
  world.log.info(`Database ${database.id} (${database.name}) is open. Its owner is ${database.owner}.`);
  return database;
}

async function executeSql(action: Extract<Operation, { type: 'execute_sql' }>, world: World): Promise<unknown> {
  const result = await world.holdings.query(
    action.database_id,
    action.query,
    action.params,
    new AbortController().signal,
  );
  const { columns, rows } = result;
  const cell = (value: unknown): string => oneLine(typeof value === 'string' ? value : JSON.stringify(value));
  if (columns.length > 0) world.print([columns, ...rows].map((row) => `${row.map(cell).join('\t')}\n`).join(''));
  return result;
}

export function operate(action: Operation, roster: Roster, world: World): MaybeAsync<unknown> {
  switch (action.type) {
    case 'close_server':
      return roster.server(action.server_id).close();
    case 'close_client':
      return closeClient(roster.client(action.client_id));
    case 'close_all_servers':
      return Promise.all(roster.servers.map((server) => server.close()));
    case 'close_all_clients':
      return Promise.all(roster.clients.map(closeClient));
    case 'close_connection_by_id':
      return roster.peer(action.connection_id).disconnect();
    case 'close_idle_connections':
      return roster.server(action.server_id).closeIdle(action.idle_secs);
    case 'send_to_client':
      roster.touch(action.client_id);
      return under(['action'], () => roster.client(action.client_id).send(action.action));
    case 'send_to_peer': {
      const server = roster.server(action.server_id);
      return under(['action'], () => server.push(roster.peer(action.connection_id, [server]), action.action));
    }
    case 'broadcast':
      return under(['action'], () => roster.server(action.server_id).broadcast(action.action));
    case 'cancel_task':
      return world.scheduler.cancel(action.task_id);
    case 'answer_intercept':
      return world.intercepts.answer(action.intercept_id, action.actions);
    case 'fail_intercept':
      return world.intercepts.fail(action.intercept_id);
    case 'create_database':
      return createDatabase(action, roster, world);
    case 'delete_database':
      return world.holdings.deleteDatabase(action.database_id);
    case 'execute_sql':
      return executeSql(action, world);
    case 'change_model':
      if (!world.model) throw new RunError('The model is off, so it cannot be changed. Drop --no-model.');
      return world.model().then((model) => model.change(action.model));
    case 'append_to_log':
      return world.holdings.appendToLog('global', action);
    case 'provide_feedback':
      return world.feedback(roster.named(action).id, action.feedback);
    case 'show_message':
      return world.log.info(action.message);
    case 'set_memory':
    case 'append_memory':
      return writeMemory(roster.named(action).memory, action);
    case 'set_connection_memory':
    case 'append_connection_memory': {
      const client = roster.clients.find(({ id }) => id === action.connection_id);
      return writeMemory((client?.connection ?? roster.peer(action.connection_id)).memory, action);
    }
  }
}
