// What travels inside a tunnel: IPv4 or IPv6, and in them pings and UDP.
import { isIPv4 } from 'node:net';
import { ipBytes, ipv6 } from '../../wire/addresses.ts';
import { PeerFault } from '../../wire/fault.ts';
import { bits, decode, reserved, rest, struct, u8, u16, wholeLength } from '../../wire/layout.ts';
import { ICMP, type IpPacket, internetSum, ipv4Packet } from '../../wire/packets.ts';

const [TCP, UDP, ICMP6] = [6, 17, 58];
const ECHO_TYPES: Record<number, { ping: number; pong: number }> = {
  [ICMP]: { ping: 8, pong: 0 },
  [ICMP6]: { ping: 128, pong: 129 },
};
const NAMES: Record<number, string> = { [ICMP]: 'icmp', [TCP]: 'tcp', [UDP]: 'udp', [ICMP6]: 'icmpv6' };
const [ECHO_SUM_AT, UDP_SUM_AT] = [2, 6];
const TTL = 64;

/** RFC 8200. `payload` may end in a tunnel's padding. */
export const ipv6Header = struct({
  start: bits({ version: 4, service: 8, flow: 20 }),
  length: u16,
  protocol: u8,
  ttl: u8,
  source: ipv6,
  destination: ipv6,
  payload: rest,
});

// The checksums of these two may cover the IP addresses too, so they are no part of the layouts.
export const echo = struct({ type: u8, code: u8, sum: reserved(2), id: u16, sequence: u16, data: rest });
export const udp = struct({ from: u16, to: u16, length: wholeLength(u16), sum: reserved(2), data: rest });

interface Ends {
  source: string;
  destination: string;
}
export type Echo = Ends & { kind: 'ping' | 'pong'; id: number; sequence: number; data: Buffer };
export type Datagram = Ends & { kind: 'udp'; from: number; to: number; data: Buffer };
type Other = Ends & { kind: 'other'; protocol: string; size: number; to?: number };
export type Inner = Echo | Datagram | Other;

type Carrier = Omit<IpPacket, 'id' | 'ttl'>;

/** RFC 768, and RFC 8200, section 8.1. ICMP for IPv4 sums only itself. */
function sumOf({ source, destination, protocol, payload }: Carrier): number {
  const pseudo = [ipBytes(source), ipBytes(destination), u16.build(protocol), u16.build(payload.length)];
  return internetSum(protocol === ICMP ? payload : Buffer.concat([...pseudo, payload]));
}

function readIp(bytes: Buffer): Carrier {
  if ((bytes[0] ?? 0) >> 4 !== 6) return decode(ipv4Packet, bytes);
  const { length, payload, ...header } = decode(ipv6Header, bytes);
  if (length > payload.length) throw new PeerFault('an inner packet is cut short');
  return { ...header, payload: payload.subarray(0, length) };
}

export function readInner(bytes: Buffer): Inner {
  const packet = readIp(bytes);
  const { source, destination, protocol, payload, fragment } = packet;
  const ends = { source, destination };
  const other = {
    ...ends,
    kind: 'other',
    protocol: NAMES[protocol] ?? String(protocol),
    size: payload.length,
  } as const;
  if (fragment) return other;
  if (protocol === TCP) return { ...other, to: decode(u16, payload.subarray(2)) };
  const types = protocol === (isIPv4(source) ? ICMP : ICMP6) ? ECHO_TYPES[protocol] : undefined;
  const kind = (['ping', 'pong'] as const).find((one) => types && types[one] === payload[0]);
  if (!kind && protocol !== UDP) return other;
  const isUnsummed = !kind && isIPv4(source) && decode(u16, payload.subarray(UDP_SUM_AT)) === 0;
  if (!isUnsummed && sumOf(packet) !== 0) throw new PeerFault("an inner packet's checksum is wrong");
  if (!kind) return { ...ends, kind: 'udp', ...decode(udp, payload) };
  const { id, sequence, data } = decode(echo, payload);
  return { ...ends, kind, id, sequence, data };
}

export function buildInner(inner: Echo | Datagram): Buffer {
  const { source, destination } = inner;
  const protocol = inner.kind === 'udp' ? UDP : isIPv4(source) ? ICMP : ICMP6;
  const payload =
    inner.kind === 'udp'
      ? udp.build(inner)
      : echo.build({ ...inner, type: Number(ECHO_TYPES[protocol]?.[inner.kind]), code: 0 });
  const packet = { source, destination, protocol, payload, ttl: TTL };
  if (protocol === UDP) payload.writeUInt16BE(sumOf(packet) || 0xffff, UDP_SUM_AT);
  else payload.writeUInt16BE(sumOf(packet), ECHO_SUM_AT);
  if (isIPv4(source)) return ipv4Packet.build({ ...packet, id: 0 });
  return ipv6Header.build({ ...packet, start: { version: 6, service: 0, flow: 0 }, length: payload.length });
}

/** Multicast and broadcast, which a system sends by itself when an interface comes up. */
export function isForGroup({ destination }: Inner): boolean {
  return /^(?:ff[\da-f]{2}:|2(?:2[4-9]|[3-5]\d)\.)/.test(destination);
}
