import { RunError } from '../base/errors.ts';
import { Client } from './client.ts';
import type { PeerSession } from './peer-session.ts';
import { Server } from './server.ts';

const MAX_DEPARTED = 64;

export function notFound(kind: string, id: number | undefined, open: readonly number[]): string {
  return `There is no ${kind}${id ? ` ${id}` : ''}. ${open.length > 0 ? `Open: ${open.slice(0, 20).join(', ')}.` : 'None is open.'}`;
}

function byId<T extends { id: number }>(candidates: T[], kind: string, id: number | undefined): T {
  const found = candidates.find((candidate) => candidate.id === id);
  if (!found)
    throw new RunError(
      notFound(
        kind,
        id,
        candidates.map((candidate) => candidate.id),
      ),
    );
  return found;
}

/** The open instances. A look-up that fails says what there is. */
export class Roster {
  /** Clients that have ended, and can be reconnected. */
  readonly departed = new Map<number, Client>();
  #instances = new Map<number, Server | Client>();
  /** Ids, the one that the operator touched last at the end. */
  #touched = new Set<number>();
  #waiters: (() => void)[] = [];

  get all(): (Server | Client)[] {
    return [...this.#instances.values()];
  }

  get servers(): Server[] {
    return this.all.filter((instance) => instance instanceof Server);
  }

  get clients(): Client[] {
    return this.all.filter((instance) => instance instanceof Client);
  }

  /** The instances, with the one that the operator opened or changed last at the end. */
  get byRecency(): (Server | Client)[] {
    return [...this.#touched].flatMap((id) => this.#instances.get(id) ?? []);
  }

  get(id: number): Server | Client | undefined {
    return this.#instances.get(id);
  }

  instance(id: number | undefined): Server | Client {
    return byId(this.all, 'instance', id);
  }

  server(id: number): Server {
    return byId(this.servers, 'server', id);
  }

  client(id: number): Client {
    return byId(this.clients, 'client', id);
  }

  peer(id: number, servers: Server[] = this.servers): PeerSession {
    return byId(
      servers.flatMap((server) => [...server.peers.values()]),
      'connection',
      id,
    );
  }

  /** The instance that an action names, or else the one touched last. */
  named({ server_id, client_id }: { server_id?: number; client_id?: number }): Server | Client {
    if (server_id) return this.server(server_id);
    return client_id ? this.client(client_id) : this.instance(this.byRecency.at(-1)?.id);
  }

  /** It takes the place of any instance with its id. */
  put(instance: Server | Client): void {
    this.#instances.set(instance.id, instance);
    this.departed.delete(instance.id);
  }

  touch(id: number): void {
    this.#touched.delete(id);
    this.#touched.add(id);
  }

  remove(id: number): void {
    const instance = this.#instances.get(id);
    this.#instances.delete(id);
    this.#touched.delete(id);
    if (instance instanceof Client) this.departed.set(id, instance);
    if (this.departed.size > MAX_DEPARTED) this.departed.delete(Number(this.departed.keys().next().value));
    if (this.#instances.size === 0) for (const resolve of this.#waiters.splice(0)) resolve();
  }

  whenEmpty(): Promise<void> {
    return this.#instances.size === 0 ? Promise.resolve() : new Promise((resolve) => this.#waiters.push(resolve));
  }
}
