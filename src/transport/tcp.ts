import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { unlessAborted } from '../base/maybe-async.ts';
import { type Address, peerAddress, type Tap } from './address.ts';
import { closeGently } from './connection.ts';
import type { Limits, Listening } from './listening.ts';
import { afterProxyHeader } from './proxy-protocol.ts';

export const CONNECT_TIMEOUT_MS = 10_000;
export const BACKLOG = 4096;
const PROXY_HEADER_MS = 5000;
const MAX_POLITE_REFUSALS = 64;

/** Stacks a protocol such as TLS on a socket, and hands on the result once it is ready. */
export type Layer = (accept: (socket: Socket) => void) => (socket: Socket) => void;

export interface Accepting {
  limits: Limits;
  tap?: Tap;
  layer?: Layer;
  /** What a peer over the connection cap is told. */
  busy?: string | Buffer;
  accept(socket: Socket, remote: Address): void;
  /** Hears of refused peers and of errors that cost no more than one connection. */
  trouble(message: string): void;
}

export interface TcpOptions extends Accepting {
  address: Address;
}

/** A server that keeps the connection cap, and is not bound yet. */
export function streamServer(
  options: Accepting,
  remoteOf: (socket: Socket) => Address,
): { server: Server; stop(): Promise<void> } {
  const admitted = new Set<Socket>();
  const refused = new Set<Socket>();
  const { isProxied, firstByteMs } = options.limits;
  // A layer hands on a socket of its own, which has only its addresses in common with ours.
  const sources = new Map<string, Address | undefined>();
  const endsOf = (socket: Socket): string => `${socket.localAddress} ${socket.remoteAddress} ${socket.remotePort}`;
  const accept = (socket: Socket): void => {
    if (options.layer) options.tap?.connection(socket, false);
    options.accept(socket, (isProxied && sources.get(endsOf(socket))) || remoteOf(socket));
    if (isProxied && !options.layer) socket.resume();
  };
  const direct = options.layer?.(accept) ?? accept;
  const proxied = (socket: Socket): void =>
    afterProxyHeader(socket, Math.min(firstByteMs, PROXY_HEADER_MS), options.trouble, (source) => {
      const ends = endsOf(socket);
      sources.set(ends, source);
      socket.on('close', () => sources.get(ends) === source && sources.delete(ends));
      direct(socket);
    });
  const admit = isProxied ? proxied : direct;
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    const full = admitted.size >= options.limits.maxConnections;
    const group = full ? refused : admitted;
    group.add(socket);
    socket.on('close', () => group.delete(socket)).on('error', () => {});
    if (!options.layer) options.tap?.connection(socket, false);
    if (!full) return admit(socket);
    options.trouble(`refused a connection: ${admitted.size} are open, which is max_connections`);
    if (options.busy && !options.layer && refused.size <= MAX_POLITE_REFUSALS) closeGently(socket, options.busy);
    else socket.destroy();
  });
  server.once('listening', () =>
    server.on('error', (error) => options.trouble(`cannot accept a connection: ${error.message}`)),
  );
  return {
    server,
    stop: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        for (const socket of [...admitted, ...refused]) socket.destroy();
      }),
  };
}

export async function listenTcp(options: TcpOptions): Promise<Listening> {
  const { server, stop } = streamServer({ ...options, tap: options.address.tap }, (socket) =>
    peerAddress(socket.remoteAddress, socket.remotePort),
  );
  await once(server.listen({ ...options.address, backlog: BACKLOG }), 'listening');
  const { address, port } = server.address() as AddressInfo;
  return { address: { host: address, port }, stop };
}

/** Waits for a client's socket to emit `event`, and destroys it on any failure. */
export async function established<S extends Socket>(
  socket: S,
  event: string,
  signal: AbortSignal,
  tap?: Tap,
): Promise<S> {
  const late = (): void => void socket.destroy(new Error(`no answer in ${CONNECT_TIMEOUT_MS / 1000} s`));
  const timer = setTimeout(late, CONNECT_TIMEOUT_MS);
  try {
    await unlessAborted(once(socket, event), signal);
    tap?.connection(socket, true);
    return socket.on('error', () => {});
  } catch (error) {
    socket.destroy();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

export function connectTcp({ host, port, tap }: Address, signal: AbortSignal): Promise<Socket> {
  return established(connect({ host, port, noDelay: true }), 'connect', signal, tap);
}
