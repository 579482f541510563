// IEEE 802.1D, clause 9.
import { mac } from '../../../wire/addresses.ts';
import { bytes, constant, flags, mapped, reserved, struct, u8, u16, u32 } from '../../../wire/layout.ts';
import { variant } from '../../../wire/tagged.ts';

export const LLC = Buffer.of(0x42, 0x42, 0x03);

const bridgeId = struct({ priority: u16, mac });
const secs = mapped(
  u16,
  (ticks) => ticks / 256,
  (value) => value * 256,
);
const configuration = {
  flags: flags(u8, { change: 1, designated: 0x0c, learning: 0x10, forwarding: 0x20, changeAck: 0x80 }),
  root: bridgeId,
  cost: u32,
  bridge: bridgeId,
  port: u16,
  age: secs,
  maxAge: secs,
  hello: secs,
  forwardDelay: secs,
};

export const bpdu = struct({
  llc: constant(bytes(), LLC, 'LLC header'),
  protocol: constant(u16, 0, 'protocol id'),
  version: u8,
  message: variant(u8, {
    configuration: [0, struct(configuration)],
    rapid: [2, struct({ ...configuration, version1Length: reserved(1) })],
    change: [0x80, struct({})],
  }),
});
