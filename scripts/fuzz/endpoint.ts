// A port that takes both streams and datagrams, so that a client can meet it whichever it uses.
import { createSocket, type RemoteInfo } from 'node:dgram';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import type { Server } from '../../src/engine/server.ts';
import { type Host, limitsOf } from '../../src/kit/server.ts';
import { serverTls } from '../../src/kit/tls-params.ts';
import { listenTcp } from '../../src/transport/tcp.ts';

export const HOST = '127.0.0.1';
const FREE_PORT_TRIES = 10;

export interface Endpoint {
  port: number;
  close(): Promise<void>;
}

interface Manners {
  stream(socket: Socket): void;
  datagram(message: Buffer, from: RemoteInfo, reply: (message: Buffer) => void): void;
}

/** A server with a certificate and no switch for it always speaks TLS. */
export function speaksTls({ definition: { params, framesTls } }: Server): boolean {
  return 'cert_path' in params.shape && !('tls_enabled' in params.shape) && !framesTls;
}

/** It speaks TLS if `like` does, and `manners` then see the plain bytes. */
export async function openEndpoint(like: Server, manners: Manners, triesLeft = FREE_PORT_TRIES): Promise<Endpoint> {
  const address = { host: HOST, port: 0 };
  const limits = limitsOf(like.params);
  const host = { params: like.params, limits, warn() {} } as unknown as Host;
  const layer = speaksTls(like) ? await serverTls(address, host) : undefined;
  const tcp = await listenTcp({ address, limits, layer, trouble() {}, accept: manners.stream });
  const udp = createSocket('udp4');
  let isOpen = true;
  const close = async (): Promise<void> => {
    isOpen = false;
    udp.close();
    await tcp.stop();
  };
  udp.on('message', (message, from) =>
    manners.datagram(message, from, (reply) => isOpen && udp.send(reply, from.port, HOST, () => {})),
  );
  try {
    await once(udp.bind(tcp.address.port, HOST), 'listening');
    return { port: tcp.address.port, close };
  } catch (error) {
    await close();
    if (triesLeft === 1) throw error;
    return openEndpoint(like, manners, triesLeft - 1);
  }
}
