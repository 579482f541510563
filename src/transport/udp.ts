import { createSocket, type RemoteInfo, type SocketOptions } from 'node:dgram';
import { lookup as lookUpName } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { isIPv4, isIPv6 } from 'node:net';
import { type Address, peerAddress } from './address.ts';
import type { Listening } from './listening.ts';
import type { Attachment, Membership, NetworkInterface } from './network-interface.ts';

export const MAX_DATAGRAM_BYTES = 65_507;
const MAX_UNSENT_BYTES = 4 * 1024 * 1024;

export interface DatagramSocket extends Listening {
  /** The interface that it is tied to, if the operator named one. */
  readonly interface?: NetworkInterface;
  /** Failures go to `trouble`, since a datagram has no connection to fail. */
  send(data: Buffer, to: Address): void;
}

interface DatagramListener {
  receive(data: Buffer, from: Address): void;
  trouble(error: Error): void;
  /** The interface that it is tied to has been removed. */
  gone?(error: Error): void;
}

/** Node asks its resolver before every send, which costs a turn even for an address. */
const lookUpAtOnce: SocketOptions['lookup'] = (host, family, found) =>
  isIPv4(host) ? found(null, host, 4) : lookUpName(host, family, found);

interface Opening {
  peer?: Address;
  /** A socket that is bound already, and the interface that it is tied to. */
  tied?: { fd: number; attachment: Attachment };
}

async function open(
  { host, port, tap }: Address,
  listener: DatagramListener,
  { peer, tied }: Opening,
): Promise<DatagramSocket> {
  const v6 = isIPv6(host);
  const socket = createSocket({ type: v6 ? 'udp6' : 'udp4', lookup: peer ? undefined : lookUpAtOnce });
  try {
    const ready = once(socket, peer ? 'connect' : 'listening');
    if (peer) socket.connect(peer.port, peer.host);
    else socket.bind(tied ? { fd: tied.fd } : { address: host, port });
    await ready;
  } catch (error) {
    socket.close();
    throw error;
  }
  const on = tied?.attachment.interface;
  const address: Address = { host: on?.ipv4?.address ?? socket.address().address, port: socket.address().port };
  if (on) address.interface = on.name;
  const unwatch = tied?.attachment.watch((error) => listener.gone?.(error));
  socket.on('close', () => unwatch?.());
  let stopped: Promise<void> | undefined;
  socket.on('error', listener.trouble);
  socket.on('message', (data: Buffer, from: RemoteInfo) => {
    tap?.datagram(peerAddress(from.address, from.port), address, data);
    // Nothing can be sent to port 0, so such a source is forged.
    if (from.port !== 0) listener.receive(data, peerAddress(from.address, from.port));
  });
  const sent = (error: Error | null): void => void (error && listener.trouble(error));
  return {
    address,
    interface: on,
    send(data, to) {
      if (stopped) return;
      tap?.datagram(address, peer ?? to, data);
      if (socket.getSendQueueSize() > MAX_UNSENT_BYTES) listener.trouble(new Error('the send queue is full'));
      else if (peer) socket.send(data, sent);
      else socket.send(data, to.port, v6 && isIPv4(to.host) ? `::ffff:${to.host}` : to.host, sent);
    },
    // A datagram leaves a tick after `send`, so closing waits a turn.
    stop: () => (stopped ??= new Promise((resolve) => setImmediate(() => socket.close(() => resolve())))),
  };
}

/** With an interface it is IPv4, hears that link's broadcasts and the groups of `membership`, and may broadcast. */
export async function bindUdp(
  address: Address,
  listener: DatagramListener,
  membership: Membership = {},
): Promise<DatagramSocket> {
  if (!address.interface) return open(address, listener, {});
  const attachment = await (await import('./network-interface.ts')).Attachment.to(address.interface);
  const tied = { attachment, fd: attachment.openUdp(address.port, membership) };
  return open({ ...address, host: '0.0.0.0' }, listener, { tied });
}

/** IPv4 comes first: with no handshake, there is no telling which family a name's server listens on. */
export async function resolveHost(host: string): Promise<string> {
  const found = await lookup(host, { all: true });
  return (found.find(({ family }) => family === 4) ?? found[0])?.address ?? host;
}

/** A socket that hears `peer` alone, and hears when nothing listens there. */
export async function connectUdp(peer: Address, listener: DatagramListener): Promise<DatagramSocket> {
  const host = await resolveHost(peer.host);
  return open({ host, port: 0, tap: peer.tap }, listener, { peer: { host, port: peer.port } });
}
