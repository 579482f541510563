import type { Chain } from '../answer/chain.ts';
import { FieldError, RunError, under } from '../base/errors.ts';
import type { MaybeAsync } from '../base/maybe-async.ts';
import { Client, prepareClient } from './client.ts';
import type { Document } from './document.ts';
import { type EngineOptions, type Instance, type Surroundings, writeMemory } from './instance.ts';
import { Journal } from './journal.ts';
import { type OperatorAction, parseOperatorAction } from './operator-actions.ts';
import type { PeerSession } from './peer-session.ts';
import { prepareServer, Server } from './server.ts';

/** A document that has passed every check that needs no network. */
export interface Checked {
  usesModel: boolean;
  opensServers: boolean;
  /** Runs the actions in order, and stops at the first that fails. */
  apply(): Promise<void>;
  /** Frees what was compiled for actions that have not run. */
  discard(): Promise<void>;
}

interface Step {
  chain?: Chain;
  serves?: boolean;
  run(): MaybeAsync<unknown>;
}

/** Runs operator actions, and holds the instances that they open. Every front door uses one. */
export class Engine {
  readonly journal: Journal = new Journal();
  /** The clients that failed. A server that fails does so as it opens. */
  readonly failures: RunError[] = [];
  #world: Surroundings;
  #instances = new Map<number, Instance>();
  #lastId = 0;
  #closed = false;
  #whenEmpty: (() => void)[] = [];
  #onOpen: ((instance: Server | Client) => void) | undefined;

  constructor(options: EngineOptions & { onOpen?(instance: Server | Client): void }) {
    this.#onOpen = options.onOpen;
    this.#world = {
      ...options,
      journal: this.journal,
      nextId: () => ++this.#lastId,
      ended: (instance) => this.#ended(instance),
    };
  }

  get servers(): Server[] {
    return [...this.#instances.values()].filter((instance) => instance instanceof Server);
  }

  get clients(): Client[] {
    return [...this.#instances.values()].filter((instance) => instance instanceof Client);
  }

  /** Validates and compiles all of a document, so that a bad one starts nothing. */
  async check(document: Document): Promise<Checked> {
    const steps: Step[] = [];
    const discard = async (): Promise<void> =>
      void (await Promise.all(steps.splice(0).map(({ chain }) => chain?.close())));
    const guarded = async (work: () => Promise<void>): Promise<void> => {
      try {
        await work();
      } catch (error) {
        await discard();
        throw error instanceof FieldError ? document.blame(error) : error;
      }
    };
    const readers = this.clients.map((client) => client.read);
    await guarded(async () => {
      for (const [index, written] of document.actions.entries()) {
        steps.push(await under([index], async () => this.#prepare(parseOperatorAction(written), readers)));
      }
    });
    const apply = (): Promise<void> =>
      guarded(async () => {
        for (let index = 0; steps[0] && !this.#closed; index++) await under([index], async () => steps.shift()?.run());
        await discard();
      });
    return {
      usesModel: steps.some(({ chain }) => chain?.usesModel),
      opensServers: steps.some(({ serves }) => serves),
      apply,
      discard,
    };
  }

  async apply(document: Document): Promise<void> {
    await (await this.check(document)).apply();
  }

  /** Resolves when no instance is left. */
  whenEmpty(): Promise<void> {
    return this.#instances.size === 0 ? Promise.resolve() : new Promise((resolve) => this.#whenEmpty.push(resolve));
  }

  async close(): Promise<void> {
    this.#closed = true;
    await closeAll(this.clients);
    await closeAll(this.servers);
  }

  /** `readers` check an action for each client that is open, or that the document has opened so far. */
  async #prepare(action: OperatorAction, readers: Client['read'][]): Promise<Step> {
    if (action.type === 'open_server') {
      const prepared = await prepareServer(action, this.#world);
      return { chain: prepared.chain, serves: true, run: () => this.#open(new Server(prepared, this.#world)) };
    }
    if (action.type === 'open_client') {
      const prepared = await prepareClient(action, this.#world);
      readers.push(prepared.read);
      return { chain: prepared.chain, run: () => this.#open(new Client(prepared, this.#world)) };
    }
    if (action.type === 'send_to_client') checkSendable(action.action, readers);
    return { run: () => this.#run(action) };
  }

  async #open(instance: Server | Client): Promise<void> {
    this.#instances.set(instance.id, instance);
    try {
      await instance.start();
    } catch (error) {
      await instance.close();
      throw error;
    }
    if (!this.#closed) this.#onOpen?.(instance);
  }

  #run(action: Exclude<OperatorAction, { type: `open_${string}` }>): MaybeAsync<unknown> {
    switch (action.type) {
      case 'close_server':
        return byId(this.servers, 'server', action.server_id).close();
      case 'close_client': {
        const client = byId(this.clients, 'client', action.client_id);
        return client.idle().then(() => client.close());
      }
      case 'close_all_servers':
        return closeAll(this.servers);
      case 'close_all_clients':
        return Promise.all(this.clients.map((client) => client.idle())).then(() => closeAll(this.clients));
      case 'close_connection_by_id':
        return byId(this.#peers(), 'connection', action.connection_id).disconnect();
      case 'send_to_client':
        return under(['action'], () => byId(this.clients, 'client', action.client_id).send(action.action));
      case 'send_to_peer': {
        const server = byId(this.servers, 'server', action.server_id);
        const peer = byId([...server.peers.values()], 'connection', action.connection_id);
        return under(['action'], () => server.push(peer, action.action));
      }
      case 'show_message':
        return this.#world.log.info(action.message);
      case 'set_memory':
      case 'append_memory': {
        if (action.server_id) return writeMemory(byId(this.servers, 'server', action.server_id).memory, action);
        if (action.client_id) return writeMemory(byId(this.clients, 'client', action.client_id).memory, action);
        const all = [...this.#instances.values()];
        return writeMemory(byId(all, 'instance', all.at(-1)?.id).memory, action);
      }
      case 'set_connection_memory':
      case 'append_connection_memory': {
        const connections = [...this.#peers(), ...this.clients.map((client) => client.connection)];
        return writeMemory(byId(connections, 'connection', action.connection_id).memory, action);
      }
    }
  }

  #peers(): PeerSession[] {
    return this.servers.flatMap((server) => [...server.peers.values()]);
  }

  #ended(instance: Instance): void {
    this.#instances.delete(instance.id);
    if (instance instanceof Client && instance.failure) this.failures.push(instance.failure);
    if (this.#instances.size === 0) for (const resolve of this.#whenEmpty.splice(0)) resolve();
  }
}

function byId<T extends { id: number }>(candidates: T[], kind: string, id: number | undefined): T {
  const found = candidates.find((candidate) => candidate.id === id);
  if (found) return found;
  const open = candidates.slice(0, 20).map((candidate) => candidate.id);
  throw new RunError(
    `There is no ${kind}${id ? ` ${id}` : ''}. ${open.length > 0 ? `Open: ${open.join(', ')}.` : 'None is open.'}`,
  );
}

async function closeAll(instances: Instance[]): Promise<void> {
  await Promise.all(instances.map((instance) => instance.close()));
}

/** Ids are drawn at run time, so all that can be known here is that some client takes the action. */
function checkSendable(written: unknown, readers: Client['read'][]): void {
  let fault: unknown = new FieldError(['client_id'], 'no client is opened before this');
  for (const read of readers) {
    try {
      return void under(['action'], () => read(written));
    } catch (error) {
      fault = error;
    }
  }
  throw fault;
}
