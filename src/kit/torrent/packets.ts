// Compact addresses (BEP 5, 7, 23 and 32), and the UDP tracker protocol (BEP 15).
import { isIPv6 } from 'node:net';
import { ipv4, ipv6 } from '../../wire/addresses.ts';
import { bytes, int, type Layout, list, mapped, named, reserved, rest, struct, u16, u32 } from '../../wire/layout.ts';
import { variant } from '../../wire/tagged.ts';

/** An info hash or a node's id, in hex. */
export const hash = mapped(
  bytes(20),
  (value) => value.toString('hex'),
  (value) => Buffer.from(value, 'hex'),
);

/** Past 2^53 it is rounded down to that. */
const amount: Layout<number> = mapped(
  struct({ high: u32, low: u32 }),
  ({ high, low }) => Math.min(high * 2 ** 32 + low, Number.MAX_SAFE_INTEGER),
  (value) => ({ high: Math.floor(value / 2 ** 32), low: value % 2 ** 32 }),
);

export const peer4 = struct({ host: ipv4, port: u16 });
export const peer6 = struct({ host: ipv6, port: u16 });
export const nodes4 = list(struct({ id: hash, host: ipv4, port: u16 }));
export const nodes6 = list(struct({ id: hash, host: ipv6, port: u16 }));

/** The layout of a peer whose address is of the same family as `host`. */
export const peerLike = (host: string): typeof peer4 => (isIPv6(host) ? peer6 : peer4);

export const NO_CONNECTION = Buffer.from('0000041727101980', 'hex');
const transaction = u32;

export const trackerRequest = struct({
  connection: bytes(8),
  body: variant(u32, {
    connect: [0, struct({ transaction })],
    announce: [
      1,
      struct({
        transaction,
        infoHash: hash,
        peerId: bytes(20),
        downloaded: amount,
        left: amount,
        uploaded: amount,
        event: named(u32, { none: 0, completed: 1, started: 2, stopped: 3 }),
        // A peer's claim to another address is never believed, so its key has nothing to prove.
        ipAndKey: reserved(8),
        wanted: int(4),
        port: u16,
      }),
    ],
    scrape: [2, struct({ transaction, infoHashes: list(hash) })],
  }),
});

export const trackerReply = variant(u32, {
  connect: [0, struct({ transaction, connection: bytes(8) })],
  announce: [1, struct({ transaction, interval: u32, leechers: u32, seeders: u32, peers: rest })],
  scrape: [2, struct({ transaction, counts: list(struct({ seeders: u32, completed: u32, leechers: u32 })) })],
  error: [3, struct({ transaction, message: rest })],
});
