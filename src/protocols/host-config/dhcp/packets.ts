import { ipv4, mac } from '../../../wire/addresses.ts';
import {
  bits,
  bytes,
  constant,
  named,
  reserved,
  rest,
  struct,
  u8,
  u16,
  u32,
  wholeLength,
} from '../../../wire/layout.ts';
import { tlvs } from '../../../wire/tagged.ts';

export const [SERVER_PORT, CLIENT_PORT] = [67, 68];
export const [NO_ADDRESS, EVERYONE] = ['0.0.0.0', '255.255.255.255'];

/** RFC 2131, 2, on Ethernet. */
export const bootp = struct({
  op: named(u8, { request: 1, reply: 2 }),
  hardware: constant(bytes(2), Buffer.of(1, 6), 'kind of hardware address'),
  hops: u8,
  xid: u32,
  secs: u16,
  flags: bits({ broadcast: 1, spare: 15 }),
  ciaddr: ipv4,
  yiaddr: ipv4,
  siaddr: ipv4,
  giaddr: ipv4,
  chaddr: mac,
  padding: reserved(10),
  sname: bytes(64),
  file: bytes(128),
  cookie: constant(u32, 0x63825363, 'magic cookie'),
  options: rest,
});

/** The other values stay bytes here, since one may come in several parts (RFC 3396). */
export const optionParts = tlvs(
  { type: 8, length: 8, end: Buffer.of(255), pad: 0 },
  { overload: [52, bits({ spare: 6, sname: 1, file: 1 })] },
);

export const messageType = named(u8, {
  DISCOVER: 1,
  OFFER: 2,
  REQUEST: 3,
  DECLINE: 4,
  ACK: 5,
  NAK: 6,
  RELEASE: 7,
  INFORM: 8,
});

/** For a client with no address. Over IPv4 the checksum may be left out (RFC 768). */
export const udp = struct({ source: u16, destination: u16, length: wholeLength(u16), sum: reserved(2), payload: rest });
