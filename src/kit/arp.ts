// A server that stands for IP addresses which the machine lacks must answer ARP for them itself.
import type { OutgoingFrame } from '../transport/raw.ts';
import { type Arp, arp, ETHER_TYPES } from '../wire/packets.ts';

export function arpReply(request: Arp, mac: string): OutgoingFrame {
  const payload = arp.build({
    operation: 'reply',
    senderMac: mac,
    senderIp: request.targetIp,
    targetMac: request.senderMac,
    targetIp: request.senderIp,
  });
  return { destination: request.senderMac, etherType: ETHER_TYPES.arp, payload };
}
