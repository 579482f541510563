import { bits, bytes, int, mapped, struct, u8, u32 } from '../../../wire/layout.ts';

export const MODE = { client: 3, server: 4 } as const;

/** Seconds, in 16 bits and 16 bits of fraction. */
const short = mapped(
  u32,
  (value) => value / 65_536,
  (seconds) => Math.round(seconds * 65_536),
);
const timestamp = struct({ seconds: u32, fraction: u32 });

/** RFC 5905, 7.3. Extension fields and a MAC may follow, and are not read. */
export const ntpPacket = struct({
  head: bits({ leap: 2, version: 3, mode: 3 }),
  stratum: u8,
  poll: int(1),
  precision: int(1),
  rootDelay: short,
  rootDispersion: short,
  referenceId: bytes(4),
  reference: timestamp,
  origin: timestamp,
  receive: timestamp,
  transmit: timestamp,
});
