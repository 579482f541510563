import { type MaybeAsync, Turns } from '../base/maybe-async.ts';
import { Rates } from '../base/rate.ts';
import { type Address, formatAddress, isLoopback, networkOf } from '../transport/address.ts';
import { type Spoil, spoilDatagram } from '../transport/faults.ts';
import type { Traffic } from '../transport/listening.ts';
import { bindUdp, type DatagramSocket } from '../transport/udp.ts';
import { OverLimit } from '../wire/fault.ts';
import type { Peer, Session } from './peer.ts';
import type { Host, Listener } from './server.ts';
import type { Events } from './vocabulary.ts';

const MAX_PENDING_FROM_PEER = 256;
const MAX_PENDING = 2048;
const REPLY_UNIT_BYTES = 512;

export type Send = (data: Buffer, to?: Address) => void;

/**
 * A port of its own for one source, as a TFTP transfer has. A forger never learns its number, so once the source has
 * written to it, it has no rate limit and the source keeps its place. It must be closed.
 */
export interface OwnPort {
  send(data: Buffer): void;
  close(): void;
}
/** A datagram from anyone else gets `toStranger`'s reply, if there is one. */
export type OpenPort = (
  receive: (data: Buffer) => void,
  toStranger: (data: Buffer) => Buffer | undefined,
) => Promise<OwnPort>;

export type ServeDatagram<E extends Events, P, S = unknown> = (
  peer: Peer<E, P, S>,
  data: Buffer,
  send: Send,
  openPort: OpenPort,
) => MaybeAsync<void>;

/** A source address stands in for a connection: it has an id, memory and history until it falls idle. */
interface Source {
  session: Session;
  traffic: Traffic;
  send: Send;
  openPort: OpenPort;
  turns: Turns;
  pending: number;
  lastHeard: number;
}

class Sources {
  socket: DatagramSocket | undefined;
  tap: Address['tap'];
  #host: Host;
  #serve: (source: Source, data: Buffer) => MaybeAsync<void>;
  #sources = new Map<string, Source>();
  #pending = 0;
  #replies: Rates | undefined;

  constructor(host: Host, serve: (source: Source, data: Buffer) => MaybeAsync<void>) {
    this.#host = host;
    this.#serve = serve;
  }

  receive(data: Buffer, from: Address): void {
    const key = formatAddress(from);
    const source = this.#sources.get(key) ?? this.#admit(key, from);
    if (!source) {
      this.#host.warn('dropped a datagram: max_connections peers wait for answers');
      return;
    }
    source.lastHeard = performance.now();
    source.traffic.bytesRead += data.length;
    const fault = (error: unknown): void => source.session.fault(error);
    if (source.pending >= MAX_PENDING_FROM_PEER || this.#pending >= MAX_PENDING) {
      fault(new OverLimit('too many datagrams wait for answers'));
      return;
    }
    try {
      const result = this.#serve(source, data);
      if (!result) return;
      this.#count(source, 1);
      result.catch(fault).finally(() => this.#count(source, -1));
    } catch (error) {
      fault(error);
    }
  }

  /** Forgets the sources that have been silent since `time`, or all of them. */
  sweep(time?: number): void {
    for (const [key, source] of this.#sources) {
      if (time === undefined || (source.pending === 0 && source.lastHeard < time)) this.#forget(key);
    }
  }

  /** A source can be forged, and replies without a limit would make us a weapon against it. */
  #maySend(data: Buffer, { host }: Address): boolean {
    const rate = Number(this.#host.params.max_replies_per_sec);
    if (!rate || isLoopback(host)) return true;
    this.#replies ??= new Rates(rate, Math.max(1, 2 * rate));
    const network = networkOf(host, 24, 56);
    if (this.#replies.allows(network, Math.max(1, data.length / REPLY_UNIT_BYTES))) return true;
    this.#host.warn(`dropped a reply to ${host}: its network has had max_replies_per_sec`);
    return false;
  }

  #count(source: Source, change: number): void {
    source.pending += change;
    source.lastHeard = performance.now();
    this.#pending += change;
  }

  /** Sources can be forged, so a full table makes room by forgetting its oldest and locks nobody out. */
  #admit(key: string, from: Address): Source | undefined {
    const { maxConnections } = this.#host.limits;
    for (const [oldKey, old] of this.#sources) {
      if (this.#sources.size < maxConnections) break;
      if (old.pending === 0) this.#forget(oldKey);
    }
    if (this.#sources.size >= maxConnections) return undefined;
    const traffic = { bytesRead: 0, bytesWritten: 0 };
    let spoiling: Parameters<Spoil> | undefined;
    // The reply is sent within the turn in which its fault is given.
    const spoil: Spoil = (...given) => {
      spoiling = given;
      setImmediate(() => {
        if (spoiling === given) spoiling = undefined;
      });
    };
    const transmit = (reply: Buffer, to: Address, socket = this.socket, isProven = false): void => {
      const data = spoiling ? spoilDatagram(reply, ...spoiling) : reply;
      spoiling = undefined;
      if (!data || !(isProven || this.#maySend(data, to))) return;
      traffic.bytesWritten += data.length;
      socket?.send(data, to);
    };
    const openPort: OpenPort = async (receive, toStranger) => {
      let [isProven, isOpen] = [false, true];
      const hear = (data: Buffer, sender: Address): void => {
        if (!isOpen) return;
        if (formatAddress(sender) !== key) {
          const reply = toStranger(data);
          if (reply) transmit(reply, sender, socket);
          return;
        }
        if (!isProven) this.#count(source, 1);
        isProven = true;
        traffic.bytesRead += data.length;
        receive(data);
      };
      const trouble = (error: Error): void => this.#host.warn(`a datagram was lost: ${error.message}`);
      const socket = await bindUdp(
        { host: this.socket?.address.host ?? '', port: 0, tap: this.tap },
        { receive: hear, trouble },
      );
      return {
        send: (data) => transmit(data, from, socket, isProven),
        close: () => {
          if (isOpen && isProven) this.#count(source, -1);
          isOpen = false;
          void socket.stop();
        },
      };
    };
    const source: Source = {
      session: this.#host.open(from, () => this.#forget(key), traffic, spoil),
      traffic,
      send: (reply, to = from) => transmit(reply, to),
      openPort,
      turns: new Turns(),
      pending: 0,
      lastHeard: 0,
    };
    this.#sources.set(key, source);
    return source;
  }

  #forget(key: string): void {
    this.#sources.get(key)?.session.end();
    this.#sources.delete(key);
  }
}

/** A source's datagrams are answered in order, unless they are `independent` and carry their own ids. */
export function overUdp<E extends Events, P, S>(serve: ServeDatagram<E, P, S>, { independent = false } = {}): Listener {
  const listen: Listener = async (address, host) => {
    const sources = new Sources(host, ({ session, send, openPort, turns }, data) => {
      const work = (): MaybeAsync<void> => serve(session as unknown as Peer<E, P, S>, data, send, openPort);
      return independent ? work() : turns.take(work);
    });
    const socket = await bindUdp(address, {
      receive: (data, from) => sources.receive(data, from),
      trouble: (error) => host.warn(`a datagram was lost: ${error.message}`),
    });
    sources.socket = socket;
    sources.tap = address.tap;
    const { idleMs } = host.limits;
    const sweeper = setInterval(() => sources.sweep(performance.now() - idleMs), Math.min(idleMs, 5000)).unref();
    return {
      address: socket.address,
      async stop() {
        clearInterval(sweeper);
        await socket.stop();
        sources.sweep();
      },
    };
  };
  return Object.assign(listen, { isDatagram: true });
}
