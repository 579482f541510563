// The peer wire protocol (BEP 3), and its extension messages (BEP 10).
import { hash } from '../../../kit/torrent/packets.ts';
import { bytes, constant, flags, reserved, rest, struct, text, u8, u32 } from '../../../wire/layout.ts';
import { variant } from '../../../wire/tagged.ts';

export const HANDSHAKE_BYTES = 68;
export const PROTOCOL = '\x13BitTorrent protocol';

export const handshake = struct({
  protocol: constant(text(20), PROTOCOL, 'protocol name'),
  before: reserved(5),
  features: flags(u8, { extensions: 0x10 }),
  after: reserved(2),
  infoHash: hash,
  peerId: bytes(20),
});

const nothing = struct({});
const block = struct({ piece: u32, begin: u32, length: u32 });

/** What follows a message's length. */
export const message = variant(u8, {
  choke: [0, nothing],
  unchoke: [1, nothing],
  interested: [2, nothing],
  have: [4, u32],
  bitfield: [5, rest],
  request: [6, block],
  piece: [7, struct({ piece: u32, begin: u32, data: rest })],
  extended: [20, struct({ id: u8, payload: rest })],
});
