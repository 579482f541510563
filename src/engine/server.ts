import { isIP } from 'node:net';
import { codeOf, messageOf, RunError } from '../base/errors.ts';
import { type Host, limitsOf, type ServerDefinition } from '../kit/server.ts';
import type { Store } from '../stores/store.ts';
import type { Address } from '../transport/address.ts';
import type { Listening, Traffic } from '../transport/listening.ts';
import { Instance } from './instance.ts';
import { bindError } from './network-errors.ts';
import { PeerSession } from './peer-session.ts';
import type { ServerSetup } from './server-setup.ts';
import { storeOf } from './setup.ts';
import type { World } from './world.ts';

/** A port that is free for one listener may be taken for the next. */
const FREE_PORT_TRIES = 10;

function addTraffic(total: Traffic, more: Readonly<Traffic>): void {
  total.bytesRead += more.bytesRead;
  total.bytesWritten += more.bytesWritten;
}

export class Server extends Instance<ServerSetup> {
  readonly role = 'server';
  readonly definition: ServerDefinition;
  readonly peers = new Map<number, PeerSession>();
  address: Address;
  store: Store | undefined;
  /** Packets and messages that broke the protocol. */
  malformed = 0;
  #listening: Listening[] = [];
  #own: PeerSession | undefined;
  /** Of the peers that have left. */
  #pastTraffic: Traffic = { bytesRead: 0, bytesWritten: 0 };

  constructor(id: number, setup: ServerSetup, world: World) {
    super(id, setup, world);
    this.definition = setup.definition;
    this.address = setup.address;
  }

  /** Of all its peers, past and present. */
  get traffic(): Traffic {
    const total = { ...this.#pastTraffic };
    for (const { traffic } of this.#sessions) addTraffic(total, traffic);
    return total;
  }

  get #sessions(): PeerSession[] {
    return [...this.peers.values(), ...(this.#own ? [this.#own] : [])];
  }

  forget(peer: PeerSession): void {
    if (this.peers.delete(peer.id) || peer === this.#own) addTraffic(this.#pastTraffic, peer.traffic);
    if (peer === this.#own) this.#own = undefined;
  }

  override adopt(setup: ServerSetup): void {
    super.adopt(setup);
    this.#own?.changed?.();
  }

  /** Takes its store, which a restart leaves as it is, and puts `setup`'s data in. */
  async fillStore({ action, params, seed }: ServerSetup): Promise<void> {
    const kind = this.definition.store;
    if (!kind) return;
    const name = storeOf(action);
    this.store ??= this.world.holdings.stores.take(this.ownerName, typeof name === 'string' ? name : undefined, kind, {
      maxBytes: Math.round(Number(params.max_store_mb) * 1e6),
      warn: (message) => this.warn(message),
    });
    if (name !== false) await this.store.fill(seed.splice(0));
  }

  /** Listens on a free port for a moment, which finds every fault but a taken port. */
  async rehearse(): Promise<void> {
    const wanted = this.address;
    this.address = { ...wanted, port: 0 };
    await this.start();
    await this.disconnect();
    this.address = wanted;
  }

  async start(): Promise<void> {
    if (this.definition.part) await this.obtain(this.definition.part);
    const wanted = this.address.interface ? { ...this.setup.address, port: this.address.port } : this.address;
    try {
      const host =
        isIP(wanted.host) || this.definition.local
          ? wanted.host
          : await (await import('../transport/udp.ts')).resolveHost(wanted.host);
      await this.#bind({ ...wanted, host }).catch(async (error: unknown) => {
        const code = codeOf(error);
        if (
          this.setup.action.port !== undefined ||
          this.definition.local ||
          wanted.interface ||
          (code !== 'EADDRINUSE' && code !== 'EACCES')
        )
          throw error;
        await this.#bind({ host, port: 0 });
        const why = code === 'EACCES' ? 'needs privileges' : 'is in use';
        this.world.log.warn(`Port ${wanted.port} ${why}, so ${this.label} took port ${this.address.port}.`);
      });
    } catch (error) {
      throw bindError(error, wanted);
    }
    // A close that came while it was binding found no listener to stop.
    if (this.closed) await this.disconnect();
  }

  /** Sends an action to one peer, unasked. */
  push(peer: PeerSession, written: unknown): void {
    if (!peer.push) throw new RunError(`${this.label} cannot send to connection ${peer.id} unasked.`);
    peer.push(this.setup.readPush(written, peer.remote));
  }

  broadcast(written: unknown): void {
    const action = this.setup.readPush(written);
    if (this.definition.broadcast) this.definition.broadcast(action, this.store, this.params);
    else if (this.#own?.push) this.#own.push(action);
    else for (const peer of [...this.peers.values()]) peer.push?.(action);
  }

  closeIdle(seconds: number): void {
    for (const peer of [...this.peers.values()]) if (!peer.waiting && peer.idleSecs >= seconds) peer.disconnect();
  }

  get dialsOut(): boolean {
    return this.#listening.some(({ dialsOut }) => dialsOut);
  }

  /** Stops listening and drops every peer. `start` undoes it. */
  async disconnect(): Promise<void> {
    for (const peer of this.#sessions) peer.farewell?.();
    await Promise.all(this.#listening.splice(0).map((listening) => listening.stop()));
    for (const peer of this.#sessions) peer.end();
  }

  async #bind(wanted: Address, triesLeft = FREE_PORT_TRIES): Promise<void> {
    const host: Host = {
      params: this.params,
      limits: limitsOf(this.params),
      warn: (message) => this.warn(message),
      finish: (failure) => (failure ? this.fail(messageOf(failure).replace(/\.$/, '')) : void this.close()),
      own: (address, traffic) => {
        const ignore = (): void => {};
        this.#own = new PeerSession(this.world.nextId(), address, this, ignore, traffic, ignore);
        return this.#own;
      },
      open: (remote, disconnect, traffic, spoil) => {
        const peer = new PeerSession(this.world.nextId(), remote, this, disconnect, traffic, spoil);
        this.peers.set(peer.id, peer);
        return peer;
      },
    };
    const tap = this.definition.local ? undefined : await this.world.holdings.capture(this);
    try {
      for (const listen of this.definition.listeners) {
        const listening = await listen({ ...(this.#listening[0]?.address ?? wanted), tap }, host);
        this.#listening.push(listening);
        this.address = listening.address;
      }
    } catch (error) {
      await this.disconnect();
      if (wanted.port !== 0 || codeOf(error) !== 'EADDRINUSE' || triesLeft === 1) throw error;
      await this.#bind(wanted, triesLeft - 1);
    }
  }
}
