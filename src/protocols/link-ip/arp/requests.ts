import type { OutgoingFrame } from '../../../transport/raw.ts';
import { BROADCAST_MAC } from '../../../wire/addresses.ts';
import { arp, ETHER_TYPES } from '../../../wire/packets.ts';

/** With the sender's own address as its target, it is an announcement (RFC 5227). */
export function arpRequest(senderMac: string, senderIp: string, targetIp: string): OutgoingFrame {
  const payload = arp.build({ operation: 'request', senderMac, senderIp, targetMac: '00:00:00:00:00:00', targetIp });
  return { destination: BROADCAST_MAC, etherType: ETHER_TYPES.arp, payload };
}
