// The WireGuard paper, sections 5.4.2 to 5.4.7. An index only has to come back as it left, so its byte order is free.
import { bytes, rest, struct, u32, type ValueOf } from '../../../wire/layout.ts';
import { variant } from '../../../wire/tagged.ts';

export const MAC_BYTES = 16;
const macs = { mac1: bytes(MAC_BYTES), mac2: bytes(MAC_BYTES) };

const initiation = struct({ sender: u32, ephemeral: bytes(32), identity: bytes(48), timestamp: bytes(28), ...macs });
const response = struct({ sender: u32, receiver: u32, ephemeral: bytes(32), nothing: bytes(16), ...macs });
const cookie = struct({ receiver: u32, nonce: bytes(24), sealed: bytes(32) });
const data = struct({ receiver: u32, counter: bytes(8), sealed: rest });

/** The type is one byte, and three of zeros follow it. */
export const message = variant(u32, {
  initiation: [0x01000000, initiation],
  response: [0x02000000, response],
  cookie: [0x03000000, cookie],
  data: [0x04000000, data],
});

export const SIZES: Record<string, number> = { initiation: 148, response: 92, cookie: 64 };

export type Initiation = ValueOf<typeof initiation>;
export type Response = ValueOf<typeof response>;
export type CookieReply = ValueOf<typeof cookie>;
export type Data = ValueOf<typeof data>;
