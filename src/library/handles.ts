// Running instances as the library hands them out. Their types are erased here, and stated in types.ts.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { UsageError } from '../base/errors.ts';
import type { Fields } from '../base/json.ts';
import { addressesOf } from '../desk/addresses.ts';
import type { Client } from '../engine/client.ts';
import type { Server } from '../engine/server.ts';
import { restsOnStore } from '../kit/server.ts';
import type { Exchanges, Expected } from './exchanges.ts';
import type { Session } from './session.ts';

abstract class Handle<I extends Server | Client> {
  readonly protocol: string;
  #session: Session;
  #instance: I;
  #opening: Fields;
  #exchanges: Exchanges;
  #isAlone: boolean;

  /** One that `isAlone` takes its session with it when it closes. */
  constructor(session: Session, instance: I, isAlone: boolean) {
    this.protocol = instance.protocol;
    this.#session = session;
    this.#instance = instance;
    this.#opening = instance.setup.action;
    this.#exchanges = session.exchangesOf(instance.id);
    this.#isAlone = isAlone;
  }

  get exchanges(): Fields[] {
    return this.#exchanges.all;
  }

  waitFor(...args: Parameters<Exchanges['waitFor']>): Promise<Fields> {
    return this.#exchanges.waitFor(...args);
  }

  verify(
    expected: Expected | Expected[] = [],
    options: { ordered?: boolean; all_matched?: boolean } = {},
  ): Promise<void> {
    const { definition } = this.#instance.setup;
    return this.#exchanges.verify([expected].flat(), options, 'store' in definition && restsOnStore(definition));
  }

  async update(fields: Fields): Promise<void> {
    this.#instance = (await this.act(`update_${this.#instance.role}`, fields)) as I;
  }

  async reset(): Promise<void> {
    this.#instance = (await this.#session.engine.reset(this.#instance.id, this.#opening)) as I;
    this.#exchanges.clear();
    // Two turns hold a poll, in which a pool in this process learns that its connections were closed.
    await nextTurn();
    await nextTurn();
  }

  async close(): Promise<void> {
    await (this.#isAlone ? this.#session.close() : this.#instance.close());
    this.#exchanges.end();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  protected get instance(): I {
    return this.#instance;
  }

  protected act(type: string, fields: Fields): Promise<unknown> {
    return this.#session.apply({ ...fields, type, [`${this.#instance.role}_id`]: this.#instance.id });
  }
}

export class ServerHandle extends Handle<Server> {
  get host(): string {
    return addressesOf(this.instance).host;
  }

  get port(): number {
    return this.instance.address.port;
  }

  get address(): string {
    return addressesOf(this.instance).address;
  }

  get url(): string {
    return addressesOf(this.instance).url;
  }

  async send(action: unknown, connection_id?: number): Promise<void> {
    if (connection_id === undefined) await this.act('broadcast', { action });
    else await this.act('send_to_peer', { action, connection_id });
  }
}

export class ClientHandle extends Handle<Client> {
  async send(action: unknown): Promise<Fields[]> {
    await this.instance.idle();
    const last = this.exchanges.at(-1);
    await this.act('send_to_client', { action });
    if (this.instance.failure) throw this.instance.failure;
    const all = this.exchanges;
    return all.slice(last ? all.indexOf(last) + 1 : 0);
  }
}

export function nthOf<H extends { protocol: string }>(handles: readonly H[], protocol: string, nth: number): H {
  const found = handles.filter((handle) => handle.protocol === protocol)[nth - 1];
  if (found) return found;
  throw new UsageError(
    `The document has no such ${protocol} instance. It has: ${handles.map((handle) => handle.protocol).join(', ') || 'none'}.`,
  );
}
