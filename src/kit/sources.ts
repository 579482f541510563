// Where there are no connections, a source address stands in for one: it has an id, memory and history until it falls idle.
import { type MaybeAsync, Turns } from '../base/maybe-async.ts';
import { type Address, formatAddress } from '../transport/address.ts';
import { type Spoil, spoilDatagram } from '../transport/faults.ts';
import type { Traffic } from '../transport/listening.ts';
import { OverLimit } from '../wire/fault.ts';
import type { Session } from './peer.ts';
import type { Host } from './server.ts';

const MAX_PENDING_FROM_PEER = 256;
const MAX_PENDING = 2048;

export class Source {
  readonly session: Session;
  readonly traffic: Traffic = { bytesRead: 0, bytesWritten: 0 };
  readonly turns = new Turns();
  pending = 0;
  lastHeard = 0;
  #spoiling: Parameters<Spoil> | undefined;

  constructor(open: (traffic: Traffic, spoil: Spoil) => Session) {
    // The reply is sent within the turn in which its fault is given.
    this.session = open(this.traffic, (...given) => {
      this.#spoiling = given;
      setImmediate(() => {
        if (this.#spoiling === given) this.#spoiling = undefined;
      });
    });
  }

  /** A reply as a fault handler leaves it, which may be not at all. */
  spoilt(reply: Buffer): Buffer | undefined {
    const data = this.#spoiling ? spoilDatagram(reply, ...this.#spoiling) : reply;
    this.#spoiling = undefined;
    return data;
  }
}

/** `serverFor` is called once for each source, and gives what takes that source's packets. */
export class Sources<T> {
  #host: Host;
  #serverFor: (source: Source) => (packet: T) => MaybeAsync<void>;
  #known = new Map<string, { source: Source; serve(packet: T): MaybeAsync<void> }>();
  #pending = 0;
  #sweeper: NodeJS.Timeout | undefined;

  constructor(host: Host, serverFor: (source: Source) => (packet: T) => MaybeAsync<void>) {
    this.#host = host;
    this.#serverFor = serverFor;
  }

  receive(packet: T, bytes: number, from: Address): void {
    const key = formatAddress(from);
    if (!this.#known.has(key)) this.#admit(key, from);
    const known = this.#known.get(key);
    if (!known) {
      this.#host.warn('dropped a datagram: max_connections peers wait for answers');
      return;
    }
    const { source } = known;
    source.lastHeard = performance.now();
    source.traffic.bytesRead += bytes;
    const fault = (error: unknown): void => source.session.fault(error);
    if (source.pending >= MAX_PENDING_FROM_PEER || this.#pending >= MAX_PENDING) {
      fault(new OverLimit('too many datagrams wait for answers'));
      return;
    }
    try {
      const result = known.serve(packet);
      if (!result) return;
      this.count(source, 1);
      result.catch(fault).finally(() => this.count(source, -1));
    } catch (error) {
      fault(error);
    }
  }

  /** A source with work outstanding keeps its place. */
  count(source: Source, change: number): void {
    source.pending += change;
    source.lastHeard = performance.now();
    this.#pending += change;
  }

  close(): void {
    clearInterval(this.#sweeper);
    for (const key of this.#known.keys()) this.#forget(key);
  }

  #sweep(): void {
    const since = performance.now() - this.#host.limits.idleMs;
    for (const [key, { source }] of this.#known)
      if (source.pending === 0 && source.lastHeard < since) this.#forget(key);
  }

  /** Sources can be forged, so a full table makes room by forgetting its oldest and locks nobody out. */
  #admit(key: string, from: Address): void {
    const { maxConnections, idleMs } = this.#host.limits;
    for (const [oldKey, { source }] of this.#known) {
      if (this.#known.size < maxConnections) break;
      if (source.pending === 0) this.#forget(oldKey);
    }
    if (this.#known.size >= maxConnections) return;
    const source = new Source((traffic, spoil) => this.#host.open(from, () => this.#forget(key), traffic, spoil));
    this.#known.set(key, { source, serve: this.#serverFor(source) });
    this.#sweeper ??= setInterval(() => this.#sweep(), Math.min(idleMs, 5000)).unref();
  }

  #forget(key: string): void {
    this.#known.get(key)?.source.session.end();
    this.#known.delete(key);
  }
}
