import { randomInt } from 'node:crypto';
import { isIPv4, type Socket } from 'node:net';
import { codeOf } from '../../../base/errors.ts';
import { unlessAborted } from '../../../base/maybe-async.ts';
import { networkOf, peerAddress, type Tap } from '../../../transport/address.ts';
import type { Limits, Listening } from '../../../transport/listening.ts';
import { connectTcp, listenTcp } from '../../../transport/tcp.ts';
import { type FtpPeer, Refused } from './vocabulary.ts';

const PORT_TRIES = 100;

function isSameHost(a: string, b: string): boolean {
  return networkOf(a, 32, 128) === networkOf(b, 32, 128);
}

/** How a session's next transfer gets its connection. Only the peer's own address is ever dialled or admitted (RFC 2577). */
export class DataChannel {
  #peer: FtpPeer;
  #near: string;
  #far: string;
  #limits: Limits;
  #tap: Tap | undefined;
  #listening: Listening | undefined;
  #next: ((signal: AbortSignal) => Promise<Socket>) | undefined;

  constructor(peer: FtpPeer, control: Socket, limits: Limits, tap: Tap | undefined) {
    this.#peer = peer;
    this.#near = peerAddress(control.localAddress, 0).host;
    this.#far = peerAddress(control.remoteAddress, 0).host;
    this.#limits = limits;
    this.#tap = tap;
  }

  get isReady(): boolean {
    return this.#next !== undefined;
  }

  /** The address that PASV gives. */
  get advertised(): string {
    const host = this.#peer.params.passive_host ?? this.#near;
    if (!isIPv4(host)) throw new Refused(522, 'Use EPSV');
    return host;
  }

  /** Gives the port. */
  async listen(): Promise<number> {
    this.close();
    let arrive: (socket: Socket) => void = () => {};
    const arrived = new Promise<Socket>((resolve) => {
      arrive = resolve;
    });
    const [first, last] = this.#peer.params.passive_ports ?? [0, 0];
    const [count, start] = [last - first + 1, randomInt(last - first + 1)];
    for (let tried = 0; tried < Math.min(count, PORT_TRIES) && !this.#listening; tried++) {
      this.#listening = await listenTcp({
        address: { host: this.#near, port: first + ((start + tried) % count), tap: this.#tap },
        limits: { ...this.#limits, maxConnections: 1, isProxied: false },
        trouble: () => {},
        accept: (socket, { host }) => {
          if (isSameHost(host, this.#far) || isSameHost(host, this.#peer.remote.host)) return arrive(socket);
          this.#peer.warn(`refused a data connection from ${host}`);
          socket.destroy();
        },
      }).catch((error: unknown) => {
        if (codeOf(error) !== 'EADDRINUSE') throw new Refused(425, 'Cannot open a data port');
        return undefined;
      });
    }
    if (!this.#listening) throw new Refused(425, 'No data port is free');
    this.#next = (signal) => unlessAborted(arrived, signal);
    return this.#listening.address.port;
  }

  aimAt(host: string, port: number): void {
    this.close();
    // Behind a load balancer, the socket's far end is the balancer itself.
    if (this.#limits.isProxied || !isSameHost(peerAddress(host, 0).host, this.#far) || port < 1024) {
      this.#peer.warn(`refused to make a data connection to ${host} port ${port}`);
      throw new Refused(504, 'Data connections go only to your own address, on a port above 1023');
    }
    this.#next = (signal) => connectTcp({ host: this.#far, port, tap: this.#tap }, signal);
  }

  async connect(signal: AbortSignal): Promise<Socket> {
    const [next, late] = [this.#next, new AbortController()];
    this.#next = undefined;
    const stop = (): void => late.abort();
    const timer = setTimeout(stop, this.#peer.params.data_connect_timeout_secs * 1000);
    signal.addEventListener('abort', stop);
    const socket = await next?.(late.signal).catch(() => undefined);
    clearTimeout(timer);
    if (!socket) throw new Refused(425, 'Cannot open the data connection');
    return socket;
  }

  /** It ends a passive connection too. */
  close(): void {
    void this.#listening?.stop();
    this.#listening = undefined;
    this.#next = undefined;
  }
}
