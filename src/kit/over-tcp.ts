import type { Duplex } from 'node:stream';
import type { Address } from '../transport/address.ts';
import { Connection } from '../transport/connection.ts';
import { spoilStream } from '../transport/faults.ts';
import { listenTcp } from '../transport/tcp.ts';
import type { Peer } from './peer.ts';
import type { Host, Listener } from './server.ts';
import { serverTls, serverTlsUpgrade } from './tls-params.ts';
import type { Events } from './vocabulary.ts';

const MAX_OWED_MS = 120_000;

/** Sends `lastPlain`, and has the stream speak TLS from then on. */
export type StartTls = (lastPlain?: Buffer | string) => Promise<void>;

export type ServeStream<E extends Events, P, S = unknown> = (peer: Peer<E, P, S>, stream: Connection) => Promise<void>;

/** Runs `serve` on one connection, which closes when it returns or throws. */
export function serveStream<E extends Events, P, S>(
  serve: ServeStream<E, P, S>,
  host: Host,
  socket: Duplex,
  remote: Address,
): void {
  const stream = new Connection(socket, host.limits);
  const session = host.open(
    remote,
    () => stream.close(),
    stream,
    (fault, random) => spoilStream(stream.socket, stream, fault, random),
  );
  socket.on('close', () => {
    if (!stream.owesWork?.()) return session.end();
    const timer = setTimeout(() => session.end(), MAX_OWED_MS).unref();
    void served.then(() => {
      clearTimeout(timer);
      session.end();
    });
  });
  const served = serve(session as unknown as Peer<E, P, S>, stream)
    .catch((error: unknown) => session.fault(error))
    .finally(() => stream.close());
}

interface TcpTraits {
  /** What a peer over the connection cap is told. */
  busy?: string | Buffer;
  /** With the parameter `tls_enabled`: TLS from the first byte, or once `serve` calls `startTls`. */
  tls?: 'at once' | 'on request';
}

export function overTcp<E extends Events, P, S>(
  serve: (peer: Peer<E, P, S>, stream: Connection, startTls: StartTls) => Promise<void>,
  { busy, tls }: TcpTraits = {},
): Listener {
  return async (address, host) => {
    const mode = host.params.tls_enabled ? tls : undefined;
    const upgrade = mode === 'on request' ? await serverTlsUpgrade(address, host) : undefined;
    const withTls: ServeStream<E, P, S> = (peer, stream) =>
      serve(peer, stream, async (lastPlain) => {
        if (!upgrade) throw new Error('TLS is off');
        const wrap = await upgrade();
        if (lastPlain) stream.write(lastPlain);
        stream.upgrade(wrap);
      });
    return listenTcp({
      address,
      limits: host.limits,
      layer: mode === 'at once' ? await serverTls(address, host) : undefined,
      busy,
      trouble: host.warn,
      accept: (socket, remote) => serveStream(withTls, host, socket, remote),
    });
  };
}
