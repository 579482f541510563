import type { Chain } from '../answer/chain.ts';
import { FieldError, under } from '../base/errors.ts';
import { type Fields, withoutEmpty } from '../base/json.ts';
import type { MaybeAsync } from '../base/maybe-async.ts';
import type { Role } from '../kit/about.ts';
import type { Client } from './client.ts';
import { type ClientSetup, prepareClient } from './client-setup.ts';
import { type AnySetup, isServerSetup, openInstance, updateInstance } from './lifecycle.ts';
import { operate } from './operations.ts';
import type { OpenClient, OpenServer, OperatorAction } from './operator-actions.ts';
import { notFound, type Roster } from './roster.ts';
import type { Server } from './server.ts';
import { prepareServer, type ServerSetup } from './server-setup.ts';
import { storeOf } from './setup.ts';
import { prepareTask, type Task } from './task.ts';
import type { World } from './world.ts';

/** One operator action, checked and compiled. */
export interface Step {
  /** What it has compiled, which must be freed unless it runs to its end. */
  chain?: Chain;
  tasks?: Task[];
  serves?: boolean;
  run(): MaybeAsync<unknown>;
}

/** An update adds to a store's data, and may turn it off or on. It cannot swap one store for another. */
function storeAfter(before: OpenServer, changes: Fields): Fields {
  const was = storeOf(before);
  const store = changes.store ?? (was || changes.data !== undefined || changes.on_miss === 'model');
  if (store !== was && [store, was].some((one) => typeof one === 'string'))
    throw new FieldError(['store'], 'cannot be renamed. Close the server, and open it again');
  const data = [before.data ?? [], changes.data ?? []].flat();
  return { store, ...(data.length > 0 && { data }) };
}

/**
 * Turns one document's actions into steps. It follows the instances as they will be after each action, so that
 * an update or a task for an instance that the document itself opens is checked before anything starts.
 */
export class Preparation {
  #roster: Roster;
  #world: World;
  #report: (instance: Server | Client, updated: boolean) => void;
  /** With the one touched last at the end. */
  #setups = new Map<number, AnySetup>();

  constructor(roster: Roster, world: World, report: (instance: Server | Client, updated: boolean) => void) {
    this.#roster = roster;
    this.#world = world;
    this.#report = report;
    for (const { id, setup } of [...roster.departed.values(), ...roster.all, ...roster.byRecency])
      this.#note(id, setup);
  }

  async step(action: OperatorAction): Promise<Step> {
    switch (action.type) {
      case 'open_server':
      case 'open_client': {
        const setup = await this.#prepare(action);
        // Drawn now, so that a peer that connects early cannot shift the ids that the document counts on.
        const id = this.#world.nextId();
        this.#note(id, setup);
        const run = async (): Promise<unknown> =>
          this.#reported(await openInstance(id, setup, this.#roster, this.#world), false);
        return { ...setup, serves: isServerSetup(setup), run };
      }
      case 'update_server': {
        const { type: _type, server_id, ...changes } = action;
        return this.#update('server', server_id, changes);
      }
      case 'update_client':
      case 'update_client_instruction':
      case 'reconnect_client': {
        const { type, client_id, ...changes } = action;
        return this.#update('client', client_id, changes, type === 'reconnect_client');
      }
      case 'update_instruction': {
        const id = action.server_id ?? this.#ids('server').at(-1);
        const instruction = [this.#setup('server', id).action.instruction, action.instruction]
          .filter(Boolean)
          .join('\n');
        return this.#update('server', Number(id), { instruction });
      }
      case 'schedule_task':
        return this.#schedule(action);
      case 'send_to_client': {
        const { read } = this.#setup('client', action.client_id) as ClientSetup;
        under(['action'], () => read(action.action));
        break;
      }
      case 'send_to_peer':
      case 'broadcast': {
        const { readPush } = this.#setup('server', action.server_id) as ServerSetup;
        under(['action'], () => readPush(action.action));
        break;
      }
    }
    return { run: () => operate(action, this.#roster, this.#world) };
  }

  #reported(instance: Server | Client, updated: boolean): Server | Client {
    this.#report(instance, updated);
    return instance;
  }

  #prepare(action: OpenServer | OpenClient, before?: AnySetup, newData?: unknown): Promise<AnySetup> {
    return action.type === 'open_server'
      ? prepareServer(action, this.#world, before && { shelf: before.shelf, data: newData })
      : prepareClient(action, this.#world, before?.shelf);
  }

  #note(id: number, setup: AnySetup): void {
    this.#setups.delete(id);
    this.#setups.set(id, setup);
  }

  #ids(role: Role): number[] {
    return [...this.#setups].filter(([, { action }]) => action.type === `open_${role}`).map(([id]) => id);
  }

  #setup(role: Role, id: number | undefined): AnySetup {
    const ids = this.#ids(role);
    if (id === undefined || !ids.includes(id))
      throw new FieldError(
        [`${role}_id`],
        notFound(
          role,
          id,
          ids.sort((a, b) => a - b),
        ),
      );
    return this.#setups.get(id) as AnySetup;
  }

  async #update(
    role: Role,
    id: number,
    changes: Fields & { initial_memory?: string; startup_params?: Fields },
    reconnect = false,
  ): Promise<Step> {
    const before = this.#setup(role, id);
    // Steps and tasks have been started, and whether the store answers was settled at the opening.
    const { steps: _steps, scheduled_tasks: _tasks, ...kept } = before.action as OpenClient;
    const settled = isServerSetup(before) ? storeAfter(before.action, changes) : { listen: before.listens, ...changes };
    const startup_params = withoutEmpty({ ...kept.startup_params, ...changes.startup_params });
    const setup = await this.#prepare({ ...kept, ...changes, ...settled, startup_params }, before, changes.data);
    this.#note(id, setup);
    const how = { reconnect, memory: changes.initial_memory };
    const run = async (): Promise<unknown> =>
      this.#reported(await updateInstance(id, setup, how, this.#roster, this.#world), true);
    return { ...setup, serves: isServerSetup(setup), run };
  }

  async #schedule(action: Extract<OperatorAction, { type: 'schedule_task' }>): Promise<Step> {
    const { client_id, connection_id } = action;
    if (client_id && (action.server_id || connection_id))
      throw new FieldError(['client_id'], 'cannot go with server_id or connection_id');
    const holds = ({ peers }: Server): boolean => peers.has(Number(connection_id));
    const server_id = action.server_id ?? this.#roster.servers.find(holds)?.id;
    const basis = client_id
      ? this.#setup('client', client_id)
      : server_id || connection_id
        ? this.#setup('server', server_id)
        : undefined;
    const tasks = [await prepareTask(action, basis, connection_id !== undefined, this.#world)];
    const run = (): void => {
      const instance = basis && this.#roster.named({ server_id, client_id }).id;
      const peer = connection_id && this.#roster.peer(connection_id, [this.#roster.server(Number(server_id))]);
      this.#world.scheduler.add(
        tasks[0] as Task,
        { instance, connection: connection_id },
        peer ? peer.signal : undefined,
      );
      tasks.length = 0;
    };
    return { tasks, run };
  }
}
