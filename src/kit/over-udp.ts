import type { MaybeAsync } from '../base/maybe-async.ts';
import { Rates } from '../base/rate.ts';
import { type Address, formatAddress, isLoopback, networkOf } from '../transport/address.ts';
import type { Listening } from '../transport/listening.ts';
import type { Membership } from '../transport/network-interface.ts';
import { bindUdp, type DatagramSocket } from '../transport/udp.ts';
import type { Peer } from './peer.ts';
import type { Host, Listener } from './server.ts';
import { type Source, Sources } from './sources.ts';
import { type Station, withStation } from './station.ts';
import type { Events } from './vocabulary.ts';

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

/** A source can be forged, and replies without a limit would make us a weapon against it. */
function replyLimit({ params, warn }: Host): (data: Buffer, to: Address) => boolean {
  const rate = Number(params.max_replies_per_sec);
  let replies: Rates | undefined;
  return (data, { host }) => {
    if (!rate || isLoopback(host)) return true;
    replies ??= new Rates(rate, Math.max(1, 2 * rate));
    if (replies.allows(networkOf(host, 24, 56), Math.max(1, data.length / REPLY_UNIT_BYTES))) return true;
    warn(`dropped a reply to ${host}: its network has had max_replies_per_sec`);
    return false;
  };
}

async function listenUdp<E extends Events, P, S>(
  address: Address,
  host: Host,
  serve: ServeDatagram<E, P, S>,
  { independent = false, ...membership }: Membership & { independent?: boolean },
): Promise<Listening & { socket: DatagramSocket }> {
  const maySend = replyLimit(host);
  const trouble = (error: Error): void => host.warn(`a datagram was lost: ${error.message}`);

  function transmit(source: Source, reply: Buffer, to: Address, through = socket, isProven = false): void {
    const data = source.spoilt(reply);
    if (!data || !(isProven || maySend(data, to))) return;
    source.traffic.bytesWritten += data.length;
    through.send(data, to);
  }

  async function openPort(source: Source, ...[receive, toStranger]: Parameters<OpenPort>): Promise<OwnPort> {
    const from = source.session.remote;
    let [isProven, isOpen] = [false, true];
    const hear = (data: Buffer, sender: Address): void => {
      if (!isOpen) return;
      if (formatAddress(sender) !== formatAddress(from)) {
        const reply = toStranger(data);
        if (reply) transmit(source, reply, sender, own);
        return;
      }
      if (!isProven) sources.count(source, 1);
      isProven = true;
      source.traffic.bytesRead += data.length;
      receive(data);
    };
    const own = await bindUdp({ host: socket.address.host, port: 0, tap: address.tap }, { receive: hear, trouble });
    return {
      send: (data) => transmit(source, data, from, own, isProven),
      close: () => {
        if (isOpen && isProven) sources.count(source, -1);
        isOpen = false;
        void own.stop();
      },
    };
  }

  const sources: Sources<Buffer> = new Sources(host, (source) => {
    const peer = source.session as unknown as Peer<E, P, S>;
    const send: Send = (reply, to = peer.remote) => transmit(source, reply, to);
    const open: OpenPort = (receive, toStranger) => openPort(source, receive, toStranger);
    return independent
      ? (data) => serve(peer, data, send, open)
      : (data) => source.turns.take(() => serve(peer, data, send, open));
  });
  const receive = (data: Buffer, from: Address): void => sources.receive(data, data.length, from);
  const socket = await bindUdp(address, { receive, trouble, gone: host.finish }, membership);
  return {
    address: socket.address,
    socket,
    async stop() {
      await socket.stop();
      sources.close();
    },
  };
}

/** A source's datagrams are answered in order, unless they are `independent` and carry their own ids. */
export function overUdp<E extends Events, P, S>(serve: ServeDatagram<E, P, S>, { independent = false } = {}): Listener {
  const listen: Listener = (address, host) => listenUdp(address, host, serve, { independent });
  return Object.assign(listen, { isDatagram: true });
}

/**
 * For a server that keeps state of its own or speaks unasked. `membership` counts when the operator names an interface.
 * What it sends through `socket` has no rate limit, so replies go through `send`.
 */
export function udpStation<E extends Events, P, S>(
  membership: Membership,
  start: (own: Peer<E, P, S>, socket: DatagramSocket) => Station<Peer<E, P, S>, Buffer, Send>,
): Listener {
  const listen: Listener = async (address, host) => {
    let station: ReturnType<typeof start> | undefined;
    const hear: ServeDatagram<E, P, S> = (peer, data, send) => station?.hear(peer, data, send);
    const listening = await listenUdp(address, host, hear, { ...membership, independent: true });
    return withStation(host, listening, (own, traffic) => {
      const { socket } = listening;
      const send: DatagramSocket['send'] = (data, to) => {
        traffic.bytesWritten += data.length;
        socket.send(data, to);
      };
      station = start(own as unknown as Peer<E, P, S>, { ...socket, send });
    });
  };
  return Object.assign(listen, { isDatagram: true });
}
