import type { Duplex } from 'node:stream';
import type { Address } from '../transport/address.ts';
import { Connection } from '../transport/connection.ts';
import { listenTcp } from '../transport/tcp.ts';
import type { Peer } from './peer.ts';
import type { Host, Listener } from './server.ts';
import type { Events } from './vocabulary.ts';

export type ServeStream<E extends Events, P> = (peer: Peer<E, P>, stream: Connection) => Promise<void>;

/** Runs `serve` on one connection, which closes when it returns or throws. */
export function serveStream<E extends Events, P>(
  serve: ServeStream<E, P>,
  host: Host,
  socket: Duplex,
  remote: Address,
): void {
  const stream = new Connection(socket, host.limits);
  const session = host.open(remote, () => stream.close());
  socket.on('close', () => session.end());
  serve(session as unknown as Peer<E, P>, stream)
    .catch((error: unknown) => session.fault(error))
    .finally(() => stream.close());
}

/** `busy` is what a peer over the connection cap is told. */
export function overTcp<E extends Events, P>(serve: ServeStream<E, P>, options: { busy?: string } = {}): Listener {
  return (address, host) =>
    listenTcp({
      address,
      limits: host.limits,
      busy: options.busy,
      trouble: host.warn,
      accept: (socket, remote) => serveStream(serve, host, socket, remote),
    });
}
