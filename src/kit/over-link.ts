// Servers on one interface, which the operator names. Each sender on the link is a peer.
import { type Address, localAddress } from '../transport/address.ts';
import {
  type FrameFilter,
  type FrameSocket,
  type IpFilter,
  type IpSocket,
  type OutgoingFrame,
  type OutgoingPacket,
  openFrames,
  openIp,
  type RawListener,
  type RawSocket,
} from '../transport/raw.ts';
import { PeerFault } from '../wire/fault.ts';
import type { Frame, IpPacket } from '../wire/packets.ts';
import type { Peer, Session } from './peer.ts';
import type { Listener } from './server.ts';
import { Sources } from './sources.ts';
import { type Station, withStation } from './station.ts';
import type { Events } from './vocabulary.ts';

/** `send` is for replies: they count as that peer's traffic, and its faults apply to them. */
export type LinkStation<From, In, Out> = Station<From, In, (packet: Out) => void> & {
  /** A packet that it does not want is passed over before its sender becomes a peer. */
  wants?(packet: In): boolean;
};

function overRaw<From, In extends { source: string }, Out extends { payload: Buffer }, Socket extends RawSocket<Out>>(
  open: (address: Address, params: never, listener: RawListener<In>) => Promise<Socket>,
  start: (own: From, socket: Socket) => LinkStation<From, In, Out>,
): Listener {
  return async (address, host) => {
    let station: LinkStation<From, In, Out> | undefined;
    let own: Session | undefined;
    const sources = new Sources<In>(host, (source) => {
      const reply = (packet: Out): void => {
        const payload = source.spoilt(packet.payload);
        source.traffic.bytesWritten += payload?.length ?? 0;
        if (payload) socket.send({ ...packet, payload });
      };
      return (packet) => station?.hear(source.session as From, packet, reply);
    });
    const socket = await open(address, host.params as never, {
      receive(packet, bytes) {
        if (station?.wants?.(packet) ?? true) sources.receive(packet, bytes, localAddress(packet.source));
      },
      trouble: (error) =>
        error instanceof PeerFault ? own?.fault(error) : host.warn(`a packet was lost: ${error.message}`),
      gone: host.finish,
    });
    const stop = async (): Promise<void> => {
      socket.stop();
      sources.close();
    };
    const { interface: name } = address;
    return withStation(
      host,
      { address: { ...localAddress(String(name)), interface: name }, stop },
      (session, traffic) => {
        own = session;
        const send = (packet: Out): void => {
          traffic.bytesWritten += packet.payload.length;
          socket.send(packet);
        };
        station = start(session as From, { ...socket, send });
      },
    );
  };
}

/** Ethernet frames. `start` may throw a RunError for an interface that cannot do the work. */
export function overFrames<E extends Events, P, S>(
  filter: FrameFilter | ((params: P) => FrameFilter),
  start: (own: Peer<E, P, S>, socket: FrameSocket) => LinkStation<Peer<E, P, S>, Frame, OutgoingFrame>,
): Listener {
  return overRaw(
    (address, params, listener: RawListener<Frame>) =>
      openFrames(address, typeof filter === 'function' ? filter(params) : filter, listener),
    start,
  );
}

/** One IPv4 protocol, from the interface's own address. */
export function overIp<E extends Events, P, S>(
  filter: IpFilter,
  start: (own: Peer<E, P, S>, socket: IpSocket) => LinkStation<Peer<E, P, S>, IpPacket, OutgoingPacket>,
): Listener {
  return overRaw((address, _params, listener: RawListener<IpPacket>) => openIp(address, filter, listener), start);
}
