// Cisco's discovery protocol, as Wireshark and lldpd read it.
import {
  bytes,
  checksum,
  constant,
  flags,
  list,
  named,
  rest,
  sized,
  struct,
  text,
  u8,
  u16,
  u32,
} from '../../../wire/layout.ts';
import { internetSum } from '../../../wire/packets.ts';
import { tlvs } from '../../../wire/tagged.ts';

export const SNAP = Buffer.from('aaaa0300000c2000', 'hex');
export const CAPABILITIES = { router: 1, bridge: 2, switch: 8, host: 16, igmp: 32, repeater: 64, telephone: 128 };

/** Cisco adds an odd last byte as a signed low byte, where RFC 1071 has it as a high one. */
function ciscoSum(packet: Buffer): number {
  if (packet.length % 2 === 0) return internetSum(packet);
  const last = Number(packet.at(-1));
  return internetSum(
    Buffer.concat([packet.subarray(0, -1), last < 0x80 ? Buffer.of(0, last) : Buffer.of(0xff, last - 1)]),
  );
}

const addresses = list(struct({ kind: u8, protocol: sized(u8, rest), address: sized(u16, rest) }), u32);

export const cdpFrame = struct({
  snap: constant(bytes(), SNAP, 'SNAP header'),
  message: struct({
    version: u8,
    ttl: u8,
    sum: checksum(ciscoSum),
    items: tlvs(
      { type: 16, length: 16, countsHeader: true },
      {
        device: [1, text()],
        addresses: [2, addresses],
        port: [3, text()],
        capabilities: [4, flags(u32, CAPABILITIES)],
        software: [5, text()],
        platform: [6, text()],
        vtpDomain: [9, text()],
        vlan: [10, u16],
        duplex: [11, named(u8, { half: 0, full: 1 })],
      },
    ),
  }),
});
