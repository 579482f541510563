import { isIP } from 'node:net';
import { Offer } from '../answer/offer.ts';
import type { ScriptShelf } from '../answer/script-shelf.ts';
import { codeOf, FieldError, messageOf, RunError, under } from '../base/errors.ts';
import { own, withoutEmpty } from '../base/json.ts';
import { parse } from '../kit/parse.ts';
import { type Host, limitsOf, type ServerDefinition } from '../kit/server.ts';
import type { Action } from '../kit/vocabulary.ts';
import { findProtocol, loadServer } from '../protocols/registry.ts';
import { describeSeed, type Seed } from '../stores/data/seed.ts';
import type { Store } from '../stores/store.ts';
import type { Address } from '../transport/address.ts';
import type { Listening, Traffic } from '../transport/listening.ts';
import { Instance } from './instance.ts';
import { bindError } from './network-errors.ts';
import type { OpenServer } from './operator-actions.ts';
import { PeerSession } from './peer-session.ts';
import { serverAddress, unusedFields } from './placement.ts';
import { checkAgainstSchema } from './rules-in-schema.ts';
import { type Basis, type Compiled, compile, protocolFor, storeOf } from './setup.ts';
import type { Workshop, World } from './world.ts';

/** A port that is free for one listener may be taken for the next. */
const FREE_PORT_TRIES = 10;

export interface ServerSetup extends Basis<OpenServer, ServerDefinition>, Compiled {
  /** Where it is asked to listen. */
  address: Address;
  /** Checks an action that is to be sent unasked, to `peer` or to any. */
  readPush(written: unknown, peer?: Address): Action;
  /** What is still to go into the store. It is emptied then, so that the data is not held twice. */
  seed: Seed[number][];
  /** That data in a few words. */
  seeded: string;
}

async function readSeed(action: OpenServer, data: unknown, { store }: ServerDefinition, shop: Workshop): Promise<Seed> {
  const given = { data, on_miss: action.on_miss, store: typeof action.store === 'string' ? action.store : undefined };
  const [field] = Object.keys(withoutEmpty(given));
  const { reads } = findProtocol(action.protocol).entry;
  const advice = reads ? `. Its ${reads.endings[0]} file goes in the startup parameter ${reads.param}` : '';
  if (field && !store) throw new FieldError([field], `${action.protocol} keeps no data${advice}`);
  if (field && action.store === false) throw new FieldError([field], 'cannot go with store: false');
  if (data === undefined || !store) return [];
  const { readData } = await import('../stores/data/read.ts');
  return under(['data'], () => readData(data, store.holds, shop.root, (note) => shop.log.warn(note)));
}

/** `update` is given when the server is running: its scripts, and only the data that is new. */
export async function prepareServer(
  action: OpenServer,
  shop: Workshop,
  update?: { shelf: ScriptShelf; data: unknown },
): Promise<ServerSetup> {
  const { entry, params: implied } = protocolFor(action.protocol, 'server', shop);
  const definition = await loadServer(entry);
  const given = { ...implied, ...withoutEmpty({ send_first: action.send_first }), ...action.startup_params };
  const params = under(['startup_params'], () => parse(definition.params, given));
  await under(['startup_params'], () => definition.preparation?.run(params));
  const reach = { allowTargets: action.allow_targets ?? [] };
  const pushes = new Offer({ answers: definition.pushes }, definition.legacy, reach);
  const readPush = (written: unknown, peer?: Address): Action => {
    if (Object.keys(definition.pushes).length === 0) throw new FieldError([], `${entry.name} cannot send unasked`);
    const push = pushes.read(written, peer);
    if (!own(definition.pushes, push.type))
      throw new FieldError(['type'], `${push.type} is not something that a server sends`);
    return push;
  };
  const basis = { action, protocol: entry.name, definition, params, reach };
  const address = serverAddress(basis);
  const unused = unusedFields(basis);
  if (unused.length > 0 && !update) shop.log.warn(`${entry.name} has no use for ${unused.join(' or ')}.`);
  checkAgainstSchema(definition, params, action.event_handlers ?? []);
  const seed = [...(await readSeed(action, (update ?? action).data, definition, shop))];
  return {
    ...basis,
    ...(await compile(basis, shop, update?.shelf)),
    address,
    readPush,
    seed,
    seeded: describeSeed(seed),
  };
}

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
