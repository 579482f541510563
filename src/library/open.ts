import { resolve } from 'node:path';
import { UsageError } from '../base/errors.ts';
import type { Fields } from '../base/json.ts';
import { Client } from '../engine/client.ts';
import { loadDocument, objectDocument } from '../engine/document.ts';
import { Server } from '../engine/server.ts';
import { findProtocol } from '../protocols/registry.ts';
import { ClientHandle, nthOf, ServerHandle } from './handles.ts';
import { Session } from './session.ts';
import type { Settings } from './types.ts';

async function planned(sentence: string, session: Session): Promise<Fields> {
  const { planRecorded } = await import('../planner/recorded-plan.ts');
  const advice = 'This sentence needs a model to read it. Pass { model: true }, or a recording to replay.';
  const { model = () => Promise.reject(new UsageError(advice)) } = session.planner;
  const [action, other] = (await planRecorded(sentence, { ...session.planner, model }, session.recording)) as Fields[];
  if (action?.type !== 'open_server' || other)
    throw new UsageError('The sentence must describe one server. Use load for more.');
  return action;
}

export async function serve(options: Fields | string, settings: Settings): Promise<ServerHandle> {
  const session = new Session(settings);
  return session.opening(async () => {
    const fields = typeof options === 'string' ? await planned(options, session) : await session.naming(options);
    return new ServerHandle(
      session,
      (await session.apply({ ...fields, port: fields.port ?? 0, type: 'open_server' })) as Server,
      true,
    );
  });
}

async function settled(client: Client): Promise<void> {
  await client.idle();
  if (client.failure) throw client.failure;
}

export async function connect(options: Fields, settings: Settings): Promise<ClientHandle> {
  const session = new Session(settings);
  return session.opening(async () => {
    const client = (await session.apply({ ...(await session.naming(options)), type: 'open_client' })) as Client;
    await settled(client);
    return new ClientHandle(session, client, true);
  });
}

type Named = string | { name: string };

function nameOf(protocol: Named): string {
  return typeof protocol === 'string' ? findProtocol(protocol).entry.name : protocol.name;
}

export async function load(document: string | object, settings: Settings): Promise<object> {
  const session = new Session(settings);
  return session.opening(async () => {
    const read =
      typeof document === 'string' ? loadDocument(resolve(settings.root ?? '.', document)) : objectDocument(document);
    await session.run(await read);
    const { all, departed } = session.engine.roster;
    const instances = [...all, ...departed.values()].sort((a, b) => a.id - b.id);
    const servers = instances.flatMap((one) => (one instanceof Server ? new ServerHandle(session, one, false) : []));
    const clients = instances.filter((one) => one instanceof Client);
    await Promise.all(clients.map(settled));
    const clientHandles = clients.map((client) => new ClientHandle(session, client, false));
    return {
      server: (protocol: Named, nth = 1) => nthOf(servers, nameOf(protocol), nth),
      client: (protocol: Named, nth = 1) => nthOf(clientHandles, nameOf(protocol), nth),
      close: () => session.close(),
      [Symbol.asyncDispose]: () => session.close(),
    };
  });
}
