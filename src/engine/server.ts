import { isIP } from 'node:net';
import { Offer } from '../answer/offer.ts';
import { codeOf, FieldError, RunError, under } from '../base/errors.ts';
import { own, withoutEmpty } from '../base/json.ts';
import { parse } from '../kit/parse.ts';
import { type Host, limitsOf, type ServerDefinition } from '../kit/server.ts';
import { findProtocol, loadServer } from '../protocols/registry.ts';
import type { Address } from '../transport/address.ts';
import type { Listening } from '../transport/listening.ts';
import { compileChain, type EngineOptions, Instance, type Prepared, type Surroundings } from './instance.ts';
import { bindError } from './network-errors.ts';
import type { OpenServer } from './operator-actions.ts';
import { PeerSession } from './peer-session.ts';

const DEFAULT_HOST = '127.0.0.1';
/** A port that is free for one listener may be taken for the next. */
const FREE_PORT_TRIES = 10;

export type PreparedServer = Prepared<OpenServer, ServerDefinition>;

export async function prepareServer(action: OpenServer, options: EngineOptions): Promise<PreparedServer> {
  const { entry, params: implied } = under(['protocol'], () => findProtocol(action.protocol, 'server'));
  const definition = await loadServer(entry);
  const given = { ...implied, ...withoutEmpty({ send_first: action.send_first }), ...action.startup_params };
  const params = under(['startup_params'], () => parse(definition.params, given));
  const prepared = {
    action,
    protocol: entry.name,
    definition,
    params,
    reach: { allowTargets: action.allow_targets ?? [] },
  };
  return { ...prepared, chain: await compileChain(prepared, options) };
}

export class Server extends Instance {
  readonly role = 'server';
  readonly definition: ServerDefinition;
  readonly action: OpenServer;
  readonly peers = new Map<number, PeerSession>();
  address: Address;
  #pushes: Offer;
  #listening: Listening[] = [];

  constructor(prepared: PreparedServer, world: Surroundings) {
    super(prepared, world);
    const { action, definition, params, reach } = prepared;
    this.action = action;
    this.definition = definition;
    this.address = {
      host: action.host?.replace(/^\[(.*)\]$/, '$1') ?? DEFAULT_HOST,
      port: action.port ?? definition.port(params),
    };
    this.#pushes = new Offer({ answers: definition.pushes }, definition.legacy, reach);
  }

  async start(): Promise<void> {
    const wanted = this.address;
    try {
      const host = isIP(wanted.host)
        ? wanted.host
        : await (await import('../transport/udp.ts')).resolveHost(wanted.host);
      await this.#bind({ host, port: wanted.port }).catch(async (error: unknown) => {
        const code = codeOf(error);
        if (this.action.port !== undefined || (code !== 'EADDRINUSE' && code !== 'EACCES')) throw error;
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

  /** Sends the operator's action to one peer. */
  push(peer: PeerSession, written: unknown): void {
    if (!peer.push) throw new RunError(`${this.label} cannot send to connection ${peer.id} unasked.`);
    const action = this.#pushes.read(written, peer.remote);
    if (!own(this.definition.pushes, action.type))
      throw new FieldError(['type'], `${action.type} is not something that a server sends`);
    peer.push(action);
  }

  protected async disconnect(): Promise<void> {
    await Promise.all(this.#listening.splice(0).map((listening) => listening.stop()));
    for (const peer of this.peers.values()) peer.end();
  }

  async #bind(wanted: Address, triesLeft = FREE_PORT_TRIES): Promise<void> {
    const host: Host = {
      params: this.params,
      limits: limitsOf(this.params),
      warn: (message) => this.warn(message),
      open: (remote, disconnect) => {
        const peer = new PeerSession(this.world.nextId(), remote, this, disconnect);
        this.peers.set(peer.id, peer);
        return peer;
      },
    };
    try {
      for (const listen of this.definition.listeners) {
        const listening = await listen(this.#listening[0]?.address ?? wanted, host);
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
