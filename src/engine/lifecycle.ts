import { isDeepStrictEqual } from 'node:util';
import { RunError } from '../base/errors.ts';
import type { Fields } from '../base/json.ts';
import { Client } from './client.ts';
import { type ClientSetup, prepareClient } from './client-setup.ts';
import type { OpenClient, OpenServer } from './operator-actions.ts';
import type { Roster } from './roster.ts';
import { Server } from './server.ts';
import { prepareServer, type ServerSetup } from './server-setup.ts';
import type { World } from './world.ts';

export type AnySetup = ServerSetup | ClientSetup;

export function isServerSetup(setup: AnySetup): setup is ServerSetup {
  return setup.action.type === 'open_server';
}

/** Logins are checked against the live parameters, so they need no restart. */
function sameParams({ users: _a, ...a }: Fields, { users: _b, ...b }: Fields): boolean {
  return isDeepStrictEqual(a, b);
}

function scheduleTasks({ id, setup }: Server | Client, world: World): void {
  for (let task = setup.tasks[0]; task; task = setup.tasks[0]) {
    world.scheduler.add(task, { instance: id });
    setup.tasks.shift();
  }
}

function create(id: number, setup: AnySetup, world: World): Server | Client {
  return isServerSetup(setup) ? new Server(id, setup, world) : new Client(id, setup, world);
}

export async function openInstance(
  id: number,
  setup: AnySetup,
  roster: Roster,
  world: World,
): Promise<Server | Client> {
  const instance = create(id, setup, world);
  roster.put(instance);
  try {
    if (instance instanceof Server) await instance.fillStore(instance.setup);
    await instance.start();
    if (!instance.closed) scheduleTasks(instance, world);
    return instance;
  } catch (error) {
    await instance.close();
    roster.departed.delete(id);
    throw error;
  }
}

/** Starts `fresh` in the place of `old`, which keeps running if that fails. */
async function restartServer(old: Server, fresh: Server): Promise<void> {
  await fresh.fillStore(fresh.setup);
  const { host, port } = fresh.setup.action;
  if (host === old.setup.action.host && !old.address.interface)
    fresh.address = { ...fresh.address, host: old.address.host };
  // A port that was picked for the server stays its port.
  if (port === old.setup.action.port) fresh.address = { ...fresh.address, port: old.address.port };
  if (fresh.address.port !== old.address.port) return fresh.start();
  // The two need the same port, so everything else is tried first, while the old one still has its peers.
  // On an interface, others would hear a rehearsal.
  if (!fresh.definition.local && !fresh.address.interface) await fresh.rehearse();
  await old.disconnect();
  await fresh.start().catch(async (error: unknown) => {
    await old.start();
    throw error;
  });
}

/** Gives instance `id` a new setup: live where that is possible, and else by a restart that keeps its id. */
export async function updateInstance(
  id: number,
  setup: AnySetup,
  how: { reconnect: boolean; memory: string | undefined },
  roster: Roster,
  world: World,
): Promise<Server | Client> {
  const old = (how.reconnect && roster.departed.get(id)) || roster.instance(id);
  if (old.closed && !how.reconnect) throw new RunError(`${old.label} is closing.`);
  const place = ({ action }: AnySetup): unknown => [
    action.type === 'open_server' ? [action.host, action.port] : action.remote_addr,
    action.interface,
    action.mac_address,
  ];
  const live =
    !how.reconnect && isDeepStrictEqual(place(old.setup), place(setup)) && sameParams(old.params, setup.params);
  const instance = live ? old : create(id, setup, world);
  if (live && old instanceof Server) await old.fillStore(setup as ServerSetup);
  instance.memory.text = how.memory ?? old.memory.text;
  if (live) {
    instance.adopt(setup as ServerSetup & ClientSetup);
  } else {
    await (old instanceof Server ? restartServer(old, instance as Server) : instance.start()).catch(
      async (error: unknown) => {
        await instance.close();
        throw error;
      },
    );
    roster.put(instance);
    await old.close();
  }
  scheduleTasks(instance, world);
  return instance;
}

function usesStore({ definition, store }: Server): boolean {
  return definition.store !== undefined && !(definition.store.isIncidental && store?.isBlank);
}

/** Only a store needs its peers gone. Any other server keeps them, so that a pooled connection is not cut. */
export async function resetInstance(
  id: number,
  opening: OpenServer | OpenClient,
  roster: Roster,
  world: World,
): Promise<Server | Client> {
  const old = roster.departed.get(id) ?? roster.instance(id);
  if (old instanceof Server && !usesStore(old)) {
    const setup = await prepareServer(opening as OpenServer, world);
    world.scheduler.endFor(id);
    for (const { memory, history } of old.peers.values()) [memory.text, history.length] = ['', 0];
    return updateInstance(id, setup, { reconnect: false, memory: opening.initial_memory ?? '' }, roster, world);
  }
  const setup = await (opening.type === 'open_server'
    ? prepareServer({ ...opening, port: old.address.port }, world)
    : prepareClient({ ...opening, steps: [] }, world));
  await old.close();
  return openInstance(id, setup, roster, world);
}
