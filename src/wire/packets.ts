// The headers that link and IP protocols travel in.
import { ipv4, mac } from './addresses.ts';
import { PeerFault } from './fault.ts';
import {
  bits,
  bytes,
  checksum,
  constant,
  decode,
  type Layout,
  named,
  rest,
  struct,
  u8,
  u16,
  type ValueOf,
} from './layout.ts';

export const ETHER_TYPES = { ipv4: 0x0800, arp: 0x0806, vlan: 0x8100, ipv6: 0x86dd, eapol: 0x888e, lldp: 0x88cc };
/** A type up to this is an IEEE 802.3 length, and an LLC header follows. */
export const MAX_LLC_BYTES = 1500;
const IPV4_HEADER_BYTES = 20;

/** RFC 1071. */
export function internetSum(packet: Buffer): number {
  let sum = 0;
  for (let at = 0; at < packet.length; at += 2) sum += (Number(packet[at]) << 8) + (packet[at + 1] ?? 0);
  while (sum > 0xffff) sum = (sum & 0xffff) + Math.floor(sum / 0x10000);
  return ~sum & 0xffff;
}

export const ethernet = struct({ destination: mac, source: mac, etherType: u16, payload: rest });
export type Frame = ValueOf<typeof ethernet>;

/** RFC 826, for IPv4 on Ethernet. */
export const arp = struct({
  kinds: constant(bytes(6), Buffer.of(0, 1, 8, 0, 6, 4), 'kinds of address'),
  operation: named(u16, { request: 1, reply: 2 }),
  senderMac: mac,
  senderIp: ipv4,
  targetMac: mac,
  targetIp: ipv4,
});
export type Arp = ValueOf<typeof arp>;

const ipv4Header = struct({
  start: bits({ version: 4, words: 4 }),
  service: u8,
  length: u16,
  id: u16,
  fragment: bits({ spare: 1, isWhole: 1, hasMore: 1, offset: 13 }),
  ttl: u8,
  protocol: u8,
  sum: checksum(internetSum),
  source: ipv4,
  destination: ipv4,
  options: rest,
});

export interface IpPacket {
  source: string;
  destination: string;
  protocol: number;
  ttl: number;
  id: number;
  /** Where `payload` lies in its datagram, if it is only a part. */
  fragment?: { offset: number; hasMore: boolean };
  payload: Buffer;
}

/** RFC 791. Options are skipped. */
export const ipv4Packet: Layout<IpPacket> = {
  read(reader) {
    const headerBytes = ((reader.ahead()[0] ?? 0) & 0xf) * 4;
    const { start, length, fragment, source, destination, protocol, ttl, id } = decode(
      ipv4Header,
      reader.bytes(headerBytes),
    );
    if (start.version !== 4) throw new PeerFault('a packet has the wrong IP version');
    const packet = { source, destination, protocol, ttl, id, payload: reader.bytes(length - headerBytes) };
    if (!fragment.hasMore && !fragment.offset) return packet;
    return { ...packet, fragment: { offset: fragment.offset * 8, hasMore: Boolean(fragment.hasMore) } };
  },
  build({ payload, fragment, ...fields }) {
    const header = ipv4Header.build({
      ...fields,
      start: { version: 4, words: IPV4_HEADER_BYTES / 4 },
      service: 0,
      length: IPV4_HEADER_BYTES + payload.length,
      fragment: { spare: 0, isWhole: 0, hasMore: Number(fragment?.hasMore ?? 0), offset: (fragment?.offset ?? 0) / 8 },
      options: Buffer.alloc(0),
    });
    return Buffer.concat([header, payload]);
  },
  sample: struct({ source: ipv4, destination: ipv4, protocol: u8, ttl: u8, id: u16, payload: bytes() }).sample,
};

export const ICMP = 1;
export const UNREACHABLE = { network: 0, host: 1, protocol: 2, port: 3, too_big: 4, prohibited: 13 };

/** RFC 792. An error has no id, and has the next hop's MTU in place of a sequence number. Its data quotes the packet at fault. */
export const icmp = struct({
  type: named(u8, {
    echo_reply: 0,
    unreachable: 3,
    redirect: 5,
    echo_request: 8,
    time_exceeded: 11,
    parameter_problem: 12,
  }),
  code: u8,
  sum: checksum(internetSum),
  id: u16,
  sequence: u16,
  data: rest,
});
