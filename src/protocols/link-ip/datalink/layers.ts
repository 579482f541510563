// What can be told of any frame at a glance. It never throws, since any bytes make a frame.
import { ipText } from '../../../wire/addresses.ts';
import { ETHER_TYPES, type Frame, MAX_LLC_BYTES } from '../../../wire/packets.ts';

export const IP_PROTOCOLS = { icmp: 1, igmp: 2, tcp: 6, udp: 17, icmp6: 58 };

type Ends<T> = [source: T, destination: T];

export interface Layers {
  ips?: Ends<string>;
  ipProtocol?: number;
  ports?: Ends<number>;
}

function ipsAt(payload: Buffer, source: number, destination: number, length: number): Ends<string> {
  return [
    ipText(payload.subarray(source, source + length)),
    ipText(payload.subarray(destination, destination + length)),
  ];
}

export function layersOf({ etherType, payload }: Frame): Layers {
  const carried = (ips: Ends<string>, ipProtocol: number | undefined, at: number): Layers => {
    const hasPorts = (ipProtocol === IP_PROTOCOLS.tcp || ipProtocol === IP_PROTOCOLS.udp) && at + 4 <= payload.length;
    return { ips, ipProtocol, ports: hasPorts ? [payload.readUInt16BE(at), payload.readUInt16BE(at + 2)] : undefined };
  };
  if (etherType === ETHER_TYPES.arp && payload.length >= 28) return { ips: ipsAt(payload, 14, 24, 4) };
  if (etherType === ETHER_TYPES.ipv6 && payload.length >= 40) return carried(ipsAt(payload, 8, 24, 16), payload[6], 40);
  if (etherType !== ETHER_TYPES.ipv4 || payload.length < 20) return {};
  const isLaterFragment = (payload.readUInt16BE(6) & 0x1fff) > 0;
  return carried(ipsAt(payload, 12, 16, 4), payload[9], isLaterFragment ? Infinity : (Number(payload[0]) & 0xf) * 4);
}

export function typeText(etherType: number): string {
  return `0x${etherType.toString(16).padStart(4, '0')}`;
}

/** The innermost protocol that has a name here. */
export function protocolOf({ etherType }: Frame, { ipProtocol }: Layers): string {
  const nameIn = (codes: Record<string, number>, code?: number): string | undefined =>
    Object.keys(codes).find((name) => codes[name] === code);
  return (
    nameIn(IP_PROTOCOLS, ipProtocol) ??
    nameIn(ETHER_TYPES, etherType) ??
    (etherType <= MAX_LLC_BYTES ? 'llc' : typeText(etherType))
  );
}
