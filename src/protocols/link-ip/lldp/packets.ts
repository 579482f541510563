// IEEE 802.1AB, clause 8.
import { bytes, flags, list, rest, sized, struct, text, u8, u16, u32 } from '../../../wire/layout.ts';
import { tlvs } from '../../../wire/tagged.ts';

export const CAPABILITIES = {
  other: 1,
  repeater: 2,
  bridge: 4,
  access_point: 8,
  router: 16,
  telephone: 32,
  cable_modem: 64,
  station: 128,
};

const id = struct({ subtype: u8, id: rest });

export const lldpdu = tlvs(
  { type: 7, length: 9, end: Buffer.alloc(2) },
  {
    chassis: [1, id],
    port: [2, id],
    ttl: [3, u16],
    portDescription: [4, text()],
    systemName: [5, text()],
    systemDescription: [6, text()],
    capabilities: [7, struct({ possible: flags(u16, CAPABILITIES), enabled: flags(u16, CAPABILITIES) })],
    management: [
      8,
      struct({
        address: sized(u8, struct({ family: u8, bytes: rest })),
        numbering: u8,
        interface: u32,
        oid: list(u8, u8),
      }),
    ],
    organization: [127, struct({ kind: bytes(4), data: rest })],
  },
);
