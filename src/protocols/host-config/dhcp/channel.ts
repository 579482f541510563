// How a client reaches servers: by frames on a link, where it needs no address, or by plain UDP to one server.
import { randomBytes } from 'node:crypto';
import type { MaybeAsync } from '../../../base/maybe-async.ts';
import type { Link } from '../../../kit/client.ts';
import { listenerFor } from '../../../kit/packet-client.ts';
import { formatAddress } from '../../../transport/address.ts';
import { connectUdp } from '../../../transport/udp.ts';
import { BROADCAST_MAC, mac } from '../../../wire/addresses.ts';
import { decode } from '../../../wire/layout.ts';
import { ETHER_TYPES, type Frame, ipv4Packet } from '../../../wire/packets.ts';
import { CLIENT_PORT, EVERYONE, udp } from './packets.ts';

const [UDP, PROTOCOL_AT, TTL] = [17, 9, 64];

interface Channel {
  mac: string;
  local: string;
  /** `source` is the address that the client has, or 0.0.0.0. */
  send(data: Buffer, source: string): void;
  stop(): MaybeAsync<void>;
}

type Owner = Pick<Link, 'target' | 'signal' | 'warn' | 'ended'>;

async function overLink(link: Owner, receive: (data: Buffer) => void): Promise<Channel> {
  const { target } = link;
  const listener = listenerFor(link, ({ payload }: Frame) => {
    // The link's other traffic is not ours to judge.
    const portAt = ((payload[0] ?? 0) & 0xf) * 4 + 2;
    if (payload[PROTOCOL_AT] !== UDP || payload[portAt] !== 0 || payload[portAt + 1] !== CLIENT_PORT) return;
    const packet = decode(ipv4Packet, payload);
    const datagram = packet.fragment ? undefined : decode(udp, packet.payload);
    const isFromServer = target.local !== undefined || [EVERYONE, packet.source].includes(target.host);
    if (datagram && isFromServer) receive(datagram.payload);
  });
  const socket = await (await import('../../../transport/raw.ts')).openFrames(
    target,
    { types: [ETHER_TYPES.ipv4] },
    listener,
  );
  return {
    mac: socket.mac,
    local: socket.interface.name,
    send(data, source) {
      const payload = udp.build({ source: CLIENT_PORT, destination: target.port, payload: data });
      const packet = ipv4Packet.build({ source, destination: EVERYONE, protocol: UDP, ttl: TTL, id: 0, payload });
      socket.send({ destination: BROADCAST_MAC, etherType: ETHER_TYPES.ipv4, payload: packet });
    },
    stop: socket.stop,
  };
}

export async function openChannel(link: Owner, receive: (data: Buffer) => void): Promise<Channel> {
  if (link.target.interface) return overLink(link, receive);
  if (link.target.host === EVERYONE) throw new Error('a broadcast needs an interface. Name one, such as eth0');
  const socket = await connectUdp(link.target, listenerFor<Buffer, unknown>(link, receive));
  return {
    mac: link.target.mac ?? decode(mac, Buffer.concat([Buffer.of(2), randomBytes(5)])),
    local: formatAddress(socket.address),
    send: (data) => socket.send(data, link.target),
    stop: socket.stop,
  };
}
